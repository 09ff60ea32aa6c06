"""The scores of some runs as people and scripts are given them: with summaries, and with intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.pools import specs_of
from coregov.verifier.gates.comparison import FEWEST_WITH_NO_RANGE
from coregov.verifier.gates.criteria import ACCURACY, Specs
from coregov.verifier.gates.means import Sample
from coregov.verifier.gates.scores import groups_of, summarize, values_of
from coregov.verifier.records.canonical import plain
from coregov.verifier.records.entries import MetricSpec
from coregov.verifier.records.items import Item

Intervals = dict[str, tuple[float, float]]
ALPHA = 0.05


def intervals(items: Sequence[Item], specs: Specs) -> Intervals:
    rated, groups = any(item.outcome == "rated" for item in items), groups_of(items)
    scales = {name: spec for name, spec in specs.items() if name != ACCURACY}
    scales = scales if rated else {ACCURACY: MetricSpec(range=(0, 1)), **scales}
    return {
        name: Sample(values, groups, spec.range).interval(ALPHA)
        for name, spec in scales.items()
        if (values := values_of(items, name, spec))
        and (spec.range or len(set(groups) if groups else values) >= FEWEST_WITH_NO_RANGE)
    }


def intervals_of(view: EvidenceIndex, piece: CountedEvidence) -> Intervals:
    """Sealed rows give one only where their counts are all there is to them. Raises Refused."""
    lane, published = view.registry.lanes.get(piece.body.lane), piece.body.published
    if lane and piece.body.rows:
        return intervals(piece.items, specs_of(view, (piece,)))
    if lane and published and lane.counts_suffice:
        right, total = published.totals.correct, published.totals.total
        return {ACCURACY: Sample([1.0] * right + [0.0] * (total - right), None, (0, 1)).interval(ALPHA)}
    return {}


def shown_metrics(view: EvidenceIndex, piece: CountedEvidence) -> Mapping[str, Any]:
    """Plain rows give just their signed counts, from which scripts derive digests. Raises Refused."""
    lane, logs = view.registry.lanes.get(piece.body.lane), piece.body.logged
    if piece.body.published:
        return {**piece.metrics, **plain(piece.body.published.summaries)}
    if lane and piece.body.rows and (not lane.counts_suffice or (logs and (logs.tasks or logs.lower))):
        return summarize(piece.items, specs_of(view, (piece,)))
    return piece.metrics
