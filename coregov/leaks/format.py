"""How a fingerprint is written. This is format 1, and never changes.

A fingerprint is empty, or a row of tiles of 32 letters each, or `LENGTH:` and one tile of that many
letters. A tile is written as 16 characters of base64: a 32-bit anchor, then 64 bits of keyed BLAKE2b.

The anchor is cheap enough to compute at every position of a history, and picks the few places where
BLAKE2b is worth computing. It is the high half of the *product* of the tile's two halves. A rolling
hash is their sum, which would let a reader guess each half by itself and match the guesses up.
"""

import binascii
import hashlib
import re
import struct
from collections.abc import Iterable

TILE = 32
SHORTEST = 16
LONGEST = 1 << 20
WRITTEN = 16
WORD = (1 << 64) - 1

_TWO_WORDS = struct.Struct("<2Q").unpack_from
_FORM = re.compile(r"(?:([1-9][0-9]{1,6}):[A-Za-z0-9+/]{16}|[A-Za-z0-9+/]*)")


def well_formed(fingerprint: str) -> bool:
    form = _FORM.fullmatch(fingerprint)
    if form and form[1]:
        return SHORTEST <= int(form[1]) <= LONGEST
    return form is not None and len(fingerprint) % WRITTEN == 0


def parse(fingerprint: str) -> tuple[int, list[str]]:
    """The length of a fingerprint's tiles, and the tiles. One that is malformed has none."""
    if not well_formed(fingerprint):
        return TILE, []
    length, _, tiles = fingerprint.rpartition(":")
    return int(length or TILE), [tiles[at : at + WRITTEN] for at in range(0, len(tiles), WRITTEN)]


def anchor_words(length: int) -> int:
    """How many words of eight letters, from the start of a tile, go into its anchor."""
    return min(length, TILE) // 8


def written(anchor: int, digest: bytes) -> str:
    return binascii.b2a_base64(anchor.to_bytes(4) + digest, newline=False).decode()


class Hashes:
    """The two hashes of a tile, under one salt."""

    def __init__(self, salt: str) -> None:
        seed = hashlib.blake2b(salt.encode("utf-8", "surrogatepass"), person=b"coregov tiles 1").digest()
        self.factor = int.from_bytes(seed[:8], "little") | 1
        self.offset = int.from_bytes(seed[8:16], "little")
        self.start_digest = hashlib.blake2b(key=seed[32:], digest_size=8).copy

    def tile(self, letters: bytes) -> str:
        return self.tiles([letters], len(letters))

    def tiles(self, texts: Iterable[bytes], length: int) -> str:
        """The tiles of texts that all have this length, written in a row."""
        factor, offset, second_half = self.factor, self.offset, 8 * anchor_words(length) - 16
        row = bytearray()
        for letters in texts:
            one, two = _TWO_WORDS(letters)
            three, four = _TWO_WORDS(letters, second_half)
            product = ((one + offset) * factor + two) * ((three + offset) * factor + four)
            digest = self.start_digest()
            digest.update(letters)
            row += ((product & WORD) >> 32).to_bytes(4) + digest.digest()
        return binascii.b2a_base64(row, newline=False).decode()
