"""The anchors of `format.Hashes` at every position of a long text, a few nanoseconds each."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from coregov.fingerprints.format import TILE, Hashes

# Words in each of the eight rows of a block. The block's arrays fit a core's second-level cache.
_ROW = 3072
_SPARE = TILE // 8


class _Table:
    """A set of anchors that may err towards yes: one look-up by the high bits, one by the low."""

    def __init__(self, anchors: Collection[int]) -> None:
        bits = min(max(len(anchors).bit_length() + 5, 16), 24)
        values = np.fromiter(anchors, np.int64, len(anchors))
        self.shift = np.uint64(64 - bits)
        self.mask = (1 << bits) - 1
        self.high = np.zeros(1 << bits, np.bool_)
        self.low = np.zeros(1 << bits, np.bool_)
        self.high[values >> (32 - bits)] = True
        self.low[values & self.mask] = True


class Sieve:
    def __init__(self, hashes: Hashes, anchors: Mapping[int, Collection[int]]) -> None:
        self._factor = np.uint64(hashes.factor)
        self._offset = np.uint64(hashes.offset)
        self._tables = {words: _Table(values) for words, values in anchors.items()}
        self._arrays = np.zeros((3, 8 * (_ROW + _SPARE)), np.uint64)

    def candidates(self, text: bytes) -> Iterator[tuple[int, int, int]]:
        """Each (words, position, anchor) at which a wanted anchor may be."""
        padded = text + bytes(2 * TILE)
        for words, table in self._tables.items():
            positions, products = [], []
            for start in range(0, len(text), 8 * _ROW):
                row = min(_ROW, (len(text) - start + 7) // 8) + _SPARE
                block = self._products(padded, start, row, words)
                spare = self._arrays[0, : len(block)]
                np.right_shift(block, table.shift, out=spare)
                passed = table.high.take(spare.view(np.int64), mode="wrap").nonzero()[0]
                products.append(block.take(passed))
                positions.append((start, row, passed))
            for (start, row, passed), product in zip(positions, products, strict=True):
                anchors = (product >> np.uint64(32)).view(np.int64)
                kept = table.low.take(anchors & table.mask).nonzero()[0]
                for at, anchor in zip(passed.take(kept).tolist(), anchors.take(kept).tolist(), strict=True):
                    phase, word = divmod(at, row)
                    if word < row - _SPARE:
                        yield words, start + 8 * word + phase, anchor

    def _products(self, padded: bytes, start: int, row: int, words: int) -> "np.typing.NDArray[np.uint64]":
        # Row r holds the words that start at r, r + 8, and so on. Eight letters on is then the next
        # element, and every step below runs over contiguous memory.
        loaded, halves, products = self._arrays[:, : 8 * row]
        loaded.reshape(8, row)[:] = np.ndarray((8, row), "<u8", padded, start, (1, 8))
        np.add(loaded, self._offset, out=halves)
        halves *= self._factor
        halves[:-1] += loaded[1:]
        size = 8 * row - _SPARE
        np.multiply(halves[:size], halves[words - 2 :][:size], out=products[:size])
        return products[:size]
