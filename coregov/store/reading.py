"""The files of the three governance folders: in the work tree, in a commit, or in the index."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from coregov import limits
from coregov.findings import Finding
from coregov.records import envelope, layout
from coregov.records.envelope import Unverified
from coregov.vcs import trees
from coregov.vcs.objects import stream_objects
from coregov.vcs.repository import Repository

Announce = Callable[[Unverified], None]


@dataclass
class Files:
    """`blobs` are the ids that git has, or would have, for the records' files. Each record is `announce`d."""

    announce: Announce
    records: list[Unverified] = field(default_factory=list)
    ciphertexts: dict[str, bytes] = field(default_factory=dict)
    faults: list[Finding] = field(default_factory=list)
    blobs: set[str] = field(default_factory=set)

    def refuse(self, path: str, reason: str) -> None:
        self.faults.append(
            Finding("bad-record", f"this is no record: {reason}", envelope.remove_or_restore(path), path)
        )

    def add(self, path: str, data: bytes | None) -> None:
        """`data` is None for a file past the limit."""
        if data is None:
            self.refuse(path, f"it is larger than {limits.RECORD_BYTES // limits.MIB} MiB")
        elif layout.is_ciphertext(path):
            self.ciphertexts[path] = data.replace(b"\r\n", b"\n")
        else:
            try:
                self.records.append(envelope.parse(path, data))
            except ValueError as error:
                self.refuse(path, str(error))
            else:
                self.announce(self.records[-1])


def _wanted(path: str) -> bool:
    return layout.is_record(path) or layout.is_ciphertext(path)


_LINK = "a symbolic link or a submodule can't stand among the records"


def _walk(top: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    waiting = [(entry.name, entry) for entry in os.scandir(top) if entry.name in layout.FOLDERS]
    while waiting:
        path, entry = waiting.pop()
        if entry.is_dir(follow_symlinks=False):
            waiting += [(f"{path}/{child.name}", child) for child in os.scandir(entry.path)]
        else:
            yield path, entry


def _keys_first(path: str) -> tuple[bool, str]:
    return not path.startswith("registry/"), path


def from_work_tree(repo: Repository, announce: Announce = lambda _: None) -> Files:
    files = Files(announce)
    algorithm = getattr(hashlib, repo.object_format)
    for path, entry in sorted(_walk(os.fspath(repo.top)), key=lambda found: _keys_first(found[0])):
        if entry.is_symlink():
            files.refuse(path, _LINK)
        elif _wanted(path) and not entry.is_file():
            files.refuse(path, "it is not an ordinary file")
        elif _wanted(path):
            with open(entry.path, "rb", buffering=0) as stream:
                data = stream.readall() if os.fstat(stream.fileno()).st_size <= limits.RECORD_BYTES else None
            files.add(path, data)
            if data is not None and layout.is_record(path):
                files.blobs.add(algorithm(b"blob %d\0%b" % (len(data), data)).hexdigest())
    return files


def from_git(repo: Repository, listed: Iterable[trees.File], announce: Announce = lambda _: None) -> Files:
    files, wanted = Files(announce), []
    for file in sorted(listed, key=lambda file: _keys_first(file.path)):
        if file.mode in (trees.SYMLINK, trees.SUBMODULE):
            files.refuse(file.path, _LINK)
        elif _wanted(file.path):
            wanted.append(file)
    objects = stream_objects(repo, (file.oid for file in wanted))
    for file, (_, content) in zip(wanted, objects, strict=True):
        files.add(file.path, content.read() if content.size <= limits.RECORD_BYTES else None)
        if layout.is_record(file.path):
            files.blobs.add(file.oid)
    return files
