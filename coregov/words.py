"""Numbers and lists, as messages put them."""

from collections.abc import Collection, Sequence


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def listed(names: Sequence[object], most: int = 5) -> str:
    """The first few of `names`, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def rows_in_words(rows: Collection[int]) -> str:
    return f"row{'s' * (len(rows) != 1)} {listed(sorted(rows), 8)}"


def digits(value: float) -> str:
    """Four significant digits, and never fewer than a whole number has."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
