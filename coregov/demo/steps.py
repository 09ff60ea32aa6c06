"""The steps that take the bundled example from nothing to `expert`, in any repository."""

import itertools
import json
import secrets
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coregov.commands import evidence, harness, propose, prove, ratify, run, seal, setup
from coregov.commands.recording import Recorded
from coregov.commands.settings import Options
from coregov.expert.arithmetic.problems import problems
from coregov.findings import Refused, errors
from coregov.measuring.scratch import scratch
from coregov.verifier.records.proposals import Tier

LANE = "word_problems"
DOMAIN = "arithmetic"
BASELINE = "naive-stand-in"
MEASURER, RATIFIER = "example-reviewer-1", "example-reviewer-2"
SIZES = {"practice": 192, "dev": 160, "public": 192, "holdout": 192}

_WORKERS = 2
_REGISTRY = """\
{reviewers}
[shapes.solver_shape]
rules = ["0.9 <= accuracy <= 1", "wrong == 0", "errors == 0"]

[lanes.{lane}]
shape = "solver_shape"
subject = ["{solver}/"]
run = ["python", "-S", "-m", "{module}"]
match = "number"
{level}
cases = {{ practice = "{cases}/practice.jsonl", dev = "{cases}/dev.jsonl", public = "{cases}/public.jsonl" }}

[domains.{domain}]
lanes = ["{lane}"]

[domains.{domain}.expert]
lane = "{lane}"
pack = "{solver}/pack.json"
epsilon = 0.02
justification = "Exact arithmetic loses nothing with depth, so this only allows for a rare unread sentence."

[domains.{domain}.expert.baseline]
system = "{baseline}"
citation = "{solver}/naive.py, a keyword solver"
stand_in = true
cap = 0.1
"""


def _rows(seed: str, count: int) -> list[dict[str, Any]]:
    return list(itertools.islice(problems(seed), count))


def _write_rows(file: Path, rows: list[dict[str, Any]]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


@dataclass
class Example:
    """`solver` and `cases` are folders of the repository at `top`; `keys` is a folder outside it.

    Take the steps in the order in which they stand here. Those that write records commit them. The case
    files are the caller's to commit, with the solver, before `start`.
    """

    top: Path
    keys: Path
    solver: str = "solver"
    cases: str = "cases"
    holdout: list[dict[str, Any]] = field(default_factory=list, repr=False)

    def as_(self, name: str) -> Options:
        return {
            "directory": self.top,
            "key": self.keys / f"{name}.pem",
            "commit": True,
            "notify": lambda _: None,
        }

    def write_cases(self) -> None:
        for split in SIZES.keys() - {"holdout"}:
            _write_rows(self.top / self.cases / f"{split}.jsonl", _rows(split, SIZES[split]))

    def start(self, more: str = "", sandboxed: bool = True) -> setup.Started:
        """Make two reviewers' keys, and the registry. `more` is further TOML for it.

        With no sandbox the lane can state no level, and its claims are `reported`.
        """
        scopes = 'scopes = ["eval", "registry", "holdout"]'
        keys = {name: setup.keygen(self.keys / f"{name}.pem") for name in (MEASURER, RATIFIER)}
        reviewers = "".join(f'[reviewers.{name}]\nkeys = ["{key}"]\n{scopes}\n' for name, key in keys.items())
        places = {"solver": self.solver, "module": self.solver.replace("/", "."), "cases": self.cases}
        places["level"] = 'assurance = "reproduced"' if sandboxed else ""
        text = _REGISTRY.format(reviewers=reviewers, lane=LANE, domain=DOMAIN, baseline=BASELINE, **places)
        file = self.keys / "registry.toml"
        file.write_text(f"{text}\n{more}", "utf-8")
        return setup.init(name=MEASURER, file=file, **self.as_(MEASURER))

    def seal(self) -> seal.Sealed:
        """Neither the seed nor the plaintext is kept, but for `holdout` in this object."""
        self.holdout = _rows(secrets.token_hex(16), SIZES["holdout"])
        with scratch(self.top) as private:
            _write_rows(private.folder / "holdout.jsonl", self.holdout)
            # Once in some hundreds of draws, a problem is an open one with other names.
            return seal.seal_holdout(
                LANE, private.folder / "holdout.jsonl", drop_leaked=True, **self.as_(MEASURER)
            )

    def practise(self) -> Recorded:
        return run.run(LANE, split="practice", **self.as_(MEASURER))

    def score_baseline(self) -> Recorded:
        naive = [sys.executable, "-I", "-S", str(self.top / self.solver / "naive.py")]
        with tempfile.TemporaryDirectory() as out:
            subprocess.run([*naive, self.top / self.cases / "public.jsonl", out], check=True)
            evidence.add_evidence(
                LANE, Path(out, "naive.jsonl"), split="public", system=BASELINE, **self.as_(MEASURER)
            )
        return harness.exec_holdout(LANE, [*naive, "{cases}", "{out}"], system=BASELINE, **self.as_(MEASURER))

    def prove(self) -> prove.Proved:
        proved = prove.prove(DOMAIN, workers=_WORKERS, **self.as_(MEASURER))
        if not proved.holds:
            raise Refused(*errors(proved.findings))
        return proved

    def license(self) -> propose.Proposed:
        return self._ratified(propose.propose_license(LANE, **self.as_(MEASURER)))

    def change(self) -> propose.Proposed:
        return self._ratified(propose.propose_change(LANE, baseline=BASELINE, **self.as_(MEASURER)))

    def promote(self, tier: Tier) -> propose.Proposed:
        return self._ratified(propose.propose_promotion(DOMAIN, tier=tier, **self.as_(MEASURER)))

    def _ratified(self, proposed: propose.Proposed) -> propose.Proposed:
        ratify.ratify(replay=True, workers=_WORKERS, **self.as_(RATIFIER))
        return proposed
