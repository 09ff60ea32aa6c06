"""The rows of a Parquet or Arrow file, as JSON would have them."""

import base64
import math
from collections.abc import Iterator
from typing import IO, Any

from coregov import limits
from coregov.findings import bad_input
from coregov.importers.text import Record
from coregov.leaks import columnar
from coregov.verifier.records.canonical import sha256
from coregov.verifier.records.items import FILES

_PLAIN = ("string", "large_string", "bool", "int", "uint", "null")


def _as_json(value: Any, files: dict[str, str]) -> Any:
    """Bytes that are no text, such as an image, become a file that the row names. NaN is pandas' null."""
    if isinstance(value, dict):
        if isinstance(value.get("bytes"), bytes):
            return _as_json(value["bytes"], files)
        return {name: _as_json(member, files) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(member, files) for member in value]
    if isinstance(value, bytes):
        if (text := value.decode(errors="replace")).encode() == value and "\0" not in text:
            return text
        files[name := sha256(value)[:32]] = base64.b64encode(value).decode()
        return name
    if isinstance(value, float):
        return None if math.isnan(value) else value
    return value if value is None or isinstance(value, str | int) else str(value)


def records(stream: IO[bytes], most_bytes: int) -> Iterator[tuple[int, Record]]:
    """They have no line, which is given as 0."""
    import pyarrow

    left = most_bytes

    def spend(size: int) -> None:
        nonlocal left
        if (left := left - size) < 0:
            raise bad_input(f"the file expands to more than {most_bytes:,} bytes", "Give it as JSONL.")

    try:
        for batch in columnar.batches(stream, spend):
            if len(set(batch.schema.names)) < batch.num_columns or batch.num_columns > limits.CSV_COLUMNS:
                message = f"two columns have one name, or there are more than {limits.CSV_COLUMNS:,}"
                raise bad_input(message, "Keep the columns that matter, each with a name of its own.")
            odd = [each.name for each in batch.schema if not str(each.type).startswith(_PLAIN)]
            for record in batch.to_pylist():
                files: dict[str, str] = {}
                for name in odd:
                    record[name] = _as_json(record[name], files)
                yield 0, record | {FILES: files} if files else record
    except MemoryError:
        raise bad_input("there isn't enough memory to read the file", "Give it as JSONL.") from None
    except (pyarrow.ArrowException, OSError, OverflowError, UnicodeError):
        # pyarrow's own message may quote the file.
        hint = "Let its writer finish, or copy it again."
        raise bad_input("the Parquet or Arrow file is damaged or cut short", hint) from None
