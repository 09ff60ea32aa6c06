"""Telling from a file's content which reader it is for."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from coregov.importers import aggregate, arrow, inspect_ai, lm_eval, promptfoo, rows, swebench, tools
from coregov.importers.compressed import most_expanded
from coregov.importers.contract import Options, Reading, Stated, choose, choose_for_task
from coregov.importers.documents import Document, array_records
from coregov.importers.fields import plain_name
from coregov.importers.inputs import id_text
from coregov.importers.nested import is_a_log, tables_in, unknown_rows, within
from coregov.importers.tables import table_records
from coregov.importers.text import Record, as_text, first_sign, json_lines, lines
from coregov.verifier.gates.splits import quotable

OWN_ROWS = ("csv", "jsonl", "json", "parquet", "arrow")
_TOTALS = "metrics"

_Records = Iterable[tuple[int, Record]]


def recognized(stream: IO[bytes], options: Options, file: Path) -> Reading:
    head = stream.read(8)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return inspect_ai.read_archive(stream, options)
    if format := arrow.format_of(head):
        return _of_rows(arrow.records(stream, most_expanded(stream)), options, format, file)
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


def _of_an_object(stream: IO[bytes], options: Options, file: Path) -> Reading:
    """One object may be one row, or hold a list of rows, or be metrics."""
    with as_text(stream) as text:
        document = Document(text).value({})
    is_named = bool(options.columns.keys() & rows.RESULTS)
    tables = dict(tables_in(document, by_ids=is_named or bool(options.metrics)))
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
    if paths := list(_with_results(tables.items(), options)):
        select = options.select if paths[1:] else None
        choices: list[tuple[str, ...]] = [
            (path if quotable(path) else f"list-{number}",) for number, path in enumerate(paths)
        ]
        chosen = choose(choices, select, "lists of rows")
        path = paths[choices.index(chosen)]
        inner = dataclasses.replace(_inside(path, options), select=None if paths[1:] else options.select)
        found = _of_rows(((0, row) for row in tables[path]), inner, "json", file)
        stated = found.stated or Stated.of(document.get("total"), document.get("accuracy"))
        return dataclasses.replace(found, stated=stated, select=chosen[0] if paths[1:] else found.select)
    if rows.is_row(document, options):
        return rows.read([(1, document)], options, "jsonl")
    logged = [(path, own) for path, own in tables_in(document, by_ids=True) if is_a_log(own, path in tables)]
    if logged and (is_named or "accuracy" not in document):
        has_totals = any(type(value) in (int, float) for value in document.values())
        raise unknown_rows(logged, f" For its totals alone, give `--select {_TOTALS}`." * has_totals)
    return aggregate.read(stream)
