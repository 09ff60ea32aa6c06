"""A git repository, reached through git's plumbing alone.

GitPython serves as the runner. Its object model is avoided on purpose: it ignores `GIT_INDEX_FILE`,
and fails on index v4, SHA-256 repositories and paths that aren't UTF-8.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from coregov.findings import BadInput, Finding, bad_input

_ENVIRONMENT = {
    # History is read as it is stored, with nothing substituted and nothing fetched.
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": os.devnull,
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    # `--config-env NAME=COREGOV_NOTHING` empties a setting, even one with `=` in its name.
    "COREGOV_NOTHING": "",
}
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "advice.graftFileDeprecated=false")


class GitFailed(BadInput):
    """git itself refused or failed."""


def _failure(arguments: Sequence[str], stderr: bytes) -> GitFailed:
    said = " ".join(os.fsdecode(stderr).split())[:600]
    verb = next(each for each in arguments if each[0] != "-" and "=" not in each)
    return GitFailed(
        Finding("git-failed", f"git {verb} failed: {said}", "Mend what git names, and try again.")
    )


def _start(directory: Path, arguments: Sequence[str], stdin: int | IO[bytes], faithful: bool) -> Any:
    command = ["git", *(_OPTIONS if faithful else ()), *arguments]
    environment = _ENVIRONMENT if faithful else None
    missing = bad_input("git was not found", "Install git, and put it on PATH.")
    try:
        import git
    except ImportError:
        raise missing from None
    try:
        runner: Any = git.Git(directory)
        return runner.execute(command, istream=stdin, as_process=True, env=environment)
    except git.GitCommandNotFound:
        raise missing from None


def _rev_parse(here: Path, *questions: str) -> str:
    handle = _start(here, ["rev-parse", "--path-format=absolute", *questions], subprocess.PIPE, True)
    out, err = handle.proc.communicate()
    if handle.proc.returncode:
        raise bad_input(
            f"git can't use {here}: {' '.join(os.fsdecode(err).split())}",
            "Run coregov inside a git repository, or make one with `git init`.",
        )
    return os.fsdecode(out)


@dataclass(frozen=True)
class Repository:
    """`top` is the top of the work tree, or the git folder of a bare repository."""

    top: Path
    git_dir: Path
    common_dir: Path
    bare: bool
    shallow: bool
    object_format: str

    @classmethod
    def discover(cls, directory: str | os.PathLike[str] = ".") -> Self:
        here = Path(directory).absolute()
        if not here.is_dir():
            raise bad_input(f"{directory} is not a folder", "Name a folder inside a git repository.")
        facts = ("--is-bare-repository", "--is-shallow-repository", "--show-object-format")
        places = ("--git-dir", "--git-common-dir", "--show-cdup")
        bare, shallow, hashes, *paths = _rev_parse(here, *facts, *places).split("\n")[:-1]
        if len(paths) > len(places):
            # A path holds a line feed, so each has to be asked for by itself.
            paths = [answer[:-1] for place in places if (answer := _rev_parse(here, place))]
        git_dir, common_dir, *up = paths
        top = (here.resolve() / up[0]).resolve() if up else Path(git_dir)
        return cls(top, Path(git_dir), Path(common_dir), bare == "true" or not up, shallow == "true", hashes)

    def must_have_work_tree(self) -> None:
        if self.bare:
            raise bad_input(
                "a bare repository has no work tree and no index", "Run this in an ordinary clone."
            )

    def run(
        self, *arguments: str, input: bytes = b"", ok: Sequence[int] = (0,), faithful: bool = True
    ) -> bytes:
        """git's output. `faithful=False` leaves the user's settings alone, for commands that run hooks."""
        handle = _start(self.top, arguments, subprocess.PIPE, faithful)
        out, err = handle.proc.communicate(input)
        if handle.proc.returncode not in ok:
            raise _failure(arguments, err or out)
        return bytes(out)

    def text(self, *arguments: str, ok: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, ok=ok)).strip()

    @contextmanager
    def stream(self, *arguments: str, input: bytes | IO[bytes] = b"") -> Iterator[IO[bytes]]:
        """git's output as it comes. Read it to its end: leaving the block checks that git succeeded."""
        with tempfile.TemporaryFile() if isinstance(input, bytes) else nullcontext(input) as stdin:
            if isinstance(input, bytes):
                stdin.write(input)
                stdin.seek(0)
            handle = _start(self.top, arguments, stdin, True)
        with handle.proc as process:
            try:
                yield process.stdout
            except BaseException:
                process.kill()
                raise
            _, err = process.communicate()
            if process.returncode:
                raise _failure(arguments, err)

    def commit_of(self, revision: str) -> str | None:
        """The commit that a name means, or None. The name never reaches git as an option."""
        ask = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        found = self.text(*ask, ok=(0, 1, 128))
        return found if found.isalnum() else None

    def config(self, name: str) -> str | None:
        return self.text("config", "--get", name, ok=(0, 1)) or None

    def settings(self, section: str) -> dict[str, str]:
        """All of one section of git's config."""
        found = os.fsdecode(self.run("config", "-z", "--get-regexp", f"^{section}\\.", ok=(0, 1))).split("\0")
        return {name: value for name, _, value in (each.partition("\n") for each in found[:-1])}
