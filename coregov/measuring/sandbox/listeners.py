"""`listeners.py ADDRESS:PORT...`, which `relay` runs in an empty network.

It listens on each address, and sends its two namespaces and those sockets out through standard input.
"""

import fcntl
import os
import socket
import struct
import sys

# From netdevice(7).
_SET_INTERFACE_FLAGS, _SET_INTERFACE_ADDRESS, _UP = 0x8914, 0x8916, 1


def _listener(number: int, target: str) -> int:
    address, port = target.split(":")
    listener = socket.socket()
    fcntl.ioctl(listener, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    if not address.startswith("127."):
        request = struct.pack("16sH2x4s16x", b"lo:%d" % number, socket.AF_INET, socket.inet_aton(address))
        fcntl.ioctl(listener, _SET_INTERFACE_ADDRESS, request)
    listener.bind((address, int(port)))
    listener.listen()
    return listener.detach()


if __name__ == "__main__":
    namespaces = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]
    listeners = [_listener(number, target) for number, target in enumerate(sys.argv[1:])]
    socket.send_fds(socket.socket(fileno=0), [b"."], [*namespaces, *listeners])
