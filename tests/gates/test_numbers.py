"""Numbers are read and written exactly, within a limit on their digits."""

from fractions import Fraction

import pytest

from coregov import limits
from coregov.verifier.gates.numbers import last_number, number, written

LARGEST = 10**limits.NUMBER_DIGITS - 1


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (" 1,000.5 ", Fraction(2001, 2)),
        ("-3/4", Fraction(-3, 4)),
        ("0/4", 0),
        (str(LARGEST), LARGEST),
        (-LARGEST, -LARGEST),
        (0.1, Fraction(1, 10)),
        (1e-299, Fraction(1, 10**299)),
    ],
    ids=[
        "commas",
        "a fraction",
        "zero",
        "the longest text",
        "the longest integer",
        "a float",
        "a tiny float",
    ],
)
def test_a_number_is_read_exactly(value, expected):
    assert number(value) == expected


@pytest.mark.parametrize(
    "value",
    [
        "-3/0",
        "3 apples",
        True,
        None,
        float("nan"),
        float("inf"),
        1e-300,
        -LARGEST - 1,
        f"{LARGEST}0",
        f"{LARGEST}0/2",
    ],
    ids=lambda value: repr(value)[:12],
)
def test_what_is_no_number_or_too_long(value):
    assert number(value) is None


def test_the_last_number_of_a_text():
    assert [last_number(text) for text in ("1, 2 and 3", "7-2", "down -2", "none")] == [3, 2, -2, None]


@pytest.mark.parametrize("text", ["7", "2.5", "-0.125", "1/3", "1/10000000"])
def test_a_number_is_written_as_a_decimal_only_where_that_is_short_and_exact(text):
    assert written(number(text)) == text
