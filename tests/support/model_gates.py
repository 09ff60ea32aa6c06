"""The arithmetic of docs/licenses.md and docs/verdict.md, for items that are right or wrong."""

from math import comb, sqrt
from typing import NamedTuple

MIN_EFFECT = ALPHA = 0.05


def reliability(correct, wrong):
    answers, z = correct + wrong, 2.576
    if answers < 10:
        return 0
    spread = z * sqrt(correct * wrong / answers + z * z / 4)
    return round((correct + z * z / 2 - spread) / (answers + z * z), 9)


class Run(NamedTuple):
    """How many of its items only the candidate got right, and only the baseline."""

    items: int
    gains: int
    losses: int

    @property
    def delta(self):
        return (self.gains - self.losses) / self.items

    @property
    def significant(self):
        differ = self.gains + self.losses
        tail = sum(comb(differ, k) for k in range(min(self.gains, self.losses) + 1))
        return 2 * tail / 2**differ < ALPHA

    def above(self, bound):
        """Whether the interval lies above a bound, with the variance of the losses that would reach it."""
        gap = self.delta - bound
        variance = (self.gains + self.losses) / self.items + gap - bound**2
        return gap > 0 and gap > 1.959963985 * sqrt(variance / self.items)


def verdict_holds(lane, runs):
    """`runs` are the public one, and then any on the holdout."""
    if lane.rule == "no-regression":
        return all(run.above(-lane.margin) for run in runs)
    if len(runs) < 2:
        return False
    if lane.rule == "decide":
        return runs[0].delta >= MIN_EFFECT and runs[1].significant and runs[1].delta >= 0
    return all(run.significant and run.delta >= MIN_EFFECT for run in runs)
