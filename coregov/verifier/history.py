"""Which objects a part of history holds, and where each first appears."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Literal, NamedTuple

from coregov.limits import MIB
from coregov.verifier.git import Repository
from coregov.verifier.objects import LITTLE_MEMORY, stream_objects, whole_lines

_RAW = ("-r", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
# `-c` lists what a merge has that none of its parents has.
_EACH_COMMIT = ("diff-tree", "--stdin", "--root", "--always", "-c", *_RAW)
_SUBMODULE = b"160000"
# Without `-z`, git quotes a tab in a path, so the only tab of a line follows the new id and the status.
_NEW_ID = re.compile(rb" (?!0+ )([0-9a-f]{40,}+) [A-Z]+\t")
_INDEXED = re.compile(rb"\0(?:160000|[0-7]+ ([0-9a-f]+))")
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


class Snapshot(NamedTuple):
    """A scope at one moment, as git listed it. What other commands stage or commit later is no part.

    `entries` has the index, `refs` a line for each ref, and `commits` a line each, parents first.
    """

    entries: bytes
    refs: bytes
    commits: bytes


def snapshot(repo: Repository, scope: Scope) -> Snapshot:
    # Content moves from the index to a commit or a stash, so in this order none slips between the two.
    index = _index(repo) if scope.index or scope.staged else b""
    form = "--format=%(objectname) %(objecttype) %(refname)"
    return Snapshot(index, repo.run("for-each-ref", form) if scope.refs else b"", _commits(repo, scope))


def locate(repo: Repository, scope: Scope, oids: Iterable[str]) -> dict[str, list[tuple[str | None, str]]]:
    """For those of the blobs that are in scope, each path with its first commit, oldest first."""
    wanted = set(oids)
    firsts: dict[str, dict[str, str | None]] = defaultdict(dict)
    for place in places(repo, snapshot(repo, scope)) if wanted else ():
        if place.oid in wanted and place.kind == "blob":
            firsts[place.oid].setdefault(place.path, place.commit)
    return {oid: [(commit, path) for path, commit in paths.items()] for oid, paths in firsts.items()}


def read_blobs(repo: Repository, oids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for oid, content in stream_objects(repo, oids):
        yield oid, content.read()


def places(repo: Repository, seen: Snapshot) -> Iterator[Place]:
    """Every blob, message and submodule, oldest first. This compares the trees of all commits."""
    if seen.commits:
        with repo.stream(*LITTLE_MEMORY, *_EACH_COMMIT, "-z", input=seen.commits) as out:
            yield from _changes(_fields(out))
    yield from _behind_refs(repo, seen.refs)
    yield from _entries(seen.entries)


def all_among(repo: Repository, seen: Snapshot, ids: set[bytes]) -> bool:
    """Whether each of `places` is one of these objects, and none a submodule. Far quicker than they are."""
    commits = seen.commits.split()
    if not ids.issuperset(commits):
        return False
    if commits:
        # Trees are stored as changes to newer ones, so from the newest git needs to keep few in mind.
        newest_first, among = b"\n".join([*reversed(commits), b""]), True
        ask = (*LITTLE_MEMORY, "-c", "core.deltaBaseCacheLimit=4m", *_EACH_COMMIT)
        with repo.stream(*ask, input=newest_first) as out:
            for lines in whole_lines(out):
                among = among and _SUBMODULE + b" " not in lines and ids.issuperset(_NEW_ID.findall(lines))
        if not among:
            return False
    behind_refs = (place.oid.encode() for place in _behind_refs(repo, seen.refs))
    # For a submodule the pattern gives an empty id.
    return ids.issuperset(behind_refs) and ids.issuperset(_INDEXED.findall(b"\0" + seen.entries))


def _commits(repo: Repository, scope: Scope) -> bytes:
    if not scope.has_history:
        return b""
    tips = "".join(f"{commit}\n" for commit in scope.commits).encode()
    if scope.refs and repo.commit_of("refs/stash"):
        tips += repo.run("rev-list", "--walk-reflogs", "refs/stash", "--")
    everything = ["--all"] if scope.refs else []
    return repo.run("rev-list", "--date-order", "--reverse", *everything, "--stdin", input=tips)


def in_index(repo: Repository, scope: Scope) -> Iterator[Place]:
    head = repo.commit_of("HEAD") if scope.staged and not scope.index else None
    if repo.bare or not (scope.index or scope.staged):
        return
    if head:
        changes = repo.run("diff-index", "--cached", "-z", *_RAW, head, "--")
        yield from _changes(iter(changes.split(b"\0")[:-1]))
    else:
        yield from _entries(_index(repo))


def _index(repo: Repository) -> bytes:
    return b"" if repo.bare else repo.run("ls-files", "--stage", "-z")


def _entries(index: bytes) -> Iterator[Place]:
    for entry in index.split(b"\0")[:-1]:
        facts, path = entry.split(b"\t", 1)
        mode, oid, _ = facts.split()
        yield _file(mode, oid, None, path)


def submodules_at(repo: Repository, commit: str) -> Iterator[Place]:
    for entry in repo.run("ls-tree", "-r", "-d", "-z", commit).split(b"\0"):
        if entry.startswith(_SUBMODULE):
            facts, path = entry.split(b"\t", 1)
            yield _file(_SUBMODULE, facts.split()[2], commit, path)


def _file(mode: bytes, oid: bytes, commit: str | None, path: bytes) -> Place:
    return Place(oid.decode(), "submodule" if mode == _SUBMODULE else "blob", commit, os.fsdecode(path))


def _fields(out: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := out.read(MIB):
        *fields, rest = (rest + block).split(b"\0")
        yield from fields


def _changes(fields: Iterator[bytes]) -> Iterator[Place]:
    """Read git's raw diff: for each parent a colon, then their modes and ours, their ids and ours."""
    commit = None
    for field in fields:
        if not field.startswith(b":"):
            commit = field.decode()
            yield Place(commit, "message", commit, "(commit message)")
            continue
        facts, path = field.split(), next(fields, b"")
        if facts[-2].strip(b"0"):
            yield _file(facts[field.count(b":")], facts[-2], commit, path)


def _behind_refs(repo: Repository, listing: bytes) -> Iterator[Place]:
    """What refs reach without a commit: tags, tags of tags, and trees or blobs that are named directly."""
    refs = [os.fsdecode(line).split(" ", 2) for line in listing.splitlines()]
    targets: dict[str, tuple[str, str]] = {}
    unread = {oid for oid, kind, _ in refs if kind == "tag"}
    while unread:
        for oid, content in read_blobs(repo, unread):
            if target := _TAG_TARGET.match(content):
                targets[oid] = (target[1].decode(), target[2].decode())
        unread = {targets[oid][0] for oid in unread & targets.keys() if targets[oid][1] == "tag"} - set(
            targets
        )
    trees = []
    for oid, kind, name in refs:
        tags = []
        while oid in targets:
            tags.append(oid)
            oid, kind = targets[oid]
        for tag in tags:
            label = f"(message of tag {name.removeprefix('refs/tags/')})"
            yield Place(tag, "message", oid if kind == "commit" else None, label)
        if kind == "blob":
            yield Place(oid, "blob", None, f"({name})")
        elif kind == "tree":
            trees.append(oid)
    if trees:
        reached = repo.run(
            "rev-list", "--objects", "--filter=object:type=blob", "--stdin", input="\n".join(trees).encode()
        )
        for line in reached.split(b"\n"):
            blob, _, path = os.fsdecode(line).partition(" ")
            if path:
                yield Place(blob, "blob", None, f"{path} (in a tree that a ref names)")
