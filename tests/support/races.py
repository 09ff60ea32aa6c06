"""Commands that overlap in an order that the test chooses, with no sleep and no luck."""

import contextlib
import fcntl
import os
import subprocess
import sys

from support.children import Child
from support.shell import COREGOV, Result


class Prompt:
    """The installed command, waiting for the answer to its question."""

    def __init__(self, process):
        self._process, self._said = process, b""
        while b"[y/N]" not in self._said:
            more = os.read(process.stderr.fileno(), 1 << 16)
            assert more, f"it asked nothing: {process.stdout.read()} {self._said}"
            self._said += more

    def agree(self):
        """Answers yes once, so a second question gets no answer."""
        out, err = self._process.communicate(b"y\n")
        assert b"Traceback" not in err, err.decode()
        return Result(self._process.returncode, out.decode(), (self._said + err).decode())


@contextlib.contextmanager
def at_prompt(team, name, *arguments):
    command = [COREGOV, *arguments, "--json", "--key", team.key(name)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=team.path, **pipes) as process:
        try:
            yield Prompt(process)
        finally:
            process.kill()


class AtLock:
    """A command that stops each time it is about to take a file lock, having checked all that it can."""

    def __init__(self, team, name, *arguments):
        self._stops, stop = os.pipe()
        wait, self._go = os.pipe()

        def watch(event, details):
            if event == "fcntl.flock" and details[1] & fcntl.LOCK_EX:
                os.write(stop, b".")
                if not os.read(wait, 1):
                    os._exit(1)

        def prepare():
            os.close(self._go)
            sys.addaudithook(watch)

        cut = arguments.index("--") if "--" in arguments else len(arguments)
        words = [*arguments[:cut], "--json", "--yes", "--key", team.key(name), *arguments[cut:]]
        self._child = Child(team, *words, prepare=prepare)
        os.close(stop)
        os.close(wait)
        self.waiting = bool(os.read(self._stops, 1))
        assert self.waiting, f"it ended before it took a lock: {self.finish()}"

    def step(self):
        """Run on to the next lock, or to the end."""
        os.write(self._go, b".")
        self.waiting = bool(os.read(self._stops, 1))

    def finish(self):
        while self.waiting:
            self.step()
        os.close(self._stops)
        os.close(self._go)
        return self._child.wait()


def race(team, name, *commands):
    """The results of commands that all reach the lock before any has it, and then take turns."""
    runners = [AtLock(team, name, *command) for command in commands]
    while waiting := [runner for runner in runners if runner.waiting]:
        for runner in waiting:
            runner.step()
    return [runner.finish() for runner in runners]
