"""Finding a row's field by its name, by a dotted path or by its column's number."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from coregov.findings import bad_input
from coregov.verifier.gates.splits import quotable

# One field or several, as an option or a lane gives them.
Names = str | int | Sequence[str | int] | None

_ABSENT = object()


@functools.lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name, whatever its case and spacing."""
    return "_".join(name.casefold().replace("-", " ").split())


def names_of(given: Names) -> tuple[str, ...]:
    return () if given is None else (str(given),) if isinstance(given, str | int) else tuple(map(str, given))


def listed(names: Iterable[str]) -> str:
    """Those of some names that can be shown, since they are plainly no case's text."""
    every = [name.strip() for name in names if name.strip()]
    shown = [f"`{name}`" for name in every if quotable(name)][:20]
    hidden = len(every) - len(shown)
    return ", ".join([*shown, f"{hidden} not shown"] if hidden else shown) or "none"


def field_named(fields: Iterable[str], name: str) -> str | None:
    """The field with this name or, failing that, with this name in another case or spacing."""
    wanted = plain_name(name)
    similar = [field for field in fields if plain_name(field) == wanted]
    if len(similar) > 1 and name not in similar:
        raise bad_input(f"two fields are named `{name}`", "Rename or remove one of them.")
    return name if name in similar else next(iter(similar), None)


def is_number(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) < 10


def _at(value: Any, path: str) -> Any:
    if isinstance(value, Mapping):
        if (name := path if path in value else field_named(value, path)) is not None:
            return value[name]
    elif isinstance(value, list) and is_number(path):
        return value[int(path)] if int(path) < len(value) else _ABSENT
    first, dot, rest = path.partition(".")
    return _at(_at(value, first), rest) if dot and isinstance(value, Mapping | list) else _ABSENT


def field_at(record: Any, path: str) -> Any:
    """A field with that very name, or else what the dotted path leads to. None if there is neither."""
    return None if (found := _at(record, path)) is _ABSENT else found


def resolved(record: Mapping[str, Any], name: str) -> str | None:
    """A name or path that finds this field in any row, or None if the row has none. Columns count from 0."""
    if (field := field_named(record, name)) is not None:
        return field
    if is_number(name):
        return list(record)[int(name)] if int(name) < len(record) else None
    return None if _at(record, name) is _ABSENT else name


def each_named(record: Mapping[str, Any], names: Sequence[str]) -> tuple[str, ...]:
    """`question,choices` is two names, unless a field is called that."""
    return tuple(
        part.strip()
        for name in names
        for part in ([name] if resolved(record, name) else name.split(","))
        if part.strip()
    )
