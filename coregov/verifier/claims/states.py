"""The state of each proposal.

A retraction closes every proposal of its claim, except a later one that cites it and gets a quorum of its
own. Each tier is a claim of its own, while a class's provisional and ordinary licenses are one.
"""

import functools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Generic, Literal

import msgspec

from coregov.findings import Finding, Refused
from coregov.verifier.claims import assurance, kind_named
from coregov.verifier.claims.quorum import Quorum, quorum_of
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Assurance
from coregov.verifier.records.envelope import B_co, Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.proposals import (
    ClaimBody,
    License,
    Party,
    Retraction,
    claim_key,
)
from coregov.verifier.records.registry import Amendment
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.establish import Trust
from coregov.verifier.trust.rights import may_not_ratify

State = Literal["pending", "accepted", "lapsed", "retracted"]


@dataclass(frozen=True)
class Proposal(Generic[B_co]):
    """`faults` say why its gate doesn't hold. An amendment is `stale` once its parent is superseded.

    `assurance` is the level that a claim reaches as things stand. `unsandboxed` are its lanes on which
    reviewers have done without the sandbox, which is said wherever the level is.
    """

    record: Record[B_co]
    state: State
    stale: bool
    quorum: Quorum
    awaited: tuple[str, ...] = ()
    faults: tuple[Finding, ...] = ()
    retractions: tuple[Record[Retraction], ...] = ()
    assurance: Assurance = "reported"
    unsandboxed: tuple[str, ...] = ()

    @property
    def level_in_words(self) -> str:
        return self.assurance + " with no sandbox" * bool(self.unsandboxed and self.assurance != "reported")

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def body(self) -> B_co:
        return self.record.body


Claim = Proposal[ClaimBody]


_TOO_LATE = (
    "That evidence was withdrawn later, which helps only a new proposal: retract, and `coregov propose`."
)


def _unseen(view: EvidenceIndex, body: ClaimBody) -> Iterator[Finding]:
    """To cite a retraction or a withdrawal sets it aside, so the quorum has to be able to read it.

    Otherwise a proposal could cite one on another ref, or guess the id of one that is yet to be made.
    """
    for cited in () if view.claim else body.after:
        if cited not in view.authority.records.by_id:
            message = f"it would set aside the retraction or withdrawal {short(cited)}, which isn't here"
            hint = "Merge the branch that has it, or close the proposal: `coregov retract ID --why TEXT`."
            yield Finding("missing-evidence", message, hint)


def _faults(view: EvidenceIndex, body: ClaimBody) -> list[Finding]:
    found = []
    for check in (_unseen, assurance.faults, kind_named(body.kind).faults):
        try:
            for fault in check(view, body):
                found.append(fault)
        except Refused as refused:
            found += refused.findings
    if any(fault.code == "missing-evidence" for fault in found):
        found = [*why_missing(view, body), *found]
    return list(dict.fromkeys(found))


def why_missing(view: EvidenceIndex, body: ClaimBody) -> Iterator[Finding]:
    """What is wrong with the evidence that there is, on each split where none counts."""
    for lane, party, split in product(body.subjects, body.parties, ("practice", "public", "holdout")):
        yield from view.uncounted(lane, party, split)[:1]


def row_faults(view: EvidenceIndex, body: ClaimBody) -> Iterator[Finding]:
    """Read the rows that a claim cites. A gate may go by their signed counts, and those have to be true."""
    for record in view.authority.records.cited_by(body):
        try:
            view.once(("rows", record.id), functools.partial(_read_rows, view, record))
        except Refused as refused:
            yield from refused.findings


def _read_rows(view: EvidenceIndex, record: Record[Evidence]) -> None:
    view.facts.rows.whole(record)


def gate_faults(
    view: EvidenceIndex, body: ClaimBody, claim: str | None = None, *, read_rows: bool = True
) -> tuple[Finding, ...]:
    """Every reason why a claim's gate doesn't hold now. `claim` is its id, once it has its quorum."""
    found = tuple(
        dict.fromkeys(
            [*(row_faults(view, body) if read_rows else ()), *_faults(view.seen_by(body, claim), body)]
        )
    )
    if found and (late := view.withdrawals_about(body.subjects, body.parties).difference(body.after)):
        # The fault stands, but its usual hint would ask for a withdrawal that has been made already.
        anew = msgspec.structs.replace(body, after=(*body.after, *late))
        lasting = {*row_faults(view, body), *_faults(view.seen_by(anew, claim), anew)}
        return tuple(fault if fault in lasting else replace(fault, hint=_TOO_LATE) for fault in found)
    return found


def retractions_by_claim(authority: Authority) -> Mapping[Hashable, Sequence[Record[Retraction]]]:
    found: dict[Hashable, list[Record[Retraction]]] = {}
    # Closing a copy that its signer could never have proposed closes nothing.
    for record in filter(authority.ever_authorized, authority.records.claims):
        for retraction in filter(authority.ever_authorized, authority.records.retractions.get(record.id, ())):
            found.setdefault(claim_key(record.body), []).append(retraction)
    return found


def is_about(body: ClaimBody, subjects: Mapping[str, str | Finding]) -> bool:
    return all(subjects.get(lane) == subject for lane, subject in body.subjects.items())


def judge(view: EvidenceIndex, record: Record[ClaimBody], blocking: Sequence[Finding]) -> Claim:
    """The state of a claim whose proposal counts. While anything is `blocking`, none is accepted."""
    authority, body = view.authority, record.body
    stale, quorum = not is_about(body, view.facts.subjects), quorum_of(authority, record)
    closed = view.once("retractions", lambda: retractions_by_claim(authority)).get(claim_key(body), ())
    if retractions := tuple(each for each in closed if each.id not in body.after):
        return Proposal(record, "retracted", stale, quorum, retractions=retractions)
    # Years of claims about earlier code grant nothing here. `require` and `ratify` read the rows of theirs.
    faults = gate_faults(view, body, record.id if quorum.met else None, read_rows=not stale)
    if quorum.met:
        faults = (*blocking, *faults)
    return Proposal(
        record,
        "pending" if not quorum.met else "lapsed" if faults else "accepted",
        stale,
        quorum,
        () if quorum.met else _awaited(authority, record, quorum),
        faults,
        assurance="reported" if faults else _level(view, record, quorum),
        unsandboxed=tuple(
            name for name in body.subjects if (lane := view.registry.lanes.get(name)) and not lane.sandbox
        ),
    )


def _level(view: EvidenceIndex, record: Record[ClaimBody], quorum: Quorum) -> Assurance:
    """The level of a claim whose gate holds. It may reach more than its lanes demand."""
    body = record.body
    if record.format == 1 or not all(map(view.registry.is_pinned, body.subjects)):
        return "reported"
    held_to_it = replace(view.seen_by(body, record.id if quorum.met else None), as_measured=True)
    if not all(map(view.is_measured, body.subjects)) and _faults(held_to_it, body):
        return "reported"
    runs = (
        each for lane, own in body.subjects.items() for each in held_to_it.pieces(lane, Party(own), "holdout")
    )
    # Using a license takes a run on `public`, which nobody has replayed unless the license cites it.
    uncited = isinstance(body, License) and not body.public
    if (
        uncited
        or any(map(held_to_it.is_unchecked, runs))
        or not assurance.reproducers(view.authority, body, quorum.ratifications)
    ):
        return "measured"
    return "reproduced"


def _awaited(authority: Authority, record: Record[ClaimBody], quorum: Quorum) -> tuple[str, ...]:
    registry = authority.registry
    done = set() if quorum.wants else set(quorum.people)
    if not registry.self_ratify:
        done.add(authority.name(record.signer))
    able = (member for member in registry.members if may_not_ratify(registry, member, record.body) is None)
    return tuple(member.name for member in able if member.name not in done)


def amendments(trust: Trust, authority: Authority) -> Iterator[Proposal[Amendment]]:
    """Those in force, oldest first; then the rest whose proposer could propose them."""
    in_force = {state.id: place for place, state in enumerate(authority.history)}
    tips = {tip.id for tip in trust.tips}
    for record in sorted(
        authority.records.of(Amendment), key=lambda each: in_force.get(each.id, len(in_force))
    ):
        parents = [trust.states[each] for each in record.body.parents if each in trust.states]
        if record.id not in in_force and (
            record.id in authority.void or not any(parent.keeper(record.signer) for parent in parents)
        ):
            continue
        given = authority.records.ratifications.get(record.id, ())
        counted = tuple(each for each in given if any(parent.keeper(each.signer) for parent in parents))
        people = {name for parent in parents for name in parent.keepers_among(counted)}
        lacking = [p for p in parents if len(p.keepers_among(counted)) < p.registry.amendment_quorum]
        needed = max(parent.registry.amendment_quorum for parent in parents)
        quorum = Quorum(counted, tuple(sorted(people)), needed)
        if record.id in in_force:
            yield Proposal(record, "accepted", False, quorum)
            continue
        retractions = tuple(
            filter(authority.ever_authorized, authority.records.retractions.get(record.id, ()))
        )
        awaited = {
            member.name
            for parent in lacking
            for member in parent.registry.reviewers_with("registry")
            if member.name not in parent.keepers_among(counted)
        }
        state: State = "lapsed" if not lacking else "retracted" if retractions else "pending"
        stale = set(record.body.parents) != tips
        yield Proposal(record, state, stale, quorum, tuple(sorted(awaited)), (), retractions)
