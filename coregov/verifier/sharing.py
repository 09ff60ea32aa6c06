"""A long scan, shared with a second process.

The objects are cut into blocks. This process reads them from the first, and a child from the last,
until they meet. So the work is even without being planned, and if the child dies or can't start,
this process simply reads everything.
"""

import mmap
from contextlib import closing, nullcontext

from coregov import limits, parallel, progress
from coregov.leaks.index import Index
from coregov.leaks.scan import Scanned, scan_blocks
from coregov.verifier.git import Repository
from coregov.verifier.objects import Block, Stored

BLOCK_BYTES = 2 * limits.MIB
# With less than this, a second process costs about what it saves.
WORTH_SHARING = 8 * limits.MIB
_BYTES_PER_OBJECT = 512
_NOBODY, _PARENT, _CHILD = 0, 1, 2


def scan_all(repo: Repository, index: Index, objects: Stored) -> Scanned:
    blocks, total = _blocks(objects), sum(objects.sizes)
    share = bool(index) and total >= WORTH_SHARING
    if share:
        index.prepare()
    # Both processes see this memory: who has taken each block, and how many bytes the child has read.
    takers, tally = mmap.mmap(-1, len(blocks) + 1), memoryview(mmap.mmap(-1, 8)).cast("Q")
    shown = 0

    def scan(taker: int, numbers: range, advance: progress.Advance) -> Scanned:
        scanned = Scanned()
        with closing(scan_blocks(repo, index, [blocks[number] for number in numbers], advance)) as outcomes:
            for number in numbers:
                if takers[number] not in (_NOBODY, taker):
                    break
                takers[number] = taker
                scanned.update(next(outcomes))
        return scanned

    def count(size: int) -> None:
        tally[0] += size

    def show(size: int) -> None:
        nonlocal shown
        before, shown = shown, tally[0]
        advance(size + shown - before)

    numbers = range(len(blocks))
    with (
        parallel.ahead(lambda: scan(_CHILD, numbers[::-1], count)) if share else nullcontext(Scanned) as rest,
        progress.task("Reading history", total) as advance,
    ):
        scanned = scan(_PARENT, numbers, show)
        if _CHILD in takers[:]:
            scanned.update(rest())
            show(0)
    return scanned


def _blocks(objects: Stored) -> list[Block]:
    ids, width = memoryview(objects.ids), objects.ids.find(b"\n") + 1
    blocks, start, filled = [], 0, 0
    for end, size in enumerate(objects.sizes, 1):
        filled += size + _BYTES_PER_OBJECT
        if filled >= BLOCK_BYTES or end == len(objects.sizes):
            blocks.append(Block(ids[start * width : end * width], end - start))
            start, filled = end, 0
    return blocks
