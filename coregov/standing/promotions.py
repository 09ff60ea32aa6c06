"""Promotions: what a new one says, and whether one holds."""

from collections.abc import Iterator

from coregov.findings import Finding
from coregov.gates import promotion as gate
from coregov.gates.metrics import derive_metrics
from coregov.records.body import short
from coregov.records.canonical import digest
from coregov.records.entries import Domain
from coregov.records.proposals import Party, Promotion, ScoredSplit, Tier
from coregov.standing import cleanliness
from coregov.standing.book import Book, Piece
from coregov.trust.registry import unknown_domain


def draft(book: Book, domain: str, tier: Tier, revision: str | None = None) -> Promotion:
    """The proposal for the present subjects, with whatever evidence there is."""
    subjects = {lane: book.subject(lane) for lane in book.registry.domain(domain).lanes}
    chosen = {
        lane: {
            split: piece
            for split in gate.splits_of(tier)
            if (piece := book.best(lane, Party(subject), split))
        }
        for lane, subject in subjects.items()
    }
    evidence = {lane: {split: piece.id for split, piece in own.items()} for lane, own in chosen.items()}
    metrics = {
        lane: {split: dict(piece.metrics) for split, piece in own.items()} for lane, own in chosen.items()
    }
    label = revision or short(digest(subjects))
    total = gate.derive_evidence_digest(domain, label, subjects, metrics)
    after = book.withdrawals_about(subjects, map(Party, subjects.values()))
    return Promotion(domain, tier, label, subjects, evidence, metrics, total, tuple(sorted(after)))


def faults(book: Book, body: Promotion) -> Iterator[Finding]:
    domain = book.registry.domains.get(body.domain)
    if domain is None:
        yield unknown_domain(body.domain, book.registry.domains)
        return
    offered = {*body.subjects, *body.evidence, *body.metrics}
    yield from (gate.unknown_lane(lane) for lane in sorted(offered - set(book.registry.lanes)))
    yield from gate.foreign_lanes(body.domain, domain.lanes, offered & set(book.registry.lanes))
    cited: dict[str, dict[ScoredSplit, Piece]] = {lane: {} for lane in domain.lanes}
    for lane in domain.lanes:
        if lane not in body.subjects:
            yield gate.missing_evidence(lane, "public", "this claim, which leaves the lane out")
            continue
        party = Party(body.subjects[lane])
        for split, evidence in body.evidence.get(lane, {}).items():
            piece = book.cited(evidence, lane, party, split)
            if isinstance(piece, Finding):
                yield piece
            else:
                cited[lane][split] = piece
        yield from _lane_faults(book, body, lane, cited[lane])
    if sum(map(len, cited.values())) == len(list(body.cited())):
        yield from _digest_faults(body, cited)
    if body.tier != "benchmarked":
        yield from _required_shapes(book, body.domain, domain)
    if body.tier == "expert":
        # Most repositories have no such claim, and needn't load the obligations.
        from coregov.standing import expert

        subject = body.subjects.get(domain.expert.lane if domain.expert else "", "")
        yield from expert.assess(book, body.domain, subject).findings


def _lane_faults(
    book: Book, body: Promotion, lane: str, cited: dict[ScoredSplit, Piece]
) -> Iterator[Finding]:
    party, entry = Party(body.subjects[lane]), book.registry.lanes[lane]
    for split in gate.splits_of(body.tier):
        if split not in body.evidence.get(lane, {}):
            if split == "holdout" and entry.holdout == "sealed":
                yield from filter(
                    None, [cleanliness.service_fault(lane, book.holdouts.seals.in_service(lane))]
                )
            yield gate.missing_evidence(lane, split)
        elif split == "holdout" and split in cited:
            yield from cleanliness.holdout_faults(book, cited[split])
        for piece in book.pieces(lane, party, split):
            yield from shape_faults(book, piece)
    yield from cleanliness.split_leaks(book, lane, party)


def judged_metrics(book: Book, piece: Piece, *, corrected: bool) -> gate.Metrics:
    """What a shape is checked against. Among rows, an error counts as wrong."""
    if piece.body.items is None:
        return piece.metrics
    items = cleanliness.credited(book, piece) if corrected else None
    metrics = derive_metrics(items) if items else piece.metrics
    return {**metrics, "wrong": metrics["wrong"] + metrics["errors"]}


def shape_faults(book: Book, piece: Piece) -> list[Finding]:
    """A piece has to meet its lane's shape as it is, and again with its dropped cases earning nothing."""
    shape = book.registry.shapes[book.registry.lanes[piece.body.lane].shape]
    where = f"{piece.body.lane} on {piece.body.split}"
    hint = (
        "Improve the subject, and record new evidence. If this evidence is a mistake, a reviewer "
        f"withdraws it: `coregov retract {short(piece.id)} --why TEXT`."
    )
    metrics = judged_metrics(book, piece, corrected=False)
    found = gate.shortfalls(where, shape, metrics, hint)
    if found or (corrected := judged_metrics(book, piece, corrected=True)) == metrics:
        return found
    hint = cleanliness.fresh_cases_hint(piece.body.lane)
    return gate.shortfalls(f"{where}, with no credit for dropped cases", shape, corrected, hint)


def _digest_faults(body: Promotion, cited: dict[str, dict[ScoredSplit, Piece]]) -> Iterator[Finding]:
    found = {lane: {split: piece.metrics for split, piece in own.items()} for lane, own in cited.items()}
    found = {lane: own for lane, own in found.items() if lane in body.subjects}
    total = gate.derive_evidence_digest(body.domain, body.revision, body.subjects, found)
    if total != body.digest or found != body.metrics:
        what = "; ".join(list(gate.moved(body.metrics, found))[:3]) or f"it gives {total}"
        message = f"the evidence doesn't reproduce the digest {short(body.digest)}: {what}"
        yield Finding("digest-mismatch", message, "Make the proposal with `coregov propose promotion`.")


def _required_shapes(book: Book, name: str, domain: Domain) -> Iterator[Finding]:
    present = {book.registry.lanes[lane].shape for lane in domain.lanes}
    for shape in book.registry.policy.required_shapes:
        if shape not in present:
            message = f"the policy requires a lane of {shape}, and the domain {name} has none"
            yield Finding("missing-evidence", message, "Attach one, with `coregov propose amendment`.")
