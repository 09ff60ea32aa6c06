"""Results from any supported tool, recognized by their content."""

import dataclasses
import hashlib
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import IO, Any

from coregov.expert.domains import converges
from coregov.findings import Finding, bad_input, warning
from coregov.importers import aggregate, inspect_ai, lm_eval, promptfoo, rows, swebench
from coregov.importers.contract import Options, Reading
from coregov.importers.documents import Document, array_records
from coregov.importers.inputs import place
from coregov.importers.tables import listed, table_records
from coregov.importers.text import Record, as_text, faults_of, first_sign, json_lines, lines, opened
from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.gates.repeats import grouped, join
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.items import Item, Source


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
    with faults_of(name), opened(name) as stream:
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
        warnings=tuple(
            dataclasses.replace(finding, path=name) for finding in _notes(reading, items, options)
        ),
        by_row=reading.keyed == "row",
    )


def _read(stream: IO[bytes], options: Options) -> Reading:
    if stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06"):
        return inspect_ai.read_archive(stream, options)
    sign = first_sign(stream)
    if sign == "<":
        from coregov.importers import junit

        return junit.read(stream)
    with as_text(stream) as text:
        if sign == "[":
            return rows.read(array_records(text), options, "json")
        if sign != "{":
            return rows.read(table_records(lines(text), rows.known_names(options), rows.HINT), options, "csv")
        document = Document(text)
        first = document.value({**inspect_ai.trimmers(options), **promptfoo.trimmers(options)})
        alone = not document.peek()
        if whole := _whole_log(first, options):
            document.end()
            return whole
    with as_text(stream) as text:
        records = [(1, first)] if alone else json_lines(lines(text))
        if lm_eval.is_sample(first):
            return lm_eval.read_samples(records, options)
        if promptfoo.is_result(first):
            return promptfoo.read_lines(records, options)
        if not alone or rows.is_row(first, options):
            return rows.read(records, options, "jsonl")
    return aggregate.read(stream)


def _whole_log(document: Record, options: Options) -> Reading | None:
    if inspect_ai.is_log(document):
        return inspect_ai.read(document, options)
    if promptfoo.is_output(document):
        return promptfoo.read(document, options)
    if lm_eval.is_summary(document):
        return lm_eval.read_summary(document, options)
    return swebench.read(document) if swebench.is_report(document) else None


def _notes(reading: Reading, items: Sequence[Item] | None, options: Options) -> Iterator[Finding]:
    yield from reading.warnings
    if options.select is not None and reading.select is None:
        yield warning("unused", "the file has nothing to select from", "Leave the selection out.")
    named = reading.format in ("csv", "jsonl", "json")
    classed = any(item.class_ for item in items or ()) if "class" in options.columns else False
    if unused := [] if named else [name for name in options.columns if name != "class" or not classed]:
        yield warning("unused", f"the file has no column for {listed(unused)}", "Leave that column out.")
    if items is not None and len(items) < len(reading.rows):
        message = f"{len(reading.rows):,} rows are {len(items):,} distinct items, and count as that many"
        hint = "If rows with one input are different cases, give each its whole text as its input."
        if len({item.id for item in reading.rows} - {None}) > len(items):
            yield warning("repeats", message, hint)


def _joined(reading: Reading) -> Sequence[Item]:
    if not reading.rows:
        raise bad_input("the file has no items", "Check that the run that wrote it reached its cases.")
    _check_spelling(reading)
    if reading.keyed == "input":
        _must_agree(reading, "id", "key", "one id and different inputs", "Give each case an id of its own.")
    if len(set(map(attrgetter("key"), reading.rows))) == len(reading.rows):
        return reading.rows
    hint = "Give each item one class. If these are different items, give each an id of its own."
    _must_agree(reading, "key", "class_", f"one {reading.keyed} and different classes", hint)
    return [join(repeats, converges) for repeats in grouped(reading.rows).values()]


def _where(reading: Reading, row: int) -> str:
    return place(row, reading.lines[row] if reading.lines else 0)


def _check_spelling(reading: Reading) -> None:
    """A class that is typed in two ways would shed some of its wrong answers."""
    classes = list(map(attrgetter("class_"), reading.rows))
    spellings: dict[str, str] = {}
    for name in filter(None, dict.fromkeys(classes)):
        other = spellings.setdefault(fold(unicodedata.normalize("NFKC", name)).casefold().rstrip("."), name)
        if other != name:
            first, second = (_where(reading, classes.index(each)) for each in (other, name))
            raise bad_input(f"{first} and {second} spell one class in two ways", "Use one spelling.")


def _must_agree(reading: Reading, same: str, then: str, fault: str, hint: str) -> None:
    """Refuse two rows that are alike in the field `same` and differ in the field `then`."""
    names = list(map(attrgetter(same), reading.rows))
    if len(set(names)) == len(names):
        return
    values = list(map(attrgetter(then), reading.rows))
    first: dict[str, int] = {}
    for row, (name, value) in enumerate(zip(names, values, strict=True)):
        if name is not None and value is not None and values[first.setdefault(name, row)] != value:
            raise bad_input(f"{_where(reading, first[name])} and {_where(reading, row)} have {fault}", hint)
