"""Letting a program with no network reach a few hosts.

`listeners.py` opens a socket for each host inside an empty network, and hands them out. Each connection
that arrives on one is passed on to its host from here.
"""

import contextlib
import functools
import ipaddress
import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

_FIRST_STAND_IN = ipaddress.IPv4Address("127.83.0.1")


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
    while True:
        with contextlib.suppress(ConnectionError):
            _in_background(_pass_on, listener.accept()[0], host, port)


@functools.cache
def entering(network: tuple[str, ...]) -> list[str]:
    """The words that start a command in a network with only these hosts. Raises OSError if it can't be made.

    It is made once, and lasts as long as this process.
    """
    unshare, nsenter = shutil.which("unshare"), shutil.which("nsenter")
    if not (unshare and nsenter):
        raise OSError(0, "`network` under bubblewrap needs `unshare` and `nsenter`, which util-linux has")
    inside = _addresses(network)
    pairs = [(host, int(port)) for host, _, port in (each.rpartition(":") for each in network)]
    targets = {f"{inside[host]}:{port}": (host, port) for host, port in pairs}
    ours, theirs = socket.socketpair()
    with ours, theirs:
        helper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("listeners.py")), *targets]
        done = subprocess.run(
            [unshare, "--map-root-user", "--net", "--", *helper], stdin=theirs.fileno(), capture_output=True
        )
        if done.returncode:
            raise OSError(
                0, f"no network could be made for its hosts: {done.stderr.decode(errors='replace')[-200:]}"
            )
        user, net, *listeners = socket.recv_fds(ours, 1, 2 + len(targets))[1]
    for descriptor in (user, net, *listeners):
        os.set_inheritable(descriptor, False)
    for descriptor, target in zip(listeners, targets.values(), strict=True):
        _in_background(_serve, socket.socket(fileno=descriptor), *target)
    held = f"/proc/{os.getpid()}/fd"
    return [nsenter, "--preserve-credentials", f"--user={held}/{user}", f"--net={held}/{net}", "--"]
