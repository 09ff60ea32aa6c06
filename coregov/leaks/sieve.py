"""The anchors of `format.Hashes` at every position of a long text, a few nanoseconds each."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from coregov.leaks.format import TILE, Hashes

# Words in each of the eight rows of a block. A block stays in the processor's caches.
_ROW = 4096
_SPARE = TILE // 8


class _Table:
    """A set of anchors that may err towards yes: one look-up by the high bits, one by the low."""

    def __init__(self, anchors: Collection[int]) -> None:
        # Every position goes through the first table, so it is kept small enough to stay in a cache.
        high_bits = min(max(len(anchors).bit_length() + 6, 16), 24)
        low_bits = min(high_bits + 3, 24)
        values = np.fromiter(anchors, np.int64, len(anchors))
        self.shift = np.uint64(64 - high_bits)
        self.mask = (1 << low_bits) - 1
        self.high = np.zeros(1 << high_bits, np.bool_)
        self.low = np.zeros(1 << low_bits, np.bool_)
        self.high[values >> (32 - high_bits)] = True
        self.low[values & self.mask] = True


class Sieve:
    def __init__(self, hashes: Hashes, anchors: Mapping[int, Collection[int]]) -> None:
        self._factor = np.uint64(hashes.factor)
        self._offset = np.uint64(hashes.offset)
        self._tables = {words: _Table(values) for words, values in anchors.items()}
        self._arrays = np.zeros((2, 8 * (_ROW + _SPARE)), np.uint64)

    def candidates(self, text: bytes) -> Iterator[tuple[int, int, int]]:
        """Each (words, position, anchor) at which a wanted anchor may be."""
        row = min(_ROW, len(text) // 8 + 1) + _SPARE
        step = 8 * (row - _SPARE)
        padded = text + bytes(step + 2 * TILE)
        for words, table in self._tables.items():
            places, products = [], []
            for number, start in enumerate(range(0, len(text) + 1, step)):
                block = self._products(padded, start, row, words)
                spare = self._arrays[1, : len(block)]
                np.right_shift(block, table.shift, out=spare)
                passed = table.high.take(spare.view(np.int64), mode="wrap").nonzero()[0]
                products.append(block.take(passed))
                places.append(passed + number * 8 * row)
            anchors = (np.concatenate(products) >> np.uint64(32)).view(np.int64)
            kept = table.low.take(anchors & table.mask).nonzero()[0]
            for place, anchor in zip(
                np.concatenate(places)[kept].tolist(), anchors[kept].tolist(), strict=True
            ):
                line, word = divmod(place, row)
                if word < row - _SPARE:
                    yield words, line // 8 * step + 8 * word + line % 8, anchor

    def _products(self, padded: bytes, start: int, row: int, words: int) -> "np.typing.NDArray[np.uint64]":
        # Row r holds the words that start at r, r + 8, and so on. Eight letters on is then the next
        # element, and every step below runs over contiguous memory.
        loaded, halves = self._arrays[:, : 8 * row]
        loaded.reshape(8, row)[:] = np.ndarray((8, row), "<u8", padded, start, (1, 8))
        np.add(loaded, self._offset, out=halves)
        halves *= self._factor
        halves[:-1] += loaded[1:]
        size = 8 * row - _SPARE
        block: np.typing.NDArray[np.uint64] = loaded[:size]
        np.multiply(halves[:size], halves[words - 2 :][:size], out=block)
        return block
