"""The sandbox of namespaces, through bubblewrap, for a kernel that is too old for sandlock."""

import contextlib
import errno
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from coregov.measuring import started
from coregov.measuring.sandbox import relay, seccomp
from coregov.measuring.sandbox.policy import Policy

NAME = "bubblewrap"
_CONFINED = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


def _binds(flag: str, paths: Sequence[Path]) -> list[str]:
    return [word for path in paths for word in (flag, str(path), str(path))]


def _in_memory(held: contextlib.ExitStack, content: bytes) -> int:
    """A file descriptor from which bwrap reads this, open for as long as `held` is."""
    descriptor = os.memfd_create("coregov")
    held.callback(os.close, descriptor)
    os.pwrite(descriptor, content, 0)
    return descriptor


def start(
    command: Sequence[str], policy: Policy, environment: Mapping[str, str], hidden: bool
) -> started.Started:
    program = shutil.which("bwrap")
    if program is None:
        raise OSError(errno.ENOENT, "bubblewrap isn't installed")
    files = [
        # Root needs no capability to write the machine's settings under /proc/sys.
        *("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"),
        *_binds("--ro-bind", policy.readable),
        *_binds("--bind", policy.writable),
    ]
    with contextlib.ExitStack() as held:
        rules = _in_memory(held, seccomp.answering(seccomp.KEYRINGS_AND_MOUNTS, errno.EPERM))
        entering, passed = [], [rules]
        if policy.network:
            # The network that it shares is the relay's, which has nothing in it but the allowed hosts.
            entering = relay.entering(tuple(policy.network))
            hosts = _in_memory(held, relay.hosts_file(policy.network).encode())
            files += ["--share-net", "--ro-bind-data", str(hosts), "/etc/hosts"]
            passed.append(hosts)
        rest = ["--remount-ro", "/", "--seccomp", str(rules), "--chdir", str(policy.folder), "--", *command]
        return started.start(
            [*entering, program, *_CONFINED, *files, *rest], policy.folder, environment, hidden, passed
        )
