"""Facts in; the state of each claim and every finding out. Every command reads this one result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from coregov.findings import Answered, Finding, Refused, errors
from coregov.leaks.report import audit_findings
from coregov.verifier import notices
from coregov.verifier.claims import states
from coregov.verifier.claims.states import Claim, Proposal
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.facts import Facts
from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.proposals import TIERS, Promotion
from coregov.verifier.records.registry import Amendment
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.establish import establish


@dataclass(frozen=True)
class Verification(Answered):
    """`blocking` findings leave the registry or the records in doubt, so that no claim is accepted."""

    facts: Facts
    findings: Sequence[Finding]
    blocking: Sequence[Finding]
    claims: Sequence[Claim] = ()
    amendments: Sequence[Proposal[Amendment]] = ()
    _evidence: EvidenceIndex | None = None

    @property
    def evidence(self) -> EvidenceIndex:
        """Raises Refused where there is no usable registry."""
        if self._evidence is None:
            raise Refused(*errors(self.findings))
        return self._evidence

    @property
    def authority(self) -> Authority:
        return self.evidence.authority

    @property
    def damage(self) -> list[Finding]:
        """The errors that are about the records themselves, and not about a claim or a holdout."""
        return errors([*self.facts.faults, *self.blocking, *self.facts.trust.findings])

    @property
    def proposals(self) -> list[Proposal[Any]]:
        return [*self.amendments, *self.claims]

    def view(self, claim: Claim) -> EvidenceIndex:
        return self.evidence.seen_by(claim.body, claim.id if claim.quorum.met else None)

    def promotions(self, domain: str) -> list[Proposal[Promotion]]:
        """A domain's promotions, best first: accepted before the rest, fresh before stale, then by tier."""
        own = [
            cast(Proposal[Promotion], claim)
            for claim in self.claims
            if isinstance(claim.body, Promotion) and claim.body.domain == domain
        ]
        return sorted(
            own, key=lambda each: (each.state != "accepted", each.stale, -TIERS.index(each.body.tier))
        )

    def highest(self, domain: str) -> Proposal[Promotion] | None:
        return next((each for each in self.promotions(domain) if each.state == "accepted"), None)


def evaluate(facts: Facts) -> Verification:
    blocking = [*facts.trust.blocking, *notices.about_history(facts)]
    findings = [*facts.faults, *blocking, *facts.trust.findings]
    authority = facts.trust.authority
    if authority is None:
        return Verification(facts, findings, blocking)
    view = EvidenceIndex.of(facts, authority)
    claims = list(states.claims(view, blocking))
    amendments = list(states.amendments(facts.trust, authority))
    findings += [
        *notices.about_holdouts(view),
        *notices.about_claims(claims, blocking),
        *notices.about_idle_records(authority, claims, amendments),
        *audit_findings(facts.audit),
    ]
    ordered = sorted(dict.fromkeys(findings), key=lambda finding: finding.severity != "error")
    return Verification(facts, ordered, blocking, claims, amendments, view)


def with_records(facts: Facts, records: Sequence[Record[Body]]) -> Facts:
    """The facts as they would be with these records, which the caller has just signed."""
    every = [*facts.records, *records]
    return replace(facts, records=every, trust=establish(every, facts.pin))
