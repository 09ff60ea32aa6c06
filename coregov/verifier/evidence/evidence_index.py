"""The evidence and holdouts that count, as one claim sees them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

from coregov.findings import Finding, Refused
from coregov.verifier.evidence.holdout_events import Holdouts
from coregov.verifier.evidence.row_store import RowStore
from coregov.verifier.facts import Facts
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import ClaimBody, Party
from coregov.verifier.records.rows import CaseList
from coregov.verifier.records.trials import Trial
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class CountedEvidence:
    """Evidence that counts against a claim. It counts for one only if it `favors`.

    `cases` and `items` read its rows, and raise Refused if those aren't the ones that were signed.
    """

    record: Record[Evidence]
    favors: bool
    store: RowStore

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def body(self) -> Evidence:
        return self.record.body

    @cached_property
    def metrics(self) -> Mapping[str, Any]:
        return self.body.rows.counts.metrics() if self.body.rows else self.body.metrics or {}

    @property
    def cases(self) -> CaseList:
        return self.store.cases(self.record)

    @property
    def items(self) -> Sequence[Item]:
        return self.store.whole(self.record).body.items or ()


@dataclass(frozen=True)
class EvidenceIndex:
    """With no `body`, this is what a new proposal would see: every withdrawal, and no sparing."""

    facts: Facts
    authority: Authority
    holdouts: Holdouts
    _pieces: Mapping[tuple[str, Party, str], Sequence[CountedEvidence]]
    _withdrawals: Mapping[str, Sequence[Record[Withdrawal]]]
    _memory: dict[Hashable, Any] = field(default_factory=dict)
    body: ClaimBody | None = None
    claim: str | None = None

    @classmethod
    def of(cls, facts: Facts, authority: Authority) -> Self:
        withdrawals: dict[str, list[Record[Withdrawal]]] = {}
        for withdrawal in filter(authority.ever_authorized, authority.records.of(Withdrawal)):
            target = authority.records.by_id.get(withdrawal.body.evidence)
            if (
                target
                and isinstance(target.body, Evidence | Trial)
                and target.body.lane == withdrawal.body.lane
            ):
                withdrawals.setdefault(target.id, []).append(withdrawal)
        pieces: dict[tuple[str, Party, str], list[CountedEvidence]] = {}
        for record in filter(authority.ever_authorized, authority.records.of(Evidence)):
            body = record.body
            sound = record.id not in withdrawals and not other_model(authority.registry, body)
            piece = CountedEvidence(record, sound and authority.authorized_now(record), facts.rows)
            pieces.setdefault((body.lane, Party(body.subject, body.system), body.split), []).append(piece)
        return cls(facts, authority, Holdouts(authority, facts), pieces, withdrawals)

    def seen_by(self, body: ClaimBody, claim: str | None = None) -> Self:
        """`claim` is the proposal's id, given only once it has its quorum: nothing spares a pending one."""
        return replace(self, body=body, claim=claim)

    def with_piece(self, piece: CountedEvidence) -> Self:
        """The index as it would be with evidence that is about to be written."""
        key = (piece.body.lane, Party(piece.body.subject, piece.body.system), piece.body.split)
        others = [each for each in self._pieces.get(key, ()) if each.id != piece.id]
        return replace(self, _pieces={**self._pieces, key: [*others, piece]})

    @property
    def registry(self) -> Registry:
        return self.authority.registry

    def once(self, key: Hashable, work: Callable[[], _T]) -> _T:
        """Share work between claims. `key` has to hold all that the result depends on."""
        if key not in self._memory:
            self._memory[key] = work()
        return cast(_T, self._memory[key])

    def subject(self, lane: str) -> str:
        """The lane's present subject. Raises Refused if it has none."""
        self.registry.lane(lane)
        subject = self.facts.subjects[lane]
        if isinstance(subject, Finding):
            raise Refused(subject)
        return subject

    @property
    def has_withdrawals(self) -> bool:
        return bool(self._withdrawals)

    def withdrawals(self, evidence: str) -> Sequence[Record[Withdrawal]]:
        return self._withdrawals.get(evidence, ())

    def favors(self, record: Record[Evidence] | Record[Trial]) -> bool:
        return self.authority.authorized_now(record) and not self.withdrawals(record.id)

    def _set_aside(self, evidence: str) -> bool:
        return any(
            self.authority.authorized_now(withdrawal)
            and (self.body is None or withdrawal.id in self.body.after)
            for withdrawal in self.withdrawals(evidence)
        )

    def pieces(self, lane: str, party: Party, split: str) -> list[CountedEvidence]:
        """All that counts, in order of id. A gate has to hold on each."""
        return [each for each in self._pieces.get((lane, party, split), ()) if not self._set_aside(each.id)]

    def trials(self, lane: str, subject: str) -> list[Record[Trial]]:
        """Trials count as evidence does: all against a claim, and for it only those that it `favors`."""
        return [
            trial
            for trial in self.authority.records.of(Trial)
            if (trial.body.lane, trial.body.subject) == (lane, subject)
            and self.authority.ever_authorized(trial)
            and not self._set_aside(trial.id)
        ]

    def withdrawals_about(self, lanes: Iterable[str], parties: Iterable[Party]) -> set[str]:
        """The withdrawals that a new proposal on these lanes and parties cites."""
        wanted_lanes, wanted = set(lanes), set(parties)
        found: set[str] = set()
        for target, withdrawals in self._withdrawals.items():
            body = cast(Evidence | Trial, self.authority.records.by_id[target].body)
            if body.lane in wanted_lanes and Party(body.subject, getattr(body, "system", None)) in wanted:
                found.update(each.id for each in withdrawals if self.authority.authorized_now(each))
        return found

    def cited(self, evidence: str, lane: str, party: Party, split: str) -> CountedEvidence | Finding:
        """The piece with this id, if it is what the proposal takes it for, and counts in its favor."""
        piece = next(
            (each for each in self._pieces.get((lane, party, split), ()) if each.id == evidence), None
        )
        if piece and piece.favors:
            return piece
        if self.withdrawals(evidence):
            reason = f"was withdrawn ({self.withdrawals(evidence)[0].body.why})"
        elif evidence not in self.authority.records.by_id:
            reason = "is not here"
        else:
            reason = "no longer counts in a claim's favor" if piece else f"doesn't count as that for {party}"
        return Finding(
            "missing-evidence",
            f"the cited {split} evidence {short(evidence)} on lane {lane} {reason}",
            "Record the evidence again, and make a new proposal.",
        )

    def seal_of(self, piece: CountedEvidence) -> Record[Seal] | None:
        return self.authority.records.get(piece.body.seal, Seal)

    def same_cases(self, one: CountedEvidence, other: CountedEvidence) -> bool:
        """Whether two runs are of the same cases, in any order. A sealed case's key is only its row."""
        seals = [self.seal_of(each) for each in (one, other)]
        if len({seal and seal.body.case_set for seal in seals}) > 1:
            return False
        if one.body.rows and other.body.rows and one.body.rows.cases == other.body.rows.cases:
            return True
        return set(one.cases.keys) == set(other.cases.keys)

    def resting_seal(self, lane: str) -> Record[Seal] | None:
        """The seal under this claim's holdout evidence; for a new proposal, the one in service."""
        if self.body is None:
            serving = self.holdouts.seals.in_service(lane)
            return serving[0] if len(serving) == 1 else None
        seals = seals_under(self.authority, self.body)
        return next((seal for seal in seals if seal.body.lane == lane), None)


def other_model(registry: Registry, evidence: Evidence) -> bool:
    """Whether results about a subject come from a log of another model than the lane names."""
    lane, logged = registry.lanes.get(evidence.lane), evidence.source and evidence.source.model
    return bool(evidence.subject and lane and lane.model and logged and logged != lane.model)


def seals_under(authority: Authority, body: ClaimBody) -> list[Record[Seal]]:
    """The seals that a claim's cited evidence is about."""
    seals = (authority.records.get(piece.body.seal, Seal) for piece in authority.records.cited_by(body))
    return list(dict.fromkeys(seal for seal in seals if seal))
