"""A repository with a measured lane. alice and bob are honest, and ci writes the solver."""

import json
import os
import sys
from random import Random

import coregov
from coregov.verifier.records.evidence import Evidence
from support.team import Team

PYTHON = os.path.realpath(sys.executable)
PEOPLE = """
[policy]
amendment_quorum = 1

[reviewers.bob]
keys = ["bob.pem.pub"]
scopes = ["eval", "holdout"]

[reviewers.carol]
keys = ["carol.pem.pub"]

[agents.ci]
keys = ["ci.pem.pub"]
scopes = ["holdout"]

[shapes.bar]
rules = ["0.8 <= accuracy <= 1"]

[domains.math]
lanes = ["sums"]
"""
HONEST, WEAK = "a + b", "min(a + b, 1000)"
_SOLVER = """
import json, os, sys
{before}
for line in sys.stdin:
    case = json.loads(line)
    text = case["input"]
    a, b = map(int, text.rstrip("?").split()[-3::2])
    print(json.dumps({{"id": case["id"], "answer": str({answer})}}), flush=True)
"""


def lane(**keys):
    fields = {
        "shape": "bar",
        "subject": ["solver/"],
        "run": [PYTHON, "-S", "solver/serve.py"],
        "assurance": "measured",
    }
    lines = [f"{name} = {json.dumps(value)}" for name, value in (fields | keys).items() if value is not None]
    cases = 'cases = { public = "public.jsonl", practice = "practice.jsonl" }'
    return "\n".join(["[lanes.sums]", *lines, cases, "theta = { propose = 0.6, serve = 0.85 }", ""])


def sums(seed, count=60, largest=1000):
    """With the default `largest`, the weak solver gets about half of them."""
    draw = Random(seed)

    def one():
        a, b = draw.randrange(largest), draw.randrange(largest)
        story = " ".join("".join(draw.choices("abcdefghijklmnop", k=6)) for _ in range(14))
        return {"input": f"{story}: what is {a} plus {b}?", "answer": str(a + b), "class": "addition"}

    return [one() for _ in range(count)]


def answered(cases, correct=True):
    return [{"input": case["input"], "class": case["class"], "correct": correct} for case in cases]


# The weak solver gets all of the open cases right.
PUBLIC, PRACTICE, HOLDOUT = sums("public", largest=500), sums("practice", largest=500), sums("holdout")


class Measuring(Team):
    def _like(self, home, name):
        other = super()._like(home, name)
        other.__class__ = Measuring
        return other

    def prepare(self, registry=None, holdout=HOLDOUT, people=PEOPLE, public=PUBLIC, practice=PRACTICE):
        self.git("init", "--quiet")
        self.write_rows("public.jsonl", public)
        self.write_rows("practice.jsonl", practice)
        self.solver(HONEST)
        self.start(people + (registry or lane()))
        if holdout:
            self.seal(holdout, "--commit")
        return self

    def solver(self, answer, before=""):
        """`answer` is an expression in `text`, `a` and `b`. Gives the commit."""
        self.write("solver/serve.py", _SOLVER.format(answer=answer, before=before))
        return self.commit("Change the solver")

    def measure(self, split, *more, by="ci", **options):
        return self.by(by, "run", "sums", "--split", split, "--commit", *more, **options)

    def claim(self, *arguments, replay=True, ratifier="bob"):
        """Propose, and have it ratified. With no arguments, `math` is audit-passed."""
        (claim,) = self.by("ci", "propose", *(arguments or ("promotion", "math")), "--commit")["ids"]
        self.by(ratifier, "ratify", claim, "--commit", *["--replay"] * replay)
        return claim

    def earn(self, **options):
        self.measure("public"), self.measure("holdout")
        return self.claim(**options)

    def refused(self, *arguments, by="ci"):
        """The codes with which a command is refused."""
        return self.by(by, *arguments, status=1).codes()

    def evidence(self, identifier):
        return coregov.status(directory=self.path).authority.records.get(identifier, Evidence)
