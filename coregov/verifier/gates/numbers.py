"""Reading and writing exact numbers, for lanes with `match = "number"` and for numeric replies."""

import re
from fractions import Fraction

from coregov import limits

_DECIMAL = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+"
NUMERAL = re.compile(rf"(?P<sign>(?<![\w)])[-−]\$?)?(?P<top>{_DECIMAL})(?:/(?P<bottom>{_DECIMAL}))?")
_TOO_LARGE: int = 10**limits.NUMBER_DIGITS


def is_small(value: Fraction) -> bool:
    """Whether a number is within the limit on digits, which keeps exact arithmetic on it fast."""
    return abs(value.numerator) < _TOO_LARGE and value.denominator < _TOO_LARGE


def decimal_value(text: str) -> Fraction | None:
    """The value of digits such as `1,000.5`, or None if there are too many."""
    if len(text) > limits.NUMBER_DIGITS:
        return None
    digits = text.replace(",", "")
    return Fraction(digits) if "." in digits else Fraction(int(digits))


def numeral_value(found: re.Match[str]) -> Fraction | None:
    """The value of a match of `NUMERAL`, or None if it is too long or divides by zero."""
    value = decimal_value(found["top"])
    if value is not None and found["bottom"]:
        bottom = decimal_value(found["bottom"])
        value = value / bottom if bottom else None
    return -value if value and found["sign"] else value


def number(value: object) -> Fraction | None:
    """A JSON number, or text such as `1,000`, `-2.5` or `3/4`, as an exact number. Else None."""
    if type(value) is str:
        found = NUMERAL.fullmatch(value.strip())
        return numeral_value(found) if found else None
    if type(value) is int:
        exact = Fraction(value)
    elif type(value) is float and value - value == 0:
        # A float means the decimal that was written, not its binary neighbour.
        exact = Fraction(repr(value))
    else:
        return None
    return exact if is_small(exact) else None


def last_number(text: str) -> Fraction | None:
    found = list(NUMERAL.finditer(text))
    return numeral_value(found[-1]) if found else None


def written(value: Fraction) -> str:
    """A number as text: `7`, `2.5`, or `1/3` where no short decimal is exact."""
    if value.denominator > 1 and number(float(value)) == value and "e" not in repr(float(value)):
        return repr(float(value))
    return str(value)
