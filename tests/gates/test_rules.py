import pytest

from coregov import limits
from coregov.verifier.gates.rules import Comparison, Metric, parse_fallback, parse_rule

A, B = Metric(("a",)), Metric(("b",))


@pytest.mark.parametrize(
    ("text", "comparisons"),
    [
        ("0.5 <= a <= 1", [(0.5, "<=", A), (A, "<=", 1.0)]),
        ("  a>-.5e1 ", [(A, ">", -5.0)]),
        ("a = 1", [(A, "==", 1.0)]),
        ("0 ≤ a ≠ b ≥ 1", [(0.0, "<=", A), (A, "!=", B), (B, ">=", 1.0)]),
        ("a == TRUE", [(A, "==", True)]),
        ("false != a", [(False, "!=", A)]),
        ("`true` < pass@1", [(Metric(("true",)), "<", Metric(("pass@1",)))]),
        ("`a.b,c`.`*`.2 < 1", [(Metric(("a.b,c", "*", "2")), "<", 1.0)]),
        ("c.*.a == c.*.b", [(Metric(("c", None, "a")), "==", Metric(("c", None, "b")))]),
        ("c.*.a < b", [(Metric(("c", None, "a")), "<", B)]),
        ("a > 0".ljust(limits.RULE_LENGTH), [(A, ">", 0.0)]),
    ],
    ids=lambda value: value.strip() if isinstance(value, str) else "",
)
def test_rules_that_parse(text, comparisons):
    assert repr(parse_rule(text)) == repr(tuple(Comparison(*each) for each in comparisons))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a number or a metric is expected at column 1"),
        ("a", "a comparison such as >= is expected at column 2"),
        ("a => 1", "expected at column 4"),
        ("a >= 95%", "expected at column 8"),
        ("a >= 0,95", "expected at column 7"),
        ("a > 0 or b > 0", "expected at column 7"),
        ("len(a) > 0", "expected at column 4"),
        ("a < 1e999", "finite"),
        ("0 < 1", "needs a metric"),
        ("a > 0 < 1", "needs a metric"),
        ("a <= a", "with itself"),
        ("a.*.n == b.*.n", "same members"),
        ("a.*.n == a.*.m.*", "same members"),
        ("*.a.* == *.b.*", "same members"),
        ("a >= true", "== or != only"),
        ("false < a", "== or != only"),
        ("a > 0".ljust(limits.RULE_LENGTH + 1), "at most"),
    ],
    ids=str.strip,
)
def test_rules_that_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_rule(text)


def test_a_fallback_is_a_metric_or_a_ratio():
    assert parse_fallback("a".ljust(limits.RULE_LENGTH)) == (A,)
    assert parse_fallback(" a/b ") == (A, B)
    assert str(Metric(("a", None))) == "a.*"


@pytest.mark.parametrize(
    "text",
    ["", "1", "a / 2", "a / b / c", "a + b", "a.* / b", "a".ljust(limits.RULE_LENGTH + 1)],
    ids=str.strip,
)
def test_fallbacks_that_are_refused(text):
    with pytest.raises(ValueError, match="a fallback is"):
        parse_fallback(text)
