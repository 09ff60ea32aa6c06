"""Any record, for a person; and the ledger of claims."""

import json
from collections.abc import Iterator
from typing import Any

from coregov.findings import Finding, Refused, errors, warning
from coregov.records.body import Body, short
from coregov.records.envelope import Record
from coregov.records.evidence import Evidence
from coregov.records.holdouts import Seal
from coregov.records.proposals import Party
from coregov.records.registry import Amendment
from coregov.render.blocks import Block, Line, Table, heading
from coregov.render.claims import (
    awaited_words,
    claim_blocks,
    holdout_lines,
    origin,
    signature_blocks,
    state_words,
)
from coregov.render.results import metrics_blocks
from coregov.standing import amendments
from coregov.standing.amendments import Effect
from coregov.standing.book import Piece
from coregov.standing.evaluate import Standing
from coregov.standing.proposals import Proposal
from coregov.words import counted


def effect_blocks(effect: Effect) -> Iterator[Block]:
    yield from (f"  {change}" for change in effect.changes)
    yield from (Line(f"WEAKENS {words}", "warn") for words in effect.weakens)
    if not effect.weakens:
        yield "It weakens no bar."
    yield from (Line(f"Starts standing: {claim}", "warn") for claim in effect.starts)
    yield from (Line(f"Stops standing: {claim}", "warn") for claim in effect.stops)


def effect_of(standing: Standing, proposal: Proposal[Amendment]) -> Effect | None:
    """What an amendment did, or would do now. None for one that can never take force."""
    states = standing.facts.trust.states
    if proposal.state == "accepted":
        return amendments.amended(standing.authority, states[proposal.id], proposal.body)
    try:
        return None if proposal.stale else amendments.effect(standing, proposal.body)
    except Refused:
        return None


def effect_data(effect: Effect | None) -> dict[str, Any]:
    return (
        {name: list(getattr(effect, name)) for name in ("changes", "weakens", "starts", "stops")}
        if effect
        else {}
    )


def proposal_blocks(standing: Standing, proposal: Proposal[Any]) -> Iterator[Block]:
    if not isinstance(proposal.body, Amendment):
        yield from claim_blocks(standing, proposal)
        return
    yield heading(f"Amendment {short(proposal.id)}: {proposal.body.why}")
    yield from signature_blocks(standing.authority, proposal)
    if effect := effect_of(standing, proposal):
        yield from effect_blocks(effect)
        yield from (Line(f"Risk: {risk.message}", "warn") for risk in effect.risks)
    else:
        yield "It can't take force. Propose it again, on the newest registry."


def record_blocks(standing: Standing, record: Record[Body]) -> Iterator[Block]:
    if proposal := next((each for each in standing.proposals if each.id == record.id), None):
        yield from proposal_blocks(standing, proposal)
        return
    book = standing.book
    yield heading(
        f"{record.kind.capitalize()} {short(record.id)}, signed by {book.authority.name(record.signer)}"
    )
    yield Line(record.path, "dim")
    yield from (Line(each.message, "warn") for each in standing.findings if each.path == record.path)
    if record.id in book.authority.void:
        yield Line("An amendment voids it.", "warn")
    for each in book.withdrawals(record.id):
        yield Line(f"Withdrawn by {book.authority.name(each.signer)}: {each.body.why}", "warn")
    if evidence := book.authority.shelf.get(record.id, Evidence):
        about = evidence.body
        yield (
            f"{Party(about.subject, about.system)} on the {about.split} split of {about.lane}, "
            f"{origin(about)}."
        )
        yield from metrics_blocks(Piece(evidence, False).metrics)
    elif seal := book.authority.shelf.get(record.id, Seal):
        yield from holdout_lines(book, seal)
    else:
        fields = (
            (name, json.dumps(value, ensure_ascii=False))
            for name, value in json.loads(record.payload).items()
        )
        yield Table(
            ("field", "value"), [(name, text[:600] + "…" * (len(text) > 600)) for name, text in fields]
        )


def proposal_data(standing: Standing, proposal: Proposal[Any]) -> dict[str, Any]:
    return {
        "id": proposal.id,
        "kind": proposal.record.kind,
        "state": proposal.state,
        "title": title_of(proposal),
        "stale": proposal.stale,
        "self_ratified": proposal.quorum.self_ratified,
        "proposer": standing.authority.name(proposal.record.signer),
        "ratifiers": list(proposal.quorum.people),
        "quorum": proposal.quorum.needed,
        "awaiting": list(proposal.awaited) if proposal.state == "pending" else [],
    }


def record_data(standing: Standing, record: Record[Body]) -> dict[str, Any]:
    data = {"id": record.id, "kind": record.kind, "path": record.path, "payload": json.loads(record.payload)}
    for proposal in (each for each in standing.proposals if each.id == record.id):
        data |= proposal_data(standing, proposal)
        data |= effect_data(effect_of(standing, proposal)) if isinstance(record.body, Amendment) else {}
    return data


def title_of(proposal: Proposal[Any]) -> str:
    return str(proposal.body.why if isinstance(proposal.body, Amendment) else proposal.body.title)


def status_data(standing: Standing) -> dict[str, Any]:
    best = {name: standing.highest(name) for name in standing.book.registry.domains}
    return {
        "domains": {
            name: {"tier": claim.body.tier if claim else "none", "stale": bool(claim and claim.stale)}
            for name, claim in best.items()
        },
        "proposals": [proposal_data(standing, proposal) for proposal in standing.proposals],
    }


def status_blocks(standing: Standing) -> Iterator[Block]:
    best = {name: standing.highest(name) for name in standing.book.registry.domains}
    if best:
        rows = [
            (name, c.body.tier, state_words(c), short(c.id)) if c else (name, "none", "", "")
            for name, c in best.items()
        ]
        yield Table(("domain", "tier", "state", "claim"), rows)
        yield ""
    proposals = sorted(standing.proposals, key=lambda each: (each.record.kind, title_of(each)))
    if proposals:
        yield Table(
            ("id", "kind", "what", "state", "awaits"),
            [
                (short(each.id), each.record.kind, title_of(each)[:70], state_words(each), _awaits(each))
                for each in proposals
            ],
        )
    else:
        yield "There are no proposals yet. `coregov propose` says what each domain lacks."


def _awaits(proposal: Proposal[Any]) -> str:
    return "its gate doesn't hold: see `coregov show`" if proposal.faults else awaited_words(proposal)


def verification(standing: Standing) -> tuple[dict[str, Any], list[Finding]]:
    """For commands that only look: they succeed even where `verify` fails, and say so."""
    faults = errors(standing.findings)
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
