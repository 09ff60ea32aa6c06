"""The sandbox of namespaces, through bubblewrap, for a kernel that is too old for sandlock."""

import errno
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from coregov.measuring import started
from coregov.measuring.sandbox import relay
from coregov.measuring.sandbox.policy import Policy

NAME = "bubblewrap"
_CONFINED = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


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
    rest = ["--remount-ro", "/", "--chdir", str(policy.folder), "--", *command]
    if not policy.network:
        return started.start([program, *_CONFINED, *files, *rest], policy.folder, environment, hidden)
    # The network that it shares is the relay's, which has nothing in it but the allowed hosts.
    hosts = policy.writable[0] / "hosts"
    hosts.write_text(relay.hosts_file(policy.network))
    inner = [program, *_CONFINED, "--share-net", *files, "--ro-bind", str(hosts), "/etc/hosts", *rest]
    return started.start([*relay.entering(tuple(policy.network)), *inner], policy.folder, environment, hidden)
