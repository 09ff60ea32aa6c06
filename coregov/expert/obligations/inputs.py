"""All that is on record about one subject, and the sheet on which an obligation notes what it finds.

A fault in any record fails an obligation, so running again can't wash one out. Enough to look at has to
come from a single record that is in the subject's favor.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from coregov.expert.domains import verifier_id
from coregov.verifier.gates.scoring import matches
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import case_digest
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.trials import Experiment, Measurement, Note, Probe, Trial

# The fewest right answers on a split from which anything can be said about their traces.
FEWEST_CORRECT = 10
SPLITS = ("public", "holdout")

_NO_NOTE = Note()

_B = TypeVar("_B", Evidence, Trial)


@dataclass(frozen=True)
class Held(Generic[_B]):
    """A record and its signer's name. Unless it `favors` the subject, it can only count against it.

    `case_set` says which sealed cases holdout evidence is about.
    """

    id: str
    signer: str
    body: _B
    favors: bool = True
    case_set: str | None = None


@dataclass(frozen=True)
class Holdout:
    """The seal in service. `faults` has a cause and a next step for each thing that bars it from use."""

    cases: int = 0
    faults: Sequence[tuple[str, str]] = ()
    scorings: Sequence[tuple[Party, str | None]] = ()


@dataclass(frozen=True)
class Run:
    """Measured evidence with each item's outcome worked out again. `current`: its traces can be judged."""

    held: Held[Evidence]
    measurement: Measurement
    items: Sequence[Item]
    outcomes: dict[str, str]
    current: bool

    @cached_property
    def correct(self) -> list[Item]:
        return [item for item in self.items if self.outcomes[item.key] == "correct"]

    @property
    def favors(self) -> bool:
        return self.held.favors and self.current

    def note(self, item: Item) -> Note:
        return self.measurement.notes.get(item.key, _NO_NOTE)


@dataclass(frozen=True)
class ObligationInputs:
    """`salt` is the root id. `baseline` is the named baseline's evidence on the holdout."""

    domain: str
    salt: str
    subject: str
    lane: Lane
    expert: Expert
    holdout: Holdout
    evidence: Sequence[Held[Evidence]] = ()
    trials: Sequence[Held[Trial]] = ()
    baseline: Sequence[Held[Evidence]] = ()

    def _scored(self, stated: str, answer: str | None, gold: str | None) -> str:
        if answer is None:
            return "error" if stated == "correct" else stated
        if not matches(self.lane.match, answer, gold):
            return "wrong"
        return stated

    def probe_outcome(self, trial: Trial, probe: Probe) -> str:
        if trial.split == "holdout":
            return probe.outcome
        return self._scored(probe.outcome, probe.answer, probe.gold)

    def _item_outcome(self, item: Item, needs_work: bool) -> str:
        if item.score is not None:
            return "error"
        if item.work is None:
            return "error" if needs_work else item.outcome
        if item.key != case_digest(self.salt, item.work.input):
            return "error"
        return self._scored(item.outcome, item.work.answer, item.work.gold)

    @cached_property
    def _runs(self) -> list[Run]:
        runs = []
        for held in self.evidence:
            measurement, items = held.body.measurement, held.body.items
            if measurement is not None and items is not None:
                current = measurement.verifier == verifier_id(self.expert)
                needs_work = current and held.body.split == "public"
                outcomes = {item.key: self._item_outcome(item, needs_work) for item in items}
                runs.append(Run(held, measurement, items, outcomes, current))
        return runs

    def runs(self, split: str | None, cases: str | None = None) -> list[Run]:
        """The measured evidence on a split; with `cases`, only that on the cases with this digest."""
        return [
            run
            for run in self._runs
            if run.held.body.split == split and cases in (None, run.measurement.cases)
        ]

    def trials_of(self, experiment: Experiment) -> Iterator[Held[Trial]]:
        return (held for held in self.trials if held.body.experiment == experiment)

    @property
    def prove(self) -> str:
        return f"`coregov prove {self.domain}`"


@dataclass
class CheckResult:
    """`faults` and `lacks` hold a cause and a next step. `awaits` is what only the holdout can show."""

    inputs: ObligationInputs
    faults: list[tuple[str, str]] = field(default_factory=list)
    lacks: list[tuple[str, str]] = field(default_factory=list)
    awaits: list[tuple[str, str]] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    attested_by: set[str] = field(default_factory=set)

    def fault(self, cause: str, held: Held[Evidence] | Held[Trial]) -> None:
        step = self._then_prove("Mend the subject and commit", held.body.split)
        withdraw = f"a reviewer withdraws it: `coregov retract {short(held.id)} --why TEXT`"
        self.faults.append((cause, f"{step} If the measurement was a mistake, {withdraw}."))

    def lack(self, cause: str, step: str, split: str | None = None) -> None:
        self.lacks.append((cause, self._then_prove(step, split)))

    def _then_prove(self, step: str, split: str | None) -> str:
        # Whatever is changed after a look at the holdout's results has to face cases that are new.
        seal = f", seal new cases with `coregov holdout seal {self.inputs.expert.lane} FILE`"
        return f"{step}{seal * (split == 'holdout')}, then run {self.inputs.prove}."

    def unmeasured(self, what: str, split: str | None) -> None:
        (self.awaits if split == "holdout" else self.lacks).append(
            (f"no {what}", f"Run {self.inputs.prove}.")
        )

    def enough(self, what: str, split: str | None, shortfalls: Sequence[str | None], step: str) -> None:
        """Given how each record in the subject's favor falls short, ask for one that doesn't."""
        if not shortfalls:
            self.unmeasured(what, split)
        elif all(shortfalls):
            self.lack(str(shortfalls[0]), step, split)


def named(item: Item, split: str | None) -> str:
    """An item as a message may name it: a sealed case by its row number alone."""
    return f"row {item.key}" if split == "holdout" else f"case {item.id or short(item.key)}"
