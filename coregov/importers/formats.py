"""Telling from a file's content which reader it is for."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from coregov.findings import bad_input, warning
from coregov.importers import aggregate, arrow, inspect_ai, lm_eval, promptfoo, rows, swebench, tools
from coregov.importers.compressed import most_expanded
from coregov.importers.contract import Options, Reading, Stated, choose_for_task
from coregov.importers.documents import Document, array_records
from coregov.importers.fields import listed, plain_name
from coregov.importers.inputs import id_text
from coregov.importers.nested import is_a_log, outermost, tables_in, unknown_rows, within
from coregov.importers.tables import table_records
from coregov.importers.text import Record, as_text, first_sign, json_lines, lines
from coregov.leaks import columnar
from coregov.verifier.gates.splits import quotable

OWN_ROWS = ("csv", "jsonl", "json", "parquet", "arrow")
_TOTALS = "metrics"

_Records = Iterable[tuple[int, Record]]


def recognized(stream: IO[bytes], options: Options, file: Path) -> Reading:
    head = stream.read(8)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return inspect_ai.read_archive(stream, options)
    if format := columnar.format_of(head):
        return _of_rows(arrow.records(stream, most_expanded(stream)), options, format.lower(), file)
    sign = first_sign(stream)
    if sign == "<":
        from coregov.importers import junit

        return junit.read(stream, options)
    with as_text(stream) as text:
        if sign == "[":
            return _of_rows(array_records(text), options, "json", file)
        if sign != "{":
            known, named = rows.header_names(options)
            known |= {*tools.HEADER_NAMES, *aggregate.HEADER_NAMES}
            return _of_rows(table_records(lines(text), known, rows.NO_HEADER, named), options, "csv", file)
        document = Document(text)
        first = document.value(
            {**inspect_ai.trimmers(options), **promptfoo.trimmers(options), **tools.TRIMMERS}
        )
        alone = not document.peek()
        if whole := _whole_log(first, options):
            document.end()
            return whole
    if not alone:
        with as_text(stream) as text:
            return _of_rows(json_lines(lines(text)), options, "jsonl", file)
    is_row = lm_eval.is_sample(first) or promptfoo.is_result(first) or tools.of_row(first, options)
    if is_row and "" not in dict(tables_in(first, by_ids=False)):
        return _of_rows([(1, first)], options, "jsonl", file)
    return _of_an_object(stream, options, file)


def _whole_log(document: Record, options: Options) -> Reading | None:
    if inspect_ai.is_log(document):
        return inspect_ai.read(document, options)
    if promptfoo.is_output(document):
        return promptfoo.read(document, options)
    if lm_eval.is_summary(document):
        return lm_eval.read_summary(document, options)
    return swebench.read(document) if swebench.is_report(document) else tools.read_whole(document, options)


def _of_rows(records: _Records, options: Options, format: str, file: Path) -> Reading:
    rest = iter(records)
    start = list(itertools.islice(rest, 1))
    first, records = start[0][1] if start else {}, itertools.chain(start, rest)
    if lm_eval.is_sample(first):
        return lm_eval.read_samples(records, options)
    if promptfoo.is_result(first):
        return promptfoo.read_lines(records, options)
    if tool := tools.of_row(first, options):
        return tools.read_rows(tool, (record for _, record in records), options, file)
    if aggregate.is_table(first) and not options.columns:
        return aggregate.read_table(records)
    if field := aggregate.metric_field(first):
        return _of_one_metric(list(records), field, options, format)
    return rows.read(records, options, format)


def _of_one_metric(records: list[tuple[int, Record]], field: str, options: Options, format: str) -> Reading:
    """An item's rows for different metrics are no repeats of each other."""
    names = [id_text(record.get(field)) or "" for _, record in records]
    every = rows.read(records, options, format)
    seen = {(item.key, name) for item, name in zip(every.rows, names, strict=True)}
    if len(seen) == len({key for key, _ in seen}) or not all(quotable(plain_name(name)) for name in names):
        return every
    (chosen,) = choose_for_task([(name,) for name in names], options, "metrics")
    kept = (each for each, name in zip(records, names, strict=True) if name == chosen)
    return dataclasses.replace(rows.read(kept, options, format), select=chosen)


def _inside(path: str, options: Options) -> Options:
    """Names may be given with the path of their list, or without."""
    metrics = {
        name: type(spec)(within(path, options.sources[name]), spec.range, spec.better)
        for name, spec in options.metrics.items()
    }
    columns = {ours: within(path, theirs) for ours, theirs in options.columns.items()}
    inputs = [within(path, name) for name in options.inputs]
    return dataclasses.replace(options, columns=columns, input_field=inputs, metrics=metrics)


def _with_results(tables: Iterable[tuple[str, list[Record]]], options: Options) -> Iterator[str]:
    for path, own in tables:
        if tools.of_row(own[0], options) or rows.has_result(own[0], _inside(path, options)):
            yield path


def _of_lists(tables: dict[str, list[Record]], options: Options, file: Path) -> Reading:
    """Several lists may be different runs, or the parts of one, such as `passed` and `failed`."""
    names = {path if quotable(path) else f"list-{number}": path for number, path in enumerate(tables)}
    if len(names) == 1:
        ((path, own),) = tables.items()
        return _of_rows(((0, row) for row in own), _inside(path, options), "json", file)
    wanted = [part.strip() for part in (options.select or "").split(",")]
    chosen = [
        name for name in names if any(each in ("all", name) or name.startswith(f"{each}.") for each in wanted)
    ]
    if not chosen:
        hint = "If they are parts of one run, give `--select all`. Else select one by its name."
        error = bad_input(f"the file has several lists of rows: {listed(names)}", hint)
        error.details["choices"] = ["all", *names]
        raise error
    records = [(0, row) for name in chosen for row in tables[names[name]]]
    found = _of_rows(
        records, dataclasses.replace(_inside(names[chosen[0]], options), select=None), "json", file
    )
    every, notes = sum(map(len, tables.values())), found.warnings
    if len(records) < every:
        message = f"only {listed(chosen)} is read, which has {len(records):,} of the file's {every:,} rows"
        notes += (warning("partial", message, "If the lists are parts of one run, give `--select all`."),)
    return dataclasses.replace(found, select=options.select, warnings=notes)


def _of_an_object(stream: IO[bytes], options: Options, file: Path) -> Reading:
    """One object may be one row, or hold a list of rows, or be metrics."""
    with as_text(stream) as text:
        document = Document(text).value({})
    is_named = bool(options.columns.keys() & rows.RESULTS)
    tables = dict(tables_in(document, by_ids=False))
    # A count of right answers is a number, so `"correct": true` under an id is no total.
    by_ids = tables_in(document, by_ids=True)
    tables |= {
        path: own
        for path, own in by_ids
        if is_named or options.metrics or type(own[0].get("correct")) is bool
    }
    as_totals = options.totals or isinstance(document.get("metrics"), dict)
    if options.select == _TOTALS or (as_totals and not is_named and not rows.is_row(document, options)):
        return dataclasses.replace(
            aggregate.read(stream), select=_TOTALS if options.select == _TOTALS else None
        )
    if (
        "" not in tables
        and rows.is_row(document, options)
        and not any(len(own) > 1 for own in tables.values())
    ):
        return rows.read([(1, document)], options, "jsonl")
    if paths := outermost(list(_with_results(tables.items(), options))):
        found = _of_lists({path: tables[path] for path in paths}, options, file)
        return dataclasses.replace(
            found, stated=found.stated or Stated.of(document.get("total"), document.get("accuracy"))
        )
    if rows.is_row(document, options):
        return rows.read([(1, document)], options, "jsonl")
    logged = [(path, own) for path, own in tables_in(document, by_ids=True) if is_a_log(own, path in tables)]
    if logged and (is_named or "accuracy" not in document):
        has_totals = any(type(value) in (int, float) for value in document.values())
        raise unknown_rows(logged, f" For its totals alone, give `--select {_TOTALS}`." * has_totals)
    return aggregate.read(stream)
