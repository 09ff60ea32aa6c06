"""A program in a clean export of its own files: the subject, or a domain's verifier or generator."""

import errno
import functools
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coregov import limits, progress
from coregov.findings import Refused, bad_input, refusal
from coregov.measuring.environment import at_home_in, for_an_export, resolved
from coregov.measuring.exchange import Exchange
from coregov.measuring.processes import Job, Launch, run_jobs
from coregov.measuring.protocol import Failed, Reply
from coregov.measuring.sandbox.choice import Sandbox
from coregov.measuring.scratch import silently_removed
from coregov.measuring.started import TAIL_BYTES, Started, start
from coregov.words import listed

Export = Callable[[Path], object]
Request = Mapping[str, Any]

CASES_LINK = "coregov-cases.jsonl"
_PLACE = re.compile(r"\{(cases|out)\}")
_HINT = "Mend it, and commit. docs/protocols.md says what it has to read and write."
_IN_A_SANDBOX = "It runs in a sandbox: docs/sandbox.md says what it may read, write and reach."


@dataclass(frozen=True)
class Recipe:
    """How to make a program. `export` fills an empty folder with its files; `pack` is one of them.

    `pinned` and `artifacts` are files and folders that the build has to leave as they are.
    """

    name: str
    export: Export
    run: Sequence[str]
    build: Sequence[str] = ()
    timeout: float = 60.0
    pack: str | None = None
    sandbox: Sandbox | None = None
    pinned: Sequence[str] = ()
    artifacts: Sequence[str] = ()


@dataclass(frozen=True)
class Replies:
    """A reply for each request, in order.

    `run_failure` is set if the program as a whole didn't work. The replies then say little about the cases.
    `denied` are the paths in its error output that the sandbox keeps from it.
    """

    replies: list[Reply]
    run_failure: Refused | None
    denied: Sequence[str] = ()

    def or_raise(self) -> list[Reply]:
        """The replies, unless the run as a whole failed."""
        if self.run_failure:
            raise self.run_failure
        return self.replies


@dataclass(frozen=True)
class Ended:
    """A harness's status, or None if it took too long; and what to say if it has left no results."""

    status: int | None
    failure: Refused


def _excerpt(output: bytes) -> str:
    return " ".join(output.decode(errors="replace").split())


class Program:
    def __init__(self, recipe: Recipe, folder: Path, temporary: Path) -> None:
        self.recipe = recipe
        self.folder = folder
        self._temporary = temporary
        self._variables = {"PYTHONUNBUFFERED": "1"}
        if recipe.pack is not None:
            self._variables["COREGOV_PACK"] = str(folder / recipe.pack)

    def _environment(self, hash_seed: int) -> dict[str, str]:
        return self._variables | {"PYTHONHASHSEED": str(hash_seed), "PERL_HASH_SEED": f"{hash_seed:x}"}

    def _start(
        self, command: Sequence[str], hidden: bool, building: bool, variables: Mapping[str, str]
    ) -> Started:
        if sandbox := self.recipe.sandbox:
            return sandbox.start(command, self.folder, self._temporary, variables, hidden, building)
        environment = {**for_an_export(), "TMPDIR": str(self._temporary), **variables}
        return start(command, self.folder, environment, hidden)

    def _denied(self, output: bytes) -> list[str]:
        sandbox = self.recipe.sandbox
        return sandbox.reach.denied_in(output.decode(errors="replace"), self.folder.parent) if sandbox else []

    def _failure(self, message: str, hint: str, output: bytes) -> Refused:
        if denied := self._denied(output):
            message += f". The sandbox denies it {listed(denied)}"
        return refusal("run-failed", message, f"{hint} {_IN_A_SANDBOX}" if self.recipe.sandbox else hint)

    def ask(
        self, requests: Sequence[Request], label: str, *, workers: int = 1, hidden: bool = False
    ) -> Replies:
        """Divide requests with distinct ids among processes. A `hidden` run's output is never shown."""
        count = max(1, min(workers, len(requests)))
        jobs = [Job(Exchange(requests[first::count]), self._environment(0)) for first in range(count)]
        self._run_jobs(jobs, label, len(requests), count, hidden)
        replies = [jobs[index % count].exchange.replies[index // count] for index in range(len(requests))]
        denied = [path for job in jobs for path in self._denied(job.error_output)]
        return Replies(replies, self._run_failure(jobs, replies, hidden), denied)

    def ask_per_hash_seed(
        self, hash_seeds: Sequence[int], requests: Sequence[Request], label: str, *, workers: int = 1
    ) -> list[list[Reply]]:
        """Ask all the requests once for each seed, in a fresh process each time."""
        jobs = [Job(Exchange(requests), self._environment(seed)) for seed in hash_seeds]
        self._run_jobs(jobs, label, len(requests) * len(jobs), workers, hidden=True)
        return [job.exchange.replies for job in jobs]

    def run_harness(self, cases: Path, out: Path, home: Path, seconds: float, hidden: bool) -> Ended:
        """Run it to its end. It may read the file `cases`, and write to `out` and `home`."""
        self.check_it_starts()
        places = {"{cases}": str(cases), "{out}": str(out)}
        command = [_PLACE.sub(lambda found: places[found[0]], word) for word in resolved(self.recipe.run)]
        variables = self._environment(0) | {"COREGOV_CASES": str(cases), "COREGOV_OUT": str(out)}
        # A task's file often can't take an argument, so the cases also have a name that never changes.
        (self.folder / CASES_LINK).unlink(missing_ok=True)
        self._refuse_links_to_the_cases()
        (self.folder / CASES_LINK).symlink_to(cases)
        with self._starting(command):
            if sandbox := self.recipe.sandbox:
                started = sandbox.widened([cases], [out]).start(
                    command, self.folder, home, variables, hidden, False
                )
            else:
                started = start(command, self.folder, at_home_in(home) | variables, hidden)
            status, output = started.finish(seconds)
        how = f"took more than {seconds:g} seconds" if status is None else f"exited with {status}"
        said = "" if hidden or not output.strip() else f"; its output ends: {_excerpt(output)}"
        hint = (
            "`coregov run LANE --split public` runs it on open cases, and shows its output."
            if hidden
            else "Mend it, and commit."
        )
        return Ended(status, self._failure(f"the harness {how}{said}", hint, b"" if hidden else output))

    def _refuse_links_to_the_cases(self) -> None:
        """The plain ways in which a file of the subject could be the cases, with their answers."""
        for path in self.folder.rglob("*"):
            if path.is_symlink():
                above = self.folder.resolve().is_relative_to(path.resolve())
                doubtful = above or not path.exists() or CASES_LINK in os.readlink(path)
            else:
                doubtful = path.is_dir() and not path.stat().st_mode & stat.S_IRUSR
            if doubtful:
                name = str(path.relative_to(self.folder))
                message = f"{name} is a link to no file of the subject, or a folder that can't be listed"
                raise refusal("bad-subject", message, "Commit, or build, the content itself.", name)

    def check_it_starts(self) -> None:
        command = resolved(self.recipe.run)
        with self._starting(command):
            if not shutil.which(self.folder / command[0] if "/" in command[0] else command[0]):
                raise OSError(errno.ENOENT, "there is no such program")

    def _run_jobs(self, jobs: Sequence[Job], label: str, total: int, workers: int, hidden: bool) -> None:
        if self.recipe.sandbox:
            # Inside one, a missing program would only show as a crash.
            self.check_it_starts()
        command = resolved(self.recipe.run)
        launch = Launch(functools.partial(self._start, command, hidden, False), self.recipe.timeout)
        with self._starting(command), progress.task(label, total) as advance:
            run_jobs(jobs, launch, max(1, workers), advance)

    @contextmanager
    def _starting(self, command: Sequence[str]) -> Iterator[None]:
        """Turn a failure to start the command into an error with a next step."""
        try:
            yield
        except (OSError, ValueError) as error:
            raise bad_input(
                f"{self.recipe.name} can't be started as `{command[0]}`: {getattr(error, 'strerror', error)}",
                "Its command is a list of words, run with no shell in a copy of its committed files alone. "
                "Install the program, or amend the command.",
            ) from None

    def _run_failure(self, jobs: Sequence[Job], replies: Sequence[Reply], hidden: bool) -> Refused | None:
        job = next((job for job in jobs if job.exchange.given_up), jobs[0])
        why = job.exchange.given_up
        if why is None and replies and all(type(reply) is Failed for reply in replies):
            why = f"gave no usable reply ({getattr(replies[0], 'cause', '')})"
        if why is None:
            return None
        if not hidden and job.exchange.stray_line:
            why += f" (logs belong on standard error): {_excerpt(job.exchange.stray_line[:TAIL_BYTES])}"
        elif not hidden and job.error_output.strip():
            why += f"; its error output ends: {_excerpt(job.error_output)}"
        return self._failure(f"{self.recipe.name} {why}", _HINT, job.error_output)

    def build(self) -> None:
        command = resolved(self.recipe.build)
        seconds = self.recipe.timeout * limits.BUILD_TIMEOUTS
        kept = [
            (self.recipe.pinned, "test-changed", "is pinned"),
            (self.recipe.artifacts, "artifact-mismatch", "belongs to an artifact"),
        ]
        before = [self._content(paths) for paths, _, _ in kept]
        with self._starting(command):
            status, output = self._start(command, False, True, self._variables).finish(seconds)
        if status != 0:
            slow = f"took more than {seconds:g} seconds, {limits.BUILD_TIMEOUTS} times the lane's `timeout`"
            why = slow if status is None else f"ended with status {status}"
            message = f"the build of {self.recipe.name} {why}: {_excerpt(output) or 'no output'}"
            raise self._failure(message, "Mend the build, and commit.", output)
        for (paths, code, why), content in zip(kept, before, strict=True):
            if changed := content.items() ^ self._content(paths).items():
                message = f"the build of {self.recipe.name} changed {min(changed)[0]}, which {why}"
                raise refusal(code, message, "Have the build write its output somewhere else.")

    def _content(self, paths: Sequence[str]) -> dict[str, tuple[Path, bytes]]:
        """Where each file really is, and its bytes. An artifact's lie outside, and are checked there."""
        found, folder = {}, self.folder.resolve()
        for top in (self.folder / path for path in paths):
            for path in filter(os.path.lexists, (top, *top.rglob("*"))):
                real = Path(os.path.realpath(path))
                content = real.read_bytes() if real.is_relative_to(folder) and real.is_file() else b""
                found[str(path.relative_to(self.folder))] = real, content
        return found


@contextmanager
def prepared(recipe: Recipe, before_build: Export | None = None) -> Iterator[Program]:
    """Export and build a program. Its folder and its TMPDIR are removed when the block ends."""
    if os.name != "posix":
        raise bad_input("running a subject needs a POSIX system", "Use WSL, or import results instead.")
    with silently_removed() as scratch:
        folder, temporary = Path(scratch, "export"), Path(scratch, "tmp")
        folder.mkdir()
        temporary.mkdir()
        recipe.export(folder)
        if before_build:
            before_build(folder)
        program = Program(recipe, folder, temporary)
        if recipe.build:
            program.build()
        yield program
