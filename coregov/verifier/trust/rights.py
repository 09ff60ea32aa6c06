"""Who may sign what, under one state of the registry. A proposer may also retract: see Authority."""

from coregov.verifier.records.body import Body
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Access, Drop, Seal
from coregov.verifier.records.proposals import ClaimBody, Promotion, Ratification, Retraction
from coregov.verifier.records.registry import Amendment, Entry, Root
from coregov.verifier.records.trials import Trial
from coregov.verifier.trust.record_index import RecordIndex
from coregov.verifier.trust.registry import Member, Registry


def objection(registry: Registry, key: str, body: Body, index: RecordIndex) -> str | None:
    """Why this key may not sign this body, or None if it may."""
    member = registry.holders.get(key)
    if member is None:
        return "the key is not in the registry in force"
    match body:
        case Ratification() | Retraction():
            proposal = index.by_id.get(body.proposal)
            if proposal is None or not isinstance(proposal.body, ClaimBody | Amendment):
                return "its proposal is not here"
            return may_not_ratify(registry, member, proposal.body)
        case _ if isinstance(body, Evidence | Trial | ClaimBody):
            return _outside(registry, member, body)
        case Withdrawal():
            return _no_reviewer(member, "eval") or _outside(registry, member, body)
        case Seal() | Drop():
            able = member.has("registry") or member.has("holdout")
            return None if able else f"{member.name} has neither the `registry` nor the `holdout` scope"
        case Amendment() | Entry():
            return _no_reviewer(member, "registry")
        case Access() | Root():
            return None
    return "nobody may sign this kind of record"


def may_not_ratify(registry: Registry, member: Member, proposal: ClaimBody | Amendment) -> str | None:
    if isinstance(proposal, Amendment):
        return _no_reviewer(member, "registry")
    return _no_reviewer(member, "eval") or _outside(registry, member, proposal)


def _no_reviewer(member: Member, scope: str) -> str | None:
    if not member.is_reviewer:
        return f"{member.name} is an agent, and only a reviewer may do that"
    return None if member.has(scope) else f"{member.name} lacks the `{scope}` scope"


def _outside(
    registry: Registry, member: Member, body: ClaimBody | Evidence | Trial | Withdrawal
) -> str | None:
    if isinstance(body, Promotion):
        domains, named = [body.domain], f"the domain {body.domain}"
    else:
        domains, named = registry.domains_of(body.lane), f"the lane {body.lane}"
    return None if member.covers(domains) else f"{named} is outside the domains of {member.name}"
