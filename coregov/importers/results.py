"""Results from any supported tool, recognized by their content."""

import dataclasses
import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from coregov.expert.domains import converges
from coregov.findings import Finding, bad_input, warning
from coregov.importers import aggregate, inspect_ai, lm_eval, promptfoo, rows, suites, swebench
from coregov.importers.contract import Options, Reading, Results
from coregov.importers.documents import Document, array_records
from coregov.importers.inputs import place
from coregov.importers.tables import listed, table_records
from coregov.importers.text import Record, as_text, faults_of, first_sign, json_lines, lines, opened
from coregov.verifier.gates.criteria import ACCURACY, Criteria, Specs, directed
from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.gates.repeats import grouped, join
from coregov.verifier.gates.scores import summarize
from coregov.verifier.gates.splits import quotable
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.entries import MetricSpec
from coregov.verifier.records.items import Item, Source

_NAME_LENGTH, _MOST_NAMES = 200, 16


def read_results(
    path: suites.Paths,
    *,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    input_field: str | None = None,
    metrics: Specs | None = None,
) -> Results:
    """Read a file, or a suite. `columns` maps coregov's column names to the file's."""
    return read_with(path, Options(select, columns or {}, input_field, metrics or {}))


def read_with(path: suites.Paths, options: Options) -> Results:
    check_options(options)
    files = suites.files_in(path)
    if isinstance(path, str | os.PathLike) and files == [Path(path)]:
        return read_file(os.fspath(path), options)
    files = suites.without_summaries(files)
    read = {
        file: read_file(os.fspath(file), dataclasses.replace(options, in_suite=True), whole_run=True)
        for file in files
    }
    named = [path] if isinstance(path, str | os.PathLike) else path
    if any(map(os.path.isdir, named)):
        _must_have_every_task(read)
    return as_one(read, options)


def as_one(read: Mapping[Path, Results], options: Options) -> Results:
    """The files of a run, each read as a task of a suite. Each name that is selected has to be used."""
    with_rows = [file for file, results in read.items() if results.items] or list(read)
    if len(with_rows) == 1 and options.select:
        read = {**read, with_rows[0]: read_file(os.fspath(with_rows[0]), options, whole_run=True)}
    found = suites.combined(read, options)
    if found.source.tasks and options.select and found.source.select:
        used = {*re.split("[,;]", found.source.select), *found.metrics["by_class"]}
        if unused := {part.strip() for part in options.select.split(",")} - used:
            message = f"{listed(sorted(unused))} is selected, and no task was read by it"
            raise bad_input(message, "Check the name, or leave it out.")
    return found


def check_options(options: Options) -> None:
    rows.check_columns(options)
    for fault in Criteria(metrics=options.metrics).faults():
        raise bad_input(*fault)


def _must_have_every_task(read: Mapping[Path, Results]) -> None:
    for about in filter(None, map(lm_eval.about_samples, list(read)[:1])):
        if missing := set(about.tasks) - {each.task for each in read.values()}:
            message = f"lm-eval ran {listed(sorted(missing))} too, and the folder has no samples of that"
            raise bad_input(message, "Restore the file. To read only some tasks, name their files.")


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name[:_NAME_LENGTH] for name in names})[:_MOST_NAMES])


def read_file(name: str, options: Options, whole_run: bool = False) -> Results:
    """In a `whole_run`, lm-eval's samples are of the model that its summary names."""
    declared = options.metrics
    options = dataclasses.replace(
        options, metrics={key: own for key, own in declared.items() if key != ACCURACY}
    )
    with faults_of(name), opened(name) as stream:
        reading = _read(stream, options)
        items = None if reading.metrics is not None else _joined(reading)
        _must_have_what_was_named(reading, options)
        stream.seek(0)
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    about = lm_eval.about_samples(Path(name)) if reading.format == "lm-eval" else None
    if about and whole_run:
        notes = (*reading.warnings, *about.warnings)
        reading = dataclasses.replace(reading, model=about.model, version=about.version, warnings=notes)
    lower = _lower(about.lower if about else (), reading, options, name)
    specs = directed(declared, lower)
    source = Source(reading.format, digest, reading.version, reading.model, reading.select)
    return Results(
        reading.format,
        items,
        reading.metrics or (summarize(items or (), specs) if specs else derive_metrics(items or ())),
        replace(source, served=_names(reading.served), graders=_names(reading.graders), lower=lower),
        by_input=reading.keyed == "input",
        warnings=tuple(dataclasses.replace(each, path=name) for each in _notes(reading, items, options)),
        by_row=reading.keyed == "row",
        task=about.task if about else reading.task,
        offered=tuple(sorted(filter(quotable, reading.offered))),
        specs=specs,
    )


def _lower(said: Collection[str], reading: Reading, options: Options, file: str) -> tuple[str, ...]:
    """Our names for the metrics of which the log says that lower is better."""
    sources = {ACCURACY: (reading.select or "").partition(",")[0], **options.sources}
    lower = tuple(sorted(name for name, source in sources.items() if source in said))
    for name in (name for name in lower if options.metrics.get(name, MetricSpec()).better == "higher"):
        message = f"the log says that lower is better for {name}, and it was given as higher"
        raise bad_input(message, "Correct its `better`, or the task's `higher_is_better`.", file)
    return lower


def _must_have_what_was_named(reading: Reading, options: Options) -> None:
    """A misspelled name would otherwise pass for rows that all lack a value."""
    if reading.metrics is not None:
        return
    if "group" in options.columns and not any(item.group for item in reading.rows):
        raise bad_input(f"no row has a `{options.columns['group']}`", "Name the field that has the group.")
    lacking = [
        source
        for name, source in options.sources.items()
        if not any((item.values or {}).get(name, (None,)) != (None,) for item in reading.rows)
    ]
    # In an outage no row has a value. That shows as a file in which nothing but the time was measured.
    in_outage = options.any_errors and all(item.outcome == "error" for item in reading.rows)
    if lacking and not in_outage:
        offered = f"; it offers {listed(sorted(reading.offered))}" if reading.offered else ""
        message = f"no row has a value of {listed(lacking)}{offered}"
        raise bad_input(message, "Name the column, the dotted path or the scorer, as the metric's `from`.")


def _read(stream: IO[bytes], options: Options) -> Reading:
    if stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06"):
        return inspect_ai.read_archive(stream, options)
    sign = first_sign(stream)
    if sign == "<":
        from coregov.importers import junit

        return junit.read(stream, options)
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
    if options.select is not None and reading.select is None and not options.in_suite:
        yield warning("unused", "the file has nothing to select from", "Leave the selection out.")
    named = reading.format in ("csv", "jsonl", "json")
    classed = any(item.class_ for item in items or ()) if "class" in options.columns else False
    used = ("group", "class") if classed else ("group",)
    if unused := [] if named else [name for name in options.columns if name not in used]:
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
    _must_agree(
        reading, "key", "group", f"one {reading.keyed} and different groups", "Give each item one group."
    )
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
