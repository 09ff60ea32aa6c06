"""The rows that one JSON object holds, and the structure of rows that nothing here can read.

A file that isn't known may be a holdout's log. So no value is ever shown, and a name only if most rows have
it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from coregov.findings import BadInput, bad_input
from coregov.importers.fields import plain_name
from coregov.importers.inputs import ID_NAMES, INPUT_NAMES, is_chat
from coregov.importers.text import Record
from coregov.verifier.gates.splits import quotable

_DEPTH, _ROWS_LOOKED_AT, _PATHS_SHOWN, _LISTS_SHOWN = 4, 50, 30, 3
_FLAG, _SHARE, _TEXT = "true or false", "0 to 1", "text"
_A_RESULT = re.compile(
    r"correct|right|pass|succe|score|match|grade|acc|solved|verdict|good|result|(^|[._])(ok|em|f1)$"
)
_AN_OUTPUT = re.compile("output|complet|respon|predict|answer|result|generat|solution|reason|expect|target")
_FLAG_WORDS = ("true", "false", "pass", "fail", "passed", "failed", "yes", "no")


def _by_columns(document: Record) -> list[Record] | None:
    """A table as pandas and MLflow write it: `columns` and `data`, or each column whole."""
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        fits = all(isinstance(row, list) and len(row) == len(names) for row in data)
        return [dict(zip(map(str, names), row, strict=True)) for row in data] if fits else None
    columns = list(document.values())
    if len(columns) < 2:
        return None
    if all(isinstance(each, dict) and each.keys() == columns[0].keys() for each in columns):
        if columns[0] and all(row.isdecimal() for row in columns[0]):
            return [{name: cells[row] for name, cells in document.items()} for row in columns[0]]
    elif all(isinstance(each, list) and len(each) == len(columns[0]) > 1 for each in columns) and not any(
        isinstance(each[0], dict) for each in columns
    ):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _by_ids(document: Record) -> list[Record] | None:
    rows = list(document.values())
    if len(rows) < 2 or not all(isinstance(row, dict) and row.keys() & rows[0].keys() for row in rows):
        return None
    return [{"id": name, **row} for name, row in document.items()]


def _with_inner_lists(path: str, rows: list[Record]) -> Iterator[tuple[str, list[Record]]]:
    """SQuAD lists questions under passages under articles. An inner row takes the texts around it."""
    yield path, rows
    for name, first in rows[0].items():
        if isinstance(first, list) and first and isinstance(first[0], dict) and path.count(".") < _DEPTH - 1:
            inner = [
                {field: cell for field, cell in row.items() if isinstance(cell, str) and field != "id"} | each
                for row in rows
                for each in (row[name] if isinstance(row.get(name), list) else ())
                if isinstance(each, dict)
            ]
            yield from _with_inner_lists(f"{path}.{name}", inner)


def outermost(paths: Sequence[str]) -> list[str]:
    """A list inside a row that fits is part of that row."""
    return [path for path in paths if not any(path.startswith(f"{other}.") for other in paths if other)]


def tables_in(document: Record, by_ids: bool, path: str = "") -> Iterator[tuple[str, list[Record]]]:
    """Each list of rows, with its dotted path. `by_ids` takes in objects that have a member for each row."""
    if rows := _by_columns(document):
        yield path, rows
        return
    if by_ids and (rows := _by_ids(document)):
        yield path, rows
    for name, value in document.items():
        inner = f"{path}.{name}" if path else name
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            yield from [] if is_chat(value) and "role" in value[0] else _with_inner_lists(inner, value)
        elif isinstance(value, dict) and inner.count(".") < _DEPTH - 1:
            yield from tables_in(value, by_ids, inner)


def within(path: str, name: str) -> str:
    """A field's name in its row, where it was given with the path of the list."""
    return name.removeprefix(f"{path}.") if path else name


def _kind(value: Any) -> str:
    if isinstance(value, bool) or (isinstance(value, str) and value.strip().lower() in _FLAG_WORDS):
        return _FLAG
    if isinstance(value, str) and value.replace(".", "", 1).isdecimal() and len(value) < 30:
        value = float(value)
    if isinstance(value, int | float):
        return _SHARE if 0 <= value <= 1 else "a number"
    return _TEXT if isinstance(value, str) else "a list" if isinstance(value, list) else "an object"


def _leaves(record: Record, path: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and path.count(".") < _DEPTH:
            yield from _leaves(value, f"{path}{name}.")
        elif value not in (None, ""):
            yield path + name, value


def kinds_of(rows: Sequence[Record]) -> dict[str, str]:
    """What most rows have at each path."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for row in (some := rows[:_ROWS_LOOKED_AT]):
        for path, value in _leaves(row):
            kinds[path][_kind(value)] += 1
    return {
        path: "a number" if seen.keys() == {_SHARE, "a number"} else seen.most_common(1)[0][0]
        for path, seen in kinds.items()
        if quotable(plain_name(path)) and 2 * seen.total() > len(some)
    }


def is_a_log(rows: Sequence[Record], is_a_list: bool) -> bool:
    """Whether these are of items, and not more totals, such as those of each class."""
    has_text = any(isinstance(cell, str) for row in rows for name, cell in _leaves(row) if name != "id")
    return has_text or (is_a_list and any(map(_A_RESULT.search, map(str.lower, kinds_of(rows)))))


def _options(ours: str, paths: Sequence[str]) -> str:
    quoted = (f"{ours}={path}" if quotable(path) else f"'{ours}={path}'" for path in paths[:5])
    return " or ".join(f"`--column {each}`" for each in quoted)


def unknown_rows(tables: Sequence[tuple[str, Sequence[Record]]], also: str = "") -> BadInput:
    """The refusal of rows in which no result was found."""
    said, results, texts, ids = [], list[str](), list[str](), list[str]()
    for path, rows in sorted(tables, key=lambda table: -len(table[1]))[:_LISTS_SHOWN]:
        kinds, lead = kinds_of(rows), f"{path}." if quotable(path) else ""
        shown = ", ".join(f"`{name}` ({kind})" for name, kind in list(kinds.items())[:_PATHS_SHOWN])
        where = f"The rows in `{path}`" if lead else "Its rows"
        said.append(f"{where} have {shown or 'no field whose name can be shown'}")
        last = {lead + name: plain_name(name.rpartition(".")[2]) for name in kinds}
        ids += [name for name, end in last.items() if end in ("id", *ID_NAMES)]
        for ours, kind in (("correct", _FLAG), ("score", _SHARE)):
            fitting = [lead + name for name in kinds if kinds[name] == kind and lead + name not in ids]
            # A flag such as `cached`, or a setting such as `temperature`, would give a wrong figure.
            likely = [name for name in fitting if _A_RESULT.search(name.lower())]
            results += filter(None, [_options(ours, likely)])
        own = [lead + name for name, kind in kinds.items() if kind == _TEXT and lead + name not in ids]
        plain = [name for name in own if last[name] in INPUT_NAMES]
        texts += plain or [name for name in own if not (ids or _AN_OUTPUT.search(last[name]))]
    result = " or ".join(results) or "`--column correct=PATH`, `--column score=PATH`, or `--metric PATH=1..5`"
    item = _options("input", texts) or _options("id", ids) or "`--column id=PATH`"
    return bad_input(
        f"no field plainly says whether an item was right. {'. '.join(said)}",
        f"Name the one that does: {result}. Name the one with the case too: {item}.{also}",
    )
