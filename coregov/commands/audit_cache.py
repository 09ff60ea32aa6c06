"""What earlier audits saw in each object, so that a later one reads only what is new.

An object's id fixes its content, so an entry never goes stale. A file holds ids, public keys, names
inside archives and the tiles that were found, and no more of a case than a seal does. It starts with
its own checksum and is replaced in one step: one that is damaged is simply not used.
"""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec

from coregov import limits
from coregov.leaks.scan import Scanned

# Raise this with any change to what a scan finds, or to how it is stored.
SCANNER_VERSION = 2
_KEPT_FILES = 12
_CHECKSUM = 32


class Cache:
    def __init__(self, common_dir: Path, salt: str, fingerprints: Iterable[str]) -> None:
        bounds = (limits.BLOB_BYTES, limits.UNPACKED_BYTES, limits.UNPACKED_RATIO, limits.ARCHIVE_DEPTH)
        self._key = hashlib.sha256(
            ascii((SCANNER_VERSION, bounds, salt, sorted(fingerprints))).encode()
        ).digest()
        self._path = common_dir / "coregov" / "audit" / self._key.hex()[:32]

    def load(self) -> tuple[bytes, Scanned]:
        """The ids of the objects that were read, one a line, and what they held."""
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            data = self._path.read_bytes()
            if data[:_CHECKSUM] == self._checksum(data[_CHECKSUM:]):
                return msgspec.msgpack.decode(data[_CHECKSUM:], type=tuple[bytes, Scanned])
        return b"", Scanned()

    def save(self, ids: bytes, scanned: Scanned) -> None:
        """Do nothing where the repository can't be written to."""
        body = msgspec.msgpack.encode((ids, scanned))
        with contextlib.suppress(OSError):
            folder = self._path.parent
            folder.mkdir(parents=True, exist_ok=True)
            handle, name = tempfile.mkstemp(dir=folder)
            try:
                with open(handle, "wb") as file:
                    file.writelines([self._checksum(body), body])
                os.replace(name, self._path)
            finally:
                Path(name).unlink(missing_ok=True)
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-_KEPT_FILES]:
                old.unlink()

    def _checksum(self, body: bytes) -> bytes:
        checksum = hashlib.sha256(self._key)
        checksum.update(body)
        return checksum.digest()
