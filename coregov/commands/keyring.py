"""What a pinned lane's seal keeps for its holders: the key to its rows, and the reviewers' adversary.

A rekey encrypts the same keyring again, so whoever holds the cases holds all of their rows too.
"""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import pyrage

from coregov.commands.age import Identities
from coregov.commands.sealing import untruthful
from coregov.verifier.records import canonical
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Seal, Terms
from coregov.verifier.records.items import Case


class Keyring(msgspec.Struct, frozen=True):
    """`adversarial` has the input, and any answer, of each reviewer's case for the hidden adversary.

    `copies` has each row that isn't counted, with the row that counts for it.
    """

    identity: str
    adversarial: tuple[tuple[str, str | None], ...] = ()
    copies: tuple[tuple[int, int], ...] = ()

    @classmethod
    def new(cls, adversarial: Sequence[Case], firsts: Mapping[int, int]) -> "Keyring":
        """`firsts` maps each near copy to the first row that it repeats.

        Of rows that repeat each other, a random one is counted. If it were always the first, a subject would
        know that a later, similar row can count only by having another answer, and could guess to suit.
        """
        kinds: dict[int, list[int]] = {}
        for row, first in firsts.items():
            kinds.setdefault(first, [first]).append(row)
        chosen = ((rows, secrets.choice(rows)) for rows in kinds.values())
        copies = [(row, counted) for rows, counted in chosen for row in rows if row != counted]
        cases = tuple((case.input, case.answer) for case in adversarial)
        return cls(str(pyrage.x25519.Identity.generate()), cases, tuple(sorted(copies)))

    def to_bytes(self) -> bytes:
        return canonical.encode(canonical.plain(self))

    @property
    def _key(self) -> Any:
        return pyrage.x25519.Identity.from_str(self.identity)

    @property
    def identities(self) -> Identities:
        return Identities({str(self._key.to_public()): self._key})

    @property
    def cases(self) -> list[Case]:
        return [Case(str(row), text, answer, {}) for row, (text, answer) in enumerate(self.adversarial)]

    def content_of(self, plaintext: bytes) -> str:
        """The identity is the salt, so nobody without it can try guesses at the answers against this."""
        return canonical.sha256(self.to_bytes() + b"\n" + plaintext)

    def terms(self, plaintext: bytes, budget: int) -> Terms:
        (rows_key,) = self.identities.keys
        return Terms(self.content_of(plaintext), rows_key, budget, len(self.copies), len(self.adversarial))


def open_keyring(seal: Record[Seal], identities: Identities, plaintext: bytes) -> Keyring | None:
    """None for a seal that has none.

    Raises Refused unless it and the plaintext are what the reviewer sealed.
    """
    terms = seal.body.terms
    if terms is None:
        return None
    try:
        keyring = msgspec.json.decode(
            identities.decrypt((seal.body.keyring or "").encode()) or b"", type=Keyring
        )
        true = keyring.terms(plaintext, terms.budget)
    except (ValueError, pyrage.IdentityError):
        raise untruthful(seal, "its keyring doesn't open") from None
    if true != terms:
        raise untruthful(seal, "it holds other content than was sealed, such as other answers")
    return keyring
