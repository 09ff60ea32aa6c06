"""What is on record about one subject, and the `CheckResult` in which an obligation notes its findings."""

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

_Body = TypeVar("_Body", Evidence, Trial)


@dataclass(frozen=True)
class CountedRecord(Generic[_Body]):
    """A run or a trial that counts, with its signer's name.

    If `favors` is false, the record can still fail an obligation, but it can't help to meet one. `case_set`
    says which sealed cases a run on the holdout is about.
    """

    id: str
    signer: str
    body: _Body
    favors: bool = True
    case_set: str | None = None


@dataclass(frozen=True)
class Holdout:
    """The sealed holdout that the claim rests on.

    `faults` has a cause and a next step for each thing that bars its use, such as a leak. `scorings` says
    who was scored on it and by what means, such as `run` or `import`, or None if that isn't known.
    `adversarial` is how many cases reviewers sealed with it for the hidden adversary.
    """

    cases: int = 0
    faults: Sequence[tuple[str, str]] = ()
    scorings: Sequence[tuple[Party, str | None]] = ()
    case_set: str | None = None
    adversarial: int = 0


@dataclass(frozen=True)
class Run:
    """Evidence that coregov measured, with each item's outcome worked out again, by the item's key.

    It is `current` if it was measured with the verifier and pack path that the registry names now. Only
    then can its traces be judged. Its wrong answers count either way.
    """

    record: CountedRecord[Evidence]
    measurement: Measurement
    items: Sequence[Item]
    outcomes: dict[str, str]
    current: bool

    @cached_property
    def correct(self) -> list[Item]:
        return [item for item in self.items if self.outcomes[item.key] == "correct"]

    @property
    def favors(self) -> bool:
        """Whether this run can help to meet an obligation."""
        return self.record.favors and self.current

    def note(self, item: Item) -> Note:
        return self.measurement.notes.get(item.key, _NO_NOTE)


@dataclass(frozen=True)
class ObligationInputs:
    """All that the obligations may look at.

    `salt` is the root id, which goes into each case's key. `baseline` is the evidence on the holdout of the
    baseline that the registry names. Unless the lane is `pinned`, as it wasn't for a claim in format 1, there
    are no nonces, no hidden adversary and no controls.
    """

    domain: str
    salt: str
    subject: str
    lane: Lane
    expert: Expert
    holdout: Holdout
    evidence: Sequence[CountedRecord[Evidence]] = ()
    trials: Sequence[CountedRecord[Trial]] = ()
    baseline: Sequence[CountedRecord[Evidence]] = ()
    pinned: bool = False

    def _rescored(self, stated: str, answer: str | None, gold: str | None) -> str:
        """Score a recorded answer again. This can make the stated outcome worse, and never better."""
        if answer is None:
            return "error" if stated == "correct" else stated
        if not matches(self.lane.match, answer, gold):
            return "wrong"
        return stated

    def probe_outcome(self, trial: Trial, probe: Probe) -> str:
        """A generated case's outcome. A holdout's variants keep no text, so they can't be scored again."""
        if trial.split == "holdout":
            return probe.outcome
        return self._rescored(probe.outcome, probe.answer, probe.gold)

    def _item_outcome(self, item: Item, needs_work: bool) -> str:
        # The runner gives no partial credit, so a row with a score isn't one that it wrote.
        if item.score is not None:
            return "error"
        # A public row that leaves out its text would escape being scored again.
        if item.work is None:
            return "error" if needs_work else item.outcome
        # The text has to be this case's own, or an easier case could stand in for it.
        if item.key != case_digest(self.salt, item.work.input):
            return "error"
        return self._rescored(item.outcome, item.work.answer, item.work.gold)

    @cached_property
    def _runs(self) -> list[Run]:
        runs = []
        for record in self.evidence:
            measurement, items = record.body.measurement, record.body.items
            if measurement is not None and items is not None:
                current = measurement.verifier == verifier_id(self.expert)
                needs_work = current and record.body.split == "public"
                outcomes = {item.key: self._item_outcome(item, needs_work) for item in items}
                runs.append(Run(record, measurement, items, outcomes, current))
        return runs

    def runs(self, split: str | None, cases: str | None = None) -> list[Run]:
        """The measured evidence on a split; with `cases`, only that on the cases with this digest."""
        return [
            run
            for run in self._runs
            if run.record.body.split == split and cases in (None, run.measurement.cases)
        ]

    def trials_of(self, experiment: Experiment) -> Iterator[CountedRecord[Trial]]:
        return (record for record in self.trials if record.body.experiment == experiment)

    @property
    def prove_command(self) -> str:
        return f"`coregov prove {self.domain}`"


@dataclass
class CheckResult:
    """What one obligation found. It holds only if `faults`, `gaps` and `awaiting_holdout` are all empty.

    Each of those has pairs of a cause and a next step. A fault is evidence against the subject. A gap is
    evidence that is missing or too little. `awaiting_holdout` has the gaps that only a run on the holdout
    can fill; they are kept apart so that `prove` can tell when that run is all that is left.

    `summary` is shown if the obligation holds. `attested_by` names the signers whose word had to be taken.
    """

    inputs: ObligationInputs
    faults: list[tuple[str, str]] = field(default_factory=list)
    gaps: list[tuple[str, str]] = field(default_factory=list)
    awaiting_holdout: list[tuple[str, str]] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    attested_by: set[str] = field(default_factory=set)

    def add_fault(self, cause: str, record: CountedRecord[Evidence] | CountedRecord[Trial]) -> None:
        step = self._then_prove("Mend the subject and commit", record.body.split)
        withdraw = f"a reviewer withdraws it: `coregov retract {short(record.id)} --why TEXT`"
        self.faults.append((cause, f"{step} If the measurement was a mistake, {withdraw}."))

    def add_gap(self, cause: str, step: str, split: str | None = None) -> None:
        self.gaps.append((cause, self._then_prove(step, split)))

    def _then_prove(self, step: str, split: str | None) -> str:
        # A change made after seeing the holdout's results may be fitted to them, so it needs new cases.
        seal = f", seal new cases with `coregov holdout seal {self.inputs.expert.lane} FILE`"
        return f"{step}{seal * (split == 'holdout')}, then run {self.inputs.prove_command}."

    def add_unmeasured(self, what: str, split: str | None) -> None:
        (self.awaiting_holdout if split == "holdout" else self.gaps).append(
            (f"no {what}", f"Run {self.inputs.prove_command}.")
        )

    def need_one_sufficient(
        self, what: str, split: str | None, shortfalls: Sequence[str | None], step: str
    ) -> None:
        """Note a gap unless at least one record is sufficient by itself.

        `shortfalls` has an entry for each record in the subject's favor: why it is too little, or None if
        it is sufficient. An empty list is a gap too, so that no obligation holds for want of evidence.
        """
        if not shortfalls:
            self.add_unmeasured(what, split)
        elif all(shortfalls):
            self.add_gap(str(shortfalls[0]), step, split)


def item_name(item: Item, split: str | None) -> str:
    """How a message names an item. A sealed case is named by its row number, which reveals nothing."""
    return f"row {item.key}" if split == "holdout" else f"case {item.id or short(item.key)}"
