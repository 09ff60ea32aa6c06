"""What coregov changes through git: the index, commits, settings and exclusions.

These run as the user's own git would, with their settings and hooks. GitPython starts them. Its object
model is avoided on purpose: it ignores `GIT_INDEX_FILE`, and fails on index v4, SHA-256 repositories and
paths that aren't UTF-8.
"""

import os
import re
import subprocess
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from coregov.findings import Finding, bad_input
from coregov.verifier.git import GitFailed, Repository, git_failed

_LOCK_TRIES, _LOCK_WAIT_SECONDS = 10, 0.1


def run_git(
    directory: Path, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None
) -> str:
    import git

    runner: Any = git.Git(directory)
    handle = runner.execute(["git", *arguments], istream=subprocess.PIPE, as_process=True, env=env)
    out, err = handle.proc.communicate(input)
    if handle.proc.returncode:
        raise git_failed(arguments, err or out)
    return os.fsdecode(out).strip()


def _listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def stage(repo: Repository, paths: Iterable[str]) -> None:
    """Add files to the index, ignored or not. Editors hold its lock for moments, so try a few times."""
    listing, lock = _listed(paths), repo.git_dir / "index.lock"
    for tries_left in reversed(range(_LOCK_TRIES)):
        try:
            run_git(
                repo.top, "-c", "core.fsmonitor=", "update-index", "--add", "-z", "--stdin", input=listing
            )
            return
        except GitFailed:
            if not (tries_left or lock.exists()):
                raise
            time.sleep(_LOCK_WAIT_SECONDS)
    hint = f"Nothing was written. Wait for the other git command; if none is running, delete {lock}."
    raise bad_input("git's index is locked: index.lock exists", hint)


def commit(repo: Repository, paths: Iterable[str], message: str) -> None:
    """Commit these files alone, through the user's hooks. Files that HEAD has as they are need none."""
    wanted = set(paths)
    changed = os.fsdecode(repo.run("diff", "--cached", "--name-only", "--no-renames", "-z")).split("\0")
    if not wanted.intersection(changed):
        return
    ask = (
        "commit",
        "--quiet",
        "--only",
        f"--message={message}",
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
    )
    try:
        run_git(repo.top, *ask, input=_listed(f":(top,literal){path}" for path in sorted(wanted)))
    except GitFailed as failure:
        hint = "The files are written and staged. Mend what git names, and run `git commit`."
        raise GitFailed(Finding("git-failed", str(failure), hint)) from None


def set_config(repo: Repository, name: str, value: str) -> None:
    run_git(repo.top, "config", "--local", "--replace-all", "--", name, value)


def keep_out(repo: Repository, file: Path) -> str | None:
    """If a file is in the work tree, keep `git add` from taking it, and give its path there."""
    file = file.parent.resolve() / file.name
    if repo.bare or not file.is_relative_to(repo.top) or file.is_relative_to(repo.git_dir):
        return None
    path = file.relative_to(repo.top).as_posix()
    line = os.fsencode("/" + re.sub(r"([\\*?\[ !#])", r"\\\1", path).replace("\n", "?"))
    exclude = repo.common_dir / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    if not exclude.exists() or line not in exclude.read_bytes().splitlines():
        with exclude.open("ab") as stream:
            stream.write(b"\n%b\n" % line)
    return path
