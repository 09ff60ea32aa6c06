"""The files inside a compressed file or an archive, which is recognized by its first bytes."""

import importlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from typing import IO, Any

Opener = Callable[[], Any]

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_ZIPFILE = "zipfile" if sys.version_info >= (3, 14) else "backports.zstd.zipfile"
_STREAMS = {b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "lzma", b"\x28\xb5\x2f\xfd": _ZSTD, b"P*M\x18": _ZSTD} | {
    b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)
}
_STEP = 1 << 16
_ZIP = b"PK\x03\x04"
_PACKED = (_ZIP, *_STREAMS)
# These compress text in ways that the audit can't undo.
_CLOSED = {
    b"PAR1\x15": "Parquet",
    b"%PDF-": "PDF",
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x04\x22\x4d\x18": "LZ4",
    b"PACK\0\0\0": "git pack",
    b"# v2 git bundle\n": "git bundle",
    b"# v3 git bundle\n": "git bundle",
}
_CLOSED_STARTS = tuple(_CLOSED)
# Every format here starts with one of these, but for tar, which has zero bytes.
STARTS = (*_PACKED, *_CLOSED_STARTS)


def is_archive(head: bytes) -> bool:
    return head.startswith(_PACKED) or head.startswith((b"ustar\0", b"ustar  \0"), 257)


def closed_format(head: bytes) -> str | None:
    if not head.startswith(_CLOSED_STARTS):
        return None
    return next(name for start, name in _CLOSED.items() if head.startswith(start))


def members(head: bytes, file: IO[bytes]) -> Iterator[tuple[str, Opener]]:
    """Each member's name, with a function that opens it. A compressed file has one, with no name."""
    module = next((name for start, name in _STREAMS.items() if head.startswith(start)), None)
    if module:
        yield "", partial(importlib.import_module(module).open, file)
    elif head.startswith(_ZIP):
        with importlib.import_module(_ZIPFILE).ZipFile(file) as archive:
            for entry in archive.infolist():
                yield entry.filename, partial(archive.open, entry)
    else:
        import tarfile

        with tarfile.open(fileobj=file, mode="r:", ignore_zeros=True) as tar:
            for member in tar:
                if member.isfile():
                    yield member.name, partial(tar.extractfile, member)


class Salvaged:
    """A member that ends quietly where it is damaged, as the log of a killed run is. `error` says how."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        self.error: Exception | None = None

    def read(self, size: int) -> bytes:
        parts = []
        while size and not self.error:
            try:
                part = self._file.read1(min(size, _STEP))
            except Exception as error:
                self.error = error
                break
            if not part:
                break
            parts.append(part)
            size -= len(part)
        return b"".join(parts)
