"""All the reading that an evaluation needs, done once, into one frozen Facts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from coregov import parallel
from coregov.findings import Finding
from coregov.holdout.audit import audit
from coregov.records import canonical, layout
from coregov.records.body import Body
from coregov.records.envelope import Record
from coregov.records.registry import Root
from coregov.standing.facts import Facts
from coregov.standing.seals import Seals
from coregov.store import reading, writing
from coregov.trust.establish import establish
from coregov.trust.shelf import Shelf
from coregov.trust.signatures import authenticate
from coregov.vcs import subjects, trees
from coregov.vcs.history import Scope
from coregov.vcs.repository import Repository
from coregov.workflow.lost import with_lost

if TYPE_CHECKING:
    from coregov.holdout.age import Identities


@dataclass(frozen=True)
class View:
    """Whose records to read: a commit's, the index's if `staged` is given, or else the work tree's.

    `history` is off for commands that need no audit. `every_ref` widens the audit past the ancestry.
    """

    commit: str | None = None
    staged: Sequence[trees.Staged] | None = None
    history: bool = True
    every_ref: bool = False


def gather(repo: Repository, view: View, pin: str | None, identities: "Identities | None" = None) -> Facts:
    head = view.commit or repo.commit_of("HEAD")
    in_work_tree = view.commit is None and view.staged is None and not repo.bare
    tips = (head, repo.commit_of("MERGE_HEAD") if in_work_tree and view.history else None)
    ancestry = Scope(commits=tuple(filter(None, tips)))
    scope = (
        replace(ancestry, refs=view.every_ref, index=in_work_tree)
        if view.staged is None
        else Scope(staged=True)
    )
    read = _reader(repo, view, head, in_work_tree)
    files = read(["registry", "holdouts"])
    guess = _guessed_search(files)
    with ExitStack() as stack:
        early = (
            stack.enter_context(parallel.ahead(lambda: audit(repo, *guess, scope))) if view.history else None
        )
        files += read(["proposals"])
        checked = authenticate(files.records, each_holds=parallel.each_holds)
        facts = Facts(
            checked.authentic,
            pin,
            establish(checked.authentic, pin),
            (*files.faults, *checked.findings),
            ciphertexts={path: canonical.sha256(data) for path, data in files.ciphertexts.items()},
        )
        again: Mapping[str, Sequence[str]] = {}
        if identities and facts.trust.authority and files.ciphertexts:
            from coregov.workflow.opening import open_seals

            facts, again = open_seals(
                repo, facts, files.ciphertexts, identities, None if in_work_tree else head
            )
        search = _search(facts, again)
        found = early() if early and search == guess else None
    if view.history:
        facts = replace(facts, audit=found or audit(repo, *search, scope))
        if not facts.audit.incomplete:
            facts = with_lost(repo, facts, files, ancestry, view.staged)
    if facts.removed and in_work_tree and repo.config("core.sparseCheckout") == "true":
        hint = f"Run `git sparse-checkout add {' '.join(layout.FOLDERS)}`."
        sparse = Finding("history-incomplete", "this checkout is sparse, and may leave records out", hint)
        facts = replace(facts, faults=(sparse, *facts.faults))
    lanes = facts.trust.authority.registry.lanes if facts.trust.authority else {}
    subjects_of = subjects.present_subjects if in_work_tree else subjects.subjects_at
    return replace(facts, subjects=subjects_of(repo, head if view.staged is None else subjects.INDEX, lanes))


def _reader(
    repo: Repository, view: View, head: str | None, in_work_tree: bool
) -> Callable[[Sequence[str]], reading.Files]:
    """The function that reads some of the three folders."""
    if in_work_tree:
        writing.recover(repo)
        return lambda folders: reading.from_work_tree(repo, folders)
    if view.staged is not None:
        return lambda folders: reading.from_git(repo, trees.files_in_index(repo, folders))
    return lambda folders: reading.from_git(repo, trees.files_at(repo, head, folders) if head else ())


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
    shelf: Shelf

    def takes(self, record: Record[Body]) -> bool:
        return True

    grants = takes


def _guessed_search(files: reading.Files) -> tuple[str, dict[str, Sequence[str]]]:
    """What `_search` will give if every file is what it claims to be. It lets the audit start early."""
    shelf = Shelf(file.claims for file in files.records)
    return "".join(root.id for root in shelf.of(Root)), watched_fingerprints(Seals(_Credulous(shelf)))
