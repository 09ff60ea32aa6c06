"""Exact numbers: reading one, writing one, and finding those that stand in a text."""

import re
from fractions import Fraction

from coregov import limits

_DECIMAL = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
_NUMBER = re.compile(rf"(?P<sign>(?<![\w)])[-−]\$?)?(?P<top>{_DECIMAL})(?:/(?P<bottom>{_DECIMAL}))?")
_PERCENT = re.compile(r"\s?(?:%|percent)")
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    "hundred": 100,
    "thousand": 1000,
    "million": 10**6,
    "dozen": 12,
    "twice": 2,
    "double": 2,
    "thrice": 3,
    "triple": 3,
}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
_TOO_LARGE: int = 10**limits.NUMBER_DIGITS


def is_small(value: Fraction) -> bool:
    return abs(value.numerator) < _TOO_LARGE and value.denominator < _TOO_LARGE


def _decimal(text: str) -> Fraction | None:
    if len(text) > limits.NUMBER_DIGITS:
        return None
    digits = text.replace(",", "")
    return Fraction(digits) if "." in digits else Fraction(int(digits))


def _value(found: re.Match[str]) -> Fraction | None:
    value = _decimal(found["top"])
    if value is not None and found["bottom"]:
        bottom = _decimal(found["bottom"])
        value = value / bottom if bottom else None
    return -value if value and found["sign"] else value


def number(value: object) -> Fraction | None:
    """A JSON number, or text such as `1,000`, `-2.5` or `3/4`, as an exact number. Else None."""
    if type(value) is str:
        found = _NUMBER.fullmatch(value.strip())
        return _value(found) if found else None
    if type(value) is int:
        exact = Fraction(value)
    elif type(value) is float and value - value == 0:
        # A float means the decimal that was written, not its binary neighbour.
        exact = Fraction(repr(value))
    else:
        return None
    return exact if is_small(exact) else None


def last_number(text: str) -> Fraction | None:
    found = list(_NUMBER.finditer(text))
    return _value(found[-1]) if found else None


def quantities(text: str) -> frozenset[Fraction]:
    """Each number that stands in a text, in digits or in English words, in each of its usual readings."""
    values: set[Fraction | None] = set()
    for found in _NUMBER.finditer(text):
        value = _value(found)
        values.update((value, value and abs(value), _decimal(found["top"])))
        if found["bottom"]:
            values.add(_decimal(found["bottom"]))
        if value and _PERCENT.match(text, found.end()):
            values.add(value / 100)
    before = 0
    for word in re.findall(r"[a-z]+", text.lower()):
        count = _WORDS.get(word)
        if count is not None:
            values.add(Fraction(count))
            if before in range(20, 100, 10) and count < 10:
                values.add(Fraction(before + count))
        elif part := _PARTS.get(word.removesuffix("s")):
            values.update((Fraction(part), Fraction(1, part), Fraction(before or 1, part)))
        before = count or 0
    return frozenset(value for value in values if value is not None)


def written(value: Fraction) -> str:
    """A number as a story would have it: `7`, `2.5`, or `1/3` where no short decimal is exact."""
    if value.denominator > 1 and number(float(value)) == value and "e" not in repr(float(value)):
        return repr(float(value))
    return str(value)
