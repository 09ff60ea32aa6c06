"""Splits and runs have to be disjoint."""

import re
from collections.abc import Callable, Iterable, Mapping

from coregov.findings import refusal

_NAME = re.compile(r"[0-9]{1,20}|(?=.*[A-Za-z])[A-Za-z0-9_.:/#@-]{1,64}")


def quotable(text: str) -> bool:
    """Whether this is plainly a name. Anything else could be the text of a held-out case."""
    return _NAME.fullmatch(text) is not None


def validate_splits(
    splits: Mapping[str, Iterable[str]], *, id_of: Callable[[str, str], str | None] = lambda _, key: key
) -> None:
    """Refuse the first id that an earlier split has too.

    Where the splits list something else than ids, `id_of(split, key)` gives the id to name, if any.
    """
    earlier: dict[str, set[str]] = {}
    for name, keys in splits.items():
        listed = list(keys)
        own = set(listed)
        if not all(own.isdisjoint(others) for others in earlier.values()):
            position, key, other = next(
                (position, key, other)
                for position, key in enumerate(listed)
                for other, others in earlier.items()
                if key in others
            )
            shown = id_of(name, key)
            named = shown is not None and quotable(str(shown))
            which = f"id {shown}" if named else f"item {position} (from 0)"
            raise refusal(
                "split-leak",
                f"{which} of {name} is also in {other}; they share {len(own & earlier[other])} in all",
                "Keep each item in one of them only. If they are different items that happen to have "
                "one id or row number, give each row its `input`, or an `id` of its own.",
            )
        earlier[name] = own
