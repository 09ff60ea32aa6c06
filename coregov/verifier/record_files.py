"""The files of the three governance folders, in the work tree or in git, and the records in them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from coregov import limits
from coregov.findings import Finding
from coregov.verifier import trees
from coregov.verifier.evidence.row_store import digest_of_rows, without_rows
from coregov.verifier.git import Repository
from coregov.verifier.objects import stream_objects
from coregov.verifier.records import canonical, envelope, layout
from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record, Unverified
from coregov.verifier.records.keys import PublicKey
from coregov.verifier.trust.signatures import authenticate

_LINK = "a symbolic link or a submodule can't stand among the records"
# Format 1 evidence holds its rows, so only this much is parsed before its signatures are checked.
_BATCH_BYTES = 2 * limits.MIB


def _no_record(path: str, reason: str) -> Finding:
    return Finding("bad-record", f"this is no record: {reason}", envelope.remove_or_restore(path), path)


def _wanted(path: str) -> bool:
    return layout.is_record(path) or layout.is_rows(path) or layout.is_ciphertext(path)


class Files(Protocol):
    """`paths` are the records, rows and ciphertexts. `faults` are about what can't be any of those."""

    paths: list[str]
    faults: list[Finding]

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        """Each path with its content, or with None if it is past the limit on size."""


class WorkTreeFiles:
    def __init__(self, repo: Repository) -> None:
        self._top, self.paths, self.faults = os.fspath(repo.top), list[str](), list[Finding]()
        found = {entry.name: entry for entry in os.scandir(self._top)}
        # A record is written after all that it names. So in this order, no write that is under way shows in
        # part.
        for folder in ("proposals", "holdouts", "registry"):
            self._add([(folder, found[folder])] if folder in found else [])
        self.paths.sort()

    def _inside(self, folder: str) -> list[tuple[str, os.DirEntry[str]]]:
        return [(f"{folder}/{child.name}", child) for child in os.scandir(f"{self._top}/{folder}")]

    def _add(self, entries: list[tuple[str, os.DirEntry[str]]]) -> None:
        for path, entry in entries:
            if entry.is_symlink():
                self.faults.append(_no_record(path, _LINK))
            elif entry.is_dir():
                entries += self._inside(path)
            elif _wanted(path) and entry.is_file():
                self.paths.append(path)
            elif _wanted(path):
                self.faults.append(_no_record(path, "it is not an ordinary file"))

    def expected(self, repo: Repository) -> Mapping[str, bool]:
        """The paths that git's index says should be here, and whether the checkout skips each."""
        return trees.skipped_in_index(repo, layout.FOLDERS)

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        for path in paths:
            with open(f"{self._top}/{path}", "rb", buffering=0) as stream:
                yield (
                    path,
                    stream.readall() if os.fstat(stream.fileno()).st_size <= limits.RECORD_BYTES else None,
                )


class GitFiles:
    def __init__(self, repo: Repository, listed: Iterable[trees.File]) -> None:
        self._repo, self._oids, self.faults = repo, dict[str, list[str]](), list[Finding]()
        for file in listed:
            if file.mode in (trees.SYMLINK, trees.SUBMODULE):
                self.faults.append(_no_record(file.path, _LINK))
            elif _wanted(file.path):
                # A path has several versions in a conflict, and in history.
                self._oids.setdefault(file.path, []).append(file.oid)
        self.paths = sorted(self._oids)

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        versions = [(path, oid) for path in paths for oid in self._oids[path]]
        objects = stream_objects(self._repo, [oid for _, oid in versions])
        for (path, _), (_, content) in zip(versions, objects, strict=True):
            yield path, content.read() if content.size <= limits.RECORD_BYTES else None


def content_of(files: Files, path: str) -> bytes | None:
    """One file's content, or None if it isn't among the files, or has gone since they were listed."""
    try:
        return dict(files.read([path]))[path] if path in files.paths else None
    except FileNotFoundError:
        return None


@dataclass
class Loaded:
    """What some files hold. `blob_of` has the id that git has, or would have, for each record's file."""

    faults: list[Finding] = field(default_factory=list)
    keys: dict[str, PublicKey] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    blob_of: dict[Record[Body], str] = field(default_factory=dict)

    @property
    def records(self) -> list[Record[Body]]:
        return list(self.blob_of)


def load_files(
    repo: Repository, files: Files, paths: Sequence[str], keys: Iterable[PublicKey] = ()
) -> Loaded:
    """Read some of the files.

    A record comes out only if its signature holds, by a key that they or `keys` have.
    """
    loaded = Loaded(faults=list(files.faults), keys={key.id: key for key in keys})
    # The registry lists the keys, so all of it is parsed before any signature is checked.
    ordered = sorted(paths, key=lambda path: not path.startswith("registry/"))
    batch, filled = dict[Unverified, str](), 0
    for path, data in files.read(ordered):
        if filled > _BATCH_BYTES and not path.startswith("registry/"):
            _check(batch, loaded)
            batch, filled = {}, 0
        try:
            if data is None:
                raise ValueError(f"it is larger than {limits.RECORD_BYTES // limits.MIB} MiB")
            if layout.is_ciphertext(path):
                loaded.digests[path] = canonical.sha256(data.replace(b"\r\n", b"\n"))
            elif layout.is_rows(path):
                loaded.digests[path] = digest_of_rows(path, data)
            else:
                file = envelope.parse(path, data)
                batch[file] = repo.blob_id(data)
                filled += len(data)
                loaded.keys |= {key.id: key for key in file.listed_keys()}
        except ValueError as error:
            loaded.faults.append(_no_record(path, str(error)))
    _check(batch, loaded)
    return loaded


def _check(batch: Mapping[Unverified, str], loaded: Loaded) -> None:
    for each, blob in zip(authenticate(list(batch), loaded.keys), batch.values(), strict=True):
        if isinstance(each, Finding):
            loaded.faults.append(each)
        else:
            loaded.blob_of[without_rows(each)] = blob
