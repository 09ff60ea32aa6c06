"""Which letters of a case are its own, and which it shares with another."""

from collections.abc import Iterator, Sequence

import numpy as np

_ALIKE = bytes.maketrans(b"123456789", b"000000000")
_MIX = np.uint64(0x9E3779B97F4A7C15)
# The more text there is, the longer a phrase has to be before sharing it means anything.
_PHRASE_FROM_SIZE = {0: 8, 4_000: 10, 12_000: 12, 40_000: 16, 200_000: 20}
_BLOCK = 1 << 18
# Each phrase takes eight bytes, so those of a large set are sorted a share at a time.
_KEYS_AT_ONCE, _MOST_SHARES = 2_000_000, 16


def own_letters(texts: Sequence[bytes]) -> Iterator[bytes]:
    """For each text, a byte a letter: 0 in a phrase that another text has too, 1 elsewhere.

    All digits count as alike here, so that a template shows through the numbers filled into it.
    """
    joined = b"\0".join(texts).translate(_ALIKE)
    size = len(joined)
    phrase = max(length for least, length in _PHRASE_FROM_SIZE.items() if size >= least)
    ends = np.cumsum([len(text) + 1 for text in texts])
    shared = _shared_starts(joined, phrase, ends)
    # A phrase that runs past the end of its text is none.
    shared[np.maximum(ends[:, None] - np.arange(1, phrase + 1), 0)] = False
    covered = 1
    while step := min(covered, phrase - covered):
        shared[step:] |= shared[:-step].copy()
        covered += step
    own = np.logical_not(shared, out=shared)
    return (
        own[end - len(text) - 1 : end - 1].tobytes() for text, end in zip(texts, ends.tolist(), strict=True)
    )


def _keys(
    joined: bytes, phrase: int, bits: np.uint64, share: int, shares: int
) -> "np.typing.NDArray[np.uint64]":
    """Each phrase becomes one number, its hash above its position, so one plain sort groups them.

    Only those whose hash falls in this one of so many shares are given.
    """
    blocks = []
    for start in range(0, len(joined) + 1, _BLOCK):
        count = min(_BLOCK, len(joined) + 1 - start)
        text = joined[start : start + count + phrase + 8].ljust(count + phrase + 8, b"\0")
        words, mixed = np.ndarray((count + phrase,), "<u8", text, 0, (1,)), np.zeros(count, np.uint64)
        for offset in (*range(0, phrase - 8, 8), phrase - 8):
            mixed ^= mixed >> np.uint64(32)
            mixed += words[offset : count + offset]
            mixed *= _MIX
        keys = mixed >> bits << bits | np.arange(start, start + count, dtype=np.uint64)
        blocks.append(keys[(mixed >> np.uint64(48)) * np.uint64(shares) >> np.uint64(16) == share])
    return np.concatenate(blocks)


def _shared_starts(
    joined: bytes, phrase: int, ends: "np.typing.NDArray[np.int64]"
) -> "np.typing.NDArray[np.bool_]":
    size = len(joined) + 1
    bits, shares = np.uint64(size.bit_length()), min(size // _KEYS_AT_ONCE + 1, _MOST_SHARES)
    low, shared = (np.uint64(1) << bits) - np.uint64(1), np.zeros(size, np.bool_)
    for share in range(shares):
        keys, start = _keys(joined, phrase, bits, share, shares), 0
        keys.sort()
        while start < len(keys):
            stop = int(keys.searchsorted(keys[min(start + _BLOCK, len(keys)) - 1] | low, "right"))
            block, start = keys[start:stop], stop
            same = (block[1:] ^ block[:-1]) <= low
            repeated = block[np.append(same, False) | np.append(False, same)]
            if len(repeated):
                positions = (repeated & low).view(np.int64)
                firsts = np.append(0, ((repeated[1:] ^ repeated[:-1]) > low).nonzero()[0] + 1)
                counts = np.diff(firsts, append=len(repeated))
                owners = (ends.searchsorted(positions[at], "right") for at in (firsts, firsts + counts - 1))
                shared[positions[np.repeat(np.not_equal(*owners), counts)]] = True
    return shared
