"""Running several processes at once, on one thread.

Each has its own process group, and the whole group is killed when it ends, so its children don't outlive
it.
"""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from coregov import limits
from coregov.measuring.exchange import CRASHED, FLOODED, NO_REPLY, TIMED_OUT, Exchange
from coregov.measuring.protocol import Failed
from coregov.progress import Advance

TAIL_BYTES = 600
_CHUNK_BYTES = 1 << 16
# How often to look for a process that has ended while a child of it holds its pipes open.
_TICK_SECONDS = 0.1
# How long a process may linger after its last reply.
_GRACE_SECONDS = 2.0


@dataclass
class Job:
    """Requests for one process at a time to answer. `error_output` is the end of its standard error."""

    exchange: Exchange
    environment: Mapping[str, str]
    error_output: bytes = b""


@dataclass(frozen=True)
class Launch:
    """How to start a program. The error output of a `hidden` one is never read."""

    command: Sequence[str]
    folder: Path
    timeout: float
    hidden: bool


def stop(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process and all of its group."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class _Worker:
    def __init__(self, job: Job, launch: Launch, selector: selectors.BaseSelector) -> None:
        self.job, self._timeout, self._selector = job, launch.timeout, selector
        self._unsent = memoryview(job.exchange.remaining())
        self._process = subprocess.Popen(
            launch.command,
            cwd=launch.folder,
            env=job.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if launch.hidden else subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._pipes = [
            pipe for pipe in (self._process.stdin, self._process.stdout, self._process.stderr) if pipe
        ]
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)
            selector.register(pipe, selectors.EVENT_WRITE if pipe.writable() else selectors.EVENT_READ, pipe)
        self._deadline = time.monotonic() + launch.timeout

    def _close(self, pipe: IO[bytes]) -> None:
        if not pipe.closed:
            self._selector.unregister(pipe)
            pipe.close()

    def _serve(self, pipe: IO[bytes]) -> bool:
        """Move one chunk through a pipe, and say whether any output came."""
        try:
            if pipe is self._process.stdin:
                self._unsent = self._unsent[os.write(pipe.fileno(), self._unsent[:_CHUNK_BYTES]) :]
                if not self._unsent:
                    self._close(pipe)
                return False
            data = os.read(pipe.fileno(), _CHUNK_BYTES)
        except BlockingIOError:
            return False
        except BrokenPipeError:
            data = b""
        if not data:
            self._close(pipe)
        elif pipe is self._process.stderr:
            self.job.error_output = (self.job.error_output + data)[-TAIL_BYTES:]
        else:
            self.job.exchange.receive(data)
        return bool(data) and pipe is self._process.stdout

    @property
    def silent(self) -> bool:
        """Whether no pipe is left to wait on, as in the moment before a process ends."""
        return all(pipe.closed for pipe in self._pipes)

    def step(self) -> Failed | None:
        """Do what can be done without waiting. Returns how the process ended, or None to go on."""
        exchange = self.job.exchange
        before = len(exchange.replies)
        # Poll before reading: if the process has ended, all that it wrote is then already in the pipes.
        status = self._process.poll()
        wrote = [self._serve(pipe) for pipe in self._pipes if not pipe.closed]
        now = time.monotonic()
        if len(exchange.replies) > before:
            self._deadline = now + (
                min(_GRACE_SECONDS, self._timeout) if exchange.complete else self._timeout
            )
        if exchange.given_up or exchange.bytes_since_reply > limits.REPLY_BYTES:
            return FLOODED
        if status is not None and not any(wrote):
            return CRASHED if status else NO_REPLY
        return TIMED_OUT if now > self._deadline else None

    def stop(self) -> None:
        stop(self._process)
        for pipe in self._pipes:
            self._close(pipe)


def run_jobs(jobs: Sequence[Job], launch: Launch, workers: int, advance: Advance) -> None:
    """Run until each job's exchange is complete. Raises OSError if the program can't be started."""
    waiting = deque(job for job in jobs if not job.exchange.complete)
    running: list[_Worker] = []
    with selectors.DefaultSelector() as selector:
        try:
            while waiting or running:
                while waiting and len(running) < workers:
                    running.append(_Worker(waiting.popleft(), launch, selector))
                selector.select(0.001 if any(worker.silent for worker in running) else _TICK_SECONDS)
                for worker in running[:]:
                    exchange = worker.job.exchange
                    before = len(exchange.replies)
                    if ending := worker.step():
                        worker.stop()
                        running.remove(worker)
                        exchange.process_ended(ending)
                        if not exchange.complete:
                            waiting.appendleft(worker.job)
                    advance(len(exchange.replies) - before)
        finally:
            for worker in running:
                worker.stop()
