"""What a new proposal would say, given the evidence that there is. The verifier trusts none of this."""

from msgspec.structs import replace

from coregov.findings import Refused
from coregov.verifier.claims import change, license
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.gates.promotion import SCORED_SPLITS, derive_evidence_digest, splits_of
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.proposals import Change, License, Pair, Party, Promotion, ScoredSplit, Tier


def best_evidence(view: EvidenceIndex, lane: str, party: Party, split: str) -> CountedEvidence | None:
    """The piece to cite: on the seal in service, measured, the largest and the newest, if it can be."""
    serving = {seal.body.case_set for seal in view.holdouts.seals.in_service(lane)}

    def rank(piece: CountedEvidence) -> tuple[bool, bool, int, str]:
        seal, body = view.seal_of(piece), piece.body
        current = seal is not None and seal.body.case_set in serving
        return (
            current,
            body.measurement is not None,
            piece.metrics.get("total", 0) if not body.metrics else 0,
            str(body.date or ""),
        )

    return max((piece for piece in view.pieces(lane, party, split) if piece.favors), key=rank, default=None)


def draft_promotion(view: EvidenceIndex, domain: str, tier: Tier, revision: str | None = None) -> Promotion:
    """The proposal for the present subjects, earned or not."""
    subjects = {lane: view.subject(lane) for lane in view.registry.domain(domain).lanes}
    chosen = {
        lane: {
            split: piece
            for split in splits_of(tier)
            if (piece := best_evidence(view, lane, Party(subject), split))
        }
        for lane, subject in subjects.items()
    }
    evidence = {lane: {split: piece.id for split, piece in own.items()} for lane, own in chosen.items()}
    metrics = {
        lane: {split: dict(piece.metrics) for split, piece in own.items()} for lane, own in chosen.items()
    }
    label = revision or short(digest(subjects))
    total = derive_evidence_digest(domain, label, subjects, metrics)
    after = view.withdrawals_about(subjects, map(Party, subjects.values()))
    return Promotion(domain, tier, label, subjects, evidence, metrics, total, tuple(sorted(after)))


def draft_licenses(view: EvidenceIndex, lane: str, provisional: bool = False) -> list[License]:
    """A proposal for each class that the present subject has practiced, earned or not, in class order."""
    subject = view.subject(lane)
    pieces = [piece for piece in view.pieces(lane, Party(subject), "practice") if piece.favors]
    evidence = tuple(piece.id for piece in pieces)
    after = tuple(sorted(view.withdrawals_about([lane], [Party(subject)])))
    runs = (best_evidence(view, lane, Party(subject), split) for split in ("holdout", "public"))
    holdout, public = (each.id if each and view.is_measured(lane) else None for each in runs)
    drafts = (
        License(
            lane, subject, name, evidence, *license.numbers_of(own, provisional), after, None, holdout, public
        )
        for name, own in license.tally_of(view, pieces).items()
    )
    return [
        replace(each, action="serve" if license.earns_serve(view, each) else "propose") for each in drafts
    ]


def draft_change(view: EvidenceIndex, lane: str, baseline: Party) -> Change:
    """The proposal for the present subject. Raises Refused where there is nothing to compare."""
    subject = view.subject(lane)
    evidence: dict[ScoredSplit, Pair] = {}
    for split in SCORED_SPLITS:
        candidate = best_evidence(view, lane, Party(subject), split)
        others = [piece for piece in change.with_rows(view, lane, baseline, split) if piece.favors]
        if candidate and not candidate.body.metrics and others:
            matching = max(others, key=lambda piece: view.same_cases(piece, candidate))
            evidence[split] = Pair(matching.id, candidate.id)
        elif split == "public":
            lacking = baseline if not others else Party(subject)
            raise Refused(*view.uncounted(lane, lacking, split)[:1], change.no_rows(lane, split, lacking))
    after = tuple(sorted(view.withdrawals_about([lane], [Party(subject), baseline])))
    no_harm = view.registry.lanes[lane].rule == "no-regression"
    return Change(lane, subject, baseline, evidence, "NOT-WORSE" if no_harm else "ELEVATE", after)
