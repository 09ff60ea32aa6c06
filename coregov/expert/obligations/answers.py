"""The obligations about the answers on `public` and `holdout`: zero wrong (4) and the depth curve (6)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from coregov.expert.obligations.inputs import SPLITS, CheckResult, ObligationInputs, Run, item_name
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Minimum
from coregov.verifier.records.items import Item
from coregov.words import counted

# The largest share of a split whose depth may be unknown. With more, hard cases could be kept off
# the curve by leaving out their depth.
_MOST_OF_UNKNOWN_DEPTH = Fraction(1, 20)


def _item_fault(run: Run, item: Item) -> str | None:
    """What is wrong with an item, or None if it is right or is a refusal that explains itself."""
    outcome = run.outcomes[item.key]
    if outcome != "refused":
        return {"correct": None, "wrong": "wrong answer"}.get(outcome, "error")
    reason = (run.note(item).reason or "").strip()
    # Only a public run that is current has reasons on record. A holdout's could quote a sealed case.
    needs_reason = run.current and run.record.body.split == "public"
    if not item.refusal or (needs_reason and reason.casefold() in ("", item.refusal.casefold())):
        return "unexplained refusal"
    return None


def _has_wrong_or_error(evidence: Evidence) -> bool:
    if evidence.items is not None:
        return any(item.outcome not in ("correct", "refused") for item in evidence.items)
    return any((evidence.metrics or {}).get(name) for name in ("wrong", "errors"))


def zero_wrong(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 4: each case is answered rightly, or refused with a reason.

    A subject that reasons can tell when it has no derivation, and a subject that guesses can't. Errors and
    unexplained refusals fail too, or a wrong answer could be hidden as one of them.
    """
    needed = inputs.expert.minimum.cases
    # Imported results can't meet the obligation, but a wrong answer in them is still a wrong answer.
    for record in inputs.evidence:
        if (
            record.body.measurement is None
            and record.body.split in SPLITS
            and _has_wrong_or_error(record.body)
        ):
            result.add_fault(f"imported results on {record.body.split} have wrong answers or errors", record)
    for split in SPLITS:
        for run in inputs.runs(split):
            faults = [(item, fault) for item in run.items if (fault := _item_fault(run, item))]
            if faults:
                kinds = Counter(fault for _, fault in faults)
                listed = " and ".join(counted(count, kind) for kind, count in sorted(kinds.items()))
                first = item_name(faults[0][0], split)
                result.add_fault(
                    f"{listed} among {len(run.items):,} cases on {split} (the first is {first})", run.record
                )
        runs = [run for run in inputs.runs(split) if run.favors]
        shortfalls = [
            f"{counted(len(run.items), 'case')} on {split}; {needed} are needed"
            if len(run.items) < needed
            else None
            for run in runs
        ]
        result.need_one_sufficient(f"measured evidence on {split}", split, shortfalls, "Gather more cases")
        result.summary += [
            f"{split}: {len(run.correct):,} right, {len(run.items) - len(run.correct):,} refused"
            for run in runs[:1]
        ]


@dataclass(frozen=True)
class Point:
    """The results at one depth. `reaches` says whether there are cases, and their accuracy meets `bound`."""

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
    """Accuracy at each depth N, against (1 − ε)^N. Fractions keep rounding from deciding a close case."""
    cases = Counter(run.note(item).depth for item in run.items)
    correct = Counter(run.note(item).depth for item in run.correct)
    points = []
    bound = Fraction(1)
    for depth in range(1, max(depth or 0 for depth in cases) + 1):
        bound *= 1 - Fraction(repr(epsilon))
        reaches = cases[depth] > 0 and Fraction(correct[depth], cases[depth]) >= bound
        points.append(Point(depth, cases[depth], correct[depth], float(bound), reaches))
    return Curve(run.record.body.split, points, cases[None])


def _depth_shortfall(curve: Curve, minimum: Minimum) -> str | None:
    """Why the cases cover too few depths for the curve to show anything, or None."""
    cases = {point.depth: point.cases for point in curve.points}
    if curve.apart > _MOST_OF_UNKNOWN_DEPTH * (curve.apart + sum(cases.values())):
        return f"{counted(curve.apart, 'case')} on {curve.split} have no known depth, more than one in 20"
    for depth in range(1, max(minimum.depth, len(cases)) + 1):
        needed = minimum.per_depth if depth <= minimum.depth else 1
        if cases.get(depth, 0) < needed:
            return (
                f"{counted(cases.get(depth, 0), 'case')} of depth {depth} on {curve.split}; it needs {needed}"
            )
    return None


def depth_curve(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 6: accuracy falls with depth no faster than an error rate of ε for each step explains.

    Pattern matching does well on short problems and collapses on long ones. Refusals count as misses here,
    so a subject can't meet obligation 4 by refusing whatever is hard.
    """
    expert = inputs.expert
    for split in SPLITS:
        curves = [(run, curve_of(run, expert.epsilon)) for run in inputs.runs(split)]
        for run, curve in curves:
            if below := [point for point in curve.points if point.cases and not point.reaches]:
                first = below[0]
                result.add_fault(
                    f"{split} is under the bound at {counted(len(below), 'depth')}: at depth {first.depth}, "
                    f"{first.correct:,} of {first.cases:,} are right, and the bound is {first.bound:.3f}",
                    run.record,
                )
        favoring = [curve for run, curve in curves if run.favors]
        step = f"Give {split} cases of each depth, each with a `graph` or a `depth`"
        result.need_one_sufficient(
            f"measured evidence on {split}",
            split,
            [_depth_shortfall(c, expert.minimum) for c in favoring],
            step,
        )
        result.summary += [f"depths 1 to {len(curve.points)} on {split}" for curve in favoring[:1]]
    result.summary.append(f"ε = {expert.epsilon}")
