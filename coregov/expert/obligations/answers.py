"""The obligations about the answers on `public` and `holdout`: none is wrong (4), and depth holds up (6)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from coregov.expert.obligations.inputs import SPLITS, CheckResult, ObligationInputs, Run, named
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Minimum
from coregov.verifier.records.items import Item
from coregov.words import counted

# The largest share of a split whose depth may be unknown. Hard cases could hide among any more.
_APART = Fraction(1, 20)


def _unsound(run: Run, item: Item) -> str | None:
    outcome = run.outcomes[item.key]
    if outcome != "refused":
        return {"correct": None, "wrong": "wrong answer"}.get(outcome, "error")
    reason = (run.note(item).reason or "").strip()
    needs_reason = run.current and run.held.body.split == "public"
    if not item.refusal or (needs_reason and reason.casefold() in ("", item.refusal.casefold())):
        return "unexplained refusal"
    return None


def _imported_faults(evidence: Evidence) -> bool:
    if evidence.items is not None:
        return any(item.outcome not in ("correct", "refused") for item in evidence.items)
    return any((evidence.metrics or {}).get(name) for name in ("wrong", "errors"))


def zero_wrong(inputs: ObligationInputs, result: CheckResult) -> None:
    needed = inputs.expert.minimum.cases
    for held in inputs.evidence:
        if held.body.measurement is None and held.body.split in SPLITS and _imported_faults(held.body):
            result.fault(f"imported results on {held.body.split} have wrong answers or errors", held)
    for split in SPLITS:
        for run in inputs.runs(split):
            faults = [(item, fault) for item in run.items if (fault := _unsound(run, item))]
            if faults:
                kinds = Counter(fault for _, fault in faults)
                listed = " and ".join(counted(count, kind) for kind, count in sorted(kinds.items()))
                first = named(faults[0][0], split)
                result.fault(
                    f"{listed} among {len(run.items):,} cases on {split} (the first is {first})", run.held
                )
        runs = [run for run in inputs.runs(split) if run.favors]
        shortfalls = [
            f"{counted(len(run.items), 'case')} on {split}; {needed} are needed"
            if len(run.items) < needed
            else None
            for run in runs
        ]
        result.enough(f"measured evidence on {split}", split, shortfalls, "Gather more cases")
        result.seen += [
            f"{split}: {len(run.correct):,} right, {len(run.items) - len(run.correct):,} refused"
            for run in runs[:1]
        ]


@dataclass(frozen=True)
class Point:
    depth: int
    cases: int
    correct: int
    bound: float
    reaches: bool


@dataclass(frozen=True)
class Curve:
    """A point for each depth from 1 to the deepest. `apart` counts the cases whose depth isn't known."""

    split: str
    points: Sequence[Point]
    apart: int


def curve_of(run: Run, epsilon: float) -> Curve:
    cases = Counter(run.note(item).depth for item in run.items)
    correct = Counter(run.note(item).depth for item in run.correct)
    points = []
    bound = Fraction(1)
    for depth in range(1, max(depth or 0 for depth in cases) + 1):
        bound *= 1 - Fraction(repr(epsilon))
        reaches = cases[depth] > 0 and Fraction(correct[depth], cases[depth]) >= bound
        points.append(Point(depth, cases[depth], correct[depth], float(bound), reaches))
    return Curve(run.held.body.split, points, cases[None])


def _thin(curve: Curve, minimum: Minimum) -> str | None:
    cases = {point.depth: point.cases for point in curve.points}
    if curve.apart > _APART * (curve.apart + sum(cases.values())):
        return f"{counted(curve.apart, 'case')} on {curve.split} have no known depth, more than one in 20"
    for depth in range(1, max(minimum.depth, len(cases)) + 1):
        needed = minimum.per_depth if depth <= minimum.depth else 1
        if cases.get(depth, 0) < needed:
            return (
                f"{counted(cases.get(depth, 0), 'case')} of depth {depth} on {curve.split}; it needs {needed}"
            )
    return None


def depth_curve(inputs: ObligationInputs, result: CheckResult) -> None:
    expert = inputs.expert
    for split in SPLITS:
        curves = [(run, curve_of(run, expert.epsilon)) for run in inputs.runs(split)]
        for run, curve in curves:
            if below := [point for point in curve.points if point.cases and not point.reaches]:
                first = below[0]
                result.fault(
                    f"{split} is under the bound at {counted(len(below), 'depth')}: at depth {first.depth}, "
                    f"{first.correct:,} of {first.cases:,} are right, and the bound is {first.bound:.3f}",
                    run.held,
                )
        favoring = [curve for run, curve in curves if run.favors]
        step = f"Give {split} cases of each depth, each with a `graph` or a `depth`"
        result.enough(
            f"measured evidence on {split}", split, [_thin(c, expert.minimum) for c in favoring], step
        )
        result.seen += [f"depths 1 to {len(curve.points)} on {split}" for curve in favoring[:1]]
    result.seen.append(f"ε = {expert.epsilon}")
