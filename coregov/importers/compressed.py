"""A file that is compressed with gzip or zstd, read as what it holds."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from coregov import limits
from coregov.findings import bad_input

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"


def most_expanded(stream: IO[bytes]) -> int:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return max(limits.LOG_EXPANSION_FREE_BYTES, limits.LOG_EXPANSION * size)


class _Bounded(io.RawIOBase):
    def __init__(self, file: Any, most: int, damage: tuple[type[Exception], ...]) -> None:
        self._file, self._most = file, most
        self._damage: tuple[type[Exception], ...] = (*damage, EOFError, OSError)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._file.readinto(buffer)
        except self._damage:
            hint = "Let its writer finish, or copy it again."
            raise bad_input("the compressed file is damaged or cut short", hint) from None
        if self._file.tell() > self._most:
            raise bad_input(f"the file expands more than {limits.LOG_EXPANSION:,} times", "Unpack it first.")
        return count

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        # The end is found by reading, so that the bound holds.
        while whence == io.SEEK_END and self.read(limits.MIB):
            pass
        return int(self._file.seek(offset, whence))


@contextmanager
def expanded(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Any other file is given as it is. Either is at its start."""
    most = most_expanded(stream)
    head = stream.read(4)
    stream.seek(0)
    if head.startswith(_GZIP):
        with gzip.GzipFile(fileobj=stream, mode="rb") as file:
            yield io.BufferedReader(_Bounded(file, most, (zlib.error,)), limits.MIB)
    elif head == _ZSTD:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        with zstd.ZstdFile(stream) as other:
            yield io.BufferedReader(_Bounded(other, most, (zstd.ZstdError,)), limits.MIB)
    else:
        yield stream
