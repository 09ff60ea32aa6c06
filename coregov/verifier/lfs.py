"""The content that a Git LFS pointer stands for, where this clone has it."""

import hashlib
import io
import re
from collections.abc import Iterator

from coregov import limits
from coregov.leaks.scan import Read
from coregov.verifier.git import Repository
from coregov.verifier.objects import Content

_LONGEST_POINTER = 1024
_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\n"
)


def in_place_of(repo: Repository, oid: str, blob: Content) -> Iterator[tuple[str, int, Read]]:
    """The blob's id, with the size and the bytes to search.

    A pointer that stays one is listed as not read.
    """
    if blob.size > _LONGEST_POINTER:
        yield oid, blob.size, blob.read
        return
    text = blob.read()
    if pointer := _POINTER.match(text):
        digest = pointer[1].decode()
        path = (
            repo.common_dir
            / (repo.config("lfs.storage") or "lfs")
            / "objects"
            / digest[:2]
            / digest[2:4]
            / digest
        )
        if path.is_file() and (size := path.stat().st_size) <= limits.LFS_BYTES:
            with path.open("rb") as file:
                # git doesn't check this folder, so other bytes there would pass for the file's.
                if hashlib.file_digest(file, "sha256").hexdigest() == digest:
                    file.seek(0)
                    yield oid, size, file.read
                    return
    yield oid, len(text), io.BytesIO(text).read
