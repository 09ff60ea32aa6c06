"""A large JSON document, read a piece at a time.

Streaming parsers refuse NaN, which Inspect writes, so the pieces are parsed by the standard library.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from coregov import limits
from coregov.findings import BadInput, bad_input
from coregov.importers.text import Record, as_text, check_size, faults_of, values_in

# Where a document has a long array, and what to keep of each of its elements.
Trimmers = Mapping[tuple[str, ...], Callable[[Any], Any]]
# In such a path, this stands for each element of an array.
EACH = "[]"

_CHUNK = 1 << 18
_SIGN = re.compile(r"[^ \t\r\n]|\Z")
_DECODER = json.JSONDecoder()
# A token that a chunk's end has cut, such as `-Infinity` or `\u00e9`, is no longer than this.
_CUT_TOKEN = 16


def keeping(*names: str) -> Callable[[Any], Any]:
    """A trimmer that keeps these members of an object."""
    return lambda value: (
        {name: value[name] for name in names if name in value} if type(value) is dict else None
    )


class Document:
    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._at = 0
        self._lines_before = 0

    def _grow(self) -> bool:
        """Read on: a good deal, since an unfinished value is parsed again, but little past a limit."""
        pieces = [self._buffer[self._at :]]
        check_size(pieces[0], "a JSON value")
        size, values = len(pieces[0]), values_in(pieces[0])
        target = min(8 * size, limits.ROW_CHARACTERS)
        while size <= target and values <= limits.ROW_VALUES and (more := self._text.read(_CHUNK)):
            pieces.append(more)
            size, values = size + len(more), values + values_in(more)
        if len(pieces) == 1:
            return False
        self._lines_before += self._buffer.count("\n", 0, self._at)
        self._buffer, self._at = "".join(pieces), 0
        return True

    def _fault(self, cause: str, position: int) -> BadInput:
        line = self._lines_before + self._buffer.count("\n", 0, position) + 1
        hint = "Mend that line. If the file was cut short, write it again."
        return bad_input(f"line {line} is not JSON: {cause.removesuffix(' at')}", hint)

    def peek(self) -> str:
        """The next sign, or nothing at the end."""
        while True:
            found = _SIGN.search(self._buffer, self._at)
            self._at = found.start() if found else len(self._buffer)
            if self._at < len(self._buffer) or not self._grow():
                return self._buffer[self._at : self._at + 1]

    def _take(self, signs: str) -> str:
        sign = self.peek()
        if not sign or sign not in signs:
            raise self._fault(f"Expecting {' or '.join(map(repr, signs))}", self._at)
        self._at += 1
        return sign

    def _unclosed_string_at(self, position: int) -> bool:
        """Whether a string opens here, and the text that has been read so far ends inside it."""
        if not self._buffer.startswith('"', position):
            return False
        try:
            _DECODER.raw_decode(self._buffer, position)
        except json.JSONDecodeError as error:
            # Any other fault, such as a bad escape, is placed inside the string and not at its quote.
            return error.pos == position
        return False

    def _whole(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                cut = len(self._buffer) - error.pos < _CUT_TOKEN or self._unclosed_string_at(error.pos)
                if not (cut and self._grow()):
                    raise self._fault(error.msg, error.pos) from None
            except ValueError:
                raise self._fault("A number has too many digits", self._at) from None
            else:
                if len(self._buffer) - end >= _CUT_TOKEN or not self._grow():
                    self._at = end
                    return value

    def _parts(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def elements(self) -> Iterator[Any]:
        return (self._whole() for _ in self._parts("[", "]"))

    def value(self, trimmers: Trimmers, path: tuple[str, ...] = ()) -> Any:
        """The next value, with the arrays that `trimmers` names cut down as they are read."""
        sign = self.peek()
        if sign == "[" and path in trimmers:
            return list(map(trimmers[path], self.elements()))
        if sign == "[" and any(place[: len(path) + 1] == (*path, EACH) for place in trimmers):
            return [self.value(trimmers, (*path, EACH)) for _ in self._parts("[", "]")]
        if sign != "{" or not any(place[: len(path)] == path for place in trimmers):
            return self._whole()
        members = {}
        for count, _ in enumerate(self._parts("{", "}")):
            if count >= limits.JSON_MEMBERS:
                hint = "Write results with a row for each item, not as one object."
                raise bad_input(f"an object has more than {limits.JSON_MEMBERS:,} members", hint)
            if self.peek() != '"':
                raise self._fault("Expecting a name in double quotes", self._at)
            name = self._whole()
            self._take(":")
            members[name] = self.value(trimmers, (*path, name))
        return members

    def end(self) -> None:
        if self.peek():
            raise self._fault("More follows the end of the document", self._at)


def array_records(text: IO[str]) -> Iterator[tuple[int, Record]]:
    """The objects of a JSON array. They have no line, which is given as 0."""
    document = Document(text)
    for row, record in enumerate(document.elements()):
        if not isinstance(record, dict):
            raise bad_input(f"row {row} is not a JSON object", "Write each row as an object with names.")
        yield 0, record
    document.end()


def document_at(file: Path, trimmers: Trimmers) -> Any:
    """A tool's other file, such as its summary. None if there is none."""
    if not file.is_file():
        return None
    with faults_of(str(file)), file.open("rb") as stream, as_text(stream) as text:
        return Document(text).value(trimmers)
