"""Every file and message in a part of history, with the commit and the path where it appears."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from coregov.verifier import trees
from coregov.verifier.git import Repository
from coregov.verifier.objects import read_blobs

_RAW = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
# `-c` lists what a merge has that none of its parents has. So whatever is in any commit is listed for some.
_EACH_COMMIT = ("diff-tree", "--stdin", "--root", "--always", "-c", *_RAW)
_TAG_TARGET = re.compile(rb"object ([0-9a-f]+)\ntype (\w+)\n")


@dataclass(frozen=True)
class Scope:
    """A part of history.

    `refs` is every ref, stash entry and work tree's HEAD, with their ancestry; `commits` the ancestry
    of these; `index` the whole index; `staged` only what the index has changed against HEAD.
    """

    refs: bool = False
    commits: tuple[str, ...] = ()
    index: bool = False
    staged: bool = False

    @property
    def has_history(self) -> bool:
        return self.refs or bool(self.commits)


class Place(NamedTuple):
    """An object in a commit, or outside any. A message's `path` says whose message it is."""

    oid: str
    kind: Literal["blob", "message", "submodule"]
    commit: str | None
    path: str


def walk(repo: Repository, scope: Scope) -> list[Place]:
    """Each place where the scope gains or changes a file, oldest first.

    Raises GitFailed if any is unreadable.
    """
    # Content moves from the index to a commit or a stash, so in this order none slips between the two.
    indexed = list(_in_index(repo, scope))
    behind_refs = list(_behind_refs(repo)) if scope.refs else []
    changes = _changes(repo.run(*_EACH_COMMIT, input=commits(repo, scope))) if scope.has_history else []
    return [*(place for commit in reversed(changes) for place in commit), *behind_refs, *indexed]


def commits(repo: Repository, scope: Scope) -> bytes:
    """The scope's commits, a line each, children before parents."""
    tips = "".join(f"{commit}\n" for commit in scope.commits).encode()
    if scope.refs and repo.commit_of("refs/stash"):
        tips += repo.run("rev-list", "--walk-reflogs", "refs/stash", "--")
    return repo.run("rev-list", "--date-order", *["--all"] * scope.refs, "--stdin", input=tips)


def beyond(repo: Repository, head: str | None, under: Sequence[str]) -> list[Place]:
    """The places under some paths that any ref has, and `head`'s ancestry doesn't."""
    others = repo.run("rev-list", "--all", *([f"^{head}"] if head else []), "--")
    changes = _changes(repo.run(*_EACH_COMMIT, "--", *under, input=others)) if others else []
    return [place for commit in changes for place in commit]


def _in_index(repo: Repository, scope: Scope) -> Iterator[Place]:
    if repo.bare or not (scope.index or scope.staged):
        return
    if not scope.index and (head := repo.head()):
        yield from _changes(repo.run("diff-index", "--cached", *_RAW, head, "--"))[0]
    else:
        yield from (_file(file.mode, file.oid, None, file.path) for file in trees.files_in_index(repo))


def _file(mode: str, oid: str, commit: str | None, path: str) -> Place:
    return Place(oid, "submodule" if mode == trees.SUBMODULE else "blob", commit, path)


def _changes(raw: bytes) -> list[list[Place]]:
    """git's raw diff, commit by commit.

    A file has a colon for each parent, all modes, all ids and a status.
    """
    found: list[list[Place]] = [[]]
    fields, commit = iter(os.fsdecode(raw).split("\0")[:-1]), None
    for field in fields:
        if not field.startswith(":"):
            commit = field
            found.append([Place(commit, "message", commit, "(commit message)")])
            continue
        words, path = field.split(), next(fields)
        if words[-2].strip("0"):
            found[-1].append(_file(words[field.count(":")], words[-2], commit, path))
    return found


def _behind_refs(repo: Repository) -> Iterator[Place]:
    """What refs reach without a commit: tags, tags of tags, and trees or blobs that are named directly."""
    listing = repo.run("for-each-ref", "--format=%(objectname) %(objecttype) %(refname)")
    refs = [os.fsdecode(line).split(" ", 2) for line in listing.splitlines()]
    targets: dict[str, tuple[str, str]] = {}
    unread = {oid for oid, kind, _ in refs if kind == "tag"}
    while unread:
        for oid, content in read_blobs(repo, unread).items():
            if target := _TAG_TARGET.match(content):
                targets[oid] = (target[1].decode(), target[2].decode())
        unread = {
            targets[oid][0] for oid in unread & targets.keys() if targets[oid][1] == "tag"
        } - targets.keys()
    for oid, kind, name in refs:
        tags = []
        while oid in targets:
            tags.append(oid)
            oid, kind = targets[oid]
        label = f"(message of tag {name.removeprefix('refs/tags/')})"
        yield from (Place(tag, "message", oid if kind == "commit" else None, label) for tag in tags)
        if kind == "blob":
            yield Place(oid, "blob", None, f"({name})")
        elif kind == "tree":
            for file in trees.files_at(repo, oid):
                yield _file(file.mode, file.oid, None, f"{file.path} (in a tree that a ref names)")
