"""The work tree's files, for a command that needs few of the records, however many there are."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from coregov.verifier.git import Repository
from coregov.verifier.record_files import WorkTreeFiles

_ACCESSES = re.compile("holdouts/[^/]+/access")
_SMALL_BYTES = 64 * 1024
# Windows would change line endings without it.
_BINARY = getattr(os, "O_BINARY", 0)
PROPOSAL_FOLDER = len("proposals/") + 64
_Entries = list[tuple[str, os.DirEntry[str]]]


def stamp(path: Path) -> object:
    """This differs once a file is replaced, as git's index always is, or a folder's names change."""
    return path.exists() and (path.stat().st_ino, path.stat().st_mtime_ns)


class Listing(WorkTreeFiles):
    """It passes over accesses, ratifications and retractions until it is asked for them."""

    def __init__(self, repo: Repository) -> None:
        self.passed_over = set[str]()
        self._stamps = {path: stamp(path) for path in (repo.git_dir / "index", repo.top)}
        self._index: Mapping[str, bool] | None = None
        super().__init__(repo)

    @property
    def is_current(self) -> bool:
        """Whether nothing has been staged since, and no name has come or gone in a folder that was listed."""
        return all(stamp(path) == before for path, before in self._stamps.items())

    def _inside(self, folder: str) -> _Entries:
        if _ACCESSES.fullmatch(folder):
            self.passed_over.add(folder)
            return []
        return self._unusual_in(folder)

    def _unusual_in(self, folder: str) -> _Entries:
        """List a folder's plain records and proposals, and give whatever needs a closer look."""
        place, unusual = Path(self._top, folder), _Entries()
        self._stamps[place] = stamp(place)
        for entry in os.scandir(place):
            path = f"{folder}/{entry.name}"
            if entry.is_file(follow_symlinks=False) and path.endswith(".json"):
                self.paths.append(path)
            # A proposal that ssh-keygen signed has another name, so its folder is listed whole.
            elif (
                folder == "proposals"
                and not entry.is_symlink()
                and os.path.isfile(f"{entry.path}/proposal.json")
            ):
                self.paths.append(f"{path}/proposal.json")
                self.passed_over.add(path)
            else:
                unusual.append((path, entry))
        return unusual

    def enter(self, folders: Iterable[str]) -> None:
        """List these folders after all."""
        if wanted := self.passed_over.intersection(folders):
            self.passed_over -= wanted
            for folder in wanted:
                self._add(self._unusual_in(folder))
            self.paths = list(dict.fromkeys(self.paths))

    def expected(self, repo: Repository) -> Mapping[str, bool]:
        """A file that was passed over isn't missed, unless it is the checkout that leaves it out."""
        index = self._index = super().expected(repo) if self._index is None else self._index
        passed_over = self.passed_over
        return {
            path: index[path]
            for path in index.keys() - self.paths
            if index[path]
            or not (path[:PROPOSAL_FOLDER] in passed_over or path.rpartition("/")[0] in passed_over)
        }

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        """Nearly all records are small, and a file object costs more than reading one does."""
        for path in paths:
            descriptor = os.open(f"{self._top}/{path}", os.O_RDONLY | _BINARY)
            try:
                data = os.read(descriptor, _SMALL_BYTES)
            finally:
                os.close(descriptor)
            if len(data) < _SMALL_BYTES:
                yield path, data
            else:
                yield from super().read([path])
