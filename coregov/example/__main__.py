"""The subject protocol: a JSON line in for each case, and a JSON line out."""

import json
import os
import sys

from .solving import Solver

with open(
    os.environ.get("COREGOV_PACK") or os.path.join(os.path.dirname(__file__), "pack.json"), "rb"
) as file:
    pack = json.load(file)
solver = Solver(pack["lemmas"], pack["constants"])
for line in sys.stdin:
    case = json.loads(line)
    print(json.dumps({"id": case["id"], **solver.reply(case["input"])}), flush=True)
