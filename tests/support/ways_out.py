"""Doing what a hint says, and checking that a refusal left no trace."""

import contextlib
import re
import shlex
import subprocess

from support.children import snapshot


def commands_in(text, start):
    """The commands that a hint or a whole output quotes, of those that begin with `start`."""
    return [command for command in re.findall(r"`([^`]+)`", text) if command.startswith(start)]


def follow(team, text, start="git ", by="alice"):
    """Type the first such command as it is printed, but for a reason in place of TEXT."""
    found = commands_in(text, start)
    assert found, f"no `{start}` command in: {text}"
    if not found[0].startswith("coregov "):
        done = subprocess.run(found[0], shell=True, cwd=team.path, capture_output=True, text=True)
        assert done.returncode == 0, f"`{found[0]}` failed: {done.stderr}"
        return done
    words = ["A test needs it" if word == "TEXT" else word for word in shlex.split(found[0])]
    return team.by(by, *words[1:])


@contextlib.contextmanager
def nothing_written(team):
    """The work tree, the index, HEAD and git's settings are the same after the block."""

    def state():
        return snapshot(team), team.git("rev-parse", "HEAD"), team.git("config", "--local", "--list")

    before = state()
    yield
    assert state() == before
