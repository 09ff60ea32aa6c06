"""A subject: the git content under some paths, with the commands that build and run it."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile
from pathlib import Path

from coregov import limits
from coregov.findings import Finding
from coregov.verifier import trees, work_tree
from coregov.verifier.git import Repository
from coregov.verifier.objects import read_blobs
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Lane
from coregov.verifier.trees import File

# Stands for the index where a commit is asked for.
INDEX = ":"
_MOST_ARGUMENTS = 100
_LARGE_BYTES = limits.MIB
_INSTALLED = re.compile(r"(^|/)(site-packages|node_modules)/")
_WILDCARD = re.compile(r"[*?\[]")


def _under(pattern: str, paths: Iterable[str]) -> list[str]:
    """A pattern is a file, a folder or a glob.

    The files that coregov writes are no part of a subject, or recording a claim would make it stale. Any
    other file in their folders is, since it may be code.

    `*` and `**/` both match any number of folders, so a glob never leaves out what some reading would take.
    """
    name = posixpath.normpath(pattern)
    folder, glob = "" if name == "." else f"{name}/", _WILDCARD.search(name) and name.replace("**/", "*")
    found = (
        path
        for path in paths
        if path.startswith(folder)
        or path == name
        or (glob and (fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*")))
    )
    return [path for path in found if not layout.is_ours(path) and path != ".gitattributes"]


def _leads_into(pattern: str, folder: str) -> bool:
    """Whether a pattern names something inside a folder, or is a glob that could match something there."""
    start, *rest = _WILDCARD.split(posixpath.normpath(pattern))
    return start.startswith(f"{folder}/") or (bool(rest) and f"{folder}/".startswith(start))


def folders_of(patterns: Iterable[str]) -> list[str]:
    """Literal paths that hold everything these patterns can match. None at all means the whole tree."""
    names = map(posixpath.normpath, patterns)
    starts = {
        posixpath.dirname(name[: glob.start()]) if (glob := _WILDCARD.search(name)) else name
        for name in names
    }
    return [] if starts & {"", "."} or len(starts) > _MOST_ARGUMENTS else sorted(starts)


def turns_back(text: str) -> bool:
    """Whether a link has `..` after a name. Where it leads then depends on what that name is, if anything."""
    return ".." in dropwhile(("..", ".").__contains__, text.split("/"))


def _target(link: str, text: str) -> str:
    return "." if turns_back(text) else posixpath.normpath(posixpath.join(posixpath.dirname(link), text))


class SubjectTree:
    """The files of a commit that some patterns can reach. A link in a subject brings in what it leads to."""

    def __init__(self, repo: Repository, commit: str | None, patterns: Sequence[str]) -> None:
        def files(under: Sequence[str]) -> list[File]:
            if commit == INDEX:
                return trees.files_in_index(repo, under)
            return trees.files_at(repo, commit, under) if commit else []

        listed = files(folders_of(patterns)) if patterns else []
        if folders_of(patterns) and any(file.mode == trees.SYMLINK for file in listed):
            listed = files(())
        self._files = {file.path: file for file in listed}
        self._submodules = [file.path for file in listed if file.mode == trees.SUBMODULE]
        links = [file for file in listed if file.mode == trees.SYMLINK]
        texts = read_blobs(repo, {link.oid for link in links})
        self._targets = {link.path: _target(link.path, os.fsdecode(texts[link.oid])) for link in links}

    def reach(self, patterns: Sequence[str]) -> list[str]:
        """The patterns, and each place in the repository that their links lead to or through.

        A submodule's files aren't listed, so all of it counts if a pattern could reach any of them.
        """
        reached = list(patterns)
        for pattern in reached:
            crossed = [link for link in self._targets if pattern.startswith(f"{link}/")]
            for place in (
                *crossed,
                *(each for each in self._submodules if _leads_into(pattern, each)),
                *self._globbed_through(pattern),
                *(self._targets[link] for link in _under(pattern, self._targets)),
            ):
                if place not in reached and not f"{place}/".startswith(("/", "../")):
                    reached.append(place)
        return reached

    def _globbed_through(self, pattern: str) -> Iterator[str]:
        """Links to folders in which a glob finds a file, although it doesn't match the link's own name.

        It is taken to find one wherever it could go on into a submodule, or through another such link.
        """
        if not _WILDCARD.search(pattern):
            return
        plain = self._files.keys() - self._targets.keys() - set(self._submodules)
        to_folders = {link: target for link, target in self._targets.items() if target not in plain}
        for link, target in to_folders.items():
            inside = (
                link + path.removeprefix(target) for path in self._files if path.startswith(f"{target}/")
            )
            unlisted = target == "." or any(
                within(each, [target]) or within(target, [each]) for each in (*self._submodules, *to_folders)
            )
            if _under(pattern, inside) or (unlisted and _leads_into(pattern, link)):
                yield link

    def under(self, patterns: Sequence[str]) -> list[File]:
        paths = {path for pattern in patterns for path in _under(pattern, self._files)}
        return [self._files[path] for path in paths]

    def pick(self, patterns: Sequence[str]) -> list[File] | Finding:
        found = {pattern: _under(pattern, self._files) for pattern in self.reach(patterns)}
        for pattern in (pattern for pattern in patterns if not found[pattern]):
            hint = "Commit the code first, or correct the path in the registry: `coregov propose amendment`."
            if pattern.endswith(".sha256"):
                hint = "`coregov checksum LANE` writes an artifact's checksums. Commit them."
            return Finding(
                "bad-subject", f"the subject path {pattern} matches no committed file", hint, pattern
            )
        chosen = {path for paths in found.values() for path in paths}
        return [self._files[path] for path in sorted(chosen, key=os.fsencode)]

    def subjects(self, lanes: Mapping[str, Lane]) -> dict[str, str | Finding]:
        picked = {paths: self.pick(paths) for paths in {lane.paths for lane in lanes.values()}}
        return {
            name: own
            if isinstance(own := picked[lane.paths], Finding)
            else digest_of(own, lane.command, lane.build, lane.model)
            for name, lane in lanes.items()
        }


def digest_of(
    files: Iterable[File], run: Sequence[str], build: Sequence[str] = (), model: str | None = None
) -> str:
    content = b"".join(os.fsencode(f"{file.mode} {file.oid} {file.path}\0") for file in files)
    return canonical.digest({"files": canonical.sha256(content), "run": run, "build": build, "model": model})


def _patterns(lanes: Mapping[str, Lane]) -> list[str]:
    return [path for lane in lanes.values() for path in lane.paths]


def subjects_at(repo: Repository, commit: str | None, lanes: Mapping[str, Lane]) -> dict[str, str | Finding]:
    """Each lane's subject in a commit, or why it has none."""
    return SubjectTree(repo, commit, _patterns(lanes)).subjects(lanes)


def shipped_at(repo: Repository, commit: str, lanes: Mapping[str, Lane]) -> dict[str, str | Finding]:
    """The same, for a commit that no checkout is compared with.

    git can be made to store a tree that is out of order, or has a name twice. A lookup by path then misses
    files that a checkout writes, so the whole tree is listed too.
    """
    every, folders = trees.files_at(repo, commit), folders_of(_patterns(lanes))
    missed = set(every).difference(trees.files_at(repo, commit, folders))
    if trees.are_ambiguous(every) or any(within(file.path, folders) for file in missed):
        message = (
            f"commit {short(commit)} has a malformed tree, so its files can be read in more than one way"
        )
        hint = "`git fsck` names the fault. Ask whoever pushed it why, and use another commit."
        return dict.fromkeys(lanes, Finding("bad-subject", message, hint))
    return subjects_at(repo, commit, lanes)


def _changed(patterns: Sequence[str], paths: Iterable[str]) -> Finding | None:
    changed = sorted({path for pattern in patterns for path in _under(pattern, paths)})
    if not changed:
        return None
    more = f" and {len(changed) - 1} more" if changed[1:] else ""
    message = f"the subject has uncommitted changes, in {changed[0]}{more}"
    return Finding(
        "bad-subject",
        message,
        "`git status` lists them. Commit them, undo them, or have git ignore the files.",
        changed[0],
    )


def present_subjects(
    repo: Repository, head: str | None, lanes: Mapping[str, Lane]
) -> dict[str, str | Finding]:
    """As in HEAD, but a lane has no subject while one of its tracked files is changed."""
    if not lanes:
        return {}
    tree = SubjectTree(repo, head, _patterns(lanes))
    dirty = work_tree.uncommitted(repo, folders_of(tree.reach(_patterns(lanes))), untracked=False)
    committed = tree.subjects(lanes)
    return {name: _changed(tree.reach(lane.paths), dirty) or committed[name] for name, lane in lanes.items()}


def within(path: str, folders: Iterable[str]) -> bool:
    return f"{path}/".startswith(tuple(f"{posixpath.normpath(each)}/" for each in folders))


def large_ignored(repo: Repository, lane: Lane) -> Finding | None:
    """A warning of what looks like weights, which could change with no claim going stale."""
    ask = ("ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *folders_of(lane.subject))
    ignored = [path for path in trees.fields_of(repo.run(*ask)) if not _INSTALLED.search(path)]
    for path in (path for pattern in lane.subject for path in _under(pattern, ignored)):
        file = repo.top / path
        if not within(path, lane.artifacts) and file.is_file() and file.stat().st_size >= _LARGE_BYTES:
            message = f"{path} is large and git ignores it, so no claim says anything about it"
            hint = (
                "If the subject uses it, list it in the lane's `artifacts`, and run `coregov checksum LANE`."
            )
            return Finding("unlisted-artifact", message, hint, path, "warning")
    return None


def stray_files(
    repo: Repository,
    patterns: Sequence[str],
    besides: Collection[Path] = (),
    *,
    strict: bool = False,
    artifacts: Sequence[str] = (),
) -> Finding | None:
    """Any difference from HEAD under these paths, new files included, but for some that can't be code.

    `strict` takes in ignored files, and compares every file's bytes. `artifacts` are left to their checksums.
    """
    converted = set[str]()
    if strict:
        tree = SubjectTree(repo, repo.head(), patterns)
        files = tree.under(patterns := tree.reach(patterns))
        converted = work_tree.converted(repo, (file for file in files if not within(file.path, artifacts)))
    differing = work_tree.uncommitted(repo, folders_of(patterns), untracked=True, ignored=strict)
    differing |= dict.fromkeys(converted, True)

    def harmless(path: str) -> bool:
        return (
            path.endswith(".pub")
            or work_tree.is_bytecode(path)
            or repo.top / path in besides
            or within(path, artifacts)
        )

    found = [path for path, tracked in differing.items() if tracked or not harmless(path)]
    # git lists another repository, or a link to a folder, without the files that a glob would find there.
    folders = [path for path in found if strict and (repo.top / path).is_dir()]
    entered = [path for path in folders if any(_leads_into(each, path.rstrip("/")) for each in patterns)]
    return _changed([*patterns, *entered], found)
