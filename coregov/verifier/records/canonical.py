"""Canonical JSON: the one definition behind every id, digest and signature.

Keys are sorted, the separators are `,` and `:`, text is ASCII with escapes, and floats are written
as `repr` writes them. This differs from RFC 8785 on purpose: that writes `1.0` as `1`.
"""

import hashlib
import json
import math
import unicodedata
from typing import Any, NoReturn

import msgspec

from coregov import limits


class Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of every stored type. Defaults aren't written, so a default may never change."""


def _no_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object has the same key twice")
    return members


def _not_a_number(text: str) -> NoReturn:
    raise ValueError(f"{text[:20]} is not a finite number")


def _finite(text: str) -> float:
    number = float(text)
    return number if math.isfinite(number) else _not_a_number(text)


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False)
_DECODER = json.JSONDecoder(
    object_pairs_hook=_no_duplicates, parse_constant=_not_a_number, parse_float=_finite
)


def encode(value: object) -> bytes:
    """The canonical bytes of plain values. Stored types go through `plain` first."""
    return _ENCODER.encode(value).encode("ascii")


def plain(value: object) -> Any:
    return msgspec.to_builtins(value)


def decode(data: bytes) -> Any:
    """Parse JSON that has a canonical form, however it is laid out. Raises ValueError."""
    too_deep = f"it is nested more than {limits.NESTING} deep"
    # A small value takes many times its size in memory, so they are counted before any is built.
    containers = data.count(b"{") + data.count(b"[")
    if containers + data.count(b",") > limits.RECORD_VALUES:
        raise ValueError(f"it holds more than {limits.RECORD_VALUES:,} values")
    try:
        value = _DECODER.decode(data.decode("utf-8-sig"))
    except RecursionError:
        raise ValueError(too_deep) from None
    if containers > limits.NESTING and deeper_than(value, limits.NESTING):
        raise ValueError(too_deep)
    return value


def deeper_than(value: Any, depth: int) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(value: object) -> str:
    """The SHA-256 of a value's canonical JSON."""
    return sha256(encode(plain(value)))


def fold(text: str) -> str:
    """An input with its white space folded and all else kept."""
    return " ".join(text.split())


def composed(name: str) -> str:
    """A class's name in one Unicode form. macOS, and some keyboards, write é as two characters."""
    return unicodedata.normalize("NFC", name)


def case_digest(salt: str, text: str) -> str:
    """What a case or an item is known by in a repository whose root id is `salt`."""
    return sha256(f"{salt}\n{fold(text)}".encode("utf-8", "surrogatepass"))[:32]
