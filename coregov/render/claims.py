"""What a claim is worth: its scores against the bars, where they came from, and who stands behind them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from coregov.commands import registry_edits
from coregov.commands.caveats import caveats
from coregov.findings import Refused
from coregov.render.blocks import Block, Line, Table, Tone, heading
from coregov.render.obligations import obligation_blocks
from coregov.render.results import ledger_blocks, verdict_blocks
from coregov.verifier.claims import change as changes
from coregov.verifier.claims import expert_tier
from coregov.verifier.claims import license as licenses
from coregov.verifier.claims import promotion as promotions
from coregov.verifier.claims.states import Claim, Proposal
from coregov.verifier.evaluate import Verification
from coregov.verifier.evidence.evidence_index import EvidenceIndex, seals_under
from coregov.verifier.gates.promotion import splits_of
from coregov.verifier.gates.shapes import check_shape
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.proposals import Change, License, Party, Promotion, Retraction
from coregov.verifier.trust.authority import Authority
from coregov.words import counted

_TONES: dict[str, Tone] = {"accepted": "good", "pending": "warn", "lapsed": "bad", "retracted": "dim"}


def state_words(proposal: Proposal[Any]) -> str:
    """The state, with the marks that go wherever a proposal is shown."""
    stale = "superseded" if proposal.record.kind == "amendment" else "stale"
    marks = [stale] * proposal.stale + ["self-ratified"] * proposal.quorum.self_ratified
    return ", ".join([proposal.state, *marks])


def awaited_words(proposal: Proposal[Any]) -> str:
    quorum = proposal.quorum
    if proposal.state != "pending":
        return ""
    more = quorum.needed - len(quorum.people)
    people = [f"{more} of {', '.join(proposal.awaited) or 'nobody who is registered'}"] if more > 0 else []
    return "; ".join([*people, *quorum.wants]) or ", ".join(proposal.awaited)


def signature_blocks(authority: Authority, proposal: Proposal[Any]) -> Iterator[Block]:
    quorum = proposal.quorum
    yield Line(f"State: {state_words(proposal)}", _TONES[proposal.state])
    yield f"Proposed by {authority.name(proposal.record.signer)}."
    replayed = {authority.name(each.signer) for each in quorum.ratifications if each.body.replayed}
    names = ", ".join(name + " (replayed)" * (name in replayed) for name in quorum.people) or "nobody yet"
    yield f"Ratified by {names}; the quorum is {quorum.needed}."
    if dates := [each.body.date for each in quorum.ratifications if each.body.date]:
        yield f"Last ratified on {max(dates)}."
    if awaited := awaited_words(proposal):
        yield f"Awaits {awaited}."
    for each in proposal.retractions:
        yield Line(f"Retracted by {authority.name(each.signer)}: {each.body.why}", "warn")
    yield from (Line(f"Doesn't hold: {fault.message}", "bad") for fault in proposal.faults)


def claim_blocks(verification: Verification, claim: Claim) -> Iterator[Block]:
    view, body = verification.view(claim), claim.body
    yield heading(f"{claim.record.kind.capitalize()} {short(claim.id)}: {body.title}")
    yield from signature_blocks(view.authority, claim)
    if all(lane in view.registry.lanes for lane in body.subjects):
        # Rows that can't be read are among the claim's faults, above.
        with suppress(Refused):
            yield from figure_blocks(view, claim)
        yield from caveat_blocks(view, claim)


def figure_blocks(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    body = claim.body
    if isinstance(body, Promotion):
        yield from promotion_blocks(view, body)
    elif isinstance(body, License):
        yield from _license(view, body)
    else:
        yield from _change(view, body)


def promotion_blocks(view: EvidenceIndex, body: Promotion) -> Iterator[Block]:
    yield _scores(view, body)
    yield f"Evidence digest {body.digest}, with the revision label {body.revision}."
    domain = view.registry.domains.get(body.domain)
    if body.tier == "expert" and domain and domain.expert:
        yield from obligation_blocks(
            expert_tier.assess(view, body.domain, body.subjects.get(domain.expert.lane, ""))
        )


def unclaimed_blocks(view: EvidenceIndex, draft: Promotion) -> Iterator[Block]:
    yield Line(
        f"No claim has been made about {draft.domain}. `coregov propose` says what it has earned.", "warn"
    )
    if any(draft.evidence.values()):
        yield from promotion_blocks(view, draft)


def _scores(view: EvidenceIndex, body: Promotion) -> Table:
    rows = []
    for lane, subject in body.subjects.items():
        shape = view.registry.shapes[view.registry.lanes[lane].shape]
        for piece in (
            each for split in splits_of(body.tier) for each in view.pieces(lane, Party(subject), split)
        ):
            run = promotions.scored_run(view, piece)
            metrics = (run.corrected or run).metrics
            count = f"{metrics['correct']} of {metrics['total']}" if piece.body.rows else "aggregate"
            rows += [
                (lane, piece.body.split, count, result.seen, result.rule, "yes" if result.holds else "NO")
                for result in check_shape(shape, metrics)
            ]
    return Table(("lane", "split", "correct", "score", "bar", "holds"), rows)


def _license(view: EvidenceIndex, body: License) -> Iterator[Block]:
    lane = view.registry.lanes[body.lane]
    floor = "t2_precision" if body.provisional else "reliability"
    yield (
        f"Proposed at {floor} {body.reliability:.9f}: {body.correct} correct, {body.wrong} wrong, "
        f"{body.refused} refused."
    )
    own = licenses.ledger(view, body.lane, body.subject).get(body.class_)
    if own:
        yield from ledger_blocks({body.class_: own}, lane.theta, lane.coverage)
    if own and body.provisional:
        withdrawn = len({covered.key for covered in body.covers}.intersection(own.contradicted))
        yield (
            f"It covers {len(body.covers)} unconfirmed answers; {withdrawn} are withdrawn, "
            "contradicted by gold."
        )


def _change(view: EvidenceIndex, body: Change) -> Iterator[Block]:
    try:
        yield from verdict_blocks(changes.judgement(view, body))
    except Refused:
        yield "Its runs can't be compared."


def origin(evidence: Evidence) -> str:
    source = evidence.source
    if source is None:
        return "measured by coregov"
    how = "scored under holdout exec, from" if source.executed else "imported from"
    return " ".join(filter(None, (how, source.format, source.version, source.model and f"({source.model})")))


def caveat_blocks(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    """Where the evidence came from, how the holdouts were used, and what happened to the bars."""
    authority, body = view.authority, claim.body
    for lane, subject in body.subjects.items():
        when = "as it is now" if view.facts.subjects.get(lane) == subject else "as it was before it changed"
        yield (
            f"On {lane} it is about {', '.join(view.registry.lanes[lane].subject)} {when} (subject "
            f"{short(subject)})."
        )
    cited = authority.records.cited_by(body)
    yield Table(
        ("evidence", "lane", "split", "about", "origin", "signed by", "on"),
        [
            (
                short(each.id),
                e.lane,
                e.split,
                str(Party(e.subject, e.system)),
                origin(e),
                authority.name(each.signer),
                str(e.date or "no date"),
            )
            for each in cited
            for e in [each.body]
        ],
    )
    yield from (Line(doubt, "warn") for each in cited for doubt in caveats(view, each))
    domain = (
        view.registry.domains.get(body.domain)
        if isinstance(body, Promotion) and body.tier == "expert"
        else None
    )
    if domain and domain.expert and domain.expert.baseline.stand_in:
        yield Line(f"Its baseline is {domain.expert.baseline.label}.", "warn")
    for lane in sorted(
        {each.body.lane for each in cited if each.body.split == "holdout" and not each.body.seal}
    ):
        yield Line(
            f"The holdout of {lane} is external: somebody else keeps it, and history wasn't searched for it.",
            "warn",
        )
    seals = seals_under(authority, body)
    for seal in seals:
        yield from holdout_lines(view, seal)
    if seals and (unread := view.facts.audit.not_read):
        yield Line(
            f"The audit couldn't read {counted(len(unread), 'thing')} in history, such as {unread[0].path}.",
            "warn",
        )
    for earlier in filter(None, map(authority.records.by_id.get, body.after)):
        if isinstance(earlier.body, Retraction | Withdrawal):
            what = (
                "It follows a retraction"
                if isinstance(earlier.body, Retraction)
                else f"It sets aside the evidence {short(earlier.body.evidence)}, withdrawn"
            )
            yield Line(f"{what} by {authority.name(earlier.signer)}: {earlier.body.why}", "warn")
    yield from _amended_bars(view, claim)


def holdout_lines(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Block]:
    holdouts, body = view.holdouts, seal.body
    holders = {view.authority.owners.get(key, "an unregistered key") for key in holdouts.recipients(seal)}
    scored = holdouts.scored(seal)
    systems = sum(party.system is not None for party in scored)
    yield (
        f"The holdout of {body.lane} has {body.cases:,} sealed cases, "
        f"which {', '.join(sorted(holders))} can decrypt."
    )
    yield (
        f"  Scored on them: {counted(len(scored) - systems, 'subject')} and "
        f"{counted(systems, 'other system')}, "
        f"in {counted(len(holdouts.accesses(seal)), 'access', 'accesses')}."
    )
    dropped, costly = holdouts.dropped(seal), holdouts.dropped(seal, view.claim)
    index = holdouts.seals.index(seal)
    blind = index.fingerprints.count("") if index else 0
    notes = [
        body.left_out and f"Left out at sealing, having leaked: {counted(body.left_out, 'case')}.",
        costly and f"Dropped, and earning no credit: {counted(len(costly), 'case')}.",
        dropped - costly
        and f"Dropped after this claim had its quorum: {counted(len(dropped - costly), 'case')}.",
        blind and f"{counted(blind, 'case')} can't be searched for in history.",
        body.index is None and "Its fingerprints are sealed, so only a key holder can audit it.",
        *(f"{reading}." for reading in holdouts.readings(seal)),
    ]
    yield from (Line(f"  {note}", "warn") for note in notes if note)


def _amended_bars(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    lanes = claim.body.subjects
    labels = {
        "policy",
        *(f"lanes.{lane}" for lane in lanes),
        *(f"shapes.{view.registry.lanes[n].shape}" for n in lanes),
    }
    labels |= {f"domains.{claim.body.domain}"} if isinstance(claim.body, Promotion) else set()
    lines = [
        line for label, line in view.once("amended", lambda: _bar_history(view.authority)) if label in labels
    ]
    yield from lines or [Line("Its bars haven't been amended since they were registered.")]


def _bar_history(authority: Authority) -> Sequence[tuple[str, Line]]:
    states, lines = {state.id: state for state in authority.history}, []
    for state, amendment in authority.amendments:
        for before in (states[parent].registry for parent in amendment.parents):
            said = f"Amendment {short(state.id)} ({amendment.why})"
            weaker = list(registry_edits.weakenings(before, state.registry))
            lines += [(label, Line(f"{said} weakened {label}: {words}", "warn")) for label, words in weaker]
            lines += [
                (label, Line(f"{said} changed {words}"))
                for label in sorted(before.entries.keys() & state.registry.entries.keys())
                for words in registry_edits.differences(
                    label, before.entries[label].value, state.registry.entries[label].value
                )
            ]
    return list(dict.fromkeys(lines))
