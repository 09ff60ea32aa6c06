"""The rows of a tool whose format is a matter of paths to fields."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from coregov.findings import Finding, bad_input, warning
from coregov.importers.contract import Options, Reading, Stated, aliases_of, choose_for_task, nothing_scored
from coregov.importers.fields import field_at, resolved
from coregov.importers.inputs import distinct_texts, id_text, place, spellings, texts_among, whole_text
from coregov.importers.rows import FLAGS, Scored, score_in
from coregov.importers.text import Record
from coregov.importers.values import NUMBER, settled, values_in
from coregov.verifier.records.canonical import sha256
from coregov.verifier.records.items import Item

Choice = tuple[str, ...]


@dataclass(frozen=True)
class Tool:
    """Each of these is a dotted path in a row, or several to try in turn.

    A row is this tool's if it has all of `known_by`, where `*` stands for any text. `scores` is the object
    that has a row's scores, or a pattern for the names of its fields that are some; those in `no_scores`
    never are. With `score_name`, a row has only one. `part` says which split or task a row is of. Rows with
    one input are different items if their `id` differs or, with no id, anything in `apart`.
    """

    name: str
    known_by: Sequence[str]
    scores: str
    input: Sequence[str] = ()
    choices: str = ""
    id: str = ""
    apart: Sequence[str] = ()
    no_scores: Sequence[str] = ()
    score_name: str = ""
    default: str = ""
    part: str = ""
    failed: str = ""
    model: str = ""
    offers: Mapping[str, str] = field(default_factory=dict)

    def fits(self, record: Record) -> bool:
        return bool(self.known_by) and all(
            any(fnmatchcase(name, each) for name in record) if "*" in each else resolved(record, each)
            for each in self.known_by
        )


@dataclass(frozen=True)
class About:
    """What a run says of itself apart from its rows. `stated` gives its own figure for a choice of score."""

    model: str | None = None
    task: str | None = None
    warnings: Sequence[Finding] = ()
    lower: Sequence[str] = ()
    stated: Callable[[Choice], Stated | None] = lambda _: None


class _Row(NamedTuple):
    texts: tuple[str, ...]
    id: str | None
    mark: str
    part: Choice
    scores: dict[str, Any]
    failed: bool
    class_: str | None
    group: str | None
    cells: dict[str, Any]


def _at(record: Record, path: str) -> Any:
    return field_at(record, path) if path else None


def _scores(tool: Tool, record: Record) -> dict[str, Any]:
    if tool.score_name:
        return {id_text(_at(record, tool.score_name)) or "score": _at(record, tool.scores)}
    if "*" in tool.scores:
        ending = tool.scores.removeprefix("*")
        found = {name.removesuffix(ending): cell for name, cell in record.items() if name.endswith(ending)}
    else:
        found = own if isinstance(own := _at(record, tool.scores), dict) else {}
    return {
        name: cell
        for name, cell in found.items()
        if not any(fnmatchcase(name, each) for each in tool.no_scores)
    }


def _texts(tool: Tool, record: Record, options: Options) -> tuple[str, ...]:
    value = next((own for path in tool.input if (own := _at(record, path))), None)
    if isinstance(value, dict):
        return texts_among(value, options.inputs, all_given=True)
    if options.inputs and all(resolved(record, name) for name in options.inputs):
        return texts_among(record, options.inputs)
    choices = _at(record, tool.choices) if len(options.inputs) != 1 else None
    texts = spellings({"input": value, "choices": choices or []}, "input") if value else ()
    # A tool may put instructions and examples in messages of its own, before the case.
    return distinct_texts(*texts, whole_text(value[-1:])) if isinstance(value, list) else texts


def _row(tool: Tool, record: Record, options: Options) -> _Row:
    own_id, scores = id_text(_at(record, tool.id)), _scores(tool, record)
    apart = json.dumps([_at(record, path) for path in tool.apart], sort_keys=True)
    offered = {ours: _at(record, theirs) for ours, theirs in tool.offers.items()}
    about = (record, record.get("metadata"))
    return _Row(
        _texts(tool, record, options),
        own_id,
        f"id {own_id}" if own_id else sha256(apart.encode())[:16],
        tuple(filter(None, [id_text(_at(record, tool.part))])),
        scores,
        bool(_at(record, tool.failed)) and _at(record, tool.failed) != "OK",
        next(filter(None, map(options.class_among, about)), None),
        next(filter(None, map(options.group_among, about)), None),
        options.cells(record.get("values"), scores, offered, record),
    )


def _plain(cell: Any) -> Any:
    """None for an empty cell, or NaN."""
    return (cell.strip().lower() or None) if isinstance(cell, str) else cell if cell == cell else None


def _is_score(cell: Any) -> bool:
    return isinstance(cell, int | float) or (
        isinstance(cell, str) and bool(cell in FLAGS or NUMBER.fullmatch(cell))
    )


def _choice(tool: Tool, rows: Sequence[_Row], names: Sequence[str], options: Options) -> Choice:
    """What is read as a metric isn't the score. With nothing left, only a part has to be chosen."""
    left = [name for name in names if name not in options.sources.values()]
    if not (names or options.any_errors or options.metrics):
        raise nothing_scored(len(rows), f"Run {tool.name} again, with a metric that scores each item.")
    if tool.default in left and not options.select:
        left = [tool.default]
    elif options.metrics and not options.select and len(left) > 1:
        left = []
    choices = ((name, *row.part) for row in rows for name in left or [""] if name in row.scores or not name)
    return choose_for_task(choices, options, "scores")


def _items(tool: Tool, rows: Sequence[_Row], choice: Choice, options: Options) -> Iterator[tuple[_Row, Item]]:
    name, by_input = choice[0], all(row.texts for row in rows)
    rows = [row for row in rows if row.part == choice[1:]]
    # Where each score has a row of its own, an item that lacks the chosen one was still run.
    has_it = {row.id for row in rows if name in row.scores}
    cells: dict[str | None, dict[str, Any]] = {}
    for row in rows if tool.score_name else ():
        cells.setdefault(row.id, {}).update(
            {key: cell for key, cell in row.cells.items() if cell is not None}
        )
    for number, row in enumerate(rows):
        if tool.score_name and name and name not in row.scores and row.id in has_it and not row.failed:
            continue
        if not (by_input or row.id):
            raise bad_input(f"{place(number, 0)} has no input", "Name the field that has it, with `--field`.")
        cell = None if row.failed else _plain(row.scores.get(name))
        unscored: Scored = ("error" if name or row.failed else "rated", None)
        outcome, score = unscored if cell is None else score_in(cell, place(number, 0))
        values = values_in(cells.get(row.id, row.cells), options.metrics, place(number, 0))
        key, own_id = (row.texts[0], row.id) if by_input else (row.id or "", None)
        yield row, Item(key, outcome, own_id, row.class_, score, group=row.group, values=values)


def read(tool: Tool, records: Iterable[Record], options: Options, about: About) -> Reading:
    rows, models, offered = list[_Row](), set[str | None](), set[str]()
    for record in records:
        rows.append(_row(tool, record, options))
        models.add(id_text(_at(record, tool.model)))
        offered.update(ours for ours, theirs in tool.offers.items() if _at(record, theirs) is not None)
    if not rows:
        raise bad_input("the file has no items", "Check that the run that wrote it reached its cases.")
    if len(models - {None}) > 1:
        raise bad_input(
            f"the rows are of {len(models - {None})} different models", "Give one model's results."
        )
    seen = dict[str, bool]()
    for name, cell in ((name, cell) for row in rows if not row.failed for name, cell in row.scores.items()):
        seen[name] = seen.get(name) or _is_score(_plain(cell))
    names = [name for name, is_score in seen.items() if is_score]
    choice = _choice(tool, rows, names, options)
    kept, items = zip(*_items(tool, rows, choice, options), strict=True)
    by_input, stated, notes = (
        all(row.texts for row in rows),
        about.stated(choice) if choice[0] else None,
        list(about.warnings),
    )
    if (errors := sum(item.outcome == "error" for item in items)) and stated is None:
        message = f"{errors} of {len(items)} rows failed or have no score, and count as errors"
        hint = "The tool may leave them out of its own mean. To count them otherwise, have it score them."
        notes.append(warning("unscored", message, hint))
    return Reading(
        tool.name,
        settled(items),
        "input" if by_input else "id",
        model=about.model or next(iter(models - {None}), None),
        select=",".join(filter(None, choice)) or None,
        warnings=tuple(notes),
        task=about.task,
        offered={*names, *offered},
        marks=[row.mark for row in kept],
        aliases=aliases_of(row.texts for row in kept) if by_input else {},
        stated=stated,
        lower=about.lower,
    )
