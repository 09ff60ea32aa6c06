"""Who may sign what, under one state of the registry. A proposer may also retract: see Authority."""

from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Access, Drop, Seal
from coregov.verifier.records.proposals import Change, ClaimBody, Promotion, Ratification, Retraction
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
            return _outside(registry, member, body) or _on_a_pinned_lane(registry, member, body, index)
        case Withdrawal():
            return _no_reviewer(member, "eval") or _outside(registry, member, body)
        case Seal() | Drop():
            if not (member.has("registry") or member.has("holdout")):
                return f"{member.name} has neither the `registry` nor the `holdout` scope"
            return _on_a_pinned_lane(registry, member, body, index)
        case Amendment() | Entry():
            return _no_reviewer(member, "registry")
        case Access() | Root():
            return None
    return "nobody may sign this kind of record"


def _on_a_pinned_lane(registry: Registry, member: Member, body: Body, index: RecordIndex) -> str | None:
    """Reviewers fix the test: its sealed cases, and what a subject is compared with."""
    match body:
        case Change() if body.table and not member.has("holdout"):
            return f"{member.name} lacks the `holdout` scope, and so can't have compared the sealed rows"
        case Evidence() if body.restates and not member.has("holdout"):
            return f"{member.name} lacks the `holdout` scope, and so can't have read the sealed rows"
        case _ if member.is_reviewer:
            return None
        case Drop(wrong_gold=True):
            return f"{member.name} is an agent, and only a reviewer may call a case's gold wrong"
        case Seal() if registry.is_pinned(body.lane) and rekeyed_by(body, index) is None:
            return f"{member.name} is an agent, and only a reviewer seals the cases of a pinned lane"
        case Drop() if registry.is_pinned(body.lane):
            return f"{member.name} is an agent, and only a reviewer drops the cases of a pinned lane"
        case Evidence() if body.system and registry.is_pinned(body.lane):
            return f"{member.name} is an agent, and only a reviewer adds a baseline to a pinned lane"
    return None


def rekeyed_by(seal: Seal, index: RecordIndex) -> Record[Seal] | None:
    """The one seal that this replaces, if it only gives that seal other recipients."""
    earlier = index.get(seal.replaces[0], Seal) if len(seal.replaces) == 1 else None
    return earlier if earlier and seal.rekeys(earlier.body) else None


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
