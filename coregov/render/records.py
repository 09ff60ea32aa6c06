"""Any record, for a person; and the ledger of claims."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

from coregov.commands import amendment_effects
from coregov.commands.amendment_effects import Effect
from coregov.commands.shown_scores import intervals, intervals_of, shown_metrics
from coregov.commands.sparing import listed_by
from coregov.findings import Finding, Refused, errors, warning
from coregov.render.blocks import Block, Line, Table, heading
from coregov.render.caveats import holdout_lines, log_lines, origin
from coregov.render.claims import (
    awaited_words,
    claim_blocks,
    claim_data,
    level_words,
    signature_blocks,
    state_words,
)
from coregov.render.scores import metrics_blocks
from coregov.verifier.claims.states import Claim, Proposal
from coregov.verifier.evaluate import Verification
from coregov.verifier.evidence.evidence_index import CountedEvidence, why_uncounted
from coregov.verifier.gates.criteria import Specs
from coregov.verifier.gates.scores import summarize
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.canonical import plain
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Event, Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import License, Party
from coregov.verifier.records.registry import Amendment
from coregov.words import counted, rows_in_words


def effect_blocks(effect: Effect) -> Iterator[Block]:
    yield from (f"  {change}" for change in effect.changes)
    yield from (Line(f"WEAKENS {words}", "warn") for words in effect.weakens)
    if not effect.weakens:
        yield "It weakens no bar."
    yield from (Line(f"Starts standing: {claim}", "warn") for claim in effect.starts)
    yield from (Line(f"Stops standing: {claim}", "warn") for claim in effect.stops)


def effect_of(verification: Verification, proposal: Proposal[Amendment]) -> Effect | None:
    """What an amendment did, or would do now. None for one that can never take force."""
    states = verification.facts.trust.states
    if proposal.state == "accepted":
        return amendment_effects.amended(verification.authority, states[proposal.id], proposal.body)
    try:
        return (
            None
            if proposal.stale
            else amendment_effects.effect(verification, proposal.body, version=proposal.record.format)
        )
    except Refused:
        return None


def effect_data(effect: Effect | None) -> dict[str, Any]:
    return (
        {name: list(getattr(effect, name)) for name in ("changes", "weakens", "starts", "stops")}
        if effect
        else {}
    )


def proposal_blocks(verification: Verification, proposal: Proposal[Any]) -> Iterator[Block]:
    if not isinstance(proposal.body, Amendment):
        yield from claim_blocks(verification, proposal)
        return
    yield heading(f"Amendment {short(proposal.id)}: {proposal.body.why}")
    yield from signature_blocks(verification.authority, proposal)
    if effect := effect_of(verification, proposal):
        yield from effect_blocks(effect)
        yield from (Line(f"Risk: {risk.message}", "warn") for risk in effect.risks)
    else:
        yield "It can't take force. Propose it again, on the newest registry."


def record_blocks(verification: Verification, record: Record[Body]) -> Iterator[Block]:
    if proposal := next((each for each in verification.proposals if each.id == record.id), None):
        yield from proposal_blocks(verification, proposal)
        return
    view = verification.evidence
    yield heading(
        f"{record.kind.capitalize()} {short(record.id)}, signed by {view.authority.name(record.signer)}"
    )
    if date := getattr(record.body, "date", None):
        yield f"Its signer dated it {date}."
    yield Line(record.path, "dim")
    yield from (Line(each.message, "warn") for each in verification.findings if each.path == record.path)
    if record.id in view.authority.void:
        yield Line("An amendment voids it.", "warn")
    for each in view.withdrawals(record.id):
        yield Line(f"Withdrawn by {view.authority.name(each.signer)}: {each.body.why}", "warn")
    if evidence := view.authority.records.get(record.id, Evidence):
        about = evidence.body
        yield (
            f"{Party(about.subject, about.system)} on the {about.split} split of {about.lane}, "
            f"{origin(about)}."
        )
        yield from log_lines(about)
        piece = CountedEvidence(evidence, False, view.facts.rows)
        try:
            view.facts.rows.whole(evidence)
            metrics, spans = shown_metrics(view, piece), intervals_of(view, piece)
        except Refused as refused:
            metrics, spans = piece.metrics, {}
            yield Line(f"Don't rely on its counts: {refused}.", "bad")
        if metrics:
            yield from metrics_blocks(metrics, spans)
        elif about.sealed:
            yield (
                "Its rows are sealed. "
                f"{'It is a baseline.' if about.sealed.baseline else 'The attempt failed.'}"
            )
        yield from (
            Line(f"It doesn't count: {each.message}.", "warn")
            for each in why_uncounted(view.authority, evidence)
        )
    elif seal := view.authority.records.get(record.id, Seal):
        yield from holdout_lines(view, seal)
    else:
        fields = (
            (name, json.dumps(value, ensure_ascii=False))
            for name, value in json.loads(record.payload).items()
        )
        yield Table(
            ("field", "value"), [(name, text[:600] + "…" * (len(text) > 600)) for name, text in fields]
        )


def proposal_data(verification: Verification, proposal: Proposal[Any]) -> dict[str, Any]:
    return {
        "id": proposal.id,
        "kind": proposal.record.kind,
        "state": proposal.state,
        "title": title_of(proposal),
        "stale": proposal.stale,
        "self_ratified": proposal.quorum.self_ratified,
        "proposer": verification.authority.name(proposal.record.signer),
        "ratifiers": list(proposal.quorum.people),
        "quorum": proposal.quorum.needed,
        "awaiting": list(proposal.awaited) if proposal.state == "pending" else [],
        **(
            {}
            if isinstance(proposal.body, Amendment)
            else {"assurance": proposal.assurance, "unsandboxed": proposal.unsandboxed}
        ),
    }


def record_data(verification: Verification, record: Record[Body]) -> dict[str, Any]:
    data: dict[str, Any] = {
        "id": record.id,
        "kind": record.kind,
        "path": record.path,
        "payload": json.loads(record.payload),
    }
    if isinstance(record.body, Evidence) and record.body.items:
        # Scripts find the rows here, whether or not the format signs them in place.
        whole = plain(record.body)
        data["payload"] = {
            **data["payload"],
            **{name: whole[name] for name in ("items", "measurement") if name in whole},
        }
    if evidence := verification.authority.records.get(record.id, Evidence):
        piece = CountedEvidence(evidence, False, verification.facts.rows)
        with suppress(Refused):
            data["metrics"] = shown_metrics(verification.evidence, piece)
            data["intervals"] = intervals_of(verification.evidence, piece)
    if isinstance(record.body, Event) and record.body.follows:
        data["payload"] = {
            **data["payload"],
            "spares": sorted(listed_by(verification, cast(Record[Event], record))),
        }
    for proposal in (each for each in verification.proposals if each.id == record.id):
        data |= proposal_data(verification, proposal)
        data |= (
            effect_data(effect_of(verification, proposal))
            if isinstance(record.body, Amendment)
            else claim_data(verification, proposal)
        )
    return data


def opened_data(items: Sequence[Item], specs: Specs) -> dict[str, Any]:
    outcomes = dict.fromkeys(item.outcome for item in items if item.outcome not in ("correct", "rated"))
    rows = {outcome: [int(item.key) for item in items if item.outcome == outcome] for outcome in outcomes}
    return {"metrics": summarize(items, specs), "rows": rows}


def opened_blocks(items: Sequence[Item], specs: Specs) -> Iterator[Block]:
    data = opened_data(items, specs)
    yield heading("Its sealed rows")
    yield Line("Your key opened these. Keep them from whoever works on the subject.", "warn")
    yield from metrics_blocks(data["metrics"], intervals(items, specs))
    yield from (f"{outcome.capitalize()}: {rows_in_words(rows)}." for outcome, rows in data["rows"].items())


def title_of(proposal: Proposal[Any]) -> str:
    return str(proposal.body.why if isinstance(proposal.body, Amendment) else proposal.body.title)


def status_data(verification: Verification) -> dict[str, Any]:
    best = {name: verification.highest(name) for name in verification.evidence.registry.domains}
    return {
        "domains": {
            name: {"tier": claim.body.tier if claim else "none", "stale": bool(claim and claim.stale)}
            for name, claim in best.items()
        },
        "assurance": {name: claim.assurance if claim else None for name, claim in best.items()},
        "proposals": [proposal_data(verification, proposal) for proposal in verification.proposals],
    }


def _current(verification: Verification) -> list[Proposal[Any]]:
    """What is about the present code or registry; and an older accepted claim where no newer one is."""
    fresh = [claim for claim in verification.claims if not claim.stale and claim.state != "retracted"]
    older = {
        _topic(claim): claim for claim in verification.claims if claim.stale and claim.state == "accepted"
    }
    renewed = {_topic(claim) for claim in fresh if claim.state == "accepted"}
    in_force = verification.authority.state.id
    return [
        *(
            each
            for each in verification.amendments
            if each.id == in_force or (each.state == "pending" and not each.stale)
        ),
        *fresh,
        *(claim for topic, claim in older.items() if topic not in renewed),
    ]


def _topic(claim: Claim) -> tuple[str, ...]:
    """Changes on one lane are one topic, whatever their baselines, and so are a domain's tiers."""
    return claim.body.target if isinstance(claim.body, License) else claim.body.target[:2]


def status_blocks(verification: Verification, everything: bool = False) -> Iterator[Block]:
    best = {name: verification.highest(name) for name in verification.evidence.registry.domains}
    if best:
        rows = [
            (name, c.body.tier, state_words(c), short(c.id), level_words(c))
            if c
            else (name, "none", "", "", "")
            for name, c in best.items()
        ]
        yield Table(("domain", "tier", "state", "claim", "level"), rows)
        yield ""
    proposals = sorted(
        verification.proposals if everything else _current(verification),
        key=lambda each: (each.record.kind, title_of(each)),
    )
    if proposals:
        yield Table(
            ("id", "kind", "what", "state", "level", "awaits"),
            [
                (
                    short(each.id),
                    each.record.kind,
                    title_of(each)[:70],
                    state_words(each),
                    level_words(each),
                    _awaits(each),
                )
                for each in proposals
            ],
        )
    if hidden := len(verification.proposals) - len(proposals):
        yield Line(
            f"{hidden:,} more: retracted, superseded or about earlier code. `coregov status --all` "
            "lists them.",
            "dim",
        )
    elif not proposals:
        yield "There are no proposals yet. `coregov propose` says what each domain lacks."


def _awaits(proposal: Proposal[Any]) -> str:
    return "its gate doesn't hold: see `coregov show`" if proposal.faults else awaited_words(proposal)


def verified_data(verification: Verification) -> tuple[dict[str, Any], list[Finding]]:
    """For commands that only look: they succeed even where `verify` fails, and say so."""
    faults = errors(verification.findings)
    data = {"verified": not faults, "faults": sorted({fault.code for fault in faults})}
    if not faults:
        return data, []
    message = f"this repository doesn't verify, so rely on none of this: {faults[0].message}"
    return data, [
        warning(
            "unverified",
            message,
            f"`coregov verify` lists {counted(len(faults), 'fault')}, with the next step.",
        )
    ]
