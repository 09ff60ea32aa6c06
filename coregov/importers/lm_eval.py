"""lm-evaluation-harness: `samples_*.jsonl`, with a row for each document and filter, and `results_*.json`."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from coregov.findings import Finding, warning
from coregov.importers import aggregate
from coregov.importers.contract import (
    Options,
    Reading,
    choose,
    choose_for_task,
    graded,
    nothing_scored,
    shaped,
)
from coregov.importers.documents import Document
from coregov.importers.inputs import id_text, place, text_among
from coregov.importers.text import Record, as_text, faults_of
from coregov.importers.values import settled, values_in
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.items import Item

_SAMPLES = re.compile(r"samples_(.+)_([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9.-]+)\.jsonl")
SUMMARY = re.compile(r"results_[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9.-]+\.json")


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
    higher_is_better: dict[str, dict[str, Any] | None] = {}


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
        item = replace(item, group=options.group_among(sample.doc))
        kept.append((row, line, sample.filter, scores, item, options.cells(record)))
    offered = {metric for _, _, _, scores, _, _ in kept for metric in scores}
    # What is read as a metric isn't the score. With nothing left, only a filter has to be chosen.
    left = (offered - set(options.sources.values())) or {""}
    choices = {(name, filter_) for _, _, filter_, scores, _, _ in kept for name in left & {*scores, ""}}
    if not (offered or options.metrics):
        raise nothing_scored(len(kept), "Metrics such as BLEU have none for an item: give `results_*.json`.")
    metric, chosen = choose_for_task(choices, options, "metrics and filters")
    # A document that only another filter has a row for was still run, and stays in the denominator.
    present = {item.id for _, _, filter_, _, item, _ in kept if filter_ == chosen}
    rows, lines = [], []
    for row, line, filter_, scores, item, cells in kept:
        score = scores.get(metric) if filter_ == chosen else None
        if filter_ == chosen:
            item = replace(item, outcome="rated", values=values_in(cells, options.metrics, place(row, line)))
        if score is not None and score == score:
            outcome, partial = graded(score, place(row, line))
            item = replace(item, outcome=outcome, score=partial)
        elif metric:
            item = replace(item, outcome="error")
        if filter_ == chosen or item.id not in present:
            rows.append(item)
            lines.append(line)
    if all(item.outcome == "error" for item in rows) and not options.any_errors:
        raise nothing_scored(len(rows), "Run lm-eval again, or select another metric.")
    select = f"{metric},{chosen}".lstrip(",")
    return Reading("lm-eval", settled(rows), "input", lines, select=select, offered=offered)


@dataclass(frozen=True)
class About:
    """What a file of samples doesn't say itself. `tasks` are all that were run with it."""

    task: str
    lower: Collection[str] = ()
    tasks: Collection[str] = ()
    model: str | None = None
    version: str | None = None
    warnings: tuple[Finding, ...] = ()


def about_samples(file: Path) -> About | None:
    """From the file's name, and from the `results_*.json` that lm-eval wrote beside it at the same time."""
    if not (named := _SAMPLES.fullmatch(file.name)):
        return None
    task, beside = named[1], file.with_name(f"results_{named[2]}.json")
    if not beside.is_file():
        return About(task)
    with faults_of(str(beside)), beside.open("rb") as stream, as_text(stream) as text:
        summary = shaped(Document(text).value({}), _Summary, "lm-eval")
    lower = [name for name, higher in (summary.higher_is_better.get(task) or {}).items() if higher is False]
    partial = _partial(summary.counts.get(task))
    return About(task, lower, summary.counts, summary.model_name or None, summary.lm_eval_version, partial)


def _partial(counts: _Counts | None) -> tuple[Finding, ...]:
    if counts is None or counts.effective >= counts.original:
        return ()
    message = f"{counts.effective:,} of the task's {counts.original:,} items were run"
    return (warning("partial", message, "Run lm-eval without `--limit` to cover them all."),)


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
    if counts := summary.counts.get(task):
        metrics |= {"total": counts.effective, "dataset_size": counts.original}
    return Reading(
        "lm-eval-results",
        metrics=metrics,
        version=summary.lm_eval_version,
        model=summary.model_name or None,
        select=task,
        warnings=_partial(counts),
    )
