"""The rows of a Parquet or Arrow file, as JSON would have them."""

import base64
import math
from collections.abc import Iterator
from typing import IO, Any

from coregov import limits
from coregov.findings import bad_input
from coregov.importers.text import Record
from coregov.verifier.records.canonical import sha256
from coregov.verifier.records.items import FILES

_PARQUET, _ARROW_FILE, _ARROW_STREAM, _OLD_FEATHER = b"PAR1", b"ARRO", b"\xff\xff\xff\xff", b"FEA1"
_BATCH_ROWS = 2048
_PLAIN = ("string", "large_string", "bool", "int", "uint", "null")


def format_of(head: bytes) -> str | None:
    if head.startswith(_PARQUET):
        return "parquet"
    return "arrow" if head.startswith((b"ARROW1", _ARROW_STREAM, _OLD_FEATHER)) else None


def _batches(stream: IO[bytes]) -> Iterator[Any]:
    # It weighs 186 MB, so only a file that needs it loads it.
    from pyarrow import feather, ipc, parquet

    stream.seek(0)
    start = stream.read(4)
    stream.seek(0)
    if start == _PARQUET:
        yield from parquet.ParquetFile(stream).iter_batches(_BATCH_ROWS, use_threads=False)
    elif start == _ARROW_STREAM:
        yield from ipc.open_stream(stream)
    elif start == _ARROW_FILE:
        file = ipc.open_file(stream)
        yield from map(file.get_batch, range(file.num_record_batches))
    else:
        yield from feather.read_table(stream, use_threads=False).to_batches()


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

    used = 0
    try:
        for batch in _batches(stream):
            # A damaged file could otherwise have pyarrow read outside its buffers.
            batch.validate(full=True)
            if (used := used + batch.nbytes + batch.num_rows) > most_bytes:
                raise bad_input(f"the file expands to more than {most_bytes:,} bytes", "Give it as JSONL.")
            if len(set(batch.schema.names)) < batch.num_columns or batch.num_columns > limits.CSV_COLUMNS:
                message = f"two columns have one name, or there are more than {limits.CSV_COLUMNS:,}"
                raise bad_input(message, "Keep the columns that matter, each with a name of its own.")
            odd = [each.name for each in batch.schema if not str(each.type).startswith(_PLAIN)]
            for start in range(0, batch.num_rows, _BATCH_ROWS):
                for record in batch.slice(start, _BATCH_ROWS).to_pylist():
                    files: dict[str, str] = {}
                    for name in odd:
                        record[name] = _as_json(record[name], files)
                    yield 0, record | {FILES: files} if files else record
    except (pyarrow.ArrowException, OSError, OverflowError, UnicodeError):
        # pyarrow's own message may quote the file.
        hint = "Let its writer finish, or copy it again."
        raise bad_input("the Parquet or Arrow file is damaged or cut short", hint) from None
