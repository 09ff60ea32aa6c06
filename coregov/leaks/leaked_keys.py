"""Private keys in a text, however it quotes them. Only their public halves leave this module."""

import base64
import contextlib
import re
from collections.abc import Iterator

_PEM = re.compile(rb"-----BEGIN (?:[A-Z]+ )?PRIVATE KEY-----((?:[^-]|-(?!----)){40,20000}+)-----END ")
_AGE = re.compile(rb"AGE-SECRET-KEY-1[0-9A-Z]{58}")
# The base64 of "-----BEGIN", as when a key is kept in a Kubernetes secret or a CI variable.
_WRAPPED_START = b"LS0tLS1CRUdJTi"
_WRAPPED = re.compile(_WRAPPED_START + rb"[A-Za-z0-9+/\s]{100,20000}")
_LINE_BREAK = re.compile(rb"\\+[nrt]|&#\w+;")
# A plus sign by itself joins two string literals.
_BASE64 = re.compile(rb"""(?<![\s"'])\+|\+(?![\s"'])|[A-Za-z0-9/]+\+?""")
_PEM_WORDS, _AGE_WORDS = b"PRIVATE KEY-----", b"AGE-SECRET-KEY-1"
_Y, _J = b"YJ"
_OPENSSH = b"openssh-key-v1\0"


def may_hold_key(text: bytes) -> bool:
    # One byte is looked for many times faster than a word, and most files have no capital Y or J.
    if _Y in text and (text.find(_PEM_WORDS) >= 0 or text.find(_AGE_WORDS) >= 0):
        return True
    return _J in text and text.find(_WRAPPED_START) >= 0


def public_halves(text: bytes) -> Iterator[str]:
    if not may_hold_key(text):
        return
    if _PEM_WORDS in text:
        for pem in _PEM.finditer(text):
            if public := _public_half(_decoded(pem[1])):
                yield public
    if _AGE_WORDS in text:
        import pyrage

        for identity in _AGE.findall(text):
            with contextlib.suppress(pyrage.IdentityError):
                yield str(pyrage.x25519.Identity.from_str(identity.decode()).to_public())
    for wrapped in _WRAPPED.findall(text):
        yield from public_halves(_decoded(wrapped))


def _decoded(quoted: bytes) -> bytes:
    digits = b"".join(_BASE64.findall(_LINE_BREAK.sub(b"\n", quoted)))
    return base64.b64decode(digits + (b"A" if len(digits) % 4 == 1 else b"") + b"==")


def _public_half(der: bytes) -> str | None:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    try:
        if der.startswith(_OPENSSH):
            return _openssh_public_half(der)
        key = serialization.load_der_private_key(der, None, unsafe_skip_rsa_key_validation=True)
        form = (serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
        return key.public_key().public_bytes(*form).decode()
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None


def _openssh_public_half(key: bytes) -> str | None:
    """The file states its public key in the clear, after the cipher, the KDF, its options and a count."""
    rest = key.removeprefix(_OPENSSH)
    for _ in range(3):
        rest = _string(rest)[1]
    public = _string(rest[4:])[0]
    kind = _string(public)[0].decode("ascii")
    return f"{kind} {base64.b64encode(public).decode()}" if re.fullmatch(r"[\w@.-]{1,64}", kind) else None


def _string(data: bytes) -> tuple[bytes, bytes]:
    end = 4 + int.from_bytes(data[:4])
    return data[4:end], data[end:]
