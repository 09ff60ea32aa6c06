"""A glance at a record's file: the few fields that say what it is about, with no check of any kind."""

from collections.abc import Iterator
from typing import Any

import msgspec


class Logs(msgspec.Struct, gc=False):
    sha256: str = ""
    served: tuple[str, ...] = ()
    graders: tuple[str, ...] = ()


class _Measurement(msgspec.Struct, gc=False):
    logs: Logs | None = None


class _Rows(msgspec.Struct, gc=False):
    cases: str = ""
    results: str = ""


class Header(msgspec.Struct, gc=False):
    """The fields of any payload. The parser skips the rest."""

    format: int = 1
    kind: str = ""
    signer: str = ""
    lane: str = ""
    split: str | None = None
    subject: str | None = None
    system: str | None = None
    source: Logs | None = None
    measurement: _Measurement | None = None
    rows: _Rows | None = None
    turn: int = 0
    spares: tuple[str, ...] = ()
    follows: str | None = None
    value: dict[str, Any] | None = None
    void: tuple[str, ...] = ()
    compromised: tuple[str, ...] = ()


class _File(msgspec.Struct, gc=False):
    payload: Header


class _Key(msgspec.Struct, gc=False):
    key: str = ""


class _Contents(msgspec.Struct, gc=False):
    items: list[_Key] = []
    evidence: Any = None


class _WholeFile(msgspec.Struct, gc=False):
    payload: _Contents


_DECODER = msgspec.json.Decoder(_File)


def header_of(data: bytes | None) -> Header | None:
    try:
        return _DECODER.decode(data or b"").payload
    except (ValueError, RecursionError):
        return None


def _contents(data: bytes | None) -> _Contents:
    try:
        return msgspec.json.decode(data or b"", type=_WholeFile).payload
    except (ValueError, RecursionError):
        return _Contents()


def item_keys(data: bytes | None) -> list[str]:
    """The keys of the items that evidence in format 1 holds."""
    return [item.key for item in _contents(data).items]


def cited_ids(data: bytes | None) -> Iterator[str]:
    """The evidence that a claim or a withdrawal cites, however its kind arranges that."""
    values = [_contents(data).evidence]
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
