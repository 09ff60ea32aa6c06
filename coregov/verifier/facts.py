"""Everything that was read from a repository, frozen. `evaluate` needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from coregov.findings import Finding
from coregov.leaks.report import Audit
from coregov.verifier.evidence.row_store import RowStore
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import CaseIndex
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.establish import Trust

RowPairs = Mapping[str, Sequence[tuple[int, int]]]


@dataclass(frozen=True)
class Opened:
    """What a key holder finds in a seal: its index, and the rows that it shares with other seals."""

    index: CaseIndex
    shares: RowPairs


@dataclass(frozen=True)
class RemovedRecord:
    """A record that was first committed in `commit`, and isn't there any more.

    `together_in` is a commit that has it along with other removed records, to restore them all from.
    """

    record: Record[Body]
    commit: str
    together_in: str | None = None


@dataclass(frozen=True)
class Elsewhere:
    """`authority` has the records of every ref. `found` has a commit for each that is only on another.

    A record can be copied here without its proposal, its seal, or the amendment that empowers its signer. So
    a rule has to ask whether it takes effect here, and never whether its file is here.
    """

    authority: Authority
    found: Mapping[Record[Body], str]

    @cached_property
    def commits(self) -> Mapping[str, str]:
        return {record.id: commit for record, commit in self.found.items()}

    def where(self, record: str) -> tuple[str, str]:
        """Where a record is that has no effect here, and a sentence that says how to find that ref."""
        if commit := short(self.commits.get(record, "")):
            return f"commit {commit}, on another ref", f"`git branch --all --contains {commit}` names it."
        return (
            "this branch, which lacks records of another ref that make it count",
            "`git log --all --source --not HEAD -- proposals holdouts` names that ref.",
        )


@dataclass(frozen=True)
class Facts:
    """All that the rules may look at. Only `rows` reads anything later, and only files named by digest."""

    # Their signatures hold. Those that are `removed` are among them, so that removing one gains nothing.
    records: Sequence[Record[Body]]
    pin: str | None
    trust: Trust
    # Files that are no records, bad signatures, and seals that a key holder found untrue.
    faults: Sequence[Finding] = ()
    removed: Sequence[RemovedRecord] = ()
    former_roots: Sequence[RemovedRecord] = ()
    # Each lane's present subject, or why it has none.
    subjects: Mapping[str, str | Finding] = field(default_factory=dict)
    # The digest of each ciphertext and each file of rows, by path.
    digests: Mapping[str, str] = field(default_factory=dict)
    opened: Mapping[str, Opened] = field(default_factory=dict)
    # The name of a holdout in the audit starts with the id of its seal.
    audit: Audit = field(default_factory=Audit)
    rows: RowStore = field(default_factory=RowStore)
    # The first commit of each file of rows, for the hint that restores it.
    committed_in: Mapping[str, str] = field(default_factory=dict)
    # Why records may be missing from what was read, as they are in a sparse checkout.
    left_out: Finding | None = None
    # Read for `require`, and wherever a lane is pinned.
    elsewhere: Elsewhere | None = None
