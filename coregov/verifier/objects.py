"""The objects that a repository stores, listed or read through one git process."""

import contextlib
import io
import sys
import tempfile
import time
from array import array
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from itertools import compress
from typing import IO, Any, NamedTuple, cast

from coregov.findings import Finding
from coregov.limits import MIB
from coregov.verifier.git import GitFailed, Repository

# Left alone, git maps whole packs and loads any blob under 512 MB before it writes a byte.
LITTLE_MEMORY = (
    *("-c", "core.bigFileThreshold=8m", "-c", "core.deltaBaseCacheLimit=16m"),
    *("-c", "core.packedGitWindowSize=1m", "-c", "core.packedGitLimit=16m"),
)
_NO_TREE = {b"blob", b"commit", b"tag"}
_LINES_BYTES = 1 << 17
_TRICKLE_BYTES, _PAUSE_SECONDS = 1 << 14, 0.001
_CUT_SHORT = "git stopped in the middle of an object"


class Block(NamedTuple):
    """Some objects: their ids, one a line, and how many they are."""

    ids: bytes | memoryview
    length: int


def block_of(oids: Collection[str]) -> Block:
    return Block("".join(f"{oid}\n" for oid in oids).encode(), len(oids))


class Stored(NamedTuple):
    """Blobs, commits and tags: their ids, one a line, and their sizes. A list would take much memory."""

    ids: bytes
    sizes: "array[int]"
    tree_bytes: int = 0

    def as_set(self) -> set[str]:
        return set(self.ids.decode().split())

    def without(self, ids: bytes) -> "Stored":
        if not ids:
            return self
        if ids == self.ids:
            return Stored(b"", array("Q"))
        known, ours = set(ids.splitlines(keepends=True)), self.ids.splitlines(keepends=True)
        new = [line not in known for line in ours]
        return Stored(b"".join(compress(ours, new)), array("Q", compress(self.sizes, new)))


def stored(repo: Repository) -> Stored:
    """Everything in the object store, whether or not a ref reaches it.

    The deltas of one base are put next to each other: git reads them faster so, and they are alike.
    """
    families: dict[bytes, int] = {}
    sizes, tree_bytes = array("Q"), 0
    form = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(deltabase)"
    ask = ("cat-file", "--batch-all-objects", "--unordered", "--buffer", form)
    # The listing follows deltas all over a pack. It runs alone, so it can have more of the pack mapped.
    with repo.stream(*LITTLE_MEMORY, "-c", "core.packedGitLimit=56m", *ask) as out:
        for lines in whole_lines(out):
            fields = lines.replace(b" missing\n", b" missing 0 0\n").split()
            kinds = fields[1::4]
            tree_bytes += sum(map(int, compress(fields[2::4], map(b"tree".__eq__, kinds))))
            rows = zip(fields[::4], fields[2::4], fields[3::4], strict=True)
            for oid, size, base in compress(rows, map(_NO_TREE.__contains__, kinds)):
                if oid not in families:
                    families[oid] = families.get(base, len(sizes))
                    sizes.append(int(size))
    oids, order = list(families), sorted(range(len(sizes)), key=list(families.values()).__getitem__)
    del families
    ids = bytearray()
    for number in order:
        ids += oids[number] + b"\n"
    return Stored(bytes(ids), array("Q", map(sizes.__getitem__, order)), tree_bytes)


def whole_lines(out: IO[bytes]) -> Iterator[bytes]:
    """A long output, many lines at a time."""
    while lines := out.read(_LINES_BYTES):
        yield lines if lines.endswith(b"\n") else lines + out.readline()


class Content:
    """One object's bytes, as a file that can be read once."""

    def __init__(self, out: IO[bytes], size: int) -> None:
        self._out = out
        self.size = self.left = size

    def read(self, size: int = -1, /) -> bytes:
        wanted = self.left if size < 0 else min(size, self.left)
        data = self._out.read(wanted)
        if len(data) < wanted:
            raise _unreadable(_CUT_SHORT)
        self.left -= wanted
        return data


def _unreadable(message: str) -> GitFailed:
    return GitFailed(Finding("git-failed", message, "Run `git fsck`, or make a new clone."))


class _Gulps(io.RawIOBase):
    """A pipe that git may run ahead in, and that is read in large parts.

    git writes twice for each blob, and waking a reader each time costs as much as finding the blob.
    """

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._trickles = io.FileIO(pipe.fileno(), closefd=False), False
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._trickles:
            time.sleep(_PAUSE_SECONDS)
        size = self._pipe.readinto(buffer) or 0
        self._trickles = size < _TRICKLE_BYTES
        return size


def stream_objects(repo: Repository, oids: Iterable[str]) -> Generator[tuple[str, Content], None, None]:
    """Each id with its content, which is gone once the next is asked for. A missing object raises."""
    objects = read_objects(repo, [block_of(list(oids))], whole_below=0)
    return cast(Generator[tuple[str, Content], None, None], objects)


def read_objects(
    repo: Repository, blocks: Sequence[Block], whole_below: int
) -> Generator[tuple[str, bytes | Content], None, None]:
    """As `stream_objects`, but small objects come as plain bytes."""
    count = sum(block.length for block in blocks)
    if not count:
        return
    with tempfile.TemporaryFile() as asked, contextlib.ExitStack() as stack:
        asked.writelines(block.ids for block in blocks)
        asked.seek(0)
        pipe = stack.enter_context(
            repo.stream(*LITTLE_MEMORY, "cat-file", "--batch", "--buffer", input=asked)
        )
        out = io.BufferedReader(_Gulps(pipe), MIB)
        for _ in range(count):
            header = out.readline()
            if not header.endswith(b"\n"):
                raise _unreadable("git stopped before it had read every object")
            facts = header.decode().split()
            if len(facts) < 3:
                raise _unreadable(f"object {facts[0]} is {facts[1]}")
            size = int(facts[2])
            if size < whole_below:
                data = out.read(size)
                if len(data) < size:
                    raise _unreadable(_CUT_SHORT)
                yield facts[0], data
            else:
                content = Content(out, size)
                yield facts[0], content
                while content.left:
                    content.read(MIB)
            out.read(1)
