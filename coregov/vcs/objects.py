"""The objects that a repository stores, listed or read through one git process."""

import contextlib
import sys
from collections.abc import Generator, Iterable
from operator import itemgetter
from typing import IO, NamedTuple

from coregov.findings import Finding
from coregov.limits import MIB
from coregov.vcs.repository import GitFailed, Repository

# Left alone, git maps whole packs and loads any blob under 512 MB before it writes a byte.
LITTLE_MEMORY = (
    *("-c", "core.bigFileThreshold=8m", "-c", "core.deltaBaseCacheLimit=16m"),
    *("-c", "core.packedGitWindowSize=4m", "-c", "core.packedGitLimit=16m"),
)


class Stored(NamedTuple):
    """`sizes` has every blob, commit and tag, with the deltas of one base next to each other."""

    sizes: dict[str, int]
    tree_bytes: int


def stored(repo: Repository) -> Stored:
    """Everything in the object store, whether or not a ref reaches it."""
    tree_bytes = 0
    entries: list[tuple[int, str, int]] = []
    families: dict[str, int] = {}
    form = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(deltabase)"
    with repo.stream(
        *LITTLE_MEMORY, "cat-file", "--batch-all-objects", "--unordered", "--buffer", form
    ) as out:
        for line in out:
            oid, kind, *facts = line.decode().split()
            if kind == "tree":
                tree_bytes += int(facts[0])
            elif facts:
                family = families[oid] = families.get(facts[1], len(entries))
                entries.append((family, oid, int(facts[0])))
    del families
    entries.sort(key=itemgetter(0))
    return Stored({oid: size for _, oid, size in entries}, tree_bytes)


class Content:
    """One object's bytes, as a file that can be read once."""

    def __init__(self, out: IO[bytes], size: int) -> None:
        self._out = out
        self.size = self.left = size

    def read(self, size: int = -1, /) -> bytes:
        wanted = self.left if size < 0 else min(size, self.left)
        data = self._out.read(wanted)
        if len(data) < wanted:
            raise _unreadable("git stopped in the middle of an object")
        self.left -= wanted
        return data


def _unreadable(message: str) -> GitFailed:
    return GitFailed(Finding("git-failed", message, "Run `git fsck`, or make a new clone."))


def _widen(pipe: IO[bytes]) -> None:
    """Let git run ahead on the other core, instead of waiting each time 64 KB are unread."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)


def stream_objects(repo: Repository, oids: Iterable[str]) -> Generator[tuple[str, Content], None, None]:
    """Each id with its content, which is gone once the next is asked for. A missing object raises."""
    asked = "".join(f"{oid}\n" for oid in oids).encode()
    if not asked:
        return
    with repo.stream(*LITTLE_MEMORY, "cat-file", "--batch", "--buffer", input=asked) as out:
        _widen(out)
        for _ in range(asked.count(b"\n")):
            header = out.readline()
            if not header.endswith(b"\n"):
                raise _unreadable("git stopped before it had read every object")
            oid, kind, *size = header.decode().split()
            if not size:
                raise _unreadable(f"object {oid} is {kind}")
            content = Content(out, int(size[0]))
            yield oid, content
            while content.left:
                content.read(MIB)
            out.read(1)
