"""A search of many texts at once, so that small ones share the cost of a pass."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable
from itertools import accumulate
from typing import Generic, TypeVar

from coregov.fingerprints.index import Index
from coregov.fingerprints.letters import fold, unescape
from coregov.fingerprints.readings import without_line_starts, without_markup

Name = TypeVar("Name", bound=Hashable)

_BATCH_BYTES = 1 << 19


class Search(Generic[Name]):
    """`add` each text, or each piece of one, under its name. Then `finish` gives the tiles in each."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._found: dict[Name, set[str]] = defaultdict(set)
        self._waiting: list[tuple[Name, bytes]] = []
        self._size = 0

    def add(self, name: Name, utf8: bytes) -> None:
        if not self._index:
            return
        text = unescape(utf8)
        self._waiting.append((name, text))
        for reading in without_markup(text):
            self._waiting.append((name, reading))
        self._size += len(text)
        if self._size >= _BATCH_BYTES:
            self._flush()

    def finish(self) -> dict[Name, set[str]]:
        self._flush()
        return dict(self._found)

    def _flush(self) -> None:
        waiting, self._waiting, self._size = self._waiting, [], 0
        again = []
        for name, text in self._pass(waiting):
            joined = without_line_starts(text)
            if joined != text:
                again.append((name, joined))
        if again:
            self._pass(again)

    def _pass(self, texts: list[tuple[Name, bytes]]) -> list[tuple[Name, bytes]]:
        """Note the tiles in each text, and give the texts that had any."""
        folded = [fold(text) for _, text in texts]
        ends = list(accumulate(len(letters) + 1 for letters in folded))
        with_tiles = set()
        # No tile holds a zero byte, so none is found across two texts.
        for at, tile in self._index.find(b"\0".join(folded)):
            number = bisect_right(ends, at)
            with_tiles.add(number)
            self._found[texts[number][0]].add(tile)
        return [texts[number] for number in with_tiles]
