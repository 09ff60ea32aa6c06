"""A row's values of the metrics that were asked for."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from coregov import limits
from coregov.findings import bad_input
from coregov.verifier.gates.criteria import Specs
from coregov.verifier.records.items import Item, Values

NUMBER = re.compile(r"([-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?)\s*(%?)")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_THOUSANDS_POINT = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_EMPTY = ("", "nan", "null", "none", "n/a", "na")


def number_of(found: re.Match[str]) -> float:
    """A match of NUMBER, with a decimal comma or a percent sign."""
    number = float(found[1].replace(",", "."))
    return float(f"{number / 100:.15g}") if found[2] else number


def number_in(cell: Any, name: str, where: str) -> float | None:
    if isinstance(cell, str):
        text = cell.strip().casefold()
        if _THOUSANDS.fullmatch(text):
            message = f"{where} has a value of {name} whose comma could mark decimals or thousands"
            raise bad_input(message, "Save numbers with a decimal point, and with no thousands separator.")
        cell = None if text in _EMPTY else number_of(found) if (found := NUMBER.fullmatch(text)) else cell
    if cell is None or cell != cell:
        return None
    if not (isinstance(cell, int | float) and abs(cell) <= limits.VALUE):
        hint = "Give a number with no unit, or leave it empty."
        raise bad_input(f"{where} has a value of {name} that is no finite number", hint)
    return float(cell)


def values_in(cells: Mapping[str, Any], specs: Specs, where: str) -> dict[str, Values] | None:
    """`cells` go by the metrics' names."""
    found: dict[str, Values] = {}
    for name, spec in specs.items():
        value = number_in(cells.get(name), name, where)
        if value is not None and spec.range and not spec.range[0] <= value <= spec.range[1]:
            message = f"{where} has a value of {name} that is not from {spec.range[0]:g} to {spec.range[1]:g}"
            raise bad_input(message, "Correct the row, or the metric's `range`. Leave a missing value empty.")
        found[name] = (value,)
    return found or None


class Marks:
    """Beside decimal commas, `1.200` is likely to be twelve hundred."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def note(self, cells: Mapping[str, Any], where: str) -> None:
        for text in (cell.strip() for cell in cells.values() if isinstance(cell, str)):
            if mark := "," if "," in text else "." if _THOUSANDS_POINT.fullmatch(text) else "":
                self._first.setdefault(mark, where)
        if len(self._first) > 1:
            comma, point = self._first[","], self._first["."]
            message = f"{comma} has a decimal comma, so a point in {point} could mark thousands"
            raise bad_input(message, "Save numbers with no thousands separator.")


def settled(rows: Sequence[Item]) -> Sequence[Item]:
    """A row with no result stays `rated` only if it has all its values, and no row is right or wrong."""
    scored = any(item.outcome in ("correct", "wrong") for item in rows)
    return [
        replace(item, outcome="error")
        if item.outcome == "rated" and (scored or not item.values or (None,) in item.values.values())
        else item
        for item in rows
    ]
