"""What a reviewer settles in sealing a pinned lane's cases, and what the bars will then take."""

import bisect
from collections.abc import Iterator, Mapping, Sequence

from coregov.commands.rule_metrics import perfect
from coregov.findings import Finding, warning
from coregov.leaks.copies import containing
from coregov.measuring.rows import copies_among
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.sealed_runs import over_budget, too_few
from coregov.verifier.gates.bounds import DEFAULT_BUDGET, FEWEST_CASES, level_of
from coregov.verifier.gates.metrics import as_judged
from coregov.verifier.gates.scores import bounds_of_rows, summarize
from coregov.verifier.gates.shapes import check_shape, is_about_classes
from coregov.verifier.records.entries import Lane, Shape
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Case, Item
from coregov.verifier.records.proposals import Party
from coregov.verifier.trust.registry import Registry
from coregov.words import counted, rows_in_words

_MORE = 4
_FAR = 1e9
_MOST_CASES = 100_000
_SCORES_TRIED = 100
_AS_RATES = "A count is bounded as a rate, so write a bar such as `wrong <= 2` as one on `accuracy`."


def budget_of(registry: Registry, lane: str) -> int:
    return 1 if registry.expert_on(lane) else registry.lanes[lane].budget or DEFAULT_BUDGET


def already_open(
    lane: Lane, cases: Sequence[Case], splits: Mapping[str, Sequence[Case]]
) -> dict[str, set[int]]:
    """The rows that give an open case away, by how they do."""
    others = [case for own in splits.values() for case in own]
    found = {
        "holds the whole of an open case": set(
            containing([case.input for case in cases], [case.input for case in others])
        )
    }
    if lane.pins:
        copies = copies_among([*others, *cases], lane.match)
        found["is a near copy of an open case"] = {
            row - len(others) for row, first in copies.items() if first < len(others) <= row
        }
    return {how: rows for how, rows in found.items() if rows}


def open_findings(found: Mapping[str, set[int]], hint: str) -> list[Finding]:
    return [
        Finding("split-leak", f"each of {rows_in_words(rows)} {how}", hint) for how, rows in found.items()
    ]


def _passes(shape: Shape, correct: int, total: int, level: float) -> bool:
    """With the rest wrong, or else refused."""
    counts = {"total": total, "correct": correct, "passed": correct, "accuracy": correct / total}
    rests = (
        {"wrong": 0, "refused": 0, "errors": 0} | {rest: total - correct} for rest in ("wrong", "refused")
    )
    return any(
        all(
            each.holds or is_about_classes(each.rule, shape)
            for each in check_shape(shape, counts | rest, level)
        )
        for rest in rests
    )


def score_needed(shape: Shape, total: int, level: float) -> int | None:
    """The fewest right answers of `total` that meet the bars at their bound. None if not even all would."""
    least = bisect.bisect_left(
        range(total + 1), True, key=lambda correct: _passes(shape, correct, total, level)
    )
    return least if least <= total else None


def outlook(registry: Registry, seal: Seal) -> tuple[str | None, list[Finding]]:
    """In words, the score that a first attempt will need; and warnings if none can pass."""
    if seal.terms is None:
        return None, []
    lane, cases = registry.lanes[seal.lane], seal.distinct
    shape, level = registry.shapes[lane.shape], level_of(lane.alpha, seal.terms.budget, 0)
    warnings = [too_few(seal.lane, "holdout", cases).as_warning()] if cases < FEWEST_CASES else []
    rated = [Item(str(row), "rated") for row in range(cases if lane.metrics else 0)]
    warnings += (
        each.as_warning()
        for each in (beyond_any_bound(seal.lane, lane, shape, rated, level) if rated else ())
    )
    if all(is_about_classes(rule, shape) for rule in shape.rules):
        return None, warnings
    budget = f"a budget of {counted(seal.terms.budget, 'attempt')}"
    if (needed := score_needed(shape, cases, level)) is not None:
        more = score_needed(shape, _MORE * cases, level) or 0
        return (
            f"With {budget}, the bars take {needed:,} of {cases:,} right ({needed / cases:.1%}). "
            f"With {_MORE * cases:,} cases they would take {more / (_MORE * cases):.1%}."
        ), warnings
    sizes = range(cases, max(cases, _MOST_CASES))
    enough = bisect.bisect_left(sizes, True, key=lambda total: _passes(shape, total, total, level))
    if not can_be_met(shape, cases, level):
        message = f"with {budget}, no score on {cases:,} cases would meet the bars at their bound"
        more_cases = (
            f"Seal {sizes[enough]:,} cases or more, or lower `budget` first."
            if enough < len(sizes)
            else _AS_RATES
        )
        warnings.append(warning("too-few-cases", message, more_cases))
    return None, warnings


def can_be_met(shape: Shape, total: int, level: float) -> bool:
    """A shape may have an upper bar too, so this tries scores from none to all."""
    return any(
        _passes(shape, total * step // _SCORES_TRIED, total, level) for step in range(_SCORES_TRIED, -1, -1)
    )


def sure_to_fail(view: EvidenceIndex, seal: Record[Seal], subject: str) -> Iterator[Finding]:
    """Why the next attempt would fail whatever the subject does, or if it does as well as it did before."""
    name, lane = seal.body.lane, view.registry.lanes[seal.body.lane]
    place, shape = view.attempts.next(seal), view.registry.shapes[lane.shape]
    if lane.level == "reported" or seal.body.distinct < FEWEST_CASES or over_budget(view, seal, place):
        return
    level = view.attempts.level(seal, place, lane.alpha)
    if not can_be_met(shape, seal.body.distinct, level):
        message = (
            f"at attempt {place.number}, no score on {seal.body.distinct:,} cases would meet the bars of "
            f"{name} at their bound"
        )
        yield Finding("too-few-cases", message, f"Seal more cases. {_AS_RATES}")
    for piece in view.pieces(name, Party(subject), "holdout"):
        results = (
            check_shape(shape, as_judged(piece.metrics), level)
            if piece.body.published and piece.body.seal == seal.id
            else ()
        )
        if lane.counts_suffice and not all(
            each.holds or is_about_classes(each.rule, shape) for each in results
        ):
            message = (
                "this subject has passed, and the same score would fail the next attempt's stricter bound"
            )
            yield Finding(
                "too-few-cases",
                message,
                "Use that attempt: `coregov propose`. To measure it again, seal new cases.",
            )


def beyond_any_bound(
    name: str, lane: Lane, shape: Shape, items: Sequence[Item], level: float
) -> Iterator[Finding]:
    """The rules that these items would meet at their best, and their bound still wouldn't."""
    best = perfect(items, lane, _FAR)
    metrics, bounds = as_judged(summarize(best, lane.metrics)), bounds_of_rows(best, lane.metrics, level)
    for seen, bounded in zip(
        check_shape(shape, metrics), check_shape(shape, metrics, bounds=bounds), strict=True
    ):
        if seen.holds and not bounded.holds:
            message = (
                f"no results on these {len(items):,} cases would meet `{seen.rule}` of {name} at its bound"
            )
            yield Finding(
                "too-few-cases",
                message,
                "Seal more cases or groups, with `coregov holdout seal`; or lower `budget` first.",
            )
