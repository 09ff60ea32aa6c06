"""The ten obligations for a person, with the counts, the depth curve and the disagreement matrix."""

from collections.abc import Iterator

from coregov.expert.obligations.answers import Curve
from coregov.expert.obligations.judgement import Assessment, Obligation
from coregov.expert.obligations.sealed import OUTCOMES, Matrix
from coregov.render.blocks import Block, Table, heading
from coregov.verifier.records.trials import Probe


def _state(obligation: Obligation) -> str:
    return "holds" if obligation.holds else "awaits the holdout" if obligation.awaits_holdout else "FAILS"


def _basis(obligation: Obligation) -> str:
    return "recomputed" if obligation.recomputed else f"attested by {', '.join(obligation.attested_by)}"


def obligation_table(assessment: Assessment, *, details: bool = True) -> Table:
    rows = [
        (str(each.number), each.name, _state(each), _basis(each), each.detail)
        for each in assessment.obligations
    ]
    headers = ("#", "Obligation", "State", "Basis", "Detail")
    width = len(headers) - (not details)
    return Table(headers[:width], [row[:width] for row in rows])


def _curve(curve: Curve) -> Iterator[Block]:
    yield heading(f"Depth curve on {curve.split}")
    rows = [
        (
            str(point.depth),
            f"{point.correct:,} of {point.cases:,}",
            f"{point.correct / point.cases:.3f}" if point.cases else "-",
            f"{point.bound:.3f}",
            "" if point.reaches else "under" if point.cases else "empty",
        )
        for point in curve.points
    ]
    yield Table(("Depth", "Right", "Accuracy", "Bound", ""), rows)
    if curve.apart:
        yield f"  Counted apart, with no known depth: {curve.apart:,}"


def _matrix(matrix: Matrix) -> Iterator[Block]:
    yield heading(f"Against {matrix.baseline.label}, on the holdout")
    rows = [
        (f"baseline {theirs}", *(f"{matrix.cells[theirs][ours]:,}" for ours in OUTCOMES))
        for theirs in OUTCOMES
    ]
    yield Table(("", *(f"subject {ours}" for ours in OUTCOMES)), rows)
    scores = f"the subject {matrix.subject_correct:,}, the baseline {matrix.baseline_correct:,}"
    yield f"  Right, of {matrix.total:,}: {scores}"
    yield f"  Cited as: {matrix.baseline.citation}"


def _sample_label(probe: Probe) -> str:
    if probe.kind == "naive_subject":
        return f"the adversary's {probe.source}, with the answer {probe.gold}"
    if probe.kind.endswith("_trace"):
        return (
            f"the verifier {'ACCEPTED' if probe.outcome == 'wrong' else 'rejected'} this "
            f"{probe.kind.replace('_', ' ')}"
        )
    return f"a variant by {probe.kind}, with the answer {probe.gold}"


def obligation_blocks(assessment: Assessment) -> list[Block]:
    blocks: list[Block] = [heading("The ten obligations"), obligation_table(assessment)]
    if assessment.counts:
        rows = [
            (
                split,
                *(
                    f"{count:,}"
                    for count in (sum(counts.values()), *(counts.get(each, 0) for each in OUTCOMES))
                ),
            )
            for split, counts in assessment.counts.items()
        ]
        blocks += [
            heading("Measured"),
            Table(("Split", "Cases", "Correct", "Wrong", "Refused", "Errors"), rows),
        ]
    for curve in assessment.curves:
        blocks += _curve(curve)
    if assessment.curves and assessment.expert:
        blocks.append(f"  ε = {assessment.expert.epsilon}: {assessment.expert.justification}")
    if assessment.matrix:
        blocks += _matrix(assessment.matrix)
    if assessment.samples:
        blocks.append(heading("Samples from the domain's own commands"))
        blocks += (f"  {_sample_label(each)}: {each.input}" for each in assessment.samples)
    return blocks
