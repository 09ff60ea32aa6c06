"""The JSON lines that coregov and a program exchange."""

from collections.abc import Mapping
from typing import Any

import msgspec

from coregov import limits
from coregov.verifier.gates.numbers import number, written
from coregov.verifier.records import canonical

# A reply ends up this many levels deep in a record, which has a limit of its own.
_DEPTH_IN_A_RECORD = 8


class Answer(msgspec.Struct, frozen=True, gc=False):
    """`input` comes from generators; `checks` and `derivations` from a subject in practice."""

    answer: str
    trace: Any = None
    input: Any = None
    checks: Any = None
    derivations: Any = None


class Declined(msgspec.Struct, frozen=True, gc=False):
    type: str
    reason: str


class Failed(msgspec.Struct, frozen=True, gc=False):
    """No usable reply. `cause` never quotes the program, so it is safe to show for a sealed case."""

    cause: str


Reply = Answer | Declined | Failed


class _Line(msgspec.Struct, gc=False):
    id: str | int
    answer: Any = None
    trace: Any = None
    refused: Any = None
    input: Any = None
    checks: Any = None
    derivations: Any = None


_decode = msgspec.json.Decoder(_Line).decode


def request_line(request: Mapping[str, Any]) -> bytes:
    """A request as a line of ASCII, so that a program reads it correctly whatever its locale."""
    return canonical.encode(request) + b"\n"


def read_line(line: bytes) -> tuple[str, Reply] | None:
    """The id that a line replies to and what it says, or None if it is no reply at all."""
    try:
        parsed = _decode(line)
    except (ValueError, RecursionError):
        return None
    if line.count(b"[") + line.count(b"{") > limits.NESTING - _DEPTH_IN_A_RECORD:
        try:
            canonical.decode(b"[" * _DEPTH_IN_A_RECORD + line + b"]" * _DEPTH_IN_A_RECORD)
        except ValueError:
            return str(parsed.id), Failed("its reply is nested too deeply, or repeats a key")
    return str(parsed.id), _reply_of(parsed)


def _reply_of(parsed: _Line) -> Reply:
    if (parsed.answer is None) == (parsed.refused is None):
        return Failed("its reply doesn't have exactly one of `answer` and `refused`")
    if parsed.refused is not None:
        parts = (
            [parsed.refused.get(key) for key in ("type", "reason")]
            if type(parsed.refused) is dict
            else [None]
        )
        if not all(type(part) is str and part.strip() for part in parts):
            return Failed("its refusal lacks a `type` or a `reason`")
        kind, reason = (str(part).strip() for part in parts)
        if kind.casefold() == reason.casefold():
            return Failed("its refusal's `reason` only repeats the `type`")
        return Declined(kind[: limits.NAME_LENGTH], reason[: limits.REASON_LENGTH])
    answer = parsed.answer
    if type(answer) is bool:
        answer = "true" if answer else "false"
    elif type(answer) is not str:
        value = number(answer)
        if value is None:
            return Failed("its answer is not text, a boolean or a number of a usable size")
        answer = written(value)
    return Answer(answer, parsed.trace, parsed.input, parsed.checks, parsed.derivations)
