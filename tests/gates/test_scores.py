"""What rows score on a lane's metrics, and what a shape makes of that."""

import math

import pytest
from support.rated import CAPPED, FREE, SECONDS, STARS, rated
from support.simulator import but, rows

from coregov.verifier.gates import scores
from coregov.verifier.gates.bounds import bounds_of, lower_bound, pooled_alpha
from coregov.verifier.gates.criteria import directed, ranged
from coregov.verifier.gates.means import Sample
from coregov.verifier.gates.metrics import as_judged, derive_metrics, without_credit
from coregov.verifier.gates.promotion import ScoredRun
from coregov.verifier.gates.reliability import tally
from coregov.verifier.gates.repeats import join, pooled
from coregov.verifier.gates.shapes import check_shape
from coregov.verifier.records.entries import Shape
from coregov.verifier.records.items import Item, Work

Q = {"q": STARS}


def checked(rule, items, specs=Q, level=None):
    bounds = level and scores.bounds_of_rows(items, specs, level)
    return check_shape(Shape((rule,)), as_judged(scores.summarize(items, specs)), bounds=bounds)[0]


def test_a_log_turns_round_only_a_metric_of_the_lane_or_accuracy():
    assert directed({"q": STARS, "r": FREE}, ["q", "other", "accuracy"]) == {
        "q": but(STARS, better="lower"),
        "r": FREE,
        "accuracy": SECONDS,
    }


def test_only_a_metric_with_a_range_has_a_worst_end():
    assert ranged({"q": STARS, "s": SECONDS}) == ["q"]


def test_a_value_that_is_missing_or_out_of_range_counts_at_the_worst_end():
    items = [*rated(q=[None, (), 0.5, 11, 5, 2, (4, None)]), Item("bare", "error")]
    assert scores.values_of(items, "q", STARS) == [1, 1, 1, 1, 5, 2, 2.5, 1]
    assert scores.values_of(items, "q", CAPPED) == [10, 10, 10, 10, 5, 2, 7, 10]


@pytest.mark.parametrize("lacking", [None, (), (4, None)])
def test_with_no_range_one_missing_value_fails_every_rule_on_the_metric(lacking):
    assert checked("q.mean == 3", rated(q=[2, (3, 5)]), {"q": FREE}).holds
    for name in ("mean", "median", "p95"):
        result = checked(f"q.{name} >= 0", rated(q=[2, lacking]), {"q": FREE}, 0.05)
        assert not result.holds and "a row has no value" in result.seen


def test_another_figure_that_is_no_number_is_not_put_down_to_a_missing_value():
    for rule, metrics in (("a > 0", {"a": None}), ("q.mean > 0", {"q": {"mean": "high"}})):
        assert "not a number" in check_shape(Shape((rule,)), metrics)[0].seen


def test_where_a_lower_score_is_better_a_row_with_no_answer_counts_as_one():
    items = rows("cwer", "abcd")
    assert scores.values_of(items, "accuracy", FREE) == [1, 0, 0, 0]
    assert scores.values_of(items, "accuracy", SECONDS) == [1, 0, 1, 1]
    assert scores.values_of([Item("a", "correct", score=0.75)], "accuracy", SECONDS) == [0.75]


def test_an_item_with_no_group_is_one_by_itself():
    assert scores.groups_of(rated(q=[1, 2])) is None
    assert len(set(scores.groups_of(rated(q=[1] * 4, groups=["2", "2", None, None])))) == 3


def test_the_mean_is_over_items_and_the_quantiles_are_over_repeats():
    found = scores.summarize(rated(q=[(1, 1, 1), 5]), Q)
    assert found["q"] == {"mean": 3, "median": 1, "p95": 4.4}
    assert "by_class" not in found


def test_each_class_has_its_own_accuracy_and_figures():
    items = [
        *rated("correct", q=[5, 3], classes=["a", None]),
        *rated("wrong", q=[1], classes="a", prefix="w"),
    ]
    found = scores.summarize(items, {"accuracy": FREE, **Q})
    assert found["accuracy"] == pytest.approx(2 / 3)
    assert {name: (own["accuracy"], own["q"]["mean"]) for name, own in found["by_class"].items()} == {
        "a": (0.5, 3),
        "unclassified": (1, 3),
    }


@pytest.mark.parametrize("rule", ["wrong == 0", "accuracy >= 0", "by_class.a.fabricated == 0"])
def test_a_rule_on_right_answers_fails_on_rated_rows(rule):
    assert checked(rule, rated("correct", q=[4], classes="a")).holds
    assert not checked(rule, rated(q=[4], classes="a")).holds


def test_rated_rows_keep_their_other_counts_and_figures():
    assert checked("by_class.a.q.mean == 4", rated(q=[4], classes="a")).holds
    assert as_judged(derive_metrics(rated(q=[4]))) == {"total": 1, "refused": 0, "errors": 0, "rated": 1}


def test_a_dropped_case_loses_its_values_of_the_metrics_that_have_a_range():
    (item,) = rated(q=[5], s=[2])
    assert without_credit(item, ["q"]) == but(item, values={"q": (), "s": (2,)})


def test_the_bounds_of_a_metric_are_its_interval_and_the_values_of_exact_ranks():
    values = [1 + row / 25 for row in range(100)]
    low, high = scores.bounds_of_rows(rated(q=values), Q, 0.05)
    least, most = Sample(values, None, (1, 5)).interval(0.05)
    assert low["q"] == {"mean": least, "median": values[41], "p95": values[90]}
    assert high["q"] == {"mean": most, "median": values[58], "p95": values[98]}


@pytest.mark.parametrize(("spec", "ends"), [(STARS, (1, 5)), (FREE, (-math.inf, math.inf))])
def test_with_too_few_rows_a_quantile_may_be_anywhere_in_the_range(spec, ends):
    low, high = scores.bounds_of_rows(rated(q=[2, 3, 4]), {"q": spec}, 0.05)
    assert (low["q"]["median"], high["q"]["median"]) == ends


def test_a_bound_counts_each_group_as_one_case():
    items = rated("correct", q=[4] * 40, groups="abcd" * 10)
    low, high = scores.bounds_of_rows(items, Q, 0.05)
    assert low["accuracy"] == pytest.approx(lower_bound(4, 4, 0.05))
    assert (low["q"]["median"], high["q"]["median"]) == (1, 5)
    for rule in ("accuracy >= 0.9", "q.mean >= 3.5", "q.median >= 3.5", "wrong <= 4"):
        assert checked(rule, rated("correct", q=[4] * 40), level=0.05).holds
        assert not checked(rule, items, level=0.05).holds


def test_a_count_in_groups_is_rounded_against_the_claim():
    low, high = bounds_of({"total": 40, "correct": 25}, 0.05, 4)
    assert (low["correct"], high["correct"]) == (
        40 * lower_bound(2, 4, 0.05),
        40 * (1 - lower_bound(1, 4, 0.05)),
    )


def test_an_accuracy_with_partial_credit_is_bounded_as_a_mean():
    items = [*rows("c" * 9, "abcdefghi"), Item("j", "wrong", score=0.5)]
    low, high = scores.bounds_of_rows(items, {}, 0.05)
    assert (low["accuracy"], high["accuracy"]) == Sample([1] * 9 + [0.5], None, (0, 1)).interval(0.05)
    low, _ = scores.bounds_of_rows([*items, Item("k", "rated")], {}, 0.05)
    assert "accuracy" not in low


def test_each_class_is_bounded_by_its_own_rows():
    items = rated("correct", q=[4] * 45, classes="a" * 40 + "b" * 5)
    low, high = scores.bounds_of_rows(items, Q, 0.05)
    assert low["by_class"]["b"]["accuracy"] == pytest.approx(lower_bound(5, 5, 0.05))
    assert low["by_class"]["a"]["q"]["mean"] < 4 < high["by_class"]["a"]["q"]["mean"]
    assert checked("by_class.a.q.mean >= 3.5", items, level=0.05).holds
    assert not checked("by_class.*.q.mean >= 3.5", items, level=0.05).holds


@pytest.mark.parametrize("rule", ["q.mean <= 0", "q.median <= 0", "q.p95 <= 0", "q.mean <= total"])
def test_a_bar_on_a_metric_has_to_hold_at_its_bound_even_if_it_is_zero(rule):
    specs = {"q": but(STARS, range=(-10, 50))}
    assert checked(rule, rated(q=[-9] * 2), specs).holds
    assert not checked(rule, rated(q=[-9] * 2), specs, 0.05).holds
    assert checked(rule, rated(q=[-9] * 60), specs, 0.05).holds


@pytest.mark.parametrize(
    ("value", "shown"),
    [(1.23456, "1.235"), (4.20001, "4.20001"), (1000.26, "1000.3"), (999.26, "999.3"), (123456, "123456")],
)
def test_a_figure_is_shown_to_four_digits_unless_it_would_look_like_the_bar(value, shown):
    assert check_shape(Shape(("a < 4.2",)), {"a": value})[0].seen.endswith(f"a is {shown}")


def test_where_every_rule_is_stated_the_totals_decide_nothing():
    shape, totals = Shape(("accuracy >= 0.5",)), {"accuracy": 1}
    assert ScoredRun("here", totals, class_rules=shape.rules, stated=True).results(shape)[0].holds
    assert not ScoredRun("here", totals, class_rules=(), stated=True).results(shape)[0].holds


def test_pooled_runs_are_judged_at_half_of_alpha():
    assert [pooled_alpha(0.05, runs) for runs in (2, 3, 20)] == [0.05, 0.025, 0.025]


def test_pooling_keeps_every_value_and_marks_those_that_are_missing():
    runs = [rated(q=[(1, 2)], groups="b"), rated(q=[3], s=[7], groups="a"), [Item("0", "error")]]
    values = {"q": (1, 2, 3, None), "s": (None, 7, None)}
    assert pooled(runs) == [Item("0", "error", group="a", values=values)]
    assert pooled([rows("c", "a"), [Item("a", "wrong", work=Work("1 + 1"))]]) == [
        Item("a", "wrong", score=0.5)
    ]


def test_a_rated_repeat_keeps_an_item_from_being_right():
    assert join([Item("a", "correct"), Item("a", "rated")], lambda _: False).outcome == "rated"


def test_for_a_license_a_group_is_one_item_with_its_worst_outcome_and_a_rated_row_is_wrong():
    items = [
        *rows("ccw", "abc", group="g"),
        *rows("cc", "de", group="h"),
        *rows("c", "f"),
        Item("i", "rated"),
    ]
    found = tally(items, lambda _: False)["unclassified"]
    assert (found.correct, found.wrong) == (2, 2)


def test_no_log_turns_round_a_direction_that_the_lane_gives():
    higher = {"q": but(STARS, better="higher")}
    assert directed(higher, ["q"]) == higher


def test_where_a_lower_score_is_better_an_error_scores_1():
    items = [Item("a", "wrong"), Item("b", "error"), Item("c", "correct"), Item("d", "wrong")]
    found = [
        scores.summarize(items, specs)["accuracy"]
        for specs in ({}, {"accuracy": FREE}, {"accuracy": SECONDS})
    ]
    assert found == [0.25, 0.25, 0.5]


def test_in_a_pool_an_error_stays_one_beside_a_wrong_answer():
    runs = [Item("a", "wrong"), Item("b", "wrong")], [Item("a", "error"), Item("b", "correct")]
    assert [item.outcome for item in pooled(runs)] == ["error", "wrong"]
