"""The few shapes that any output is made of. Their text is raw: each medium escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "bad", "warn", "dim", "heading"]


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = str | Line | Table


def heading(text: str) -> Line:
    return Line(text, "heading")


def printable(text: str) -> str:
    """Text with control, direction and line-break characters spelled out, so that none acts."""
    if text.isprintable():
        return text
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)
