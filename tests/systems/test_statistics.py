"""The statistics against scipy and statsmodels, and a short run of bench/noise.py."""

import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats as scipy
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from coregov.verifier.gates import stats
from coregov.verifier.gates.means import Sample, quantile, quantile_at_most
from coregov.verifier.gates.verdict import judge
from coregov.verifier.records.entries import MetricSpec
from coregov.verifier.records.items import Item

sys.path.append(str(Path(__file__).parents[2] / "bench"))
import noise

DRAW = np.random.default_rng(1)
SKEWED = DRAW.lognormal(size=(2, 300))


def compared(before, after, groups=None):
    sides = [
        [
            Item(str(row), "rated", group=groups and f"g{groups[row]}", values={"x": (float(value),)})
            for row, value in enumerate(side)
        ]
        for side in (before, after)
    ]
    return judge({"run": sides}, metrics={"x": MetricSpec()}).runs[0]


def test_a_metrics_p_is_that_of_the_paired_t_test():
    assert compared(*SKEWED).p == pytest.approx(scipy.ttest_rel(*SKEWED).pvalue, rel=1e-8)


def test_with_many_items_the_interval_nears_the_t_interval_from_outside():
    before, after = DRAW.normal(size=(2, 40_000))
    run, theirs = compared(before, after), scipy.ttest_rel(after, before).confidence_interval()
    assert run.low < theirs.low and theirs.high < run.high
    assert run.high - run.low == pytest.approx(theirs.high - theirs.low, rel=0.05)


def test_with_groups_the_p_and_the_variance_are_the_cluster_robust_ones():
    differences, equal = SKEWED[1] - SKEWED[0], [row // 6 for row in range(300)]
    model = sm.OLS(differences, np.ones(300))
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": np.array(equal)}, use_t=True)
    assert compared(*SKEWED, equal).p == pytest.approx(theirs.pvalues[0], rel=1e-8)
    unequal = DRAW.integers(40, size=300)
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": unequal, "use_correction": False})
    ours = Sample(list(differences), list(unequal)).moments
    assert ours.variance / ours.n == pytest.approx(theirs.bse[0] ** 2)


def test_the_interval_of_right_and_wrong_answers_is_wilsons():
    assert Sample([1] * 18 + [0] * 2, None, (0, 1)).interval(0.05) == pytest.approx(
        proportion_confint(18, 20, method="wilson")
    )


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_quantiles_and_their_bounds_are_numpys_and_scipys(share):
    ordered = sorted(SKEWED[0])
    assert quantile(ordered, share) == pytest.approx(np.quantile(ordered, share))
    theirs = scipy.quantile_test(ordered, p=share, alternative="less").confidence_interval(0.99)
    assert quantile_at_most(ordered, share, 300, 0.01, np.inf) == theirs.high


def test_holms_correction_and_the_normal_tail_are_theirs():
    for _ in range(5):
        p_values = list(DRAW.random(40) ** 6)
        assert stats.holm(p_values, 0.05) == list(multipletests(p_values, 0.05, "holm")[0])
    assert [stats.normal_tail(z) for z in (-1, 0, 6)] == pytest.approx(scipy.norm.sf([-1, 0, 6]), rel=1e-7)


@pytest.mark.flow
@pytest.mark.parametrize("table", noise.TABLES)
def test_false_passes_are_rare_and_honest_ones_are_not(table):
    sizes, fewer, rows = noise.TABLES[table]
    trials, draw = 200 // fewer // fewer, Random(1)
    for kind, label, trial in rows:
        if kind == "false":
            passes = sum(trial(draw, 100) for _ in range(trials))
            assert scipy.binomtest(passes, trials, noise.ALPHA, "greater").pvalue > 0.05, label
    assert sum(rows[-1][2](draw, sizes[-1]) for _ in range(5)) >= 4
