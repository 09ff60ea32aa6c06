"""Whether a claim has its quorum. A quorum counts people."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from coregov.verifier.claims import assurance, kind_named
from coregov.verifier.evidence.evidence_index import seals_under
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.proposals import ClaimBody, Ratification
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry


@dataclass(frozen=True)
class Quorum:
    """`ratifications` are those that count. `wants` says what is lacking, apart from numbers."""

    ratifications: tuple[Record[Ratification], ...]
    people: tuple[str, ...]
    needed: int
    wants: tuple[str, ...] = ()
    self_ratified: bool = False

    @property
    def met(self) -> bool:
        return len(self.people) >= self.needed and not self.wants


def quorum_of(
    authority: Authority, claim: Record[ClaimBody], present: Container[str] | None = None
) -> Quorum:
    """The quorum under the registry in force, or one that an amendment keeps.

    With `present`, only the ratifications at those paths are looked at.
    """
    counted = [
        each
        for each in authority.records.ratifications.get(claim.id, ())
        if authority.authorized_now(each) and (present is None or each.path in present)
    ]
    now = _under(authority, authority.registry, claim, counted)
    if now.met:
        return now
    for kept in authority.decisions.get(claim.id, ()):
        listed = [each for each in counted if each.id in kept]
        # A decision falls with any one of its ratifications, as when that key is compromised.
        for state in reversed(authority.history) if len(listed) == len(kept) else ():
            if (then := _under(authority, state.registry, claim, listed)).met:
                return then
    return now


def _under(
    authority: Authority, registry: Registry, claim: Record[ClaimBody], given: Sequence[Record[Ratification]]
) -> Quorum:
    proposer = authority.name(claim.signer)
    counted = tuple(each for each in given if registry.self_ratify or authority.name(each.signer) != proposer)
    people = tuple(sorted({authority.name(each.signer) for each in counted}))
    wants = tuple(_wants(authority, registry, claim.body, counted))
    needed = registry.policy.quorum
    return Quorum(counted, people, needed, wants, proposer in people and len(people) <= needed)


def _wants(
    authority: Authority, registry: Registry, body: ClaimBody, counted: Sequence[Record[Ratification]]
) -> Iterator[str]:
    # With sealed fingerprints, nobody without a key can search history. So a key holder has to have.
    for seal in seals_under(authority, body):
        if seal.body.index is None and not any(_audited(authority, each, seal) for each in counted):
            yield f"a key holder's audit of the seal {short(seal.id)}"
    yield from kind_named(body.kind).quorum_lacks(authority, registry, body, counted)
    yield from assurance.quorum_lacks(authority, body, counted)


def _audited(authority: Authority, ratification: Record[Ratification], seal: Record[Seal]) -> bool:
    opened = (authority.records.get(each, Seal) for each in ratification.body.audited)
    return authority.ever_held_holdouts(ratification.signer) and any(
        each and each.body.case_set == seal.body.case_set for each in opened
    )
