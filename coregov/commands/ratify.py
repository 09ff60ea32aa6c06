"""Ratifying: the whole gate runs again, the reviewer is shown the result, and only then is it signed."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from coregov.commands import amendment_effects
from coregov.commands.amend import cases_changed_by, must_keep
from coregov.commands.commit_names import SubjectHistory, commit_message
from coregov.commands.settings import Options, Question, find
from coregov.commands.workspace import Workspace
from coregov.findings import Finding, Refused, refusal
from coregov.verifier import notices
from coregov.verifier.claims.quorum import quorum_of
from coregov.verifier.claims.states import Claim, Proposal, row_faults
from coregov.verifier.evaluate import Verification, evaluate, with_records
from coregov.verifier.evidence.evidence_index import seals_under
from coregov.verifier.records.body import short
from coregov.verifier.records.proposals import Ratification
from coregov.verifier.records.registry import Amendment

_NOT_THEIRS = ("not-authorized", "already-ratified")


@dataclass(frozen=True)
class Ratified:
    """`proposals` are as they stand with the new `ratifications`."""

    proposals: tuple[Proposal[Any], ...]
    ratifications: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def ids(self) -> list[str]:
        return [proposal.id for proposal in self.proposals]


def ratify(
    proposal_id: str | None = None, *, replay: bool = False, workers: int = 1, **options: Unpack[Options]
) -> Ratified:
    """Ratify one proposal, or each pending one that the key may ratify and that holds."""
    workspace = Workspace(**options)
    chosen, bodies, passed_over = _choose(
        workspace, _candidates(workspace.audited, proposal_id), replay, proposal_id is not None
    )
    if not chosen:
        nothing = Finding("nothing-pending", "no proposal is pending", "Make one with `coregov propose`.")
        raise Refused(*(dict.fromkeys(passed_over) or workspace.audited.damage or [nothing]))
    which = "this proposal" if len(chosen) == 1 else f"these {len(chosen)} proposals"
    seen = workspace.audited
    history = SubjectHistory(workspace.repo, seen)
    notes = {
        each.id: cases_changed_by(workspace.repo, seen, each.body)
        if isinstance(each.body, Amendment)
        else history.of(each.body)
        for each in chosen
    }
    workspace.agree(
        Question(f"Ratify {which} as {seen.authority.name(workspace.key.public.id)}?", seen, chosen, notes)
    )
    if replay:
        from coregov.commands.replay import replay_claim

        for proposal in (
            each for each, body in zip(chosen, bodies, strict=True) if body.replayed or body.reran
        ):
            replay_claim(workspace, proposal, workers)
    with workspace.locked():
        verification = workspace.audited
        if verification is not seen:
            # The records changed while the reviewer thought. All that they agreed to has to hold still.
            now = [each for proposal in chosen for each in _candidates(verification, proposal.id)]
            chosen, bodies, refused = _choose(workspace, now, replay, proposal_id is not None)
            if refused:
                raise Refused(*dict.fromkeys(refused))
        records = [workspace.sign(body) for body in bodies]
        workspace.store(records, commit_message("Ratify", [each.record for each in chosen]))
    after = _proposals(Verification(with_records(verification.facts, records)), {each.id for each in chosen})
    warnings = [each.as_warning() for each in dict.fromkeys(passed_over) if each.code not in _NOT_THEIRS]
    return Ratified(
        tuple(after.get(each.id, each) for each in chosen),
        tuple(each.id for each in records),
        tuple(warnings),
    )


def _proposals(verification: Verification, ids: Container[str]) -> dict[str, Proposal[Any]]:
    claims = (verification.judge(each) for each in verification.claim_records if each.id in ids)
    found: list[Proposal[Any]] = [*verification.amendments, *claims]
    return {each.id: each for each in found if each.id in ids}


def _choose(
    workspace: Workspace, candidates: Sequence[Proposal[Any]], replay: bool, named: bool
) -> tuple[list[Proposal[Any]], list[Ratification], list[Finding]]:
    """The proposals that this key may ratify and that hold, their ratifications, and why not the others."""
    chosen: list[Proposal[Any]] = []
    bodies: list[Ratification] = []
    passed_over: list[Finding] = []
    by_then: dict[str, Claim] = {}
    for proposal in candidates:
        try:
            if isinstance(proposal.body, Amendment):
                bodies.append(_of_amendment(workspace, proposal, chosen))
                by_then = _claims_after(workspace, bodies[-1])
            elif (then := by_then.get(proposal.id)) and then.faults:
                raise Refused(*(notices.about_claim(then, fault) for fault in then.faults))
            else:
                # Of several claims, those that rest on imports alone have nothing to replay.
                measured = any(
                    each.body.measurement
                    for each in workspace.evidence.authority.records.cited_by(proposal.body)
                )
                again = replay and (named or measured)
                bodies.append(_of_claim(workspace, proposal, again))
            chosen.append(proposal)
        except Refused as refused:
            passed_over += refused.findings
    return chosen, bodies, passed_over


def _claims_after(workspace: Workspace, body: Ratification) -> dict[str, Claim]:
    """Amendments come first, so the claims that follow are also judged under the one just chosen."""
    supposed = workspace.unsigned(body)
    return {
        claim.id: claim for claim in evaluate(with_records(workspace.verification.facts, [supposed])).claims
    }


def _candidates(verification: Verification, prefix: str | None) -> list[Proposal[Any]]:
    if prefix is None:
        authority = verification.authority
        waiting = {each.id for each in verification.claim_records if not quorum_of(authority, each).met}
        waiting.update(each.id for each in verification.amendments)
        return [each for each in _proposals(verification, waiting).values() if each.state == "pending"]
    index = verification.authority.records
    try:
        record = find([*index.claims, *index.of(Amendment)], prefix, "proposal")
    except ValueError:
        # The proposal may be the very record that is damaged.
        if verification.damage:
            raise Refused(*verification.damage) from None
        raise
    found = list(_proposals(verification, {record.id}).values())
    if not found:
        reason = verification.authority.why_not_authorized(record) or "its parent is not in force"
        raise refusal(
            "not-authorized",
            f"the proposal {short(record.id)} doesn't count: {reason}",
            "Propose it again, with `coregov propose`.",
        )
    return found


def _refuse_closed(workspace: Workspace, proposal: Proposal[Any], adds_nothing: bool) -> None:
    authority = workspace.evidence.authority
    if proposal.state == "retracted":
        first = proposal.retractions[0]
        message = f"{short(proposal.id)} was retracted by {authority.name(first.signer)}: {first.body.why}"
        raise refusal("retracted", message, "Make a new proposal with `coregov propose`, and ratify that.")
    if adds_nothing:
        name = authority.name(workspace.key.public.id)
        wanted = "; ".join(proposal.quorum.wants) or " or ".join(proposal.awaited)
        other_key = f" One side of the fork knows {name} by another key." * (
            name in proposal.awaited and not proposal.quorum.wants
        )
        hint = (
            f"It awaits {wanted}. They run `coregov ratify {short(proposal.id)}`.{other_key}"
            if proposal.state == "pending"
            else "It needs nothing more. `coregov registry` shows the result."
        )
        message = f"{name} has ratified {short(proposal.id)} already, and a quorum counts each person once"
        raise refusal("already-ratified", message, hint)


def _of_amendment(
    workspace: Workspace, proposal: Proposal[Amendment], also: Sequence[Proposal[Any]]
) -> Ratification:
    verification, body = workspace.verification, Ratification(proposal.id)
    states, key = verification.facts.trust.states, workspace.key.public.id
    parents = [states[parent] for parent in proposal.body.parents if parent in states]
    must_keep(workspace, parents)
    given = proposal.quorum.ratifications
    _refuse_closed(
        workspace, proposal, all(each.keeper(key) in {None, *each.keepers_among(given)} for each in parents)
    )
    if proposal.state == "accepted":
        raise refusal(
            "already-ratified",
            f"the amendment {short(proposal.id)} is in force",
            "It needs nothing more. `coregov registry` shows the result.",
        )
    if any(isinstance(each.body, Amendment) for each in also):
        message = (
            f"the amendment {short(proposal.id)} has the same parent as another, "
            "and both would fork the registry"
        )
        raise refusal(
            "registry-fork", message, "Once the other is in force, run `coregov propose amendment` again."
        )
    if faults := amendment_effects.obstacles(verification, proposal.body) or list(
        amendment_effects.overreach(verification, proposal.body)
    ):
        raise Refused(*faults)
    return body


def _of_claim(workspace: Workspace, claim: Claim, replay: bool) -> Ratification:
    verification = workspace.sound()
    authority = verification.authority
    hidden = (seal.id for seal in seals_under(authority, claim.body) if seal.body.index is None)
    cited = authority.records.cited_by(claim.body)
    # Another system's results can never be run here. If some of the subject's can't either, say which were.
    partly = replay and any(each.body.subject and not each.body.measurement for each in cited)
    reran = tuple(sorted(each.id for each in cited if partly and each.body.measurement))
    audited = tuple(each for each in hidden if each in verification.facts.opened)
    body = Ratification(claim.id, replay and not reran, audited, reran=reran)
    workspace.authorize(body)
    name = authority.name(workspace.key.public.id)
    if name == authority.name(claim.record.signer) and not authority.registry.self_ratify:
        hint = f"Ask {' or '.join(claim.awaited) or 'another reviewer'} to run `coregov ratify`."
        raise refusal("not-authorized", f"{name} proposed {short(claim.id)}, and so can't ratify it", hint)
    given = [each.body for each in claim.quorum.ratifications if authority.name(each.signer) == name]
    repeated = any(
        bool(each.replayed or each.reran) >= replay and set(each.audited) >= set(body.audited)
        for each in given
    )
    _refuse_closed(workspace, claim, repeated)
    if faults := claim.faults or tuple(row_faults(verification.evidence, claim.body)):
        raise Refused(*(notices.about_claim(claim, fault) for fault in faults))
    if any(each.body.sealed for each in cited):
        from coregov.commands.publishing import derive_again

        derive_again(workspace, claim)
    return body
