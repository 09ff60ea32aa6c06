"""lm-evaluation-harness: `samples_*.jsonl`, with a row for each document and filter, and `results_*.json`."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec

from coregov.findings import warning
from coregov.importers import aggregate
from coregov.importers.contract import Options, Reading, choose, graded, nothing_scored, shaped
from coregov.importers.inputs import id_text, place, text_among
from coregov.importers.text import Record
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.items import Item


class _Sample(msgspec.Struct):
    doc_id: int | str
    doc: dict[str, Any]
    filter: str = "none"
    metrics: list[str] | None = None


class _Counts(msgspec.Struct):
    original: int
    effective: int


class _Summary(msgspec.Struct):
    results: dict[str, dict[str, Any]]
    counts: dict[str, _Counts] = msgspec.field(default={}, name="n-samples")
    lm_eval_version: str | None = None
    model_name: str | None = None


def is_sample(record: Record) -> bool:
    return "doc_id" in record and "doc" in record and ("filtered_resps" in record or "metrics" in record)


def is_summary(document: Record) -> bool:
    return isinstance(document.get("results"), dict) and not document.keys().isdisjoint(("n-shot", "configs"))


def read_samples(records: Iterable[tuple[int, Record]], options: Options) -> Reading:
    # `doc_id` is only a position in one run's data set, so a document is known by its text.
    kept = []
    for row, (line, record) in enumerate(records):
        sample = shaped(record, _Sample, "lm-eval")
        # Older versions don't list their metrics.
        names = sample.metrics or [name for name in record if name not in ("doc_id", "target")]
        scores = {name: record[name] for name in names if isinstance(record.get(name), int | float)}
        text = fold(text_among(sample.doc, options.input_field))
        item = Item(text, "error", id_text(sample.doc_id), options.class_among(sample.doc))
        kept.append((row, line, sample.filter, scores, item))
    choices = {(metric, filter_) for _, _, filter_, scores, _ in kept for metric in scores}
    if not choices:
        raise nothing_scored(len(kept), "Metrics such as BLEU have none for an item: give `results_*.json`.")
    metric, chosen = choose(choices, options.select, "metrics and filters")
    # A document that only another filter has a row for was still run, and stays in the denominator.
    present = {item.id for _, _, filter_, _, item in kept if filter_ == chosen}
    rows, lines = [], []
    for row, line, filter_, scores, item in kept:
        score = scores.get(metric) if filter_ == chosen else None
        if score is not None and score == score:
            outcome, partial = graded(score, place(row, line))
            item = msgspec.structs.replace(item, outcome=outcome, score=partial)
        if filter_ == chosen or item.id not in present:
            rows.append(item)
            lines.append(line)
    if all(item.outcome == "error" for item in rows):
        raise nothing_scored(len(rows), "Run lm-eval again, or select another metric.")
    return Reading("lm-eval", rows, "input", lines, select=f"{metric},{chosen}")


def read_summary(document: Record, options: Options) -> Reading:
    """One task's metrics under lm-eval's own names, such as `exact_match,strict-match`."""
    summary = shaped(document, _Summary, "lm-eval")
    select = options.select
    if select is not None and select not in summary.results:
        # A lane has one `select`, which may also name the metric and filter to take from sample logs.
        others = {part for task in summary.results.values() for name in task for part in name.split(",")}
        select = ",".join(part for part in select.split(",") if part.strip() not in others) or None
    (task,) = choose([(task,) for task in summary.results], select, "tasks")
    metrics = aggregate.checked(
        {
            name: value
            for name, value in summary.results[task].items()
            if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
        }
    )
    notes = []
    if counts := summary.counts.get(task):
        metrics |= {"total": counts.effective, "dataset_size": counts.original}
        if counts.effective < counts.original:
            message = f"{counts.effective:,} of the task's {counts.original:,} items were run"
            notes.append(warning("partial", message, "Run lm-eval without `--limit` to cover them all."))
    return Reading(
        "lm-eval-results",
        metrics=metrics,
        version=summary.lm_eval_version,
        model=summary.model_name or None,
        select=task,
        warnings=tuple(notes),
    )
