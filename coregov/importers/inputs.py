"""The one text form of a case's input, whether it comes from a file of cases or from a tool's log."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from coregov import limits
from coregov.findings import bad_input
from coregov.importers.tables import plain_name
from coregov.verifier.records.canonical import deeper_than

INPUT_NAMES = ("input", "question", "prompt", "problem", "query", "messages", "instruction", "text")
ANSWER_NAMES = ("answer", "target", "expected", "gold", "solution", "label")


def check_depth(value: Any, what: str) -> None:
    if deeper_than(value, limits.ROW_NESTING):
        raise bad_input(f"{what} is nested more than {limits.ROW_NESTING} deep", "Flatten it.")


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _content_text(content: Any) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else _as_json(content)
    return "\n".join(
        part["text"] if isinstance(part, dict) and isinstance(part.get("text"), str) else _as_json(part)
        for part in content
    )


def input_text(value: Any) -> str:
    """Text as it is; chat messages as their contents, a line apart; anything else as JSON with sorted keys.

    Tools wrap a question in a message and add ids of their own, so nothing but the content may count.
    """
    if isinstance(value, str):
        return value
    if value is None or value in ([], {}):
        return ""
    check_depth(value, "an input")
    if isinstance(value, list) and all(isinstance(each, dict) and "content" in each for each in value):
        return "\n".join(_content_text(message["content"]) for message in value)
    return _as_json(value)


def field_named(fields: Iterable[str], name: str) -> str | None:
    """The field with this name or, failing that, with this name in another case or spacing."""
    wanted = plain_name(name)
    similar = [field for field in fields if plain_name(field) == wanted]
    if len(similar) > 1 and name not in similar:
        raise bad_input(f"two fields are named `{name}`", "Rename or remove one of them.")
    return name if name in similar else next(iter(similar), None)


def text_among(fields: Mapping[str, Any], input_field: str | None) -> str:
    """The text of a case that a tool has kept as named fields.

    It is the lane's field, which is `input` unless named. Failing that it is the only field that isn't an
    id or an answer, or else all of them: "Which is true?" is a different case with each set of choices.
    """
    named = field_named(fields, input_field or "input")
    if named and (text := input_text(fields[named])).strip():
        return text
    telling = [name for name in fields if plain_name(name) not in ("id", "class", *ANSWER_NAMES)]
    return input_text(fields[telling[0]] if len(telling) == 1 else dict(fields))


def id_text(value: Any) -> str | None:
    """An id or a class as text. A table that has been through pandas gives 7 as 7.0."""
    if type(value) is str:
        return value.strip() or None
    if type(value) is int:
        return str(value)
    if type(value) is float:
        return None if value != value else repr(value).removesuffix(".0")
    return input_text(value) or None


def place(row: int, line: int) -> str:
    """Rows count from 0, as everywhere in coregov, and lines from 1, as in an editor."""
    return f"row {row} (line {line})" if line else f"row {row}"
