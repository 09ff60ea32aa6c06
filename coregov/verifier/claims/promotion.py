"""Promotions: what a new one says, and whether one holds."""

from collections.abc import Iterator

from coregov.findings import Finding
from coregov.verifier.evidence import holdout_validity
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.gates import promotion as gate
from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.entries import Domain
from coregov.verifier.records.proposals import Party, Promotion, ScoredSplit, Tier
from coregov.verifier.trust.registry import unknown_domain


def draft(view: EvidenceIndex, domain: str, tier: Tier, revision: str | None = None) -> Promotion:
    """The proposal for the present subjects, with whatever evidence there is."""
    subjects = {lane: view.subject(lane) for lane in view.registry.domain(domain).lanes}
    chosen = {
        lane: {
            split: piece
            for split in gate.splits_of(tier)
            if (piece := view.best(lane, Party(subject), split))
        }
        for lane, subject in subjects.items()
    }
    evidence = {lane: {split: piece.id for split, piece in own.items()} for lane, own in chosen.items()}
    metrics = {
        lane: {split: dict(piece.metrics) for split, piece in own.items()} for lane, own in chosen.items()
    }
    label = revision or short(digest(subjects))
    total = gate.derive_evidence_digest(domain, label, subjects, metrics)
    after = view.withdrawals_about(subjects, map(Party, subjects.values()))
    return Promotion(domain, tier, label, subjects, evidence, metrics, total, tuple(sorted(after)))


def faults(view: EvidenceIndex, body: Promotion) -> Iterator[Finding]:
    domain = view.registry.domains.get(body.domain)
    if domain is None:
        yield unknown_domain(body.domain, view.registry.domains)
        return
    offered = {*body.subjects, *body.evidence, *body.metrics}
    yield from (gate.unknown_lane(lane) for lane in sorted(offered - set(view.registry.lanes)))
    yield from gate.foreign_lanes(body.domain, domain.lanes, offered & set(view.registry.lanes))
    cited: dict[str, dict[ScoredSplit, CountedEvidence]] = {lane: {} for lane in domain.lanes}
    for lane in domain.lanes:
        if lane not in body.subjects:
            yield gate.missing_evidence(lane, "public", "this claim, which leaves the lane out")
            continue
        party = Party(body.subjects[lane])
        for split, evidence in body.evidence.get(lane, {}).items():
            piece = view.cited(evidence, lane, party, split)
            if isinstance(piece, Finding):
                yield piece
            else:
                cited[lane][split] = piece
        yield from _lane_faults(view, body, lane, cited[lane])
    if sum(map(len, cited.values())) == len(list(body.cited())):
        yield from _digest_faults(body, cited)
    if body.tier != "benchmarked":
        yield from _required_shapes(view, body.domain, domain)
    if body.tier == "expert":
        # Most repositories have no such claim, and needn't load the obligations.
        from coregov.verifier.claims import expert_tier

        subject = body.subjects.get(domain.expert.lane if domain.expert else "", "")
        yield from expert_tier.assess(view, body.domain, subject).findings


def _lane_faults(
    view: EvidenceIndex, body: Promotion, lane: str, cited: dict[ScoredSplit, CountedEvidence]
) -> Iterator[Finding]:
    party, entry = Party(body.subjects[lane]), view.registry.lanes[lane]
    for split in gate.splits_of(body.tier):
        if split not in body.evidence.get(lane, {}):
            if split == "holdout" and entry.holdout == "sealed":
                yield from filter(
                    None, [holdout_validity.service_fault(lane, view.holdouts.seals.in_service(lane))]
                )
            yield gate.missing_evidence(lane, split)
        elif split == "holdout" and split in cited:
            yield from holdout_validity.holdout_faults(view, cited[split])
        for piece in view.pieces(lane, party, split):
            yield from shape_faults(view, piece)
    yield from holdout_validity.split_leaks(view, lane, party)


def judged_metrics(view: EvidenceIndex, piece: CountedEvidence, *, corrected: bool) -> gate.Metrics:
    """What a shape is checked against. Among rows, an error counts as wrong."""
    if piece.body.items is None:
        return piece.metrics
    items = holdout_validity.credited(view, piece) if corrected else None
    metrics = derive_metrics(items) if items else piece.metrics
    return {**metrics, "wrong": metrics["wrong"] + metrics["errors"]}


def shape_faults(view: EvidenceIndex, piece: CountedEvidence) -> list[Finding]:
    """A piece has to meet its lane's shape as it is, and again with its dropped cases earning nothing."""
    shape = view.registry.shapes[view.registry.lanes[piece.body.lane].shape]
    where = f"{piece.body.lane} on {piece.body.split}"
    hint = (
        "Improve the subject, and record new evidence. If this evidence is a mistake, a reviewer "
        f"withdraws it: `coregov retract {short(piece.id)} --why TEXT`."
    )
    metrics = judged_metrics(view, piece, corrected=False)
    found = gate.shortfalls(where, shape, metrics, hint)
    if found or (corrected := judged_metrics(view, piece, corrected=True)) == metrics:
        return found
    hint = holdout_validity.fresh_cases_hint(piece.body.lane)
    return gate.shortfalls(f"{where}, with no credit for dropped cases", shape, corrected, hint)


def _digest_faults(
    body: Promotion, cited: dict[str, dict[ScoredSplit, CountedEvidence]]
) -> Iterator[Finding]:
    found = {lane: {split: piece.metrics for split, piece in own.items()} for lane, own in cited.items()}
    found = {lane: own for lane, own in found.items() if lane in body.subjects}
    total = gate.derive_evidence_digest(body.domain, body.revision, body.subjects, found)
    if total != body.digest or found != body.metrics:
        what = "; ".join(list(gate.moved(body.metrics, found))[:3]) or f"it gives {total}"
        message = f"the evidence doesn't reproduce the digest {short(body.digest)}: {what}"
        yield Finding("digest-mismatch", message, "Make the proposal with `coregov propose promotion`.")


def _required_shapes(view: EvidenceIndex, name: str, domain: Domain) -> Iterator[Finding]:
    present = {view.registry.lanes[lane].shape for lane in domain.lanes}
    for shape in view.registry.policy.required_shapes:
        if shape not in present:
            message = f"the policy requires a lane of {shape}, and the domain {name} has none"
            yield Finding("missing-evidence", message, "Attach one, with `coregov propose amendment`.")
