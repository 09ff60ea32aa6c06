"""The scan of a corpus.

It also notes the line or the row of each find, and can take a large file in parts.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import IO, Literal

from coregov.leaks import archives, columnar
from coregov.leaks.alternate_texts import as_utf8, wide_encodings
from coregov.leaks.index import Index
from coregov.leaks.letters import fold, fold_with_signs, unescape
from coregov.leaks.scan import BAD_TABLE, Place, Read, Scanner
from coregov.leaks.search import Search


def is_plain(head: bytes) -> bool:
    """Whether any stretch of a file that starts so can be searched by itself."""
    kinds = (
        archives.is_archive,
        archives.closed_format,
        archives.looks_compressed,
        columnar.format_of,
        wide_encodings,
    )
    return not any(kind(head) for kind in kinds)


def _units_of(index: Index, units: Sequence[bytes], wanted: set[str]) -> dict[str, int]:
    """In which of some lines or rows each of these tiles first starts."""
    first: dict[str, int] = {}
    for tiles, folding in ((index.letters, fold), (index.signs, fold_with_signs)):
        folded = [folding(unescape(each)) for each in units if tiles.longest]
        ends = list(accumulate(map(len, folded)))
        for at, tile in sorted(tiles.find(b"".join(folded))):
            first.setdefault(tile, bisect_right(ends, at))
    if wanted - first.keys():
        # These show only once markup is taken out.
        search = Search[int](index)
        for number, unit in enumerate(units):
            search.add(number, unit)
        for number, found in sorted(search.finish().items()):
            first = dict.fromkeys(found, number) | first
    return {tile: first.get(tile, 0) for tile in wanted}


class Locator(Scanner):
    """`lines` has the number of line ends in each stretch that was read."""

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self._tiles: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.lines: dict[str, int] = {}

    def whole_file(self, name: str, size: int, file: IO[bytes]) -> None:
        is_table = columnar.format_of(file.read(8))
        file.seek(0)
        if is_table:
            self.row_groups(name, size, file, None)
        else:
            self._within_bounds(name, size, partial(self._file, name, "", file.read, 0))

    def row_groups(self, name: str, size: int, file: IO[bytes], groups: Sequence[int] | None) -> None:
        unpack = partial(self.table, name, "", file, groups)
        self._within_bounds(name, size, partial(self._guarded, name, "", unpack, BAD_TABLE))

    def stretch(self, name: str, file: IO[bytes], start: int, size: int) -> None:
        """Some bytes of a plain file, and enough after them for a case that starts among them."""
        file.seek(start)
        left, self.lines[name] = size + self._overlap, 0

        def read(most: int) -> bytes:
            nonlocal left
            data = file.read(min(most, left))
            self.lines[name] += data.count(b"\n", 0, max(left - self._overlap, 0))
            left -= len(data)
            return data

        for _ in self._searched(name, "", read(self._piece), read):
            pass

    def _searched(
        self, oid: str, member: str, head: bytes, read: Read, encodings: Iterable[str] = ()
    ) -> Iterator[bytes]:
        new, text, lines = head, head, 0
        # The packed bytes have no lines of their own, and their members come after them.
        is_packed = archives.is_archive(head) or columnar.format_of(head)
        while new:
            for utf8 in (text, *(as_utf8(text, encoding) for encoding in encodings)):
                if found := self._new_in(oid, member, utf8):
                    self._note(oid, member, found, [] if is_packed else utf8.split(b"\n"), "line", lines)
            yield new
            new = read(self._piece)
            lines += text.count(b"\n", 0, max(len(text) - self._overlap, 0))
            text = text[-self._overlap :] + new

    def _rows(self, oid: str, member: str, texts: Sequence[bytes], first: int) -> None:
        if found := self._new_in(oid, member, b"\n".join(texts)):
            self._note(oid, member, found, texts, "row", first)

    def _new_in(self, oid: str, member: str, utf8: bytes) -> set[str]:
        search = Search[None](self._index)
        search.add(None, utf8)
        found = search.finish().get(None, set())
        if found:
            self._tiles[oid, member] |= found
        return found - self._contents[oid].places.keys() if found else found

    def _note(
        self,
        oid: str,
        member: str,
        tiles: set[str],
        units: Sequence[bytes],
        unit: Literal["line", "row"],
        first: int,
    ) -> None:
        for tile, number in _units_of(self._index, units, tiles).items() if units else ():
            self._contents[oid].places[tile] = Place(member, unit, first + number)

    def _found(self) -> dict[tuple[str, str], set[str]]:
        for name, files in super()._found().items():
            self._tiles[name] |= files
        return self._tiles
