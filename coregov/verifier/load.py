"""All the reading that an evaluation needs, in order, into one frozen Facts. Nothing is written."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from coregov.findings import Finding
from coregov.verifier import history, subjects, trees
from coregov.verifier.audit import History, Scan, audit, read_history, scan_objects
from coregov.verifier.evidence.row_store import RowStore
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Facts, Opened
from coregov.verifier.git import Repository
from coregov.verifier.history import Place, Scope
from coregov.verifier.other_refs import elsewhere
from coregov.verifier.record_files import Files, GitFiles, WorkTreeFiles, content_of, load_files
from coregov.verifier.records import layout
from coregov.verifier.removed_records import with_removed
from coregov.verifier.trust.establish import establish


@dataclass(frozen=True)
class Checkout:
    """Whose records to read: a commit's, the index's if `staged` is given, or else the work tree's.

    `every_ref` widens the audit past the ancestry. `history` is off only for commands that grant nothing.
    `whole` demands every committed file that is still in git's index, as a command that adds to them must.
    `other_refs` asks for their records even where no lane is pinned.
    """

    commit: str | None = None
    staged: Sequence[trees.Staged] | None = None
    history: bool = True
    every_ref: bool = False
    whole: bool = False
    other_refs: bool = False


@dataclass(frozen=True)
class KeyHolderChecks:
    """What someone who can decrypt the seals adds. Each part gives the rules more to refuse, and no more."""

    opened: Mapping[str, Opened]
    faults: Sequence[Finding]
    fingerprints: Mapping[str, Sequence[str]]


# Given the facts so far, the files, and the commit that they are from unless it is the work tree.
OpenSeals = Callable[[Facts, Files, str | None], KeyHolderChecks]


def load(
    repo: Repository,
    checkout: Checkout,
    pin: str | None,
    *,
    open_seals: OpenSeals | None = None,
    scan: Scan = scan_objects,
    select: Callable[[Files], Sequence[str]] | None = None,
    listing: Callable[[Repository], WorkTreeFiles] = WorkTreeFiles,
) -> Facts:
    """`verify` and `require` pass none of the last three: they read all of history, and every file."""
    # HEAD is fixed before any file is listed, so that a record committed meanwhile can't look removed.
    head = checkout.commit or repo.head()
    in_work_tree = checkout.commit is None and checkout.staged is None and not repo.bare
    merged = repo.commit_of("MERGE_HEAD") if in_work_tree and (repo.git_dir / "MERGE_HEAD").exists() else None
    ancestry = Scope(commits=tuple(filter(None, (head, merged))))
    scope = (
        replace(ancestry, refs=checkout.every_ref, index=in_work_tree)
        if checkout.staged is None
        else Scope(staged=True)
    )
    with ThreadPoolExecutor(1) as thread:
        # git walks history in its own process while the records are read here.
        walked = thread.submit(read_history, repo, scope) if checkout.history else None
        on_disk = listing(repo) if in_work_tree else None
        files = on_disk or _from_git(repo, checkout, head)
        present = load_files(repo, files, select(files) if select else files.paths)
    facts = Facts(
        present.records,
        pin,
        establish(present.records, pin),
        present.faults,
        digests=present.digests,
        rows=RowStore(partial(content_of, files)),
        left_out=_left_out(repo, on_disk, checkout.whole or not checkout.history) if on_disk else None,
    )
    authority, more = facts.trust.authority, KeyHolderChecks({}, (), {})
    if authority and open_seals:
        more = open_seals(facts, files, None if in_work_tree else head)
        facts = replace(facts, opened=more.opened, faults=(*facts.faults, *more.faults))
    if walked:
        wanted = {**Seals(authority, facts.opened).fingerprints(), **more.fingerprints} if authority else {}
        found = audit(repo, authority.root if authority else "", wanted, walked.result(), scan)
        committed = _committed(repo, checkout, ancestry, walked.result())
        firsts = {
            each.path: each.commit
            for each in reversed(committed)
            if each.commit and layout.is_rows(each.path)
        }
        facts = replace(facts, audit=found, committed_in=firsts)
        # An incomplete audit stops every claim by itself, and the former records may be what is unreadable.
        facts = facts if found.incomplete else with_removed(repo, facts, present, committed)
    lanes = facts.trust.authority.registry.lanes if facts.trust.authority else {}
    pinned = any(lane.pins for lane in lanes.values()) and select is None and checkout.staged is None
    if (checkout.other_refs or pinned) and not facts.audit.incomplete:
        # Unless history was read, nothing has told of a record that this branch had and removed, as after
        # `git merge -s ours`. So then its own commits are searched as well.
        audited = head if checkout.history else None
        facts = replace(facts, elsewhere=elsewhere(repo, audited, facts, present, select))
    if in_work_tree:
        return replace(facts, subjects=subjects.present_subjects(repo, head, lanes))
    return replace(
        facts, subjects=subjects.subjects_at(repo, head if checkout.staged is None else subjects.INDEX, lanes)
    )


def _from_git(repo: Repository, checkout: Checkout, head: str | None) -> Files:
    if checkout.staged is not None:
        return GitFiles(repo, trees.files_in_index(repo, layout.FOLDERS))
    return GitFiles(repo, trees.files_at(repo, head, layout.FOLDERS) if head else ())


def _committed(repo: Repository, checkout: Checkout, ancestry: Scope, walked: History) -> Sequence[Place]:
    """The places whose records have to be here still.

    Other branches may have records that this one hasn't yet.
    """
    if checkout.staged is not None:
        return [
            Place(each.before, "blob", ancestry.commits[0], each.path)
            for each in checkout.staged
            if each.before
        ]
    if not checkout.every_ref or walked.incomplete:
        return walked.places
    own = set(history.commits(repo, ancestry).decode().split())
    return [place for place in walked.places if place.commit in own]


def _left_out(repo: Repository, files: WorkTreeFiles, whole: bool) -> Finding | None:
    """Why the work tree doesn't show all of the records that git's index has."""
    listed = set(files.paths)
    absent = {
        path: skipped
        for path, skipped in files.expected(repo).items()
        if path not in listed and layout.is_ours(path)
    }
    for folder in layout.FOLDERS if absent else ():
        if (repo.top / folder).exists() and folder not in os.listdir(repo.top):
            message = (
                f"this disk ignores letter case, and has {folder}/ under another spelling, which hides its "
                "records"
            )
            hint = f"Move your own files out of that folder, and rename it to {folder}."
            return Finding("history-incomplete", message, hint, folder)
    # One that is there by now was written by another command, just after the files were listed.
    absent = {path: skipped for path, skipped in absent.items() if not os.path.lexists(f"{repo.top}/{path}")}
    if any(absent.values()):
        cone = repo.config("core.sparsecheckoutcone") == "true"
        patterns = layout.FOLDERS if cone else [f"'/{folder}/**'" for folder in layout.FOLDERS]
        hint = f"Run `git sparse-checkout add {' '.join(patterns)}`."
        return Finding("history-incomplete", "this checkout is sparse, and leaves records out", hint)
    # Where history is read, it tells of each removed record, and lets a file go that never was one.
    head = repo.head() if absent and whole else None
    if head and (
        committed := absent.keys() & {file.path for file in trees.files_at(repo, head, layout.FOLDERS)}
    ):
        path = min(committed)
        restore = f"git ls-files --deleted -z -- {' '.join(layout.FOLDERS)} | git checkout-index -z --stdin"
        hint = f"Restore what is missing: `{restore}`. If it never was a record, remove it from the index."
        return Finding("history-incomplete", f"{path} is committed, and not in the work tree", hint, path)
    return None
