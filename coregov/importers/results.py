"""Results from any supported tool, recognized by their content."""

import dataclasses
import hashlib
import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import IO, Any

from coregov import limits
from coregov.findings import Finding, bad_input
from coregov.gates.metrics import derive_metrics
from coregov.gates.repeats import grouped, join
from coregov.importers import aggregate, rows
from coregov.importers.documents import Document, array_records
from coregov.importers.inputs import place
from coregov.importers.reading import Options, Reading
from coregov.importers.tables import table_records
from coregov.importers.text import as_text, faults_of, first_sign, json_lines, lines, read_bounded
from coregov.records.items import Item, Source


@dataclass(frozen=True)
class Results:
    """`items` is None for an aggregate file, whose `metrics` are its own; otherwise they are derived.

    An item's key is its folded input if `by_input`, its row number if `by_row`, and otherwise its id.
    """

    format: str
    items: Sequence[Item] | None
    metrics: dict[str, Any]
    source: Source
    by_input: bool
    warnings: tuple[Finding, ...] = ()
    by_row: bool = False


def read_results(
    path: str | os.PathLike[str],
    *,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    input_field: str | None = None,
) -> Results:
    """Read a results file. `columns` maps coregov's column names to the file's."""
    name = os.fspath(path)
    options = Options(select, columns or {}, input_field)
    rows.check_columns(options)
    with faults_of(name), open(path, "rb") as file:
        stream = file if file.seekable() else io.BytesIO(read_bounded(file, limits.CASES_FILE_BYTES))
        reading = _read(stream, options)
        items = None if reading.metrics is not None else _joined(reading)
        stream.seek(0)
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return Results(
        reading.format,
        items,
        reading.metrics or derive_metrics(items or ()),
        Source(reading.format, digest, reading.version, reading.model, reading.select),
        by_input=reading.keyed == "input",
        warnings=tuple(dataclasses.replace(finding, path=name) for finding in reading.warnings),
        by_row=reading.keyed == "row",
    )


def _read(stream: IO[bytes], options: Options) -> Reading:
    sign = first_sign(stream)
    with as_text(stream) as text:
        if sign == "[":
            return rows.read(array_records(text), options, "json")
        if sign != "{":
            return rows.read(table_records(lines(text), rows.known_names(options), rows.HINT), options, "csv")
        document = Document(text)
        first = document.value({})
        more = bool(document.peek())
    if not more and not rows.is_row(first, options):
        return aggregate.read(stream)
    with as_text(stream) as text:
        return rows.read(json_lines(lines(text)) if more else [(1, first)], options, "jsonl")


def _joined(reading: Reading) -> Sequence[Item]:
    if not reading.rows:
        raise bad_input("the file has no items", "Check that the run that wrote it reached its cases.")
    if reading.keyed == "input":
        _must_agree(reading, "id", "key", "one id and different inputs", "Give each case an id of its own.")
    if len(set(map(attrgetter("key"), reading.rows))) == len(reading.rows):
        return reading.rows
    hint = "Give each item one class. If these are different items, give each an id of its own."
    _must_agree(reading, "key", "class_", f"one {reading.keyed} and different classes", hint)
    return list(map(join, grouped(reading.rows).values()))


def _must_agree(reading: Reading, same: str, then: str, fault: str, hint: str) -> None:
    """Refuse two rows that are alike in the field `same` and differ in the field `then`."""
    names = list(map(attrgetter(same), reading.rows))
    if len(set(names)) == len(names):
        return
    values = list(map(attrgetter(then), reading.rows))
    first: dict[str, int] = {}
    for row, (name, value) in enumerate(zip(names, values, strict=True)):
        if name is not None and value is not None and values[first.setdefault(name, row)] != value:
            one, other = (place(at, reading.lines[at] if reading.lines else 0) for at in (first[name], row))
            raise bad_input(f"{one} and {other} have {fault}", hint)
