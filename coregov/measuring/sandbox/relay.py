"""Letting a program with no network reach a few hosts.

`listeners.py` opens a socket for each host inside an empty network, and hands them out. Each connection
that arrives on one is passed on to its host from here.
"""

import contextlib
import ipaddress
import socket
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from coregov.measuring import started
from coregov.measuring.sandbox.policy import Policy

_OWN_NETWORK = ("--unshare-user", "--uid", "0", "--gid", "0", "--unshare-net", "--cap-add", "ALL")
_FIRST_STAND_IN = ipaddress.IPv4Address("127.83.0.1")
_START_SECONDS = 30


def _addresses(network: Sequence[str]) -> dict[str, str]:
    """The address that each host has inside. A name gets a loopback address of its own."""
    found = {"localhost": "127.0.0.1"}
    for place, host in enumerate(each.rpartition(":")[0] for each in network):
        found.setdefault(host, host if host.replace(".", "").isdigit() else str(_FIRST_STAND_IN + place))
    return found


def hosts_file(network: Sequence[str]) -> str:
    return "".join(f"{address} {host}\n" for host, address in _addresses(network).items())


def _in_background(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _pass_on(inside: socket.socket, host: str, port: int) -> None:
    with inside, contextlib.suppress(OSError), socket.create_connection((host, port)) as outside:
        sending = threading.Thread(target=_copy, args=(inside, outside), daemon=True)
        sending.start()
        _copy(outside, inside)
        sending.join()


def _serve(listener: socket.socket, host: str, port: int) -> None:
    # Shutting the listener down ends this.
    with contextlib.suppress(OSError):
        while True:
            _in_background(_pass_on, listener.accept()[0], host, port)


def start(
    bubblewrap: str, command: Sequence[str], policy: Policy, environment: Mapping[str, str], hidden: bool
) -> started.Started:
    inside = _addresses(policy.network)
    pairs = [(host, int(port)) for host, _, port in (each.rpartition(":") for each in policy.network)]
    targets = {f"{inside[host]}:{port}": (host, port) for host, port in pairs}
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            helper = [
                sys.executable,
                "-I",
                "-S",
                str(Path(__file__).with_name("listeners.py")),
                str(theirs.fileno()),
            ]
            outer = [bubblewrap, *_OWN_NETWORK, "--die-with-parent", "--dev-bind", "/", "/", "--"]
            words = [*outer, *helper, ",".join(targets), *command]
            process = started.start(words, policy.folder, environment, hidden, [theirs.fileno()])
        ours.settimeout(_START_SECONDS)
        try:
            descriptors = socket.recv_fds(ours, 1, len(targets))[1]
            if len(descriptors) != len(targets):
                raise OSError(0, "bubblewrap couldn't set up a network for the lane's hosts")
        except OSError:
            process.stop()
            raise
    for descriptor, target in zip(descriptors, targets.values(), strict=True):
        listener = process.endings.enter_context(socket.socket(fileno=descriptor))
        process.endings.callback(listener.shutdown, socket.SHUT_RDWR)
        _in_background(_serve, listener, *target)
    return process
