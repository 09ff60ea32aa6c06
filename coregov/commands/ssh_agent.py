"""Signing through ssh-agent, which takes one request and gives one reply."""

import base64
import io
import os
import socket
from typing import IO

from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from coregov.findings import bad_input
from coregov.verifier.records.keys import PublicKey

_SIGN_REQUEST, _SIGN_RESPONSE = b"\x0d", b"\x0e"
_NO_FLAGS = bytes(4)
_LONGEST_REPLY = 1 << 16
_LONGEST_REQUEST = 255 * 1024
_USE_FILE = "Give `--key` the private key's file."


def _string(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def _take(stream: IO[bytes]) -> bytes:
    return stream.read(min(int.from_bytes(stream.read(4)), _LONGEST_REPLY))


def sign(key: PublicKey, message: bytes) -> bytes:
    kind, blob = key.text.split()
    if kind == "ssh-rsa":
        raise bad_input("ssh-agent can't make the RSA-PSS signatures that records carry", _USE_FILE)
    if len(message) > _LONGEST_REQUEST:
        raise bad_input("this record is larger than the 255 KiB that ssh-agent signs", _USE_FILE)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(os.environ["SSH_AUTH_SOCK"])
            request = _SIGN_REQUEST + _string(base64.b64decode(blob)) + _string(message) + _NO_FLAGS
            connection.sendall(_string(request))
            with connection.makefile("rb") as stream:
                reply = io.BytesIO(_take(stream))
    except (KeyError, OSError):
        raise bad_input("this is a public key, and no ssh-agent answers to sign with it", _USE_FILE) from None
    if reply.read(1) == _SIGN_RESPONSE:
        wrapped = io.BytesIO(_take(reply))
        _, signature = _take(wrapped), _take(wrapped)
        if kind != "ssh-ed25519":
            numbers = io.BytesIO(signature)
            signature = encode_dss_signature(int.from_bytes(_take(numbers)), int.from_bytes(_take(numbers)))
        if key.signed(message, signature):
            return signature
    raise bad_input("ssh-agent didn't sign with this key", f"Load it with `ssh-add`. Or: {_USE_FILE}")
