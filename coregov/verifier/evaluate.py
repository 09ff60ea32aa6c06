"""Facts in; the state of each claim and every finding out. Every command reads this one result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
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
from coregov.verifier.records.proposals import TIERS, ClaimBody, Promotion
from coregov.verifier.records.registry import Amendment
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.establish import establish


class Verification(Answered):
    """What the rules make of some facts. A claim is judged when it is first asked about."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        # These leave the registry or the records in doubt, so that no claim is accepted.
        self.blocking = [*facts.trust.blocking, *notices.about_history(facts)]
        authority = facts.trust.authority
        self._evidence = EvidenceIndex.of(facts, authority) if authority else None
        self.claim_records = (
            list(filter(authority.authorized_now, authority.records.claims)) if authority else []
        )
        self.judge = cache(self._judge)

    @property
    def evidence(self) -> EvidenceIndex:
        """Raises Refused where there is no usable registry."""
        if self._evidence is None:
            raise Refused(*self.damage)
        return self._evidence

    # The name that scripts know it by.
    book = evidence

    @property
    def authority(self) -> Authority:
        return self.evidence.authority

    def _judge(self, record: Record[ClaimBody]) -> Claim:
        return states.judge(self.evidence, record, self.blocking)

    @cached_property
    def claims(self) -> Sequence[Claim]:
        return list(map(self.judge, self.claim_records))

    @cached_property
    def amendments(self) -> Sequence[Proposal[Amendment]]:
        return list(states.amendments(self.facts.trust, self.authority)) if self._evidence else []

    @property
    def proposals(self) -> list[Proposal[Any]]:
        return [*self.amendments, *self.claims]

    @cached_property
    def _about_records(self) -> list[Finding]:
        rows = notices.about_rows(self._evidence) if self._evidence else ()
        return [*self.facts.faults, *self.blocking, *self.facts.trust.findings, *rows]

    @property
    def damage(self) -> list[Finding]:
        """The errors that are about the records themselves, and not about a claim or a holdout."""
        return errors(self._about_records)

    @cached_property
    def deciding(self) -> list[Finding]:
        """Every error, and the warnings about what couldn't be checked.

        Of claims, only a lapsed one about the present code is an error. So those about earlier code, of
        which there may be years' worth, needn't be judged to know whether the repository holds.
        """
        if self._evidence is None:
            return self._about_records
        fresh = [
            self.judge(each) for each in self.claim_records if states.is_about(each.body, self.facts.subjects)
        ]
        return _errors_first(
            *self._about_records,
            *notices.about_holdouts(self._evidence),
            *errors(notices.about_claims(fresh, self.blocking)),
            *audit_findings(self.facts.audit),
        )

    @cached_property
    def findings(self) -> Sequence[Finding]:  # type: ignore[override]
        if self._evidence is None:
            return self.deciding
        return _errors_first(
            *self.deciding,
            *notices.about_claims(self.claims, self.blocking),
            *notices.about_unused_records(self.authority, self.proposals),
        )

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


def _errors_first(*findings: Finding) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.severity != "error")


def evaluate(facts: Facts) -> Verification:
    """Judge every claim now, so that the result stays as it is when the files change."""
    verification = Verification(facts)
    _ = verification.findings
    return verification


def with_records(facts: Facts, records: Sequence[Record[Body]]) -> Facts:
    """The facts as they would be with these records, which the caller has just signed."""
    every = [*facts.records, *records]
    return replace(facts, records=every, trust=establish(every, facts.pin))
