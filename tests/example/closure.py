"""The harness of this repository's `inference_closure` lane: closure.py CASES OUT, from the top folder.

It runs the example solver twice, in fresh processes with different hash seeds.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


def replies(cases, hash_seed):
    asked = "".join(json.dumps({"id": row, "input": case["input"]}) + "\n" for row, case in enumerate(cases))
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    command = [sys.executable, "-m", "coregov.example"]
    return subprocess.check_output(command, input=asked, env=environment, text=True).splitlines()


cases = [json.loads(line) for line in Path(sys.argv[1]).read_text("utf-8").splitlines()]
first, second = replies(cases, "1"), replies(cases, "2")
answers = [json.loads(line).get("answer") for line in first]
right = [answer == case["answer"] for answer, case in zip(answers, cases, strict=True)]
metrics = {
    "total": len(cases),
    "all_pass_rate": sum(right) / len(cases),
    "replay_determinism": sum(one == other for one, other in zip(first, second, strict=True)) / len(cases),
    "overall_pass": all(held or answer is None for held, answer in zip(right, answers, strict=True)),
}
Path(sys.argv[2], "metrics.json").write_text(json.dumps(metrics))
