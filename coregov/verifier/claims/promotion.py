"""Promotions: every lane of a domain meets its shape, on `public` and, above `benchmarked`, on `holdout`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from coregov.findings import Finding
from coregov.verifier.claims import Requirement
from coregov.verifier.evidence import holdout_validity, sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.pools import Pool, pools_of, rows_of, specs_of
from coregov.verifier.evidence.split_leaks import split_leaks
from coregov.verifier.gates import promotion as gate
from coregov.verifier.gates.metrics import as_judged, with_losses
from coregov.verifier.gates.shapes import metrics_named
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Domain, Shape
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.proposals import TIERS, Party, Promotion, Ratification, ScoredSplit
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry, unknown_domain


def faults(view: EvidenceIndex, body: Promotion) -> Iterator[Finding]:
    registry = view.registry
    domain = registry.domains.get(body.domain)
    if domain is None:
        yield unknown_domain(body.domain, registry.domains)
        return
    offered = {*body.subjects, *body.evidence, *body.metrics}
    yield from (gate.unknown_lane(lane) for lane in sorted(offered - registry.lanes.keys()))
    yield from gate.foreign_lanes(body.domain, domain.lanes, offered & registry.lanes.keys())
    cited: dict[str, dict[ScoredSplit, CountedEvidence]] = {}
    for lane in domain.lanes:
        if lane in body.subjects:
            yield from _lane_faults(view, body, lane, cited.setdefault(lane, {}))
        else:
            yield gate.missing_evidence(lane, "public", "this claim, which leaves the lane out")
    yield from _score_faults(view, body, cited)
    if body.tier != "benchmarked":
        yield from required_shapes(registry, body.domain, domain)
    if body.tier == "expert":
        from coregov.verifier.claims import expert_tier

        subject = body.subjects.get(domain.expert.lane if domain.expert else "", "")
        yield from expert_tier.assess(view, body.domain, subject).findings


def _lane_faults(
    view: EvidenceIndex, body: Promotion, lane: str, cited: dict[ScoredSplit, CountedEvidence]
) -> Iterator[Finding]:
    """Whether the lane's evidence can be relied on, whatever its scores. Fills `cited` with what counts."""
    party, named = Party(body.subjects[lane]), body.evidence.get(lane, {})
    for split, evidence in named.items():
        piece = view.cited(evidence, lane, party, split)
        if isinstance(piece, Finding):
            yield piece
        else:
            cited[split] = piece
    if "holdout" in gate.splits_of(body.tier):
        if "holdout" in cited:
            yield from holdout_validity.holdout_faults(view, cited["holdout"])
            yield from sealed_runs.unpooled(view, cited["holdout"])
        elif "holdout" not in named and view.registry.lanes[lane].holdout == "sealed":
            yield from filter(
                None, [holdout_validity.service_fault(lane, view.holdouts.seals.in_service(lane))]
            )
    yield from split_leaks(view, lane, party)


def _score_faults(
    view: EvidenceIndex, body: Promotion, cited: Mapping[str, Mapping[ScoredSplit, CountedEvidence]]
) -> Iterator[Finding]:
    if not cited:
        return

    def runs(lane: str, split: str) -> list[gate.ScoredRun]:
        # Every run of the subject has to pass, cited or not. Else a team could run until it was lucky.
        pieces = view.pieces(lane, Party(body.subjects[lane]), split)
        return [scored_run(view, *pool) for pool in pools_of(view, pieces)]

    shapes = {lane: view.registry.shapes[view.registry.lanes[lane].shape] for lane in cited}
    found = {lane: {split: piece.metrics for split, piece in own.items()} for lane, own in cited.items()}
    verdict = gate.evaluate_promotion(
        body.domain, body.revision, shapes, found, splits=gate.splits_of(body.tier), runs=runs
    )
    # Where something cited doesn't count, that is the fault, and what follows from it goes without saying.
    unusable = [
        gate.missing_evidence(lane, split)
        for lane, named in body.evidence.items()
        for split in named.keys() - cited.get(lane, {}).keys()
    ]
    yield from (fault for fault in verdict.findings if fault not in unusable)
    if not unusable and (verdict.digest != body.digest or found != body.metrics):
        what = "; ".join(list(gate.moved(body.metrics, found))[:3]) or f"it gives {verdict.digest}"
        message = f"the evidence doesn't reproduce the digest {short(body.digest)}: {what}"
        yield Finding("digest-mismatch", message, "Make the proposal with `coregov propose promotion`.")


def scored_run(view: EvidenceIndex, *pool: CountedEvidence) -> gate.ScoredRun:
    """What a shape is checked against."""
    piece, lane = pool[0], view.registry.lanes[pool[0].body.lane]
    where = f"{piece.body.lane} on {piece.body.split}" + f", over {len(pool)} runs" * (len(pool) > 1)
    if piece.body.sealed:
        return _published_run(view, piece, where)
    hint = (
        "Improve the subject, and record new evidence. If this evidence is a mistake, a reviewer "
        f"withdraws it: `coregov retract {short(piece.id) if len(pool) == 1 else 'ID'} --why TEXT`."
    )
    if piece.body.metrics:
        return gate.ScoredRun(where, piece.metrics, hint)
    specs, corrected = specs_of(view, pool), None
    if holdout_validity.credited(view, piece):
        corrected = gate.ScoredRun(
            f"{where}, with no credit for dropped cases",
            as_judged(_by_rows(view, pool, corrected=True)),
            holdout_validity.fresh_cases_hint(piece.body.lane),
        )
    # Reading the rows of years of runs would be slow, so their signed counts are used where those will do.
    by_class = _asks_accuracy_by_class(view.registry.shapes[lane.shape])
    by_rows = specs or pool[1:] or by_class or holdout_validity.unstruck(view, piece)
    metrics = _by_rows(view, pool) if by_rows else piece.metrics
    return gate.ScoredRun(where, as_judged(metrics), hint, corrected)


def _by_rows(view: EvidenceIndex, pool: Pool, corrected: bool = False) -> gate.Metrics:
    from coregov.verifier.gates.scores import summarize

    return summarize(rows_of(view, pool, corrected), specs_of(view, pool))


def _asks_accuracy_by_class(shape: Shape) -> bool:
    named = (metric for rule in shape.rules for metric in metrics_named(rule, shape))
    return any(len(metric.parts) == 3 and metric.parts[-1] in ("accuracy", None) for metric in named)


def _published_run(view: EvidenceIndex, piece: CountedEvidence, where: str) -> gate.ScoredRun:
    published, lane = piece.body.published, piece.body.lane
    if published is None:
        return gate.ScoredRun(where, {}, failure=sealed_runs.failed(piece))
    rules = published.rules if sealed_runs.stands_for_classes(view, piece, published) else ()
    hint = f"Improve the subject, or seal more cases. {sealed_runs.restate_hint(lane)}"
    level, stated = sealed_runs.level_for(view, piece), not view.registry.lanes[lane].counts_suffice
    run = gate.ScoredRun(where, as_judged(piece.metrics), hint, None, level, rules, stated=stated)
    if not (lost := sealed_runs.unstated_drops(view, piece, published.drops)):
        return run
    corrected = replace(
        run,
        where=f"{where}, with each dropped case as a lost right answer",
        metrics=as_judged(with_losses(piece.metrics, lost)),
    )
    return replace(run, corrected=corrected)


def shape_faults(view: EvidenceIndex, piece: CountedEvidence) -> list[Finding]:
    return scored_run(view, piece).faults(view.registry.shapes[view.registry.lanes[piece.body.lane].shape])


def required_shapes(registry: Registry, name: str, domain: Domain) -> Iterator[Finding]:
    present = {registry.lanes[lane].shape for lane in domain.lanes}
    for shape in registry.policy.required_shapes:
        if shape not in present:
            message = f"the policy requires a lane of {shape}, and the domain {name} has none"
            yield Finding("missing-evidence", message, "Attach one, with `coregov propose amendment`.")


def quorum_lacks(
    authority: Authority, registry: Registry, body: Promotion, given: Sequence[Record[Ratification]]
) -> Iterator[str]:
    if body.tier == "expert":
        from coregov.verifier.claims import expert_tier

        if expert_tier.lacks_replay(authority, registry, body, given):
            yield "`ratify --replay` by a key holder who didn't measure it"


def wanted(registry: Registry, requirement: Requirement) -> tuple[str, str]:
    domain, tier = requirement.target, requirement.tier
    registry.domain(domain)
    return f"{domain} is {tier}", f"coregov propose promotion {domain} --tier {tier}"


def meets(body: Promotion, requirement: Requirement) -> bool:
    return body.domain == requirement.target and TIERS.index(body.tier) >= TIERS.index(requirement.tier)


def use_faults(view: EvidenceIndex, body: Promotion, requirement: Requirement) -> list[Finding]:
    """An accepted promotion needs nothing more."""
    return []
