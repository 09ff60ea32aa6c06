"""Intervals for means and quantiles, against figures that can be worked out by hand."""

import math
from statistics import NormalDist

import pytest
from pytest import approx

from coregov.verifier.gates import stats
from coregov.verifier.gates.means import Sample, quantile, quantile_at_most

# Wilson's interval for 8 of 10, at 95%.
WILSON = (0.490162, 0.943318)


def test_the_totals_are_of_the_groups_or_else_of_the_items():
    assert Sample([1, 2, 4], ["a", "b", "a"]).totals == [5, 2]
    assert Sample([1, 2, 4]).totals == [1, 2, 4]


def test_groups_give_an_effective_number_and_a_cluster_robust_variance():
    values = [1, 1, 1, 4, 4, 7]
    assert Sample(values).moments == stats.Moments(6, 3, 5)
    assert Sample(values, "abcdef").moments == stats.Moments(6, 3, 5)
    assert Sample(values, "aaabbc").moments == stats.Moments(36 // 14, 3, 2 * (36 + 4 + 16) / 36)


def test_values_at_the_two_ends_of_a_range_have_wilsons_interval():
    assert Sample([2] * 2 + [8] * 8, None, (2, 8)).interval(0.05) == approx(
        [2 + 6 * end for end in WILSON], abs=1e-5
    )


def test_copies_within_a_group_narrow_no_interval():
    values = [2] * 2 + [8] * 8
    copied = Sample(values * 3, [*range(10)] * 3, (2, 8))
    assert copied.interval(0.05) == approx(Sample(values, None, (2, 8)).interval(0.05))


@pytest.mark.parametrize(("values", "ends"), [([3, 3, 3, 11], (-4, 14)), ([3, 11, 11, 11], (0, 18))])
def test_with_no_range_values_may_lie_half_as_far_again_as_any_that_was_seen(values, ends):
    assert Sample(values).interval(0.05) == Sample(values, None, ends).interval(0.05)


def test_equal_values_with_no_range_have_no_spread():
    assert Sample([3, 3]).interval(0.05) == (3, 3)


def test_the_chance_of_being_under_a_bar_goes_by_the_groups_totals():
    assert Sample([2, 1]).p_of_being_under(5) == approx(NormalDist().cdf(-7 / 5))
    assert Sample([2, 1], "aa").p_of_being_under(5) == approx(NormalDist().cdf(-1))
    assert Sample([5, 5]).p_of_being_under(5) == 1


def test_the_items_needed_to_clear_a_bar_do_not_depend_on_the_unit():
    needed = stats.items_to_clear(stats.Moments(10, 0.6, 0.64), 0.5, 0.05)
    assert Sample([2] * 2 + [8] * 8, None, (2, 8)).needed_to_clear(6.5, 0.05) == needed > 100


@pytest.mark.parametrize(("share", "value"), [(0, 1), (0.5, 3), (0.95, 9.1), (1, 10)])
def test_a_quantile_lies_on_the_line_between_two_values(share, value):
    assert quantile([1, 2, 4, 10], share) == value


@pytest.mark.parametrize(
    ("count", "share", "trials", "bound"),
    [
        (4, 0.5, 4, math.inf),
        (5, 0.5, 5, 5),
        (10, 0.5, 10, 9),
        (30, 0.5, 10, 27),
        (15, 0.5, 10, 14),
        (58, 0.95, 58, math.inf),
        (59, 0.95, 59, 59),
    ],
)
def test_the_bound_of_a_quantile_is_the_value_of_an_exact_rank(count, share, trials, bound):
    assert quantile_at_most(range(1, count + 1), share, trials, 0.05, math.inf) == bound


@pytest.mark.parametrize("z", [-1, 0, 1.96, 5])
def test_the_normal_tail_is_the_chance_of_a_greater_value(z):
    assert stats.normal_tail(z) == approx(NormalDist().cdf(-z))


@pytest.mark.parametrize(
    ("p_values", "rejected"),
    [
        ([0.05, 0.025], [True, True]),
        ([0.051, 0.025], [False, True]),
        ([0.03, 0.026], [False, False]),
        ([], []),
    ],
)
def test_holms_correction_steps_down_and_stops_at_the_first_test_that_stands(p_values, rejected):
    assert stats.holm(p_values, 0.05) == rejected
