"""coregov's own results: a row for each item, as JSONL, CSV or a JSON array."""

from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple

from coregov.findings import bad_input, warning
from coregov.importers.contract import Keyed, Options, Reading, graded, nothing_scored
from coregov.importers.inputs import INPUT_NAMES, field_named, id_text, input_text, place
from coregov.importers.practice import refusal_cause, work_of
from coregov.importers.tables import listed, plain_name
from coregov.importers.text import Record
from coregov.importers.values import NUMBER, Marks, number_of, settled, values_in
from coregov.verifier.records.items import Item, ItemOutcome

RESULTS = ("outcome", "correct", "score")
COLUMNS = ("id", "input", *RESULTS, "class", "refusal", "answer", "gold", "checks", "derivations", "group")
HINT = "Give each row an `outcome`, a `correct` or a `score`, or name that column: `--column correct=NAME`."

_OUTCOMES: dict[str, ItemOutcome] = {
    "correct": "correct",
    "wrong": "wrong",
    "refused": "refused",
    "error": "error",
    "unchecked": "unchecked",
}
# True and 1.0 are equal to 1 as keys, and likewise for 0.
_BOOLEANS: dict[Any, ItemOutcome] = {
    **dict.fromkeys((1, "1", "1.0", "1,0", "1.00", "1,00", "true", "yes", "pass", "passed"), "correct"),
    **dict.fromkeys((0, "0", "0.0", "0,0", "0.00", "0,00", "false", "no", "fail", "failed"), "wrong"),
}
_SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean")

Scored = tuple[ItemOutcome, float | None]


class _Layout(NamedTuple):
    """Which of a row's fields is each of COLUMNS."""

    id: Any
    input: Any
    outcome: Any
    correct: Any
    score: Any
    class_: Any
    refusal: Any
    answer: Any
    gold: Any
    checks: Any
    derivations: Any
    group: Any


def known_names(options: Options) -> set[str]:
    """The names by which a header is recognized."""
    return {
        *COLUMNS,
        *INPUT_NAMES,
        *map(plain_name, (*options.columns.values(), *options.sources.values(), options.input_field or "id")),
    }


def check_columns(options: Options) -> None:
    for name in options.columns:
        if name not in COLUMNS:
            raise bad_input(
                f"coregov has no column `{name}`",
                f"Write `--column OURS=THEIRS`, where OURS is one of {listed(COLUMNS)}.",
            )


def is_row(record: Record, options: Options) -> bool:
    """Whether a lone JSON object is one item's result, and not the metrics of many."""
    names = set(map(plain_name, record))
    about_one = "outcome" in names or bool(names & {"id", "input"} and names.intersection(RESULTS))
    named = any(plain_name(theirs) in names for ours, theirs in options.columns.items() if ours in RESULTS)
    named = named or bool(names & {"id", "input"} and any(options.cells(record).values()))
    return (about_one or named) and not names & {"metrics", "accuracy", "total"}


def _layout(record: Record, options: Options, where: str, first: bool) -> _Layout:
    named = {ours: field_named(record, theirs) for ours, theirs in options.columns.items()}
    for ours, field in named.items():
        if field is None and first and ours in ("id", "input", "class", "group", *RESULTS):
            raise bad_input(
                f"{where} has no `{options.columns[ours]}`; its fields are {listed(record)}",
                f"Name the file's own column: `--column {ours}=NAME`.",
            )
    taken = {*named.values(), *(field_named(record, source) for source in options.sources.values())}
    free = [field for field in record if field not in taken]
    # A column that happens to be called `group` may mean anything, so it is read only if it is named.
    fields = {name: field_named(free, name) for name in COLUMNS} | {"group": None}
    if options.input_field is not None:
        fields["input"] = field_named(free, options.input_field) or fields["input"]
    if not (fields["input"] or fields["id"] or "id" in named):
        # Known by number alone, the repeats of a question would pass for distinct items.
        fields["input"] = next(filter(None, (field_named(free, name) for name in INPUT_NAMES)), None)
    if any(name in named for name in RESULTS):
        fields.update(dict.fromkeys(RESULTS))
    fields.update(named)
    if first and not (options.metrics or any(fields[name] for name in RESULTS)):
        raise bad_input(f"{where} has no result; its fields are {listed(record)}", HINT)
    return _Layout(*(fields[name] for name in COLUMNS))


def _word(value: Any) -> Any:
    """A cell as it is looked up: None if it is empty, and nothing that matches if it is a list or object."""
    if isinstance(value, str):
        return value.strip().casefold() or None
    return () if isinstance(value, list | dict) else value


def _score(value: Any, where: str) -> Scored:
    if isinstance(value, str) and (found := NUMBER.fullmatch(value)):
        return graded(number_of(found), where)
    if isinstance(value, int | float):
        return graded(value, where)
    return (_BOOLEANS[value], None) if value in _BOOLEANS else graded(-1, where)


def _result(outcome: Any, correct: Any, score: Any, where: str) -> Scored | None:
    """What a row's result cells say together, or None if all are empty."""
    outcome, correct, score = _word(outcome), _word(correct), _word(score)
    if outcome is not None and outcome not in _OUTCOMES:
        raise bad_input(f"{where} has an unknown `outcome`", f"Write one of {listed(_OUTCOMES)}.")
    if correct is not None and correct not in _BOOLEANS:
        raise bad_input(
            f"{where} has a `correct` that is not true, false, 1 or 0",
            "Write one of those. For scores from 0 to 1, use `--column score=NAME`.",
        )
    said, flag = _OUTCOMES.get(outcome), _BOOLEANS.get(correct)
    scored = None if score is None else _score(score, where)
    stated = said or flag
    if stated is None:
        return scored
    if len({each == "correct" for each in (said, flag, scored and scored[0]) if each}) > 1:
        raise bad_input(
            f"{where} is correct by one of `outcome`, `correct` and `score`, and not by another",
            "Mend the row, or name the one column that counts, such as `--column correct=correct`.",
        )
    return stated, scored[1] if scored and stated == "wrong" else None


def read(records: Iterable[tuple[int, Record]], options: Options, format: str) -> Reading:
    rows: list[Item] = []
    lines = array("q")
    layouts: dict[tuple[str, ...], _Layout] = {}
    # A file has few different results and classes, so each is worked out once.
    results: dict[Any, Scored | None] = {}
    classes: dict[str | None, str | None] = {}
    keyed: Keyed | None = None
    unscored, marks = 0, Marks()
    for row, (line, record) in enumerate(records):
        names = tuple(record)
        at = layouts.get(names)
        if at is None:
            at = layouts[names] = _layout(record, options, place(row, line), first=not row)
        cell = record.get
        cells = cell(at.outcome), cell(at.correct), cell(at.score)
        try:
            result = results[cells]
        except (KeyError, TypeError):
            result = _result(*cells, place(row, line))
            if len(results) < 4096:
                results[cells] = result
        if result is None:
            unscored += 1
        outcome, score = result or ("rated" if options.metrics else "error", None)
        own_id = id_text(cell(at.id)) if at.id else None
        text = " ".join(input_text(cell(at.input)).split()) if at.input else ""
        kind: Keyed = "input" if text else "id" if own_id else "row"
        if kind != keyed:
            if keyed is not None:
                raise _unlike(place(row, line), place(0, lines[0]), kind, keyed)
            keyed = kind
        class_name = id_text(cell(at.class_)) if at.class_ else None
        refusal = refusal_cause(cell(at.refusal)) if at.refusal and outcome == "refused" else None
        work = None
        if at.checks or at.derivations or at.gold or at.answer:
            parts = cell(at.answer), cell(at.gold), cell(at.checks), cell(at.derivations)
            work = work_of(text, outcome, *parts, place(row, line))
        key = text or own_id or str(row)
        class_name = classes.setdefault(class_name, class_name)
        group = id_text(cell(at.group)) if at.group else None
        values = None
        if options.metrics:
            values = values_in(numbers := options.cells(record), options.metrics, place(row, line))
            marks.note(numbers, place(row, line))
        rows.append(
            Item(key, outcome, own_id if text else None, class_name, score, refusal, work, group, values)
        )
        lines.append(line)
    if keyed is None:
        raise bad_input("the file has no rows", "Give a file with a row for each item.")
    if options.metrics:
        rows = list(settled(rows))
        unscored -= sum(item.outcome == "rated" for item in rows)
    elif unscored == len(rows) and not options.any_errors:
        raise nothing_scored(unscored, HINT)
    if format == "csv" and (rows[-1].id or rows[-1].key).casefold().rstrip(":") in _SUMMARIES:
        raise bad_input(f"{place(len(rows) - 1, lines[-1])} sums up the others", "Remove that row.")
    notes = []
    if unscored:
        message = f"{unscored} of {len(rows)} rows have no result, and count as errors"
        notes.append(warning("unscored", message, "Score them, or give them the outcome `error`."))
    return Reading(format, rows, keyed, lines, warnings=tuple(notes))


def _unlike(where: str, first: str, kind: str, keyed: str) -> Exception:
    what = "input" if "input" in (kind, keyed) else "id"
    has, lacks = (where, first) if kind == what else (first, where)
    return bad_input(
        f"{lacks} has no {what}, and {has} has one", f"Give each row its {what}; remove any that is no item."
    )
