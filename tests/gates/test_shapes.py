import math

import pytest

from coregov.commands.shape_edits import loosened
from coregov.verifier.gates.shapes import STANDARD_SHAPES, check_shape
from coregov.verifier.records.entries import Shape

# For each shape: the lowest value of each metric that passes.
BARS = {
    "cognition_shape": {
        "surface_groundedness": 0.95,
        "term_capture_rate": 0.85,
        "intent_accuracy": 0.95,
        "versor_closure_rate": 1.0,
    },
    "accuracy_shape": {"accuracy": 0.95},
    "inference_shape": {"all_pass_rate": 0.95, "replay_determinism": 1.0, "overall_pass": True},
    "symbolic_logic_shape": {"accuracy": 0.95},
}


def holds(shape, metrics):
    results = check_shape(STANDARD_SHAPES.get(shape) or Shape((shape,)), metrics)
    assert results
    return all(result.holds for result in results)


def test_there_are_five_shapes():
    assert set(STANDARD_SHAPES) == {*BARS, "refusal_shape"}


@pytest.mark.parametrize(("shape", "metric"), [(shape, name) for shape in BARS for name in BARS[shape]])
def test_each_threshold_is_exact_and_each_metric_is_needed(shape, metric):
    bars = BARS[shape]
    bar = bars[metric]
    assert holds(shape, bars)
    assert holds(shape, bars | {metric: 1}) == (bar is not True)
    assert not holds(shape, {name: value for name, value in bars.items() if name != metric})
    wrong = [False] if bar is True else [math.nextafter(bar, 0), math.nextafter(1, 2), 95, True, math.nan]
    for value in [*wrong, str(bar), None, [bar], {"value": bar}]:
        assert not holds(shape, bars | {metric: value})


@pytest.mark.parametrize("shape", ["accuracy_shape", "symbolic_logic_shape"])
@pytest.mark.parametrize(
    ("metrics", "passes"),
    [
        ({"passed": 19, "total": 20}, True),
        ({"passed": 1, "total": 1}, True),
        ({"passed": 18, "total": 20}, False),
        ({"passed": 21, "total": 20}, False),
        ({"passed": 0, "total": 0}, False),
        ({"passed": -0.5, "total": -0.5}, False),
        ({"passed": True, "total": True}, False),
        ({"passed": 10**400, "total": 1}, False),
        ({"passed": 20}, False),
        ({"correct": 20, "total": 20}, False),
        ({"passed": 20, "total": 20, "accuracy": 0.5}, False),
        ({"passed": 20, "total": 20, "accuracy": None}, False),
    ],
)
def test_the_fallback_stands_in_only_for_an_absent_key(shape, metrics, passes):
    assert holds(shape, metrics) == passes


def test_a_fallback_that_cannot_stand_in_says_why():
    (result,) = check_shape(STANDARD_SHAPES["accuracy_shape"], {"passed": 0, "total": 0})
    assert result.seen == "the metric accuracy is missing, and `passed / total` can't stand in: total is 0"


def test_a_fallback_may_be_another_name():
    shape = Shape(("a.b > 0",), {"a.b": "c"})
    assert [check_shape(shape, {"c": value})[0].holds for value in (1, 0, "1")] == [True, False, False]


REFUSES = {"n": 1, "refused": 1, "fabricated": 0}


@pytest.mark.parametrize(
    ("classes", "passes"),
    [
        ({"a": REFUSES, "b": {"n": 3, "refused": 3, "fabricated": 0}}, True),
        ({"a": REFUSES, "b": REFUSES | {"fabricated": 1}}, False),
        ({"a": REFUSES | {"n": 2}, "b": REFUSES | {"refused": 2}}, False),
        ({"a": REFUSES, "b": {"n": 0, "refused": 0, "fabricated": 0}}, False),
        ({"a": REFUSES, "b": {"n": 1, "refused": 1}}, False),
        ({"a": REFUSES, "b": 1}, False),
        ({}, False),
        ([REFUSES], False),
        (None, False),
    ],
)
def test_every_bucket_refuses(classes, passes):
    assert holds("refusal_shape", {"by_class": classes}) == passes


@pytest.mark.parametrize(
    ("sign", "passing"), [("<", [0]), ("<=", [0, 1]), ("==", [1]), ("!=", [0, 2]), (">=", [1, 2]), (">", [2])]
)
def test_each_comparison(sign, passing):
    assert [value for value in (0, 1, 2, math.nan, False) if holds(f"a {sign} 1", {"a": value})] == passing


@pytest.mark.parametrize(
    ("rule", "metrics", "passes"),
    [
        ("a.*.b.* > 0", {"a": {"x": {"b": {"p": 1}}, "y": {"b": {"q": 1}}}}, True),
        ("a.*.b.* > 0", {"a": {"x": {"b": {"p": 1}}, "y": {"b": {}}}}, False),
        ("bar < a.*", {"bar": 1, "a": {"x": 2, "y": 3}}, True),
        ("bar < a.*", {"bar": 1, "a": {"x": 2, "y": 1}}, False),
        ("* > 0", {}, False),
        ("a != false", {"a": True}, True),
        ("a != false", {"a": 1}, False),
        ("a == b", {"a": True, "b": True}, False),
    ],
)
def test_wildcards_and_truth(rule, metrics, passes):
    assert holds(rule, metrics) == passes


@pytest.mark.parametrize(
    ("rule", "metrics", "seen"),
    [
        ("0 < a < 1", {"a": 0.5}, "a is 0.5"),
        ("a > b", {"a": 1, "b": 2}, "a is 1 and b is 2"),
        ("* > 0", {"a": 1, "b": 0, "c": 0, "d": 0}, "b is 0; c is 0; d is 0"),
        ("* > 0", dict.fromkeys("abcd", 0), "a is 0; b is 0; c is 0, and 1 more"),
        ("a.b > 0", {"a": 1}, "the metric a.b is missing"),
        ("a > 0", {"a": "1"}, 'a is "1", not a number'),
    ],
)
def test_a_result_shows_the_values_that_decided(rule, metrics, seen):
    assert check_shape(Shape((rule,)), metrics)[0].seen == seen


@pytest.mark.parametrize(
    ("old", "new", "upheld"),
    [
        ("a >= 0.9", "a >= 0.9", True),
        ("a >= 0.9", "0.95 <= a", True),
        ("a >= 0.9", "a > 0.9", True),
        ("a >= 0.9", "a == 1", True),
        ("a <= 0.9", "0.8 > a", True),
        ("a != 0", "a == 1", True),
        ("a == b", "a == b", True),
        ("a == true", "true == a", True),
        ("0 < a < 1", "a < 1; a > 0", True),
        ("0 < a < 1", "a > 0", False),
        ("a > 0.9", "a >= 0.9", False),
        ("a >= 0.9", "a >= 0.8", False),
        ("a >= 0.9", "b >= 0.9", False),
        ("a >= 0.9", "a <= 1", False),
        ("a >= 0.9", "a != 1", False),
        ("a >= 0.9", "a == 0.5", False),
        ("a == 1", "a >= 1", False),
        ("a != 0", "a != 1", False),
        ("a == true", "a == 1", False),
        ("a == true", "a == false", False),
        ("a >= b", "a >= c", False),
    ],
)
def test_a_rule_that_may_no_longer_hold_is_named(old, new, upheld):
    said = loosened(Shape((old,)), Shape(tuple(new.split("; "))))
    assert said == ([] if upheld else [f"`{old}` no longer has to hold"])


def test_a_new_or_changed_fallback_loosens():
    none, one, other = (Shape(("a > 0",), each) for each in ({}, {"a": "b"}, {"a": "c"}))
    assert loosened(none, one) == loosened(other, one) == ["`b` may stand in for a"]
    assert loosened(one, none) == loosened(one, one) == []
