"""`listeners.py DESCRIPTOR ADDRESS:PORT,... COMMAND...`, which `relay` runs in an empty network.

It listens on each address, sends the sockets out through the descriptor, and becomes the command. It uses
the socket module's C part alone, since the rest takes longer to import than a sandbox may take to start.
"""

import _socket
import fcntl
import os
import struct
import sys

_SET_INTERFACE_ADDRESS = 0x8916


def _listener(number: int, address: str, port: int) -> _socket.socket:
    listener = _socket.socket()
    if not address.startswith("127."):
        request = struct.pack("16sH2x4s16x", b"lo:%d" % number, _socket.AF_INET, _socket.inet_aton(address))
        fcntl.ioctl(listener.fileno(), _SET_INTERFACE_ADDRESS, request)
    listener.bind((address, port))
    listener.listen(128)
    return listener


def main(descriptor: str, targets: str, *command: str) -> None:
    pairs = (target.split(":") for target in targets.split(","))
    listeners = [_listener(number, address, int(port)) for number, (address, port) in enumerate(pairs)]
    descriptors = struct.pack(f"{len(listeners)}i", *(each.fileno() for each in listeners))
    channel = _socket.socket(fileno=int(descriptor))
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    channel.close()
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
