"""docs/own-solver.md, followed to the letter."""

import json
import os
import re
import runpy
import shlex
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from support.solvers import solver_files

PAGE = (Path(__file__).parents[2] / "docs" / "own-solver.md").read_text("utf-8")
READERS_CODE = """
from inner.solving import Solver
class Unsupported(Exception): pass
def solve(text):
    reply = Solver({name: name for name in ("add", "subtract", "multiply", "divide")}, {"two": 2}).reply(text)
    if "refused" in reply:
        raise Unsupported(reply["refused"]["reason"])
    return [(step["lemma"], step["operands"], step["result"]) for step in reply["trace"]]
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.slow
def test_the_page_leads_to_an_accepted_claim(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    adapter, generator = blocks("python")
    for name in ("reading.py", "solving.py"):
        repo.write(f"solver/inner/{name}", solver_files()[f"solver/{name}"])
    repo.write("solver/core.py", READERS_CODE)
    repo.write("solver/serve.py", adapter)
    repo.write("solver/pack.json", *blocks("json"))
    repo.write("../registry.toml", *blocks("toml"))
    with chdir(repo.path):
        runpy.run_path(repo.write("../generate.py", generator))
    holdout = map(json.loads, (tmp_path / "holdout.jsonl").read_text().splitlines())
    repo.write_rows("../baseline.jsonl", [{"input": case["input"], "correct": True} for case in holdout])
    for program, *arguments in map(shlex.split, "".join(blocks("sh")).splitlines()):
        (repo.git if program == "git" else repo)(*arguments)
    assert repo("status")["domains"]["arithmetic"] == {"tier": "expert", "stale": False}
