import math
import random
from collections import Counter

import numpy
import pytest
from scipy import stats as scipy
from scipy.stats import beta

from coregov.verifier.gates import stats
from coregov.verifier.gates.bounds import lower_bound


def bounds(n, gains, losses, alpha=0.05):
    return stats.interval(stats.Moments.of({1: gains, -1: losses, 0: n - gains - losses}), alpha)


def test_mcnemar_agrees_with_scipy():
    chance = random.Random(1)
    tables = [(gains, losses) for gains in range(9) for losses in range(9) if gains + losses]
    tables += [(chance.randrange(size), chance.randrange(1, size)) for size in (40, 900) for _ in range(80)]
    tables += [(500_000, 500_000 + chance.randrange(9000)) for _ in range(5)]
    for gains, losses in tables:
        expected = scipy.binomtest(gains, gains + losses).pvalue
        assert stats.mcnemar(gains, losses) == pytest.approx(expected, rel=1e-9, abs=1e-290)
    assert (stats.mcnemar(0, 0), stats.mcnemar(6, 0), stats.mcnemar(10**6, 0)) == (1, 0.03125, 0)


@pytest.mark.parametrize("freedom", [1, 2, 3, 16, 17, 99, 5000, 999_999])
def test_students_t_agrees_with_scipy(freedom):
    for t in (0, 0.01, 1, 1.7, 1.75, -1.96, 3, 9, 30):
        assert stats.student(t, freedom) == pytest.approx(2 * scipy.t.sf(abs(t), freedom), rel=1e-8, abs=0)


def test_graded_scores_agree_with_scipy():
    chance = random.Random(2)
    for n in (17, 40, 300) * 5:
        differences = [chance.uniform(-0.4, 0.5) for _ in range(n)] + [0.0] * 9
        expected = scipy.ttest_1samp(differences, 0).pvalue
        assert stats.paired_p(Counter(differences)) == pytest.approx(expected, rel=1e-8)


def test_few_graded_differences_get_an_exact_test():
    chance = random.Random(3)
    for n in range(3, 12):
        tenths = [1, 2] + [chance.randrange(-4, 10) for _ in range(n)]
        expected = scipy.permutation_test([tenths], numpy.sum, permutation_type="samples").pvalue
        assert stats.paired_p(Counter(each / 10 for each in tenths)) == pytest.approx(expected)
    assert stats.paired_p({0.1: 3}) == 0.25
    assert stats.paired_p({1 / 3: 5, 2 / 3: 1, 0: 100}) == 2 / 64


def test_with_losses_alone_the_lower_bound_is_wilsons():
    for n, losses, alpha in ((100, 0, 0.05), (100, 3, 0.05), (5000, 90, 0.01), (7, 7, 0.2)):
        wilson = scipy.binomtest(losses, n).proportion_ci(1 - alpha, "wilson").high
        assert bounds(n, 0, losses, alpha)[0] == pytest.approx(-wilson)
        assert bounds(n, losses, 0, alpha)[1] == pytest.approx(wilson)


def test_for_many_items_the_interval_is_the_usual_one():
    reach = 1.959964 * math.sqrt((0.2 - 0.04**2) / 10**6)
    assert bounds(10**6, 120_000, 80_000) == pytest.approx((0.04 - reach, 0.04 + reach), abs=3e-6)


@pytest.mark.parametrize("n", [20, 100, 190, 285, 500])
@pytest.mark.parametrize("margin", [0.01, 0.02, 0.1])
def test_a_change_that_is_worse_by_the_margin_passes_no_more_often_than_alpha(n, margin):
    for gain_rate in (0, 0.005, 0.03):
        passing = [
            (gains, losses, n - gains - losses)
            for gains in range(min(n, 40))
            for losses in range(min(n - gains, 100))
            if bounds(n, gains, losses)[0] > -margin
        ]
        shares = (gain_rate, gain_rate + margin, 1 - 2 * gain_rate - margin)
        assert scipy.multinomial.pmf(passing, n, shares).sum() <= 0.05


def test_the_items_needed_give_a_power_of_about_four_in_five():
    n = stats.items_to_detect(stats.Moments.of({1: 12, -1: 8, 0: 80}), 0.05)
    tables = numpy.random.RandomState(4).multinomial(n, (0.12, 0.08, 0.8), 1000).tolist()
    assert 750 < sum(stats.mcnemar(gains, losses) < 0.05 for gains, losses, _ in tables) < 850
    n = stats.items_to_clear(stats.Moments.of({1: 5, -1: 5, 0: 90}), -0.02, 0.05)
    tables = numpy.random.RandomState(4).multinomial(n, (0.05, 0.05, 0.9), 1000).tolist()
    assert 750 < sum(bounds(n, gains, losses)[0] > -0.02 for gains, losses, _ in tables) < 900


@pytest.mark.parametrize("trials", [1, 30, 100, 5_000, 1_000_000])
@pytest.mark.parametrize("level", [0.05, 0.005, 1e-12])
def test_the_bound_on_a_holdout_agrees_with_scipy(trials, level):
    for successes in {1, (trials + 1) // 2, max(1, trials - 1), trials}:
        assert lower_bound(successes, trials, level) == pytest.approx(
            beta.ppf(level, successes, trials - successes + 1), abs=2e-9
        )
