"""The files of a subject: finding them in history, and writing them out to be run."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from coregov import limits
from coregov.findings import Finding, Refused, bad_input
from coregov.verifier import trees
from coregov.verifier.git import Repository
from coregov.verifier.objects import read_blobs
from coregov.verifier.records.entries import Lane
from coregov.verifier.subjects import SubjectTree, folders_of, subjects_at, turns_back, within
from coregov.verifier.trees import File, files_at


def content_at(repo: Repository, commit: str, path: str) -> bytes | None:
    name = posixpath.normpath(path)
    found = [
        file for file in files_at(repo, commit, [name]) if file.path == name and file.mode.startswith("100")
    ]
    return repo.run("cat-file", "blob", found[0].oid) if found else None


def files_of(repo: Repository, commit: str | None, patterns: Sequence[str]) -> list[File]:
    """Raises Refused if a pattern matches nothing."""
    picked = SubjectTree(repo, commit, patterns).pick(patterns)
    if isinstance(picked, Finding):
        raise Refused(picked)
    return picked


def folders_with(repo: Repository, lane: Lane, *commits: str) -> list[str]:
    """Paths that hold all of the subject in these commits. None, for the whole tree, if a link leads out."""
    folders = folders_of(lane.paths)
    for commit in commits if folders else ():
        picked = SubjectTree(repo, commit, lane.paths).pick(lane.paths)
        if not isinstance(picked, Finding) and not all(within(file.path, folders) for file in picked):
            return []
    return folders


def commit_with(repo: Repository, lane: Lane, subject: str) -> str | None:
    """HEAD if it has this subject; else the commit before it that last brought the subject about."""
    head = repo.commit_of("HEAD")
    if head is None or subjects_at(repo, head, {"": lane})[""] == subject:
        return head
    # The subject is the same from one change under its paths to the next, so only those need a look.
    changes = repo.text(
        "rev-list",
        "--full-history",
        f"--max-count={limits.COMMITS_SEARCHED}",
        head,
        "--",
        *folders_with(repo, lane, head),
    )
    return next(
        (each for each in changes.split() if subjects_at(repo, each, {"": lane})[""] == subject), None
    )


def export_files(repo: Repository, files: Sequence[File], folder: Path) -> None:
    """Write files as git stores them, with no filter run, into an empty folder."""
    for file in files:
        if file.mode == trees.SUBMODULE or {"..", ".git"} & set(file.path.lower().split("/")):
            hint = "Commit its files in its place, or leave it out of the lane's `subject`."
            raise bad_input(f"{file.path} is a submodule or an unsafe path, and can't be exported", hint)
    blobs = read_blobs(repo, {file.oid for file in files})
    for file in files:
        # It could lead nowhere in the export, and to other code in a checkout.
        if file.mode == trees.SYMLINK and turns_back(os.fsdecode(blobs[file.oid])):
            hint = "Commit a link that goes straight to its target."
            raise bad_input(f"{file.path} is a link with `..` after a name", hint, file.path)
    for file in files:
        (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
    for file in files:
        path = folder / file.path
        if file.mode == trees.SYMLINK:
            path.symlink_to(os.fsdecode(blobs[file.oid]))
        else:
            with path.open("xb") as stream:
                stream.write(blobs[file.oid])
            path.chmod(0o755 if file.mode == "100755" else 0o644)
    for file in files:
        if not Path(os.path.realpath(folder / file.path)).is_relative_to(folder.resolve()):
            hint = "Commit the content itself, so that it is part of the subject."
            raise bad_input(f"{file.path} is a link that leads out of the subject", hint, file.path)
