"""The files of a commit or of the index, and how the index and the work tree differ from HEAD."""

import os
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from coregov.findings import bad_input
from coregov.verifier.git import Repository

SYMLINK, SUBMODULE = "120000", "160000"


class File(NamedTuple):
    mode: str
    oid: str
    path: str


class Staged(NamedTuple):
    """A path that the index changes. `before` is its blob in HEAD, if it had one."""

    path: str
    before: str | None


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def must_be_commit(repo: Repository, revision: str) -> str:
    commit = repo.commit_of(revision)
    if commit is None:
        raise bad_input(
            f"{revision} is not a commit here", "Name a commit, branch or tag; fetch it if need be."
        )
    return commit


def files_at(repo: Repository, commit: str, under: Sequence[str] = ()) -> list[File]:
    listing = (line.split("\t", 1) for line in _fields(repo.run("ls-tree", "-r", "-z", commit, "--", *under)))
    return [File(facts[:6], facts.rpartition(" ")[2], path) for facts, path in listing]


def content_at(repo: Repository, commit: str, path: str) -> bytes | None:
    name = posixpath.normpath(path)
    found = [
        file for file in files_at(repo, commit, [name]) if file.path == name and file.mode.startswith("100")
    ]
    return repo.run("cat-file", "blob", found[0].oid) if found else None


def files_in_index(repo: Repository, under: Sequence[str] = ()) -> list[File]:
    """A path in conflict is listed once for each side."""
    listing = (line.split("\t", 1) for line in _fields(repo.run("ls-files", "--stage", "-z", "--", *under)))
    return [File(facts[:6], facts[7:-2], path) for facts, path in listing]


def staged(repo: Repository) -> list[Staged]:
    raw = ("--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
    output = repo.run("diff-index", *raw, "HEAD", "--", ok=(0, 128))
    if not output and repo.commit_of("HEAD") is None:
        return [Staged(file.path, None) for file in files_in_index(repo)]
    fields = _fields(output or repo.run("diff-index", *raw, "HEAD", "--"))
    olds = (facts.split()[2] for facts in fields[::2])
    return [
        Staged(path, old if old.strip("0") else None) for old, path in zip(olds, fields[1::2], strict=True)
    ]


def uncommitted(
    repo: Repository, under: Sequence[str], *, untracked: bool, submodules: bool
) -> dict[str, bool]:
    """Each path that differs from HEAD, and whether git tracks it."""
    ask = ("status", "--porcelain", "-z", "--no-renames", f"--untracked-files={'all' if untracked else 'no'}")
    # Looking inside a submodule would run git there, with that repository's settings.
    inside = f"--ignore-submodules={'none' if submodules else 'dirty'}"
    options = _without_local_filters(repo)
    entries = _fields(repo.run(*options, *ask, inside, "--", *under))
    return {entry[3:]: entry[:2] != "??" for entry in entries} | dict.fromkeys(
        _overlooked(repo, under, options), True
    )


def _overlooked(repo: Repository, under: Sequence[str], options: Sequence[str]) -> list[str]:
    """Changed files that git was told not to look at, by `--assume-unchanged` or `--skip-worktree`."""
    listing = (
        line.split("\t", 1) for line in _fields(repo.run("ls-files", "--stage", "-v", "-z", "--", *under))
    )
    marked = {
        path: facts.split()[2]
        for facts, path in listing
        if facts[0] in "hsS" and facts[2:5] == "100" and "\n" not in path and (repo.top / path).is_file()
    }
    if not marked:
        return []
    asked = b"".join(os.fsencode(f"./{path}\n") for path in marked)
    now = repo.run(*options, "hash-object", "--stdin-paths", input=asked).decode().split()
    return [path for (path, oid), found in zip(marked.items(), now, strict=True) if found != oid]


def _without_local_filters(repo: Repository) -> list[str]:
    """Options that turn off the filters of the repository's own config, which could run its scripts."""
    ask = (
        "config",
        "-z",
        "--show-scope",
        "--name-only",
        "--get-regexp",
        r"^filter\..*\.(clean|process|required)$",
    )
    fields = _fields(repo.run(*ask, ok=(0, 1)))
    own = (
        name for scope, name in zip(fields[::2], fields[1::2], strict=True) if scope in ("local", "worktree")
    )
    return [option for name in own for option in ("--config-env", f"{name}=COREGOV_NOTHING")]


def branch_ahead_with(repo: Repository, path: str) -> str | None:
    """A branch, local or fetched, that descends from HEAD and differs from it at this path."""
    ask = ("for-each-ref", "--contains=HEAD", "--format=%(refname)", "refs/heads", "refs/remotes")
    branches = repo.text(*ask, ok=(0, 128, 129)).split()
    asked = os.fsencode("".join(f"{name}:{path}\n" for name in ("HEAD", *branches)))
    here, *there = repo.run("cat-file", "--batch-check=%(objectname)", input=asked).splitlines()
    differing = (name for name, oid in zip(branches, there, strict=True) if oid != here and oid.isalnum())
    return next((name.split("/", 2)[2] for name in differing), None)
