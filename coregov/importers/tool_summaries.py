"""The totals that lighteval and every_eval_ever write, read alone or beside their rows."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from coregov.findings import Finding, warning
from coregov.importers import aggregate
from coregov.importers.contract import Options, Reading, Stated, choose
from coregov.importers.documents import document_at
from coregov.importers.fields import field_at
from coregov.importers.inputs import id_text
from coregov.importers.text import Record
from coregov.importers.tool_rows import About, Choice

_DETAILS = re.compile(r"details_(.+)_([0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9.-]+)\.parquet")


def _members(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _lighteval_limit(summary: Any) -> list[Finding]:
    """Its files don't say how large the task is."""
    most = field_at(summary, "config_general.max_samples")
    message = f"the run was limited to {most} items of each task"
    return [warning("partial", message, "Run it without `--max-samples`.")] if type(most) is int else []


def with_lighteval(records: Iterable[Record], file: Path) -> tuple[Iterable[Record], About]:
    """`details/MODEL/DATE/details_TASK_DATE.parquet` goes with `results/MODEL/results_DATE.json`."""
    if not (named := _DETAILS.fullmatch(file.name)):
        return records, About()
    task, model = named[1], file.resolve().parent.parent
    top = next((folder for folder in model.parents if folder.name == "details"), None)
    summary = top and document_at(
        top.with_name("results") / model.relative_to(top) / f"results_{named[2]}.json", {}
    )
    metrics = (
        each
        for own in _members(field_at(summary, "config_tasks"))
        for each in _members(field_at(own, "metrics"))
    )
    lower = [str(each.get("metric_name")) for each in metrics if field_at(each, "higher_is_better") is False]

    def stated(choice: Choice) -> Stated:
        return Stated.of(None, field_at(field_at(field_at(summary, "results"), task), choice[0]))

    name = id_text(field_at(summary, "config_general.model_name"))
    return records, About(name, task.rpartition("|")[0] or task, _lighteval_limit(summary), lower, stated)


def _name_of(result: Any) -> str:
    paths = ("evaluation_result_id", "metric_config.metric_name")
    return next(filter(None, (id_text(field_at(result, path)) for path in paths)), "score")


def _lower(results: Iterable[Any]) -> list[str]:
    return [_name_of(each) for each in results if field_at(each, "metric_config.lower_is_better") is True]


def with_every_eval_ever(records: Iterable[Record], file: Path) -> tuple[Iterable[Record], About]:
    """`NAME_samples.jsonl` goes with `NAME.json`."""
    beside = file.with_name(f"{file.stem.removesuffix('_samples')}.json")
    results = _members(field_at(document_at(beside, {}) if beside != file else None, "evaluation_results"))

    def stated(choice: Choice) -> Stated | None:
        of_task = [each for each in results if (field_at(each, "evaluation_name"),) == choice[1:]]
        own = [each for each in of_task if _name_of(each) == choice[0] or len(of_task) == 1]
        paths = ("source_data.samples_number", "score_details.score")
        return Stated.of(*(field_at(own[0], path) for path in paths)) if own else None

    return records, About(lower=_lower(results), stated=stated)


def read(document: Record, options: Options) -> Reading | None:
    """One task's totals, under the tool's own names."""
    tasks: dict[str, Any] = {}
    if "config_general" in document and isinstance(document.get("results"), dict):
        tasks = {name: own for name, own in document["results"].items() if isinstance(own, dict)}
        # It is the mean of the tasks, so one task alone needs no selection.
        tasks = {name: own for name, own in tasks.items() if name != "all" or len(tasks) != 2}
        name, model, notes = "lighteval-results", "config_general.model_name", _lighteval_limit(document)
    elif "evaluation_id" in document and "evaluation_results" in document:
        for each in _members(document["evaluation_results"]):
            task = tasks.setdefault(id_text(field_at(each, "evaluation_name")) or "task", {})
            task[_name_of(each)] = field_at(each, "score_details.score")
        name, model, notes = "every_eval_ever-results", "model_info.id", []
    else:
        return None
    (chosen,) = choose([(each,) for each in tasks], options.select, "tasks")
    metrics = aggregate.numbers_among(tasks[chosen])
    return Reading(
        name, metrics=metrics, model=id_text(field_at(document, model)), select=chosen, warnings=tuple(notes)
    )
