"""What `run` and `prove` record beside the rows. Nothing here says "passed"."""

from typing import Annotated, Any, Literal

import msgspec

from coregov import limits
from coregov.verifier.records.body import Body, Count, Id, Name
from coregov.verifier.records.canonical import Strict
from coregov.verifier.records.items import Source
from coregov.verifier.records.pack import Pack

Experiment = Literal["surface", "perturbation", "adversarial", "determinism", "provenance", "controls"]
HIDDEN_TRIALS: tuple[Experiment, ...] = ("perturbation", "adversarial")
Depth = Annotated[int, msgspec.Meta(ge=1, le=limits.TRACE_STEPS)]


class Note(Strict, frozen=True):
    """What the obligations need to know of one item, beyond its outcome.

    `truth` is the case's graph, and `reason` says why the item was refused or is an error: a holdout has
    neither. `replayed` and `resolved` are the measurer's word that the trace reaches the answer and cites
    only the pack. They are read only where `verify` can't find that out for itself.
    """

    depth: Depth | None = None
    truth: Any = None
    reason: str | None = None
    replayed: bool = False
    resolved: bool = False


class Confinement(Strict, frozen=True):
    """The sandbox of a run: which one it was, and the hosts and variables that it let through."""

    sandbox: Name
    network: tuple[str, ...] = ()
    env: tuple[str, ...] = ()


class Measurement(Strict, frozen=True):
    """Marks evidence as measured by coregov. `cases` is the digest of the cases that were run, or their seal.

    On an expert lane, `verifier` says what replayed the traces, `notes` has an entry for each item's key,
    and `sealed` is a holdout's answers and traces as an age file for the holdout's recipients.

    On a pinned lane, `scoring` is the lane's at the time, and `confined` is None only if there was no
    sandbox. `generated` says that cases came from coregov's own generator.

    `harness` is the lane's command, where it has one, and `logs` what that wrote about the run.
    """

    cases: Id
    verifier: Id | None = None
    pack: Pack | None = None
    notes: dict[str, Note] = {}
    sealed: str | None = None
    scoring: Id | None = None
    confined: Confinement | None = None
    generated: bool = False
    harness: tuple[str, ...] = ()
    logs: Source | None = None

    def __post_init__(self) -> None:
        if (self.verifier is None) != (self.pack is None):
            raise ValueError("`verifier` and `pack` go together")
        if self.sealed is not None and any(note.truth or note.reason for note in self.notes.values()):
            raise ValueError("the notes on a holdout hold no text")


class Probe(Strict, frozen=True):
    """One generated case. `kind` is its transform or family, and `source` the key of the item that it varies.

    `key` is the digest of its input; the `input` itself is kept for a few that failed. A variant of a
    sealed case has a `kind` and an `outcome`, and on a lane that isn't pinned a `source`.
    """

    kind: Name
    outcome: Literal["correct", "wrong", "refused", "error"]
    source: str | None = None
    key: str | None = None
    gold: str | None = None
    answer: str | None = None
    input: str | None = None


class Rerun(Strict, frozen=True):
    """One fresh process, and the digest of the traces that it gave. `rebuilt` means in a new export."""

    hash_seed: Count
    traces: Id
    rebuilt: bool = False


class Trial(Body, frozen=True, tag="trial"):
    """What one experiment gave, for one subject of a lane.

    It starts from the cases of `split`, whose digest is `cases`; an open adversarial trial starts from none.
    `generator` says what made the `probes`, and `size` is the registry's minimum that it was planned for.
    `again` cites the withdrawals of the same results. `nonce` was drawn once the subject was fixed, and
    seeds the generator or the fresh processes. A trial on the holdout keeps its nonce secret, and has only a
    digest of it. It names the `access` under which it was drawn.
    """

    lane: Name
    subject: Id
    experiment: Experiment
    split: Literal["dev", "public", "holdout"] | None = None
    cases: Id | None = None
    generator: Id | None = None
    probes: tuple[Probe, ...] = ()
    runs: tuple[Rerun, ...] = ()
    size: Count = 0
    again: tuple[Id, ...] = ()
    nonce: Id | None = None
    access: Id | None = None

    def __post_init__(self) -> None:
        splits = {"adversarial": (None, "holdout"), "perturbation": ("dev", "holdout")}.get(
            self.experiment, ("public",)
        )
        if self.split not in splits or (self.split is None) != (self.cases is None):
            raise ValueError(f"`split` and `cases` don't fit the experiment {self.experiment}")
        repeats = self.experiment in ("determinism", "provenance")
        if (self.probes if repeats else self.runs) or repeats != (self.generator is None):
            raise ValueError("a trial has either `runs`, or a `generator` and its `probes`")
        if self.split == "holdout" and any(p.key or p.gold or p.answer or p.input for p in self.probes):
            raise ValueError("a trial on a holdout holds no text")
