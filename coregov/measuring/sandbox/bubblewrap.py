"""The sandbox of namespaces, through bubblewrap, for a kernel that is too old for sandlock."""

import errno
import os
import shutil
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

from coregov.measuring import started
from coregov.measuring.sandbox import relay
from coregov.measuring.sandbox.policy import Policy

NAME = "bubblewrap"
_CONFINED = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
# For each machine: its number for seccomp, and that of `add_key`, which `request_key` and `keyctl` follow.
_MACHINES = {"x86_64": (0xC000003E, 248), "aarch64": (0xC00000B7, 217)}


def _without_keyrings() -> bytes:
    """A seccomp filter.

    No namespace covers the kernel's keyrings, where a case could wait for a later run.
    """
    if os.uname().machine not in _MACHINES:
        raise OSError(errno.ENOSYS, "it is set up only for x86-64 and ARM64")
    machine, add_key = _MACHINES[os.uname().machine]
    load, if_equal, if_at_least, give, allow, deny = 0x20, 0x15, 0x35, 0x06, 0x7FFF0000, 0x50000 | errno.EPERM
    # Each line is an operation, how many lines to skip if it holds and if not, and its operand.
    lines = [
        (load, 0, 0, 4),
        (if_equal, 0, 4, machine),
        (load, 0, 0, 0),
        # x86-64 has a second table of calls, from this number on.
        (if_at_least, 2, 0, 0x40000000),
        (if_at_least, 0, 2, add_key),
        (if_at_least, 1, 0, add_key + 3),
        (give, 0, 0, deny),
        (give, 0, 0, allow),
    ]
    return b"".join(struct.pack("HBBI", *line) for line in lines)


def _binds(flag: str, paths: Sequence[Path]) -> list[str]:
    return [word for path in paths for word in (flag, str(path), str(path))]


def start(
    command: Sequence[str], policy: Policy, environment: Mapping[str, str], hidden: bool
) -> started.Started:
    program = shutil.which("bwrap")
    if program is None:
        raise OSError(errno.ENOENT, "bubblewrap isn't installed")
    files = [
        *("--proc", "/proc", "--dev", "/dev"),
        *_binds("--ro-bind", policy.readable),
        *_binds("--bind", policy.writable),
    ]
    entering = []
    if policy.network:
        # The network that it shares is the relay's, which has nothing in it but the allowed hosts.
        entering, hosts = relay.entering(tuple(policy.network)), policy.writable[0] / "hosts"
        hosts.write_text(relay.hosts_file(policy.network))
        files += ["--share-net", "--ro-bind", str(hosts), "/etc/hosts"]
    with os.fdopen(os.memfd_create("seccomp"), "wb", buffering=0) as rules:
        os.pwrite(rules.fileno(), _without_keyrings(), 0)
        rest = [
            "--remount-ro",
            "/",
            "--seccomp",
            str(rules.fileno()),
            "--chdir",
            str(policy.folder),
            "--",
            *command,
        ]
        return started.start(
            [*entering, program, *_CONFINED, *files, *rest],
            policy.folder,
            environment,
            hidden,
            [rules.fileno()],
        )
