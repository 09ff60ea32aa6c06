"""The files of the three governance folders: in the work tree, in a commit, or in the index."""

import hashlib
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from coregov import limits
from coregov.findings import Finding
from coregov.verifier import trees
from coregov.verifier.git import Repository
from coregov.verifier.objects import stream_objects
from coregov.verifier.records import envelope, layout
from coregov.verifier.records.envelope import Unverified

_LINK = "a symbolic link or a submodule can't stand among the records"


@dataclass
class Files:
    """`blobs` are the ids that git has, or would have, for the records' files."""

    records: list[Unverified] = field(default_factory=list)
    ciphertexts: dict[str, bytes] = field(default_factory=dict)
    faults: list[Finding] = field(default_factory=list)
    blobs: set[str] = field(default_factory=set)

    def __add__(self, other: "Files") -> "Files":
        return Files(
            self.records + other.records,
            self.ciphertexts | other.ciphertexts,
            self.faults + other.faults,
            self.blobs | other.blobs,
        )

    def refuse(self, path: str, reason: str) -> None:
        hint = envelope.remove_or_restore(path)
        self.faults.append(Finding("bad-record", f"this is no record: {reason}", hint, path))

    def add(self, path: str, data: bytes | None) -> None:
        """`data` is None for a file past the limit."""
        if data is None:
            self.refuse(path, f"it is larger than {limits.RECORD_BYTES // limits.MIB} MiB")
        elif path.endswith(".json"):
            try:
                self.records.append(envelope.parse(path, data))
            except ValueError as error:
                self.refuse(path, str(error))
        else:
            self.ciphertexts[path] = data.replace(b"\r\n", b"\n")


def _wanted(path: str) -> bool:
    return layout.is_record(path) or layout.is_ciphertext(path)


def _walk(top: str, folders: Sequence[str]) -> dict[str, os.DirEntry[str]]:
    entries = [(entry.name, entry) for entry in os.scandir(top) if entry.name in folders]
    found = {}
    for path, entry in entries:
        if entry.is_dir(follow_symlinks=False):
            entries += [(f"{path}/{child.name}", child) for child in os.scandir(entry.path)]
        else:
            found[path] = entry
    return found


def _content(path: str) -> bytes | None:
    with io.FileIO(path) as stream:
        size = os.fstat(stream.fileno()).st_size
        return stream.read(size) if size <= limits.RECORD_BYTES else None


def from_work_tree(repo: Repository, folders: Sequence[str] = layout.FOLDERS) -> Files:
    files, algorithm = Files(), getattr(hashlib, repo.object_format)
    entries = _walk(os.fspath(repo.top), folders)
    for path in sorted(entries):
        entry = entries[path]
        if entry.is_symlink():
            files.refuse(path, _LINK)
        elif not _wanted(path):
            continue
        elif not entry.is_file():
            files.refuse(path, "it is not an ordinary file")
        else:
            files.add(path, data := _content(entry.path))
            if data is not None and path.endswith(".json"):
                files.blobs.add(algorithm(b"blob %d\0%b" % (len(data), data)).hexdigest())
    return files


def from_git(repo: Repository, listed: Iterable[trees.File]) -> Files:
    files, wanted = Files(), []
    for file in listed:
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
