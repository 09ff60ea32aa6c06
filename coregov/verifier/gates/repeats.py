"""Repeats, epochs and retries of a case are one item."""

import math
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from coregov.verifier.gates.convergence import Converges, same_answer
from coregov.verifier.gates.metrics import score_of
from coregov.verifier.records.items import Item, Values, Work

_WORST_FIRST = ("wrong", "error", "dropped", "refused", "rated", "correct", "unchecked")


def grouped(items: Iterable[Item]) -> dict[str, list[Item]]:
    """Each key's repeats, in order of first appearance."""
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(item.key, []).append(item)
    return groups


def join(repeats: Sequence[Item], converges: Converges) -> Item:
    """One item, with the worst outcome of its repeats, their mean score, and all of their values.

    A repeat with gold outranks one without, unless its gold shows that the other's answer was wrong.
    """
    if len(repeats) == 1:
        return repeats[0]
    has_work = any(item.work for item in repeats)
    if has_work:
        repeats = _against_gold(repeats)
    outcomes = {item.outcome for item in repeats}
    outcome = next(outcome for outcome in _WORST_FIRST if outcome in outcomes)
    worst = [item for item in repeats if item.outcome == outcome]
    scores = [score_of(item) for item in repeats if item.outcome != "unchecked"]
    mean = math.fsum(scores) / max(len(scores), 1)
    return replace(
        worst[0],
        id=next((item.id for item in repeats if item.id is not None), None),
        class_=min((item.class_ for item in repeats if item.class_), default=None),
        score=None if mean == (outcome == "correct") else mean,
        refusal=min((item.refusal for item in worst if item.refusal), default=None),
        work=_work_to_keep(repeats, worst, converges) if has_work else None,
        group=min((item.group for item in repeats if item.group), default=None),
        values=_all_values(repeats) or None,
    )


def _all_values(repeats: Sequence[Item]) -> dict[str, Values]:
    """Each is kept, since the p95 of means would hide the slow repeats."""
    own = [item.values or {} for item in repeats]
    return {
        name: tuple(value for each in own for value in each.get(name) or (None,))
        for name in sorted(set().union(*own))
    }


def pooled(runs: Sequence[Sequence[Item]]) -> Sequence[Item]:
    """Runs on the same cases as one, in which each run is a repeat."""
    items = (replace(item, work=None) for run in runs for item in run)
    # An error stays one, even beside a wrong answer, so that no run hides another's from `errors == 0`.
    return [
        replace(joined, outcome="error") if any(each.outcome == "error" for each in repeats) else joined
        for repeats in grouped(items).values()
        for joined in [join(repeats, lambda _: False)]
    ]


def by_group(items: Iterable[Item]) -> Iterator[Item]:
    """For a license, a group counts as one item of each of its classes, with their worst outcome."""
    for item in items:
        yield replace(item, key=f"{item.group} {item.class_}", work=None) if item.group else item


def _against_gold(repeats: Sequence[Item]) -> list[Item]:
    """The repeats, with an unchecked answer marked wrong if another repeat's gold contradicts it."""
    golds = {
        gold
        for item in repeats
        if item.work and (gold := item.work.gold or (item.outcome == "correct" and item.work.answer))
    }

    def contradicted(item: Item) -> bool:
        answer = item.work.answer if item.work and item.outcome == "unchecked" else None
        return answer is not None and not all(same_answer(answer, gold) for gold in golds)

    return [replace(item, outcome="wrong") if contradicted(item) else item for item in repeats]


def _work_to_keep(repeats: Sequence[Item], worst: Sequence[Item], converges: Converges) -> Work | None:
    """The work that the joined item keeps.

    A convergent one is preferred, so that a convergent answer that gold contradicts still counts against
    the class's `t2_precision`.
    """
    works = list({id(item.work): item.work for item in (*worst, *repeats) if item.work}.values())
    kept = next((work for work in works if converges(work)), works[0])
    answers = [work.answer for work in works if work.answer is not None]
    if worst[0].outcome == "unchecked" and not all(same_answer(answer, answers[0]) for answer in answers):
        # Two answers to one case contradict each other, whatever each says of itself.
        return replace(kept, checks=None)
    gold = next((work.gold for work in works if work.gold is not None), None)
    return replace(kept, gold=gold)
