"""All the reading that an evaluation needs, done once, into one frozen Facts."""

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from coregov import parallel
from coregov.commands import journal
from coregov.findings import Finding
from coregov.leaks.report import Audit
from coregov.verifier import record_files, subjects, trees
from coregov.verifier.audit import audit
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Facts
from coregov.verifier.git import Repository
from coregov.verifier.history import Scope
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.registry import Root
from coregov.verifier.removed_records import with_lost
from coregov.verifier.trust.establish import establish
from coregov.verifier.trust.record_index import RecordIndex
from coregov.verifier.trust.signatures import Checked, authenticate

if TYPE_CHECKING:
    from coregov.commands.age import Identities

_T = TypeVar("_T")


@dataclass(frozen=True)
class Checkout:
    """Whose records to read: a commit's, the index's if `staged` is given, or else the work tree's.

    `history` is off for commands that need no audit. `every_ref` widens the audit past the ancestry.
    """

    commit: str | None = None
    staged: Sequence[trees.Staged] | None = None
    history: bool = True
    every_ref: bool = False


def gather(
    repo: Repository,
    view: Checkout,
    pin: str | None,
    identities: "Identities | None",
    conclude: Callable[[Facts], _T],
) -> _T:
    """What `conclude` makes of the facts.

    While a child checks the signatures, it is also given the facts as they are if all of them hold. That
    conclusion is used only if they do.
    """
    source = _Source(repo, view, pin, identities)
    files = source.read(["registry", "holdouts"])
    guess, hoped = _guessed_search(files), list[_T]()
    with ExitStack() as stack:
        searching = parallel.ahead(lambda: audit(repo, *guess, source.scope))
        early = {_frozen(guess): functools.cache(stack.enter_context(searching))} if view.history else {}
        files += source.read(["proposals"])

        def hope() -> None:
            claimed = Checked(tuple(file.claims for file in files.records), ())
            hoped.append(conclude(source.facts(files, claimed, early)))

        checked = authenticate(
            files.records, each_holds=functools.partial(parallel.each_holds, meanwhile=hope)
        )
        return hoped[0] if hoped and not checked.findings else conclude(source.facts(files, checked, early))


class _Source:
    def __init__(
        self, repo: Repository, view: Checkout, pin: str | None, identities: "Identities | None"
    ) -> None:
        self.repo, self.view, self.pin, self.identities = repo, view, pin, identities
        self.head = view.commit or repo.commit_of("HEAD")
        self.in_work_tree = view.commit is None and view.staged is None and not repo.bare
        merging = self.in_work_tree and (repo.git_dir / "MERGE_HEAD").exists()
        tips = (self.head, repo.commit_of("MERGE_HEAD") if merging else None)
        self.ancestry = Scope(commits=tuple(filter(None, tips)))
        whole = replace(self.ancestry, refs=view.every_ref, index=self.in_work_tree)
        self.scope = whole if view.staged is None else Scope(staged=True)
        if self.in_work_tree:
            journal.recover(repo)

    def read(self, folders: Sequence[str]) -> record_files.Files:
        if self.in_work_tree:
            return record_files.from_work_tree(self.repo, folders)
        if self.view.staged is not None:
            return record_files.from_git(self.repo, trees.files_in_index(self.repo, folders))
        return record_files.from_git(
            self.repo, trees.files_at(self.repo, self.head, folders) if self.head else ()
        )

    def facts(
        self, files: record_files.Files, checked: Checked, early: Mapping[object, Callable[[], Audit]]
    ) -> Facts:
        """`early` has the audit that was started ahead, by what it searches for."""
        repo, view = self.repo, self.view
        facts = Facts(
            checked.authentic,
            self.pin,
            establish(checked.authentic, self.pin),
            (*files.faults, *checked.findings),
            ciphertexts={path: canonical.sha256(data) for path, data in files.ciphertexts.items()},
        )
        again: Mapping[str, Sequence[str]] = {}
        if self.identities and facts.trust.authority and files.ciphertexts:
            from coregov.commands.opening import open_seals

            commit = None if self.in_work_tree else self.head
            facts, again = open_seals(repo, facts, files.ciphertexts, self.identities, commit)
        if view.history:
            search = _search(facts, again)
            started = early.get(_frozen(search))
            facts = replace(facts, audit=started() if started else audit(repo, *search, self.scope))
            if not facts.audit.incomplete:
                facts = with_lost(repo, facts, files, self.ancestry, view.staged)
        if facts.removed and self.in_work_tree and repo.config("core.sparseCheckout") == "true":
            hint = f"Run `git sparse-checkout add {' '.join(layout.FOLDERS)}`."
            sparse = Finding("history-incomplete", "this checkout is sparse, and may leave records out", hint)
            facts = replace(facts, faults=(sparse, *facts.faults))
        lanes = facts.trust.authority.registry.lanes if facts.trust.authority else {}
        subjects_of = subjects.present_subjects if self.in_work_tree else subjects.subjects_at
        return replace(
            facts, subjects=subjects_of(repo, self.head if view.staged is None else subjects.INDEX, lanes)
        )


def _frozen(search: tuple[str, Mapping[str, Sequence[str]]]) -> object:
    return search[0], tuple(search[1].items())


def watched_fingerprints(seals: Seals) -> dict[str, Sequence[str]]:
    """What to search for, by seal. A rekeyed seal repeats another's fingerprints, and is left out."""
    names: dict[object, tuple[str, Sequence[str]]] = {}
    for seal in sorted(seals.watched, key=seals.serves):
        if index := seals.index(seal):
            names[seal.body.lane, seal.body.case_set, index.fingerprints] = (seal.id, index.fingerprints)
    return dict(sorted(names.values()))


def _search(facts: Facts, again: Mapping[str, Sequence[str]]) -> tuple[str, dict[str, Sequence[str]]]:
    """The salt and the fingerprints of the audit."""
    authority = facts.trust.authority
    if authority is None:
        return "", {}
    return authority.root, {**watched_fingerprints(Seals(authority, facts.opened)), **again}


@dataclass(frozen=True)
class _Credulous:
    records: RecordIndex

    def ever_authorized(self, record: Record[Body]) -> bool:
        return True

    authorized_now = ever_authorized


def _guessed_search(files: record_files.Files) -> tuple[str, dict[str, Sequence[str]]]:
    """What `_search` will give if every file is what it claims to be. It lets the audit start early."""
    index = RecordIndex(file.claims for file in files.records)
    return "".join(root.id for root in index.of(Root)), watched_fingerprints(Seals(_Credulous(index)))
