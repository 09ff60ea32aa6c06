"""Results from any supported tool, recognized by their content."""

import dataclasses
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from coregov.findings import Finding, bad_input, warning
from coregov.importers import figures, identity, lm_eval, rows, suites
from coregov.importers.compressed import expanded
from coregov.importers.contract import Options, Reading, Results
from coregov.importers.fields import Names, listed
from coregov.importers.formats import OWN_ROWS, recognized
from coregov.importers.text import faults_of, opened
from coregov.verifier.gates.criteria import ACCURACY, Criteria, Specs, directed
from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.gates.scores import summarize
from coregov.verifier.gates.splits import quotable
from coregov.verifier.records.entries import MetricSpec
from coregov.verifier.records.items import Item, Source

# Reviewers are shown these warnings too.
_FOR_REVIEWERS = ("repeats", "same-input", "differs", "partial")
_NAME_LENGTH, _MOST_NAMES = 200, 16


def read_results(
    path: suites.Paths,
    *,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    input_field: Names = None,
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
    ran = {task for file in list(read)[:1] for task in lm_eval.tasks_run_with(file)}
    if missing := ran - {each.task for each in read.values()}:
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
        with expanded(stream) as content:
            reading = recognized(content, options, Path(name))
        if reading.format == "lm-eval":
            reading = lm_eval.with_summary(reading, Path(name), whole_run)
        reading = identity.told_apart(reading)
        items = None if reading.metrics is not None else identity.joined(reading)
        _must_have_what_was_named(reading, options)
        stream.seek(0)
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    lower = _lower(reading.lower, reading, options, name)
    specs, notes = directed(declared, lower), list(_notes(reading, items, options))
    source = Source(reading.format, digest, reading.version, reading.model, reading.select, lower=lower)
    # Reviewers are shown a `dataset_size` as it is.
    remarks = tuple(
        each.message
        for each in notes
        if each.code in _FOR_REVIEWERS and "dataset_size" not in (reading.metrics or ())
    )
    return Results(
        reading.format,
        items,
        reading.metrics or (summarize(items or (), specs) if specs else derive_metrics(items or ())),
        replace(source, served=_names(reading.served), graders=_names(reading.graders), remarks=remarks),
        by_input=reading.keyed == "input",
        warnings=tuple(dataclasses.replace(each, path=name) for each in notes),
        by_row=reading.keyed == "row",
        task=reading.task,
        offered=tuple(sorted(filter(quotable, reading.offered))),
        specs=specs,
        aliases=reading.aliases,
        by_guessed_id=reading.by_guessed_id and len(reading.rows) == len(items or ()),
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


def _notes(reading: Reading, items: Sequence[Item] | None, options: Options) -> Iterator[Finding]:
    yield from reading.warnings
    if options.select is not None and reading.select is None and not options.in_suite:
        yield warning("unused", "the file has nothing to select from", "Leave the selection out.")
    named = reading.format in OWN_ROWS
    classed = any(item.class_ for item in items or ()) if "class" in options.columns else False
    used = ("group", "class") if classed else ("group",)
    if unused := [] if named else [name for name in options.columns if name not in used]:
        yield warning("unused", f"the file has no column for {listed(unused)}", "Leave that column out.")
    if items is not None:
        yield from identity.merges(len(reading.rows), len(items), reading.keyed == "input")
        yield from figures.differences(reading, items)
