"""A governed repository whose domain `math` is ready for `prove`."""

import json

from coregov.example.naive import guess
from coregov.verifier.records import canonical
from support.oddities import record_files
from support.solvers import RUN, example_cases, solver_files
from support.team import Team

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

[shapes.any]
rules = ["0 <= accuracy <= 1"]
"""
LANE = f"""
[lanes.sums]
shape = "any"
subject = ["solver/", "main.py"]
run = {json.dumps(RUN)}
match = "number"
cases = {{ public = "public.jsonl", dev = "dev.jsonl" }}
"""
DOMAIN = """
[domains.math]
lanes = ["sums"]

[domains.math.expert]
lane = "sums"
pack = "solver/pack.json"
epsilon = 0.1
justification = "The loosest that is allowed"
baseline = { system = "naive", citation = "A keyword solver", cap = 0.02, stand_in = true }
"""


class Experts(Team):
    """ci measures. alice and bob hold the holdout's key too, and carol doesn't."""

    def _like(self, home, name):
        other = super()._like(home, name)
        other.__class__ = Experts
        return other

    def prepare(self, registry=LANE + DOMAIN, files=None, cases=example_cases):
        for name, text in (files or solver_files()).items():
            self.write(name, text)
        for split in ("public", "dev"):
            self.write_rows(f"{split}.jsonl", cases(split))
        self.start(PEOPLE + registry)
        self.seal(cases("holdout"))
        return self

    def add_baseline(self, rows=None, system="naive"):
        rows = rows or [
            {"input": case["input"], "correct": str(guess(case["input"])) == case["answer"]}
            for case in example_cases("holdout")
        ]
        self.add("holdout", rows, "--system", system, by="alice")
        self.commit("Score the baseline")
        return self

    def cheat(self, code):
        self.write("solver/subject.py", solver_files(code)["solver/subject.py"])
        self.commit("Change the solver")

    def prove(self, status=1, by="ci"):
        return self.by(by, "prove", "math", status=status)

    def stored(self, kind, **fields):
        """The ids and payloads of the records of a kind that have these fields."""
        payloads = [json.loads(data)["payload"] for data in record_files(self).values()]
        for payload in (each for each in payloads if each["kind"] == kind == "evidence" and "rows" in each):
            payload |= self("show", canonical.digest(payload))["payload"]
        wanted = {"kind": kind, **fields}.items()
        return [each for each in payloads if all(each.get(name) == value for name, value in wanted)]

    def runs_on_holdout(self):
        return sum(len(self.stored("access", through=each)) for each in ("run", "replay"))


def broken(result):
    """The numbers of the obligations that fail for more than want of the holdout."""
    return [each["number"] for each in result["obligations"] if not (each["holds"] or each["awaits_holdout"])]
