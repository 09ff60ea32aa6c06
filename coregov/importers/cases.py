"""Files of cases: JSONL, a JSON array or CSV. They may be holdouts, so no message quotes a case."""

import io
import os
from collections.abc import Iterable

from coregov import limits
from coregov.findings import bad_input
from coregov.importers.documents import array_records
from coregov.importers.inputs import (
    ANSWER_NAMES,
    INPUT_NAMES,
    check_depth,
    field_named,
    id_text,
    input_text,
    place,
)
from coregov.importers.tables import listed, plain_name, table_records
from coregov.importers.text import Record, as_text, faults_of, first_sign, json_lines, lines, read_bounded
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.items import Case

_NAME_THE_FIELD = (
    "Name the field that holds a case's text, as the lane's `input` (an amendment sets it) or, "
    "with no lane, by `--field`."
)


def read_cases(
    path: str | os.PathLike[str], input_field: str | None = None, answer_field: str = "answer"
) -> list[Case]:
    name = os.fspath(path)
    with faults_of(name), open(path, "rb") as stream:
        data = read_bounded(stream, limits.CASES_FILE_BYTES)
    return parse_cases(data, name, input_field, answer_field)


def parse_cases(
    data: bytes, name: str, input_field: str | None = None, answer_field: str = "answer"
) -> list[Case]:
    """The cases in `data`, which stays in memory. With no `input_field`, the obvious field is taken."""
    stream = io.BytesIO(data)
    with faults_of(name):
        sign = first_sign(stream)
        with as_text(stream) as text:
            if sign == "[":
                records = array_records(text)
            elif sign == "{":
                records = json_lines(lines(text))
            else:
                known = {"id", *INPUT_NAMES, *ANSWER_NAMES, plain_name(answer_field)}
                known.add(plain_name(input_field or "input"))
                hint = f"Put a header above the cases, such as `{input_field or 'input'},{answer_field}`."
                records = table_records(lines(text), known, f"{hint} {_NAME_THE_FIELD}")
            cases = _cases(records, input_field, answer_field)
        if not cases:
            raise bad_input("the file has no cases", "Give a file with a row for each case.")
    return cases


def _obvious_field(record: Record) -> str:
    found = [field for field in record if plain_name(field) in INPUT_NAMES]
    # Instruction sets keep an `input` that is often empty, so two such fields are never a safe guess.
    if len(found) == 1:
        return found[0]
    if found:
        raise bad_input(f"a case's text could be in any of {listed(found)}", _NAME_THE_FIELD)
    raise bad_input(f"no field plainly holds a case's text; the fields are {listed(record)}", _NAME_THE_FIELD)


def _cases(records: Iterable[tuple[int, Record]], input_field: str | None, answer_field: str) -> list[Case]:
    cases: list[Case] = []
    first_with_id: dict[str, int] = {}
    layouts: dict[tuple[str, ...], list[str | None]] = {}
    for row, (line, record) in enumerate(records):
        where = place(row, line)
        check_depth(record, where)
        input_field = input_field or _obvious_field(record)
        layout = tuple(record)
        if layout not in layouts:
            layouts[layout] = [field_named(record, name) for name in (input_field, answer_field, "id")]
        input_at, answer_at, id_at = layouts[layout]
        if input_at is None:
            raise bad_input(
                f"{where} has no `{input_field}`; its fields are {listed(record)}", _NAME_THE_FIELD
            )
        text = input_text(record[input_at])
        if not text.strip():
            raise bad_input(f"{where} has an empty `{input_field}`", "Give the case its text, or remove it.")
        answer = input_text(record[answer_at]).strip() if answer_at else ""
        case = Case((id_at and id_text(record[id_at])) or str(row), text, answer or None, record)
        other = first_with_id.setdefault(case.id, row)
        if other != row and fold(cases[other].input) != fold(text):
            raise bad_input(
                f"row {other} and {where} have one id and different inputs",
                "Give each case an id of its own.",
            )
        cases.append(case)
    return cases
