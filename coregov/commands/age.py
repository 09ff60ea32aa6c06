"""age, through pyrage's bytes API. Its file API can leave part of a plaintext behind."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyrage

from coregov.commands.keyfiles import SigningKey, load_signing_key, read_key_text
from coregov.findings import bad_input


def encrypt(plaintext: bytes, recipients: Iterable[str]) -> bytes:
    """An ASCII-armored age file."""
    try:
        keys = [
            (pyrage.x25519 if key.startswith("age1") else pyrage.ssh).Recipient.from_str(key)
            for key in recipients
        ]
        return pyrage.encrypt(plaintext, keys, armored=True)
    except (pyrage.RecipientError, pyrage.EncryptError) as error:
        hint = (
            "Correct that key in the registry, with `coregov propose amendment`. "
            "age takes RSA up to 4096 bits."
        )
        raise bad_input(f"age can't encrypt to one of the key holders: {error}", hint) from None


@dataclass(frozen=True)
class Identities:
    """What this run can decrypt with, by recipient."""

    keys: dict[str, Any]

    @classmethod
    def of(cls, key: SigningKey | None, file: Path | None) -> Self:
        """`file` holds age identities, or a signing key such as one that was rotated out."""
        keys: dict[str, Any] = {}
        text = read_key_text(file) if file else ""
        former = load_signing_key(file) if file and "PRIVATE KEY" in text else None
        for each in filter(None, (key, former)):
            # An RSA key that is too large for age still signs.
            with suppress(pyrage.IdentityError):
                if secret := each.as_openssh():
                    keys[each.public.text] = pyrage.ssh.Identity.from_buffer(secret)
        try:
            for line in text.split():
                if line.startswith("AGE-SECRET-KEY-"):
                    identity = pyrage.x25519.Identity.from_str(line)
                    keys[str(identity.to_public())] = identity
        except pyrage.IdentityError as error:
            raise bad_input(
                f"age can't use this key: {error}", "Make an identity with `age-keygen`."
            ) from None
        return cls(keys)

    def among(self, recipients: Collection[str]) -> bool:
        return any(key in recipients for key in self.keys)

    def decrypt(self, ciphertext: bytes) -> bytes | None:
        try:
            return pyrage.decrypt(ciphertext, list(self.keys.values()))
        except (pyrage.DecryptError, OSError):
            return None
