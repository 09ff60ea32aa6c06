"""A domain's `expert` table in the registry. Its types hold the limits, so no entry can pass one."""

from typing import Annotated

import msgspec

from coregov import limits
from coregov.verifier.records.body import Id, Name, Text
from coregov.verifier.records.canonical import Strict

_Words = Annotated[tuple[Text, ...], msgspec.Meta(min_length=1)]


class Baseline(Strict, frozen=True):
    """`system` is the name that its results are imported under. A `stand_in` is no frontier model."""

    system: Text
    citation: Text
    cap: Annotated[float, msgspec.Meta(ge=0, le=0.4)]
    stand_in: bool = False

    @property
    def label(self) -> str:
        return f"{self.system} (a stand-in, not a frontier model)" if self.stand_in else self.system


class Minimum(Strict, frozen=True):
    """How much each obligation has to look at. A default is also the lowest value allowed."""

    cases: Annotated[int, msgspec.Meta(ge=30, le=limits.GENERATED_CASES)] = 30
    ratio: Annotated[float, msgspec.Meta(ge=0.95, le=1)] = 0.95
    variants: Annotated[int, msgspec.Meta(ge=30, le=limits.GENERATED_CASES)] = 30
    holdout_variants: Annotated[int, msgspec.Meta(ge=10, le=limits.GENERATED_CASES)] = 10
    depth: Annotated[int, msgspec.Meta(ge=4, le=limits.TRACE_STEPS)] = 4
    per_depth: Annotated[int, msgspec.Meta(ge=5, le=limits.GENERATED_CASES)] = 5
    adversarial: Annotated[int, msgspec.Meta(ge=30, le=limits.GENERATED_CASES)] = 30
    families: Annotated[int, msgspec.Meta(ge=8, le=limits.GENERATED_CASES)] = 8
    runs: Annotated[int, msgspec.Meta(ge=100, le=limits.GENERATED_CASES)] = 100


class Command(Strict, frozen=True):
    """A program of the repository. `digest` binds its `run` line and the files under its `paths`."""

    run: _Words
    paths: _Words
    digest: Id | None = None


class Adversary(Command, frozen=True):
    families: tuple[Name, ...] = ()


class Expert(Strict, frozen=True):
    """Where a command is left out, the built-in one for arithmetic word problems serves."""

    lane: Name
    pack: Text
    epsilon: Annotated[float, msgspec.Meta(ge=0, le=0.1)]
    justification: Text
    baseline: Baseline
    minimum: Minimum = Minimum()
    verifier: Command | None = None
    variants: Command | None = None
    adversary: Adversary | None = None
