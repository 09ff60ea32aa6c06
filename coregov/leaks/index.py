"""Where in a text the tiles of some fingerprints are."""

import binascii
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from coregov.leaks.format import WORD, Hashes, anchor_words, parse, written

if TYPE_CHECKING:
    from coregov.leaks.sieve import Sieve

# Plain Python gets through this many letters in less time than importing numpy takes.
_FEW_LETTERS = 100_000


class Index:
    def __init__(self, salt: str, fingerprints: Iterable[str]) -> None:
        self.salt, self.fingerprints = salt, list(fingerprints)
        self._hashes = Hashes(salt)
        by_length: dict[int, list[str]] = defaultdict(list)
        for length, tiles in map(parse, self.fingerprints):
            if tiles:
                by_length[length] += tiles
        self.longest = max(by_length, default=0)
        self._tiles = {tile for tiles in by_length.values() for tile in tiles}
        # For each size of anchor: the lengths, in rising order, of the tiles that have each anchor.
        self._lengths: dict[int, dict[int, tuple[int, ...]]] = {}
        for length, tiles in sorted(by_length.items()):
            known, alone = self._lengths.setdefault(anchor_words(length), {}), (length,)
            anchors = struct.unpack(">" + "I8x" * len(tiles), binascii.a2b_base64("".join(tiles)))
            shared = {anchor: known[anchor] + alone for anchor in anchors if anchor in known}
            known |= dict.fromkeys(anchors, alone) | shared
        self._letters_seen = 0
        self._sieve: Sieve | None = None

    def __reduce__(self) -> tuple[type["Index"], tuple[str, list[str]]]:
        """A worker process builds its own, since a hash in progress can't be sent."""
        return Index, (self.salt, self.fingerprints)

    def __bool__(self) -> bool:
        return bool(self._tiles)

    def find(self, letters: bytes) -> Iterator[tuple[int, str]]:
        """Each position in `letters` at which a tile starts, with the tile."""
        for words, at, anchor in self._candidates(letters):
            lengths = self._lengths[words].get(anchor)
            if lengths:
                digest, done = self._hashes.start_digest(), at
                for length in lengths:
                    digest.update(letters[done : at + length])
                    done = at + length
                    tile = written(anchor, digest.digest())
                    if tile in self._tiles:
                        yield at, tile

    def _candidates(self, letters: bytes) -> Iterable[tuple[int, int, int]]:
        if not self._tiles:
            return ()
        self._letters_seen += len(letters)
        if self._letters_seen <= _FEW_LETTERS:
            return self._candidates_without_numpy(letters)
        return self._long_search().candidates(letters)

    def _long_search(self) -> "Sieve":
        """The quick filter for a long search, which is made when it is first needed."""
        if self._sieve is None:
            from coregov.leaks.sieve import Sieve

            self._sieve = Sieve(self._hashes, self._lengths)
        return self._sieve

    def _candidates_without_numpy(self, letters: bytes) -> Iterator[tuple[int, int, int]]:
        factor, offset = self._hashes.factor, self._hashes.offset
        for phase in range(min(8, len(letters))):
            row = struct.unpack_from(f"<{(len(letters) - phase) // 8}Q", letters, phase)
            halves = [((one + offset) * factor + two) & WORD for one, two in pairwise(row)]
            for words, wanted in self._lengths.items():
                pairs = zip(halves, halves[words - 2 :], strict=False)
                anchors = [(first * last & WORD) >> 32 for first, last in pairs]
                if not wanted.keys().isdisjoint(anchors):
                    yield from ((words, 8 * n + phase, a) for n, a in enumerate(anchors) if a in wanted)
