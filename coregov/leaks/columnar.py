"""Parquet and Arrow files: their rows in batches of a bounded size, and the text in those."""

from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any

from coregov import limits

_PARQUET, _ARROW_FILE, _ARROW_STREAM, _OLD_FEATHER = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff", b"FEA1"
_BATCH_ROWS = 1024
_BATCH_BYTES = 8 * limits.MIB
# A column with fewer bytes than this for each value is mostly references to a dictionary.
_REFERENCE_BYTES = 16

# It is told of bytes before they are unpacked, and raises if they are too many.
Spend = Callable[[int], None]


def format_of(head: bytes) -> str | None:
    if head.startswith(_PARQUET) and not head[4:5].isalnum() and not head[4:5].isspace():
        return "Parquet"
    # A stream starts with -1 and the length of its schema, which is padded to eight bytes.
    length = int.from_bytes(head[4:8], "little")
    is_stream = head.startswith(_ARROW_STREAM) and 0 < length < 16 * limits.MIB and length % 8 == 0
    return "Arrow" if is_stream or head.startswith((_ARROW_FILE + b"\0\0", _OLD_FEATHER + b"\0")) else None


def _arrow() -> Any:
    # It weighs 186 MB, so only a file that needs it loads it.
    import pyarrow

    # Its own allocator takes a gigabyte of addresses at once, which a job with a cap on memory doesn't have.
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    return pyarrow


def row_groups(file: IO[bytes]) -> list[tuple[int, int]]:
    """The rows and the packed bytes of each row group of a Parquet file."""
    _arrow()
    from pyarrow import parquet

    about = parquet.read_metadata(file)
    groups = map(about.row_group, range(about.num_row_groups))
    return [
        (each.num_rows, sum(each.column(at).total_compressed_size for at in range(each.num_columns)))
        for each in groups
    ]


def _of_parquet(file: IO[bytes], spend: Spend, groups: Sequence[int] | None) -> Iterator[Any]:
    from pyarrow import parquet

    about = parquet.read_metadata(file)
    for number in range(about.num_row_groups) if groups is None else groups:
        group = about.row_group(number)
        columns = [group.column(at) for at in range(group.num_columns)]
        spend(sum(max(each.total_uncompressed_size, each.num_values) for each in columns))
        # These stay references for now, since one long text can be repeated without end.
        repeated = [
            each.path_in_schema
            for each in columns
            if each.physical_type == "BYTE_ARRAY"
            and (
                each.total_uncompressed_size < _REFERENCE_BYTES * each.num_values
                or _is_mostly_dictionary(each)
            )
        ]
        reader = parquet.ParquetFile(file, metadata=about, read_dictionary=repeated, buffer_size=limits.MIB)
        yield from reader.iter_batches(_BATCH_ROWS, [number], use_threads=False)


def _is_mostly_dictionary(column: Any) -> bool:
    start = column.dictionary_page_offset if column.has_dictionary_page else column.data_page_offset
    return bool(2 * (column.data_page_offset - start) > column.total_compressed_size)


def _stored(file: IO[bytes], spend: Spend, groups: Sequence[int] | None) -> Iterator[Any]:
    from pyarrow import feather, ipc

    file.seek(0)
    head = file.read(8)
    file.seek(0)
    if head.startswith(_PARQUET):
        yield from _of_parquet(file, spend, groups)
        return
    if head.startswith(_ARROW_STREAM):
        stored = iter(ipc.open_stream(file))
    elif head.startswith(_ARROW_FILE):
        reader = ipc.open_file(file)
        stored = map(reader.get_batch, range(reader.num_record_batches))
    else:
        stored = iter(feather.read_table(file, use_threads=False).to_batches())
    for batch in stored:
        spend(batch.nbytes + batch.num_rows)
        yield batch


def _children(array: Any) -> list[Any] | None:
    """The arrays inside a nested one, for just its own rows. None if it isn't nested."""
    from pyarrow import types

    if types.is_struct(array.type):
        return list(array.flatten())
    if types.is_map(array.type):
        return [
            array.values.slice(array.offsets[0].as_py(), array.offsets[-1].as_py() - array.offsets[0].as_py())
        ]
    return [array.flatten()] if hasattr(array, "value_lengths") else None


def _is_text(array: Any) -> bool:
    return str(array.type).removeprefix("large_").startswith(("string", "binary", "fixed_size_binary"))


def _referred_to(array: Any) -> int:
    """The bytes that an array's references to dictionaries stand for."""
    from pyarrow import compute, types

    if types.is_dictionary(array.type) and _is_text(array.dictionary):
        lengths = compute.binary_length(array.dictionary.cast("large_binary")).take(array.indices)
        return int(compute.sum(lengths).as_py() or 0)
    return sum(map(_referred_to, _children(array) or ()))


def _in_bounds(batch: Any, spend: Spend) -> Iterator[Any]:
    repeats = sum(map(_referred_to, batch.columns))
    if batch.num_rows > 1 and (batch.num_rows > _BATCH_ROWS or repeats + batch.nbytes > _BATCH_BYTES > 0):
        half = batch.num_rows // 2
        yield from _in_bounds(batch.slice(0, half), spend)
        yield from _in_bounds(batch.slice(half), spend)
    else:
        spend(repeats)
        yield batch


def batches(file: IO[bytes], spend: Spend, groups: Sequence[int] | None = None) -> Iterator[Any]:
    """`groups` picks some row groups of a Parquet file. Never show its errors, which may quote the file."""
    _arrow()
    for batch in _stored(file, spend, groups):
        # A damaged file could otherwise have pyarrow read outside its buffers.
        batch.validate(full=True)
        yield from _in_bounds(batch, spend)


def _texts(array: Any) -> Any | None:
    """All the text in each row of an array, a line apart. None if it has no text."""
    from pyarrow import compute, types

    arrow = _arrow()
    if isinstance(array, arrow.ExtensionArray):
        return _texts(array.storage)
    if types.is_dictionary(array.type):
        return _texts(array.dictionary_decode())
    if _is_text(array):
        return array.cast("large_binary").fill_null(b"")
    inner = [own for child in _children(array) or () if (own := _texts(child)) is not None]
    if not inner or types.is_struct(array.type):
        return _joined(inner)
    lengths = compute.pairwise_diff(array.offsets)[1:] if types.is_map(array.type) else array.value_lengths()
    ends = compute.cumulative_sum(lengths.fill_null(0).cast("int64"))
    lists = arrow.LargeListArray.from_arrays(arrow.concat_arrays([arrow.array([0], "int64"), ends]), inner[0])
    return compute.binary_join(lists, arrow.scalar(b"\n", "large_binary"))


def _joined(columns: Sequence[Any]) -> Any | None:
    from pyarrow import compute

    line_end = _arrow().scalar(b"\n", "large_binary")
    return compute.binary_join_element_wise(*columns, line_end) if columns[1:] else next(iter(columns), None)


def row_texts(batch: Any) -> list[bytes]:
    """Numbers are left out, so that a table of embeddings is quick to search."""
    joined = _joined([own for column in batch.columns if (own := _texts(column)) is not None])
    return [b""] * batch.num_rows if joined is None else list(joined.to_pylist())


def binary_cells(array: Any) -> Iterator[bytes]:
    """Each may be a whole file, such as an image. `array` may be a batch."""
    inner = array.columns if hasattr(array, "columns") else _children(array)
    if inner is not None:
        yield from (cell for child in inner for cell in binary_cells(child))
    elif "binary" in str(array.type):
        yield from filter(None, array.to_pylist())
