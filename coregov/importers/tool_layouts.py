"""A row for each item, from the logs that have none: those of DeepEval, EvalPlus and OpenAI evals."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from coregov.findings import warning
from coregov.importers.contract import Stated, shaped
from coregov.importers.documents import Trimmers, keeping
from coregov.importers.fields import field_at
from coregov.importers.inputs import id_text
from coregov.importers.text import Record
from coregov.importers.tool_rows import About, Choice

_Layout = tuple[list[Record], About]
_DEEPEVAL_LISTS = ("testCases", "conversationalTestCases")
_DEEPEVAL_KEPT = keeping(
    *("name", "input", "turns", "context", "retrievalContext", "expectedOutput", "success", "metricsData"),
    *("completionTime", "tokenCost", "metadata", "additionalMetadata"),
)
TRIMMERS: Trimmers = {
    (*outer, name): _DEEPEVAL_KEPT for outer in ((), ("testRunData",)) for name in _DEEPEVAL_LISTS
}
# `deepeval test run -r 3` ends each test's name so.
_REPEAT = re.compile(r"[-\[][0-9]+-[0-9]+\]$")


class _Metric(msgspec.Struct):
    name: str
    success: bool | None = None
    score: float | None = None
    error: Any = None


class _TestCase(msgspec.Struct, rename="camel"):
    name: str = ""
    success: bool | None = None
    metrics_data: list[_Metric] | None = None
    turns: list[dict[str, Any]] = []


def _deepeval_row(record: Record) -> Record:
    """A metric's `success` is taken, since the direction of some scores depends on DeepEval's version."""
    case = shaped(record, _TestCase, "DeepEval")
    scored = [each for each in case.metrics_data or () if each.score is not None and not each.error]
    has_failed = any(each.success is False for each in scored)
    is_whole = has_failed or len(scored) == len(case.metrics_data or ())
    return record | {
        "input": record.get("input") or [turn for turn in case.turns if turn.get("role") != "assistant"],
        "test": _REPEAT.sub("", case.name),
        "passes": {each.name: each.success for each in scored}
        | {"success": case.success if is_whole else None},
        "values": {each.name: each.score for each in scored},
        "metadata": record.get("metadata") or record.get("additionalMetadata"),
    }


def of_deepeval(document: Record) -> _Layout | None:
    run = document.get("testRunData", document)
    lists = [own for name in _DEEPEVAL_LISTS if isinstance(own := field_at(run, name), list)]
    cases = [each for own in lists for each in own]
    if not (cases and all(isinstance(each, dict) for each in cases) and "success" in cases[0]):
        return None
    passed, failed = run.get("testPassed"), run.get("testFailed")

    def stated(choice: Choice) -> Stated | None:
        if choice != ("success",) or not (
            type(passed) is type(failed) is int and 0 <= passed <= passed + failed > 0
        ):
            return None
        return Stated.of(passed + failed, passed / (passed + failed))

    model = field_at(run, "hyperparameters.model")
    return list(map(_deepeval_row, cases)), About(model if isinstance(model, str) else None, stated=stated)


class _Sample(msgspec.Struct):
    base_status: str
    plus_status: str | None = None


class _OldTask(msgspec.Struct):
    """Up to EvalPlus 0.2.0: a status and the tests' results, for each sample."""

    base: list[tuple[str, Any]]
    plus: list[tuple[str, Any]] = []


def _evalplus_rows(task: str, samples: list[_Sample] | _OldTask) -> Iterator[Record]:
    if isinstance(samples, _OldTask):
        plus = dict(enumerate(status for status, _ in samples.plus))
        samples = [_Sample(status, plus.get(number)) for number, (status, _) in enumerate(samples.base)]
    for each in samples:
        base = each.base_status in ("pass", "success")
        # The extra tests count only on top of the base ones.
        more = {"plus": base and each.plus_status in ("pass", "success")} if each.plus_status else {}
        yield {"task_id": task, "passes": {"base": base, **more}}
    yield from [] if samples else [{"task_id": task}]


def of_evalplus(document: Record) -> _Layout | None:
    if not (isinstance(document.get("eval"), dict) and "hash" in document):
        return None
    tasks = shaped(document["eval"], dict[str, list[_Sample] | _OldTask], "EvalPlus")
    rows = [row for task in sorted(tasks) for row in _evalplus_rows(task, tasks[task])]
    return rows, About(
        stated=lambda choice: Stated.of(None, field_at(document, f"pass_at_k.{choice[0]}.pass@1"))
    )


class _Event(msgspec.Struct):
    sample_id: str | None = None
    type: str = ""
    data: dict[str, Any] = {}
    spec: dict[str, Any] | None = None
    final_report: dict[str, Any] | None = None


def of_openai_evals(records: Iterable[Record], _: Path) -> _Layout:
    """A sample's first call is the system's own. A later one is a grader's."""
    spec, report, samples = dict[str, Any](), None, dict[str, Record]()
    for event in (shaped(record, _Event, "OpenAI evals") for record in records):
        spec, report = event.spec or spec, report if event.final_report is None else event.final_report
        if event.sample_id is None:
            continue
        own = samples.setdefault(event.sample_id, {"matches": [], "scores": {}})
        if event.type == "sampling" and "prompt" not in own:
            own |= {"prompt": event.data.get("prompt"), "usage": event.data.get("usage")}
        elif event.type == "match":
            own["matches"].append({"match": event.data.get("correct")})
        elif event.type == "metrics":
            own["scores"] |= {name: cell for name, cell in event.data.items() if name != "choice"}
        own["failed"] = own.get("failed") or event.type == "error"
    # An id ends in the sample's place in the data set, which is all that two runs are sure to share.
    numbered = len({name.rpartition(".")[2] for name in samples}) == len(samples)
    rows = [
        own | {"id": name.rpartition(".")[2] if numbered else name, "scores": own["scores"] | match}
        for name, own in sorted(samples.items(), key=lambda each: (len(each[0]), each[0]))
        for match in own["matches"] or [{}]
    ]
    notes = []
    if report is None:
        notes.append(
            warning(
                "partial", "the log has no final report, so its run was cut short", "Run the tool to its end."
            )
        )
    if type(most := field_at(spec, "run_config.max_samples")) is int and len(samples) >= most:
        message = f"the run stopped at its limit of {most:,} items"
        notes.append(warning("partial", message, "Run it without `--max_samples`."))

    def stated(choice: Choice) -> Stated:
        return Stated.of(None, (report or {}).get("accuracy" if choice == ("match",) else choice[0]))

    model, task = (id_text(field_at(spec, path)) for path in ("completion_fns.0", "base_eval"))
    return rows, About(model, task, notes, stated=stated)
