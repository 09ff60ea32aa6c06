"""Where in a text the tiles of some fingerprints are."""

import binascii
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from coregov.leaks.format import FILE, LETTERS, NEAR, SIGNS, WORD, Hashes, Part, anchor_words, parse, written

if TYPE_CHECKING:
    from coregov.leaks.sieve import Sieve

# Plain Python gets through this many letters in less time than importing numpy takes.
_FEW_LETTERS = 100_000


class Index:
    """All that is searched for: tiles of letters, tiles with their signs, and whole files."""

    def __init__(self, salt: str, fingerprints: Iterable[str]) -> None:
        self.salt, self.fingerprints, self.hashes = salt, list(fingerprints), Hashes(salt)
        parts: dict[str, list[Part]] = defaultdict(list)
        for part in chain.from_iterable(map(parse, self.fingerprints)):
            parts[part.kind].append(part)
        self.letters, self.signs = (Tiles(self.hashes, parts[kind]) for kind in (LETTERS, SIGNS))
        self.files = {part.tiles[0] for part in parts[FILE]}
        self.longest = max(self.letters.longest, self.signs.longest)

    def __reduce__(self) -> tuple[type["Index"], tuple[str, list[str]]]:
        """A worker process builds its own, since a hash in progress can't be sent."""
        return Index, (self.salt, self.fingerprints)

    def __bool__(self) -> bool:
        return bool(self.longest or self.files)


class Tiles:
    """`longest` is the most letters in a row that a find can depend on."""

    def __init__(self, hashes: Hashes, parts: Iterable[Part]) -> None:
        self._hashes = hashes
        by_length: dict[int, list[str]] = defaultdict(list)
        self._followers: dict[str, dict[int, set[str]]] = {}
        for part in parts:
            by_length[part.length] += part.tiles
            for size, follower in part.followers:
                self._followers.setdefault(part.tiles[0], {}).setdefault(size, set()).add(follower)
        self.longest = max(by_length, default=0) + NEAR * bool(self._followers)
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

    def find(self, letters: bytes) -> Iterator[tuple[int, str]]:
        """Each position in `letters` at which a tile starts, with the tile or a follower near it."""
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
                        if tile in self._followers:
                            yield from ((at, each) for each in self._near(letters, at, done, tile))

    def _near(self, letters: bytes, start: int, end: int, tile: str) -> Iterator[str]:
        # A zero byte is where another text begins.
        before = letters[max(start - NEAR, 0) : start].rpartition(b"\0")[2]
        near = b"\0".join((before, letters[end : end + NEAR].partition(b"\0")[0]))
        for size, wanted in self._followers[tile].items():
            windows = {near[at : at + size] for at in range(len(near) - size + 1)}
            yield from wanted.intersection(self._hashes.follower(tile, each) for each in windows)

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
