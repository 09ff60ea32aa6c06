"""A process that has been started, with a sandbox or without."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

TAIL_BYTES = 600
# How often to look for a process that has ended while a child of it holds its pipes open.
TICK_SECONDS = 0.1


@dataclass
class Started:
    """`poll` gives its exit status once it has one. `endings` are what stopping it takes, the last first."""

    stdin: IO[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes] | None
    poll: Callable[[], int | None]
    endings: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    @property
    def pipes(self) -> list[IO[bytes]]:
        return [pipe for pipe in (self.stdin, self.stdout, self.stderr) if pipe]

    def stop(self) -> None:
        """Kill it, and all that it started."""
        self.endings.close()
        for pipe in self.pipes:
            pipe.close()

    def finish(self, seconds: float) -> tuple[int | None, bytes]:
        """Give it no input, and wait.

        Returns its status, or None if it took too long, and how its output ends.
        """
        deadline, tail = time.monotonic() + seconds, b""
        try:
            self.stdin.close()
            with selectors.DefaultSelector() as selector:
                for pipe in self.pipes[1:]:
                    selector.register(pipe, selectors.EVENT_READ)
                while time.monotonic() < deadline:
                    status = self.poll()
                    wait = 0 if status is not None else TICK_SECONDS if selector.get_map() else 0.001
                    ready = selector.select(wait)
                    for key, _ in ready:
                        if data := os.read(key.fd, 1 << 16):
                            tail = (tail + data)[-TAIL_BYTES:]
                        else:
                            selector.unregister(key.fileobj)
                    if status is not None and not ready:
                        return status, tail
            return None, tail
        finally:
            self.stop()


def start(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    hidden: bool,
    keep_open: Sequence[int] = (),
) -> Started:
    """In a process group of its own, all of which is killed when it is stopped."""
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if hidden else subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
        pass_fds=keep_open,
    )

    def kill() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    assert process.stdin and process.stdout
    started = Started(process.stdin, process.stdout, process.stderr, process.poll)
    started.endings.callback(kill)
    return started
