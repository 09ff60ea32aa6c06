"""What the audit searches for of a case."""

import json
from collections.abc import Sequence
from typing import Any

from coregov.importers.case_files import digests_of
from coregov.importers.fields import field_at, plain_name
from coregov.importers.inputs import (
    ANSWER_NAMES,
    FILE_NAMES,
    asked,
    choice_fields,
    companions,
    input_text,
    is_chat,
    listed_texts,
)
from coregov.leaks.fingerprints import Pieces
from coregov.leaks.format import SHORTEST
from coregov.leaks.letters import letters_of
from coregov.verifier.records.items import FILES, Case

# These roles hold the product's own prompt, which its code has too.
_NO_SECRET = ("system", "developer")


def _add(value: Any, texts: list[str], choices: list[str]) -> None:
    """Each text inside a value is a piece, since a copy may lay the value out in any way."""
    value = asked(value)
    if isinstance(value, dict):
        own = choice_fields(value)
        choices += (
            each for field in own for each in listed_texts(value[field]) or [input_text(value[field])]
        )
        inner = [member for field, member in value.items() if field not in own]
    elif isinstance(value, list) and value and is_chat(value):
        inner = [input_text([each]) for each in value if each.get("role") not in _NO_SECRET] or [
            input_text(value)
        ]
    elif isinstance(value, list):
        inner = listed_texts(value) or value
    else:
        texts.append(input_text(value))
        return
    # Numbers are too short to be searched for one by one.
    if not any(isinstance(member, str | list | dict) for member in inner):
        inner = [input_text(value)] if inner else []
    for member in inner:
        _add(member, texts, choices)


def _as_written(case: Case, named: Sequence[str]) -> str:
    """From the first of its fields to the last, as JSON has them: with the names in between."""
    fields = list(case.fields)
    places = sorted(fields.index(field) for field in named if field in fields)
    span = fields[places[0] : places[-1] + 1] if places else []
    if not span or any(plain_name(field) in ANSWER_NAMES for field in span):
        return ""
    first, *rest = span
    return json.dumps(
        [asked(case.fields[first]), {field: case.fields[field] for field in rest}], ensure_ascii=False
    )


def pieces_of(case: Case) -> Pieces:
    """A passage is often public, so it is searched for only where the case has no other text."""
    record, files = case.fields, digests_of(case.fields)
    named = [field for field in case.named if field != FILES]
    if not named or (len(named) == 1 and isinstance(field_at(record, named[0]), str)):
        return Pieces((field_at(record, named[0]) if named else case.input,), (), files)
    lists = [field for field in choice_fields(record) if field in named[1:]]
    aside = (
        *companions(record, with_context=True),
        *(field for field in named if plain_name(field) in FILE_NAMES),
    )
    texts, choices = list[str](), list[str]()
    for field in [field for field in named if field not in aside] or named[:1]:
        _add(field_at(record, field), texts, choices)
    choices += (
        each for field in lists for each in listed_texts(record[field]) or [input_text(record[field])]
    )
    texts, choices = ([each for each in some if each.strip()] for some in (texts, choices))
    return Pieces(texts, choices, files, _as_written(case, named) if _are_short((*texts, *choices)) else "")


def _are_short(pieces: Sequence[str]) -> bool:
    return all(len(letters_of(each)) < SHORTEST for each in pieces)
