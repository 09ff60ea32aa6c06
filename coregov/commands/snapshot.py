"""Telling whether what a command has read still stands, and adding its own writes to that."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Self

from coregov.commands.listing import stamp
from coregov.findings import Finding
from coregov.verifier import subjects, trees
from coregov.verifier.facts import Facts
from coregov.verifier.git import Repository
from coregov.verifier.other_refs import with_other_records
from coregov.verifier.record_files import WorkTreeFiles, load_files
from coregov.verifier.records import layout
from coregov.verifier.records.keys import PublicKey
from coregov.verifier.trust.establish import establish

_PATHS_OF_EACH = ("diff-tree", "--stdin", "--root", "-m", "-r", "-z", "--name-only", "--no-commit-id")


@dataclass(frozen=True)
class Snapshot:
    """It differs once any record, commit, ref or staged file does. `tips` has every work tree's HEAD too."""

    index: object
    refs: bytes
    tips: bytes
    paths: Set[str]

    @classmethod
    def of(cls, repo: Repository) -> Self:
        return cls(
            stamp(repo.git_dir / "index"),
            repo.run("show-ref", "--head", ok=(0, 1)),
            repo.run("rev-list", "--all", "--no-walk", "--"),
            set(WorkTreeFiles(repo).paths),
        )


@dataclass(frozen=True)
class Written:
    """Accesses or evidence that `key` signed, with their rows. `before` is from when all was last read."""

    contents: Mapping[str, bytes]
    key: PublicKey
    before: Snapshot

    def is_all_that_is_new(self, repo: Repository, now: Snapshot) -> bool:
        """git doesn't take coregov's lock, so a pull or a fetch can have brought records at any time."""
        known = b"".join(b"^%b\n" % tip for tip in self.before.tips.split())
        commits = repo.run("rev-list", "--all", "--ignore-missing", "--stdin", input=known)
        committed = trees.fields_of(repo.run(*_PATHS_OF_EACH, "--", *layout.FOLDERS, input=commits))
        return now.paths == {*self.before.paths, *self.contents} and self.contents.keys() >= set(committed)

    def added_to(self, repo: Repository, facts: Facts) -> Facts:
        """The subjects are looked at again, since no snapshot shows an edit."""
        files = _InMemory(self.contents)
        new = load_files(
            repo, files, [path for path in files.paths if path not in self.before.paths], [self.key]
        )
        trust = establish(records := [*facts.records, *new.records], facts.pin)
        assert trust.authority, "more records take no root away"
        facts = replace(
            facts,
            records=records,
            trust=trust,
            faults=(*facts.faults, *new.faults),
            digests={**facts.digests, **new.digests},
            rows=facts.rows.plus(self.contents),
            subjects=subjects.present_subjects(repo, repo.head(), trust.authority.registry.lanes),
        )
        return replace(facts, elsewhere=facts.elsewhere and with_other_records(facts, facts.elsewhere.found))


class _InMemory:
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._contents, self.paths, self.faults = contents, sorted(contents), list[Finding]()

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes | None]]:
        return ((path, self._contents[path]) for path in paths)
