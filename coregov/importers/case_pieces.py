"""What the audit searches for of a case."""

from coregov.importers.case_files import digests_of
from coregov.importers.fields import field_at, plain_name
from coregov.importers.inputs import (
    FILE_NAMES,
    asked,
    choice_fields,
    companions,
    input_text,
    is_chat,
    listed_texts,
)
from coregov.leaks.fingerprints import Pieces
from coregov.verifier.records.items import FILES, Case

# These roles hold the product's own prompt, which its code has too.
_NO_SECRET = ("system", "developer")


def _turns(value: object) -> list[str]:
    value = asked(value)
    if isinstance(value, list) and value and is_chat(value):
        said = [each for each in value if each.get("role") not in _NO_SECRET]
        return [input_text([each]) for each in said or value]
    return (listed_texts(value) if isinstance(value, list) else None) or [input_text(value)]


def pieces_of(case: Case) -> Pieces:
    """A passage is often public, so it is searched for only where the case has no other text."""
    record, files = case.fields, digests_of(case.fields)
    named = [field for field in case.named if field != FILES]
    if not named:
        return Pieces((case.input,))
    choices = [field for field in choice_fields(record) if field in named[1:]]
    passages = [field for field in companions(record, with_context=True) if field not in choices]
    texts = [
        field
        for field in named
        if field not in (*choices, *passages) and not (named[1:] and plain_name(field) in FILE_NAMES)
    ]
    turns = [turn for field in texts or named[:1] for turn in _turns(field_at(record, field)) if turn.strip()]
    each = (listed_texts(record[field]) or [input_text(record[field])] for field in choices)
    return Pieces(turns, [choice for own in each for choice in own if choice.strip()], files)
