"""The size and the content of git's objects. One that is missing or cut short always raises GitFailed."""

from collections.abc import Collection, Iterable, Iterator
from typing import IO

from coregov.findings import Finding
from coregov.limits import MIB
from coregov.verifier.git import GitFailed, Repository


def _unreadable(message: str) -> GitFailed:
    return GitFailed(Finding("git-failed", message, "Run `git fsck`, or make a new clone."))


def _lines(oids: Iterable[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()


def object_sizes(repo: Repository, oids: Collection[str]) -> dict[str, int]:
    ask = ("cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
    # A partial clone would try to fetch each object that it lacks. Listing what it has never does.
    listing = (
        repo.run(*ask, "--batch-all-objects", "--unordered")
        if repo.promisors()
        else repo.run(*ask, input=_lines(oids))
    )
    words = listing.decode().split()
    found = dict(zip(words[::2], words[1::2], strict=True))
    if lost := next((oid for oid in oids if not found.get(oid, "").isdigit()), None):
        raise _unreadable(f"object {lost} is missing")
    return {oid: int(found[oid]) for oid in oids}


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


def stream_objects(repo: Repository, oids: Collection[str]) -> Iterator[tuple[str, Content]]:
    """Each id with its content, which is gone once the next is asked for."""
    if not oids:
        return
    with repo.stream("cat-file", "--batch", "--buffer", input=_lines(oids)) as out:
        for oid in oids:
            header = out.readline()
            if not header.endswith(b"\n"):
                raise _unreadable("git stopped before it had read every object")
            size = header.split()[-1]
            if not size.isdigit():
                raise _unreadable(f"object {oid} is {size.decode()}")
            content = Content(out, int(size))
            yield oid, content
            while content.left:
                content.read(MIB)
            out.read(1)


def read_blobs(repo: Repository, oids: Collection[str]) -> dict[str, bytes]:
    return {oid: content.read() for oid, content in stream_objects(repo, oids)}
