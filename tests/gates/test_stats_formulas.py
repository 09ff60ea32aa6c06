"""The statistics against their definitions, worked out the slow way. test_stats.py compares with scipy."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import pytest

from coregov.verifier.gates import stats

Z = 1.959963985


@pytest.mark.parametrize(
    ("gains", "losses"), [(0, 0), (1, 0), (6, 0), (3, 3), (2, 9), (9, 3), (40, 90), (0, 990)]
)
def test_mcnemar_is_twice_a_binomial_tail(gains, losses):
    n = gains + losses
    tail = Fraction(sum(math.comb(n, k) for k in range(min(gains, losses) + 1)), 2**n)
    assert stats.mcnemar(gains, losses) == pytest.approx(min(1, 2 * float(tail)), rel=1e-11, abs=0)
    assert stats.paired_p({0.5: gains, -0.5: losses, 0: 7}) == stats.mcnemar(gains, losses)


def series(t, freedom):
    """Student's two-sided p, by the finite series that a whole number of degrees of freedom allows."""
    angle = math.atan(abs(t) / math.sqrt(freedom))
    odd = freedom % 2
    term, total = math.cos(angle) ** odd, 0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * total
    return 1 - ((angle + inside) * 2 / math.pi if odd else inside)


@pytest.mark.parametrize("freedom", [1, 2, 3, 16, 17, 20_000])
def test_students_t(freedom):
    for t in (0, 0.01, 1, 1.7, -1.96, 3):
        assert stats.student(t, freedom) == pytest.approx(series(t, freedom), rel=1e-9)


def test_students_t_far_in_the_tail():
    assert stats.student(1e9, 1) == pytest.approx(2 * math.atan(1e-9) / math.pi, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "thirds",
    [(1, 2), (2, -1, -1, 3), (1, 1, 2, -2, 3), (1, 2, -3), (-1, -1, -2, -2, -2, 1), (1, 1, 1, -3, 2)],
)
def test_few_graded_differences_try_every_sign(thirds):
    sums = [abs(sum(signed)) for signed in itertools.product(*((each, -each) for each in thirds))]
    share = sum(total >= abs(sum(thirds)) for total in sums) / len(sums)
    assert stats.paired_p(Counter(round(each / 3, 12) for each in (*thirds, 0))) == share


def test_past_sixteen_graded_differences_the_t_test_takes_over():
    assert stats.paired_p({0.25: 15, 0.5: 1, 0: 9}) == 2 / 2**16
    values = [0.25] * 10 + [-0.5] * 7 + [0] * 9
    mean = sum(values) / 26
    error = math.sqrt(sum((each - mean) ** 2 for each in values) / 25 / 26)
    assert stats.paired_p(Counter(values)) == pytest.approx(series(mean / error, 25), rel=1e-9)


def variance_at(gains, losses, n, mean):
    """The variance once a share of the items has become -1, so that they have this mean."""
    kept = (1 + mean) / (1 + (gains - losses) / n)
    return kept * (gains + losses) / n + (1 - kept) - mean**2


@pytest.mark.parametrize(("gains", "losses", "n"), [(0, 0, 100), (12, 8, 100), (1, 5, 7), (0, 3, 5000)])
def test_each_bound_is_z_standard_errors_from_the_mean(gains, losses, n):
    low, high = stats.interval(stats.Moments.of({1: gains, -1: losses, 0: n - gains - losses}), 0.05)
    for up, down, bound in ((gains, losses, low), (losses, gains, -high)):
        gap = (up - down) / n - bound
        assert gap == pytest.approx(Z * math.sqrt(variance_at(up, down, n, bound) / n), abs=1e-11)


def test_the_interval_at_the_ends():
    assert stats.interval(stats.Moments.of({-1: 5}), 0.05) == pytest.approx((-1, 2 * Z * Z / (5 + Z * Z) - 1))
    assert stats.interval(stats.Moments.of({1: 5}), 0.05)[1] == 1
    assert stats.interval(stats.Moments.of({0: 5}), 1 - 1e-12) == (0, 0)


def test_the_items_needed():
    power, moments = (Z + 0.841621234) ** 2, stats.Moments.of({1: 12, -1: 8, 0: 80})
    assert stats.items_to_detect(moments, 0.05) == math.ceil(power * 0.2 / 0.04**2)
    assert stats.items_to_clear(moments, -0.02, 0.05) == math.ceil(
        power * variance_at(12, 8, 100, -0.02) / 0.06**2
    )
    assert stats.items_to_clear(moments, 0.1, 0.05) == math.ceil(
        power * variance_at(8, 12, 100, -0.1) / 0.06**2
    )
    plain = stats.Moments.of({1: 100})
    assert stats.items_to_detect(plain, 0.05) == stats.items_to_clear(plain, 0, 0.05) == 101
