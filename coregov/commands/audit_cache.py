"""What earlier audits saw in each object, so that `status` and `holdout audit` read only what is new.

Anyone who can write to the git folder can edit it, so nothing that decides or signs ever reads it.

An object's id fixes its content, so an entry never goes stale. Only objects that were read in full are
entered. A file holds ids, public keys, names inside archives and the tiles that were found, and no more of
a case than a seal does. It starts with its own checksum and is replaced in one step: one that is damaged
is simply not used.
"""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import msgspec

from coregov import limits
from coregov.leaks.index import Index
from coregov.leaks.scan import VERSION, Contents
from coregov.verifier.audit import scan_objects
from coregov.verifier.git import Repository

_KEPT_FILES = 12
_CHECKSUM = 32
# Each object that was read, with what it held if that is of note.
_Entries = dict[str, Contents | None]


def cached_scan(repo: Repository, index: Index, sizes: Mapping[str, int]) -> dict[str, Contents]:
    cache = _Cache(repo.common_dir, index)
    known = cache.load()
    new = {oid: size for oid, size in sizes.items() if oid not in known}
    found = scan_objects(repo, index, new)
    if read := {oid: found.get(oid) for oid in new if not (oid in found and found[oid].unread)}:
        cache.save(known | read)
    return found | {oid: own for oid in sizes if (own := known.get(oid))}


class _Cache:
    def __init__(self, common_dir: Path, index: Index) -> None:
        bounds = (
            limits.BLOB_BYTES,
            limits.LFS_BYTES,
            limits.UNPACKED_BYTES,
            limits.UNPACKED_RATIO,
            limits.ARCHIVE_DEPTH,
        )
        self._key = hashlib.sha256(
            ascii((VERSION, bounds, index.salt, sorted(index.fingerprints))).encode()
        ).digest()
        self._path = common_dir / "coregov" / "audit" / self._key.hex()[:32]

    def load(self) -> _Entries:
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            data = self._path.read_bytes()
            if data[:_CHECKSUM] == self._checksum(data[_CHECKSUM:]):
                return msgspec.msgpack.decode(data[_CHECKSUM:], type=_Entries)
        return {}

    def save(self, entries: _Entries) -> None:
        """Do nothing where the repository can't be written to."""
        body = msgspec.msgpack.encode(entries)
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
