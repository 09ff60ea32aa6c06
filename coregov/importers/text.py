"""A file's bytes as lines, and the JSON values on those lines.

No message of an importer quotes a file's content: it may be a holdout.
"""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import msgspec

from coregov import limits, progress
from coregov.findings import BadInput, bad_input

Record = dict[str, Any]

_ONE_ROW_A_LINE = (
    "Check that this is the right file. Give it as JSONL, a row a line, or as Inspect's `.eval`."
)


class _Watched(io.FileIO):
    """A file that tells how much of it has been read."""

    advance: progress.Advance

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self.advance(count or 0)
        return count


@contextmanager
def opened(name: str) -> Iterator["io.BufferedReader[Any] | io.BytesIO"]:
    """A file that can be read more than once, with progress shown. A pipe is held in memory."""
    with _Watched(name) as raw, io.BufferedReader(raw, limits.MIB) as stream:
        raw.advance = lambda _: None
        if not raw.seekable():
            yield io.BytesIO(read_bounded(stream, limits.CASES_FILE_BYTES))
            return
        # One pass parses the file, and one digests it.
        with progress.task(f"Reading {name}", 2 * os.fstat(raw.fileno()).st_size) as raw.advance:
            yield stream


def values_in(text: str) -> int:
    """A bound on the values that parsing would build, which cost far more than their characters."""
    return text.count(",") + text.count("[") + text.count("{")


def check_size(text: str, what: str) -> None:
    if len(text) > limits.ROW_CHARACTERS:
        raise too_long(what, limits.ROW_CHARACTERS)
    if values_in(text) > limits.ROW_VALUES:
        raise bad_input(f"{what} has more than {limits.ROW_VALUES:,} commas and brackets", _ONE_ROW_A_LINE)


def too_long(what: str, limit: int) -> BadInput:
    return bad_input(f"{what} is longer than {limit:,} characters", _ONE_ROW_A_LINE)


@contextmanager
def as_text(stream: IO[bytes]) -> Iterator[IO[str]]:
    """The stream's text, from its start. The stream stays open."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, "utf-8-sig")
    try:
        yield text
    finally:
        text.detach()


@contextmanager
def faults_of(name: str, worded: Callable[[str], str] = str) -> Iterator[None]:
    """Name the file in each fault, and turn what any parser may raise into one."""
    try:
        yield
    except UnicodeDecodeError:
        hint = (
            'Save it as UTF-8 (in a spreadsheet, "CSV UTF-8"). Of compressed files, gzip and zstd are read.'
        )
        raise bad_input("the file is not UTF-8 text", hint, name) from None
    except RecursionError:
        raise bad_input("the file is nested too deeply", "Check that it is the right file.", name) from None
    except BadInput as error:
        first = error.findings[0]
        named = bad_input(first.message, worded(first.hint), name)
        named.details = error.details
        raise named from None


def first_sign(stream: IO[bytes]) -> str:
    """The first character that isn't white space."""
    with as_text(stream) as text:
        while chunk := text.read(1 << 12):
            if start := chunk.lstrip():
                return start[0]
    raise bad_input("the file is empty", "Check that whatever writes it ran to its end.")


def lines(text: IO[str]) -> Iterator[str]:
    longest, surely_small = limits.ROW_CHARACTERS, limits.ROW_VALUES
    while line := text.readline(longest + 1):
        if len(line) > surely_small:
            check_size(line, "a line")
        yield line


def json_lines(source: Iterable[str]) -> Iterator[tuple[int, Record]]:
    """Each line's number, from 1, and its object. Blank lines are passed over."""
    decode = msgspec.json.Decoder(dict).decode
    for number, line in enumerate(source, 1):
        try:
            record = decode(line)
        except msgspec.MsgspecError:
            if line.isspace():
                continue
            record = _python_json(line, number)
        yield number, record


def _python_json(line: str, number: int) -> Record:
    """Python's tools write NaN, Infinity and lone surrogates, which the quick parser refuses."""
    try:
        record = json.loads(line)
    except ValueError as error:
        cause = f": {error.msg}, at column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
        hint = "Write one JSON object on each line. If the file was cut short, write it again."
        raise bad_input(f"line {number} is not JSON{cause}", hint) from None
    if not isinstance(record, dict):
        raise bad_input(f"line {number} is not a JSON object", "Write each row as an object with names.")
    return record


def read_bounded(stream: IO[bytes], limit: int) -> bytes:
    """The rest of a file or a pipe. A file that is too large is refused before it is read."""
    too_large = bad_input(f"the file is larger than {limit:,} bytes", "Check that it is the right file.")
    if stream.seekable():
        start = stream.tell()
        if stream.seek(0, io.SEEK_END) - start > limit:
            raise too_large
        stream.seek(start)
    held = io.BytesIO()
    while chunk := stream.read(limits.MIB):
        if held.tell() + held.write(chunk) > limit:
            raise too_large
    return held.getvalue()
