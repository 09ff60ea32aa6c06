"""A program in a clean export of its own files: the subject, or a domain's verifier or generator."""

import errno
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coregov import limits, progress
from coregov.findings import Refused, bad_input, refusal
from coregov.measuring.environment import for_an_export, resolved
from coregov.measuring.exchange import Exchange
from coregov.measuring.processes import TAIL_BYTES, Job, Launch, run_jobs, stop
from coregov.measuring.protocol import Failed, Reply

Export = Callable[[Path], object]
Request = Mapping[str, Any]

_HINT = "Mend it, commit, and run again. docs/protocols.md says what it has to read and write."


@dataclass(frozen=True)
class Recipe:
    """How to make a program. `export` fills an empty folder with its files; `pack` is one of them."""

    name: str
    export: Export
    run: Sequence[str]
    build: Sequence[str] = ()
    timeout: float = 60.0
    pack: str | None = None


@dataclass(frozen=True)
class Replies:
    """A reply for each request, in order.

    `run_failure` is set if the program as a whole didn't work. The replies then say little about the cases.
    """

    replies: list[Reply]
    run_failure: Refused | None

    def or_raise(self) -> list[Reply]:
        """The replies, unless the run as a whole failed."""
        if self.run_failure:
            raise self.run_failure
        return self.replies


def _excerpt(output: bytes) -> str:
    return " ".join(output.decode(errors="replace").split())


class Program:
    def __init__(self, recipe: Recipe, folder: Path, temporary: Path) -> None:
        self.recipe = recipe
        self.folder = folder
        self._inherited = for_an_export() | {"TMPDIR": str(temporary), "PYTHONUNBUFFERED": "1"}
        if recipe.pack is not None:
            self._inherited["COREGOV_PACK"] = str(folder / recipe.pack)

    def _environment(self, hash_seed: int) -> dict[str, str]:
        return self._inherited | {"PYTHONHASHSEED": str(hash_seed), "PERL_HASH_SEED": f"{hash_seed:x}"}

    def ask(
        self, requests: Sequence[Request], label: str, *, workers: int = 1, hidden: bool = False
    ) -> Replies:
        """Divide requests with distinct ids among processes. A `hidden` run's output is never shown."""
        count = max(1, min(workers, len(requests)))
        jobs = [Job(Exchange(requests[first::count]), self._environment(0)) for first in range(count)]
        self._run_jobs(jobs, label, len(requests), count, hidden)
        replies = [jobs[index % count].exchange.replies[index // count] for index in range(len(requests))]
        return Replies(replies, self._run_failure(jobs, replies, hidden))

    def ask_per_hash_seed(
        self, hash_seeds: Sequence[int], requests: Sequence[Request], label: str, *, workers: int = 1
    ) -> list[list[Reply]]:
        """Ask all the requests once for each seed, in a fresh process each time."""
        jobs = [Job(Exchange(requests), self._environment(seed)) for seed in hash_seeds]
        self._run_jobs(jobs, label, len(requests) * len(jobs), workers, hidden=True)
        return [job.exchange.replies for job in jobs]

    def check_it_starts(self) -> None:
        command = resolved(self.recipe.run)
        with self._starting(command):
            if not shutil.which(self.folder / command[0] if "/" in command[0] else command[0]):
                raise OSError(errno.ENOENT, "there is no such program")

    def _run_jobs(self, jobs: Sequence[Job], label: str, total: int, workers: int, hidden: bool) -> None:
        launch = Launch(resolved(self.recipe.run), self.folder, self.recipe.timeout, hidden)
        with self._starting(launch.command), progress.task(label, total) as advance:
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
        return refusal("run-failed", f"{self.recipe.name} {why}", _HINT)

    def build(self) -> None:
        command = resolved(self.recipe.build)
        seconds = self.recipe.timeout * limits.BUILD_TIMEOUTS
        with tempfile.TemporaryFile() as log:
            with self._starting(command):
                process = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=self._inherited,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            try:
                why = f"ended with status {status}" if (status := process.wait(seconds)) else None
            except subprocess.TimeoutExpired:
                why = (
                    f"took more than {seconds:g} seconds, {limits.BUILD_TIMEOUTS} times the lane's `timeout`"
                )
            finally:
                stop(process)
            if why:
                log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
                message = f"the build of {self.recipe.name} {why}: {_excerpt(log.read()) or 'no output'}"
                raise refusal("run-failed", message, "Mend the build, commit, and run again.")


@contextmanager
def prepared(recipe: Recipe, before_build: Export | None = None) -> Iterator[Program]:
    """Export and build a program. Its folder and its TMPDIR are removed when the block ends."""
    if os.name != "posix":
        raise bad_input("running a subject needs a POSIX system", "Use WSL, or import results instead.")
    with tempfile.TemporaryDirectory(prefix="coregov-run-", ignore_cleanup_errors=True) as scratch:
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
