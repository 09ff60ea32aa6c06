"""Which metrics and margins can be judged by."""

import pytest
from support.rated import FREE, SECONDS, STARS

from coregov import limits
from coregov.verifier.gates.criteria import Criteria, Margin
from coregov.verifier.records.entries import Lane, MetricSpec

METRICS = {"q": STARS, "s": SECONDS}
NO_HARM = {"rule": "no-regression"}


def causes(**settings):
    return [cause for cause, _ in Criteria(**{"metrics": METRICS, **settings}).faults()]


def test_a_margin_is_a_number_or_a_percentage():
    assert Criteria(margin={"q": 0.1, "s": " 12.5 %"}).margins == {"q": Margin(0.1), "s": Margin(0.125, True)}
    assert (Criteria(margin=0.1).margins, Criteria().margins) == ({"accuracy": Margin(0.1)}, {})


def test_the_primary_metric_of_a_lane_comes_first_and_the_rest_by_name():
    lane = Lane("most", ("a",), metrics={"c": SECONDS, "b": FREE, "a": STARS}, primary="b")
    assert list(Criteria.of(lane).metrics) == ["b", "a", "c"]


@pytest.mark.parametrize(
    ("name", "sound", "unsound"),
    [
        ("accuracy", 0.99, 1),
        ("accuracy", 0.01, 0),
        ("q", 3.9, 4),
        ("q", "99%", "100%"),
        ("q", "1%", "0%"),
        ("q", "1%", "a little"),
        ("s", 1e17, limits.VALUE),
        ("s", limits.VALUE - 1, limits.VALUE),
        ("s", "500%", -1),
    ],
)
def test_a_margin_is_above_zero_and_less_than_all_that_could_be_lost(name, sound, unsound):
    assert causes(margin={name: sound}) == []
    (cause,) = causes(margin={name: unsound})
    assert cause.startswith(f"`margin.{name}`")


def test_a_share_is_not_held_to_the_width_of_the_range():
    assert causes(metrics={"q": MetricSpec(range=(4, 4.25))}, margin={"q": "50%"}) == []


def test_a_margin_is_of_a_metric():
    assert causes(margin={"x": 0.1}) == ["`margin.x` is of no metric"]


def test_no_regression_needs_a_margin_for_each_listed_metric_or_else_for_accuracy():
    assert causes(**NO_HARM, margin={"q": 0.1, "s": 1}) == []
    assert causes(**NO_HARM, margin={"q": 0.1}) == ["the rule no-regression has no margin for s"]
    assert causes(**NO_HARM, metrics={}) == ["the rule no-regression has no margin for accuracy"]


@pytest.mark.parametrize("name", ["1st", "a.b", "a" * 65, "Total", "wrong", "rated", "by_class", "true"])
def test_a_metric_has_a_plain_name_that_no_count_has(name):
    assert causes(metrics={name: FREE}) == [f"`metrics.{name[:64]}` can't be a metric's name"]


def test_accuracy_may_be_listed_but_takes_no_settings():
    assert causes(metrics={"accuracy": FREE}) == []
    assert causes(metrics={"accuracy": SECONDS}) == ["`metrics.accuracy` takes no settings"]


@pytest.mark.parametrize("ends", [(1, 1), (2, 1), (-2e18, 0), (0, 2e18)])
def test_a_range_goes_upwards_and_stays_within_the_limit(ends):
    assert causes(metrics={"q": MetricSpec(range=(-limits.VALUE, limits.VALUE))}) == []
    assert "range" in causes(metrics={"q": MetricSpec(range=ends)})[0]


def test_the_number_of_metrics_is_limited():
    most = {f"m{number}": FREE for number in range(limits.METRICS)}
    assert (len(causes(metrics=most)), len(causes(metrics=most | METRICS))) == (0, 1)
