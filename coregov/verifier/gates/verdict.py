"""Whether a candidate beats its baseline, or is no worse, on runs that share no item."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from operator import attrgetter, sub

from coregov.findings import bad_input, refusal
from coregov.verifier.gates import stats
from coregov.verifier.gates.metrics import exact, score_of
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.records.entries import VerdictRule
from coregov.verifier.records.items import Item

Pair = tuple[Sequence[Item], Sequence[Item]]
_key = attrgetter("key")


class Verdict(StrEnum):
    KILL = "KILL"
    REPLICATION_MISSING = "REPLICATION-MISSING"
    ELEVATE = "ELEVATE"
    DIRECTIONAL_NOT_REPLICATED = "DIRECTIONAL-NOT-REPLICATED"
    NOT_WORSE = "NOT-WORSE"
    WORSE = "WORSE"
    INCONCLUSIVE = "INCONCLUSIVE"


@dataclass(frozen=True)
class Outcome:
    """What one run showed: the candidate's mean score less the baseline's, on a scale of 0 to 1."""

    delta: float
    significant: bool

    def __post_init__(self) -> None:
        if not -1 <= self.delta <= 1:
            raise bad_input(f"a delta of {self.delta} is not from -1 to 1", "Give 5 points as 0.05.")


@dataclass(frozen=True)
class Run(Outcome):
    """`low` and `high` bound the delta. `needed` is about how many items would settle an unsettled run."""

    name: str
    n: int
    baseline: float
    candidate: float
    p: float
    low: float
    high: float
    needed: int | None = None


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    runs: tuple[Run, ...]
    reason: str
    rule: VerdictRule
    alpha: float
    stricter: Mapping[str, float] = field(default_factory=dict, compare=False)

    @property
    def passes(self) -> bool:
        return self.verdict in (Verdict.ELEVATE, Verdict.NOT_WORSE)


def _fell(outcome: Outcome) -> bool:
    return exact(outcome.delta) < 0


def _reaches(outcome: Outcome, min_effect: float) -> bool:
    return exact(outcome.delta) >= exact(min_effect)


def decide(primary: Outcome, replication: Outcome | None, min_effect: float = 0.05) -> Verdict:
    """The rule for a primary run and one held-out run."""
    if _fell(primary):
        return Verdict.KILL
    if replication is None:
        return Verdict.REPLICATION_MISSING
    if _reaches(primary, min_effect) and replication.significant and not _fell(replication):
        return Verdict.ELEVATE
    return Verdict.DIRECTIONAL_NOT_REPLICATED


def replicate(outcomes: Iterable[Outcome], min_effect: float = 0.05) -> Verdict:
    """The rule for independent runs: none falls, and two are both large enough and significant."""
    runs = list(outcomes)
    if any(map(_fell, runs)):
        return Verdict.KILL
    if len(runs) < 2:
        return Verdict.REPLICATION_MISSING
    if sum(1 for run in runs if run.significant and _reaches(run, min_effect)) >= 2:
        return Verdict.ELEVATE
    return Verdict.DIRECTIONAL_NOT_REPLICATED


def no_regression(intervals: Sequence[tuple[float, float]], margin: float) -> Verdict:
    """The rule for a change that only has to do no harm, from each run's interval."""
    if intervals and all(exact(low) > -margin for low, _ in intervals):
        return Verdict.NOT_WORSE
    if any(exact(high) < -margin for _, high in intervals):
        return Verdict.WORSE
    return Verdict.INCONCLUSIVE


def check_settings(runs: int, rule: str, min_effect: float, alpha: float, margin: float | None) -> None:
    """Refuse settings under which no verdict can be given."""
    if rule not in ("decide", "replicate", "no-regression"):
        raise bad_input(f"there is no rule {rule}", "Use `replicate`, `decide` or `no-regression`.")
    if not runs:
        raise bad_input("there is no run to judge", "Give a baseline and a candidate.")
    if rule == "decide" and runs > 2:
        raise bad_input(f"the rule `decide` takes two runs, not {runs}", "Use the rule `replicate`.")
    if not 0 <= min_effect <= 1:
        raise bad_input(f"a minimum effect of {min_effect} is not from 0 to 1", "Give 5 points as 0.05.")
    if not 0 < alpha < 1:
        raise bad_input(f"an alpha of {alpha} is not between 0 and 1", "Give 5% as 0.05.")
    if rule == "no-regression" and not (margin is not None and 0 < margin < 1):
        raise bad_input(
            "the rule `no-regression` needs a margin between 0 and 1",
            "Give the largest loss that you would accept: `--margin 0.02`, or the lane's `margin`.",
        )


def judge(
    pairs: Mapping[str, Pair],
    *,
    rule: VerdictRule = "replicate",
    min_effect: float = 0.05,
    alpha: float = 0.05,
    margin: float | None = None,
    disjoint: bool = True,
    stricter: Mapping[str, float] | None = None,
) -> Judgement:
    """Judge named runs of (baseline, candidate) items. The first run is the primary.

    `stricter` gives some runs an alpha of their own.
    """
    check_settings(len(pairs), rule, min_effect, alpha, margin)
    if disjoint:
        validate_splits(
            {name: map(_key, baseline) for name, (baseline, _) in pairs.items()},
            id_of=lambda name, key: next(item.id or key for item in pairs[name][0] if item.key == key),
        )
    margin = margin if rule == "no-regression" else None
    runs = tuple(
        _measure(name, *pair, (stricter or {}).get(name, alpha), margin) for name, pair in pairs.items()
    )
    if margin is not None:
        verdict = no_regression([(run.low, run.high) for run in runs], margin)
        return Judgement(verdict, runs, _margin_reason(verdict, runs, margin), rule, alpha, stricter or {})
    if rule == "decide":
        verdict = decide(runs[0], runs[1] if len(runs) > 1 else None, min_effect)
    else:
        verdict = replicate(runs, min_effect)
    if verdict in (Verdict.KILL, Verdict.ELEVATE):
        runs = tuple(replace(run, needed=None) for run in runs)
    return Judgement(
        verdict, runs, _gain_reason(verdict, runs, rule, min_effect), rule, alpha, stricter or {}
    )


def _paired_scores(
    name: str, baseline: Sequence[Item], candidate: Sequence[Item]
) -> tuple[list[float], list[float]]:
    keys, others = list(map(_key, baseline)), list(map(_key, candidate))
    distinct = set(keys)
    if not keys and not others:
        raise refusal("missing-evidence", f"{name} has no items", "Give results with a row for each item.")
    if keys != others and distinct != (theirs := set(others)):
        lone = [
            f"{len(extra)} only in the {side} (the first is its item {first}, from 0)"
            for side, listed, extra in (
                ("baseline", keys, distinct - theirs),
                ("candidate", others, theirs - distinct),
            )
            if extra
            for first in [next(position for position, key in enumerate(listed) if key in extra)]
        ]
        raise refusal(
            "items-differ",
            f"the two sides of {name} have different items: {' and '.join(lone)}",
            "Run both on exactly the same cases. Give an item that crashed a row with the outcome `error`.",
        )
    if not len(distinct) == len(keys) == len(others):
        raise refusal("items-differ", f"{name} lists an item twice", "Join the repeats of an item first.")
    after = list(map(score_of, candidate))
    if keys != others:
        after = list(map(dict(zip(others, after, strict=True)).__getitem__, keys))
    return list(map(score_of, baseline)), after


def _measure(
    name: str, baseline: Sequence[Item], candidate: Sequence[Item], alpha: float, margin: float | None
) -> Run:
    before, after = _paired_scores(name, baseline, candidate)
    raw = Counter(map(sub, after, before))
    moments = stats.Moments.of(raw)
    differences: Counter[float] = Counter()
    for value, count in raw.items():
        differences[exact(value)] += count
    delta, p = exact(moments.mean), stats.paired_p(differences)
    low, high = stats.interval(moments, alpha)
    needed = None
    if margin is None and delta > 0 and p >= alpha:
        needed = stats.items_to_detect(moments, alpha)
    elif margin is not None and low <= -margin <= high and delta != exact(-margin):
        needed = stats.items_to_clear(moments, -margin, alpha)
    means = [exact(math.fsum(scores) / len(scores)) for scores in (before, after)]
    return Run(delta, p < alpha, name, moments.n, means[0], means[1], p, low, high, needed)


def _margin_reason(verdict: Verdict, runs: Sequence[Run], margin: float) -> str:
    if verdict is Verdict.WORSE:
        run = min(runs, key=lambda run: run.high)
        return f"The delta of {run.name} is at most {run.high:+.4f}, a loss past the margin of {margin:g}."
    run = min(runs, key=lambda run: run.low)
    if verdict is Verdict.NOT_WORSE:
        return f"Each run's delta is at least {run.low:+.4f}, within the margin of {margin:g}."
    return f"The delta of {run.name} may be as low as {run.low:+.4f}, and the margin is {margin:g}."


def _gain_reason(verdict: Verdict, runs: Sequence[Run], rule: VerdictRule, min_effect: float) -> str:
    if verdict is Verdict.KILL:
        run = next(filter(_fell, runs))
        return f"The candidate is behind the baseline in {run.name}, by {-run.delta:.4g}."
    if verdict is Verdict.REPLICATION_MISSING:
        return "There is one run, and a gain has to show again on other items."
    if verdict is Verdict.ELEVATE and rule == "decide":
        return f"The gain reaches {min_effect:g} in {runs[0].name}, and is significant in {runs[1].name}."
    if verdict is Verdict.ELEVATE:
        return f"At least two runs each show a significant gain of {min_effect:g} or more."
    lacks = []
    for position, run in enumerate(runs):
        faults = []
        if _fell(run):
            faults.append("is a loss")
        elif (rule == "replicate" or position == 0) and not _reaches(run, min_effect):
            faults.append(f"is under the minimum effect of {min_effect:g}")
        if (rule == "replicate" or position == 1) and not run.significant:
            faults.append(f"is not significant (p = {run.p:.3g})")
        if faults:
            lacks.append(f"{run.delta:+.4f} in {run.name} {' and '.join(faults)}")
    return f"The gain is not replicated: {'; '.join(lacks)}."
