import sys

import pytest

from coregov.measuring.program import Recipe, prepared

PRELUDE = """
import json, os, sys, time
def say(case, **more):
    print(json.dumps({"id": case["id"], **(more or {"answer": case["input"]})}), flush=True)
cases = map(json.loads, sys.stdin)
"""


@pytest.fixture
def recipe():
    """The recipe of a subject with this code. `cases` and `say(case)`, which echoes one, are given."""

    def make(code, **options):
        def export(folder):
            (folder / "subject.py").write_text(PRELUDE + code)

        return Recipe("the subject", export, **{"run": [sys.executable, "-S", "subject.py"], **options})

    return make


@pytest.fixture
def ask(recipe):
    def run(code, count=6, workers=1, hidden=False, padding="", **options):
        requests = [{"id": str(number), "input": f"{number}{padding}"} for number in range(count)]
        with prepared(recipe(code, **options)) as program:
            return program.ask(requests, "Testing", workers=workers, hidden=hidden)

    return run
