"""Everything that was read from a repository, frozen. `evaluate` needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from coregov.findings import Finding
from coregov.leaks.report import Audit
from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import CaseIndex
from coregov.verifier.trust.establish import Trust

RowPairs = Mapping[str, Sequence[tuple[int, int]]]


@dataclass(frozen=True)
class Opened:
    """What a key holder finds in a seal: its index, and the rows that it shares with other seals."""

    index: CaseIndex
    shares: RowPairs


@dataclass(frozen=True)
class RemovedRecord:
    """A record that was committed, in `commit`, and isn't there any more."""

    record: Record[Body]
    commit: str


@dataclass(frozen=True)
class Facts:
    """`records` are authentic, and take in those that are `removed`, so that removing one gains nothing.

    `faults` were met in reading. `subjects` has each lane's present subject, or why it has none.
    `ciphertexts` has digests by path. The name of a holdout in `audit` starts with the id of its seal.
    """

    records: Sequence[Record[Body]]
    pin: str | None
    trust: Trust
    faults: Sequence[Finding] = ()
    removed: Sequence[RemovedRecord] = ()
    former_roots: Sequence[RemovedRecord] = ()
    subjects: Mapping[str, str | Finding] = field(default_factory=dict)
    ciphertexts: Mapping[str, str] = field(default_factory=dict)
    opened: Mapping[str, Opened] = field(default_factory=dict)
    audit: Audit = field(default_factory=Audit)
