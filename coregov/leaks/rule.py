"""The rule that tells a copy from a coincidence. docs/audit.md has the measurements behind it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from coregov.leaks.format import TILE, parse
from coregov.leaks.report import Sighting

LEAK_TILES = 3
# So many tiles, among so many in a row, are an excerpt of a long case: more than a licence header has.
EXCERPT_TILES, EXCERPT_SPAN = 32, 40
BULK_CASES = 3
BULK_ONE_IN = 20
# A long case has so many tiles that any large file has one of them. It counts towards `bulk` only
# with its opening tile, as in a preview, or with one tile in this many.
TRACE_ONE_IN = 10


class Rule:
    def __init__(self, holdouts: Mapping[str, Sequence[str]]) -> None:
        self._holdouts = holdouts

    @cached_property
    def _cases(self) -> dict[str, list[tuple[int, list[str]]]]:
        return {name: list(map(parse, fingerprints)) for name, fingerprints in self._holdouts.items()}

    @cached_property
    def _scannable(self) -> dict[str, int]:
        return {name: sum(bool(tiles) for _, tiles in cases) for name, cases in self._cases.items()}

    @cached_property
    def _owners(self) -> dict[str, list[tuple[str, int]]]:
        owners = defaultdict(list)
        for name, cases in self._cases.items():
            for row, (_, tiles) in enumerate(cases):
                for tile in tiles:
                    owners[tile].append((name, row))
        return owners

    def judge(self, found: Iterable[str], commit: str | None, path: str) -> Iterator[Sighting]:
        """What the tiles found in one blob or message amount to, for each holdout."""
        tiles = set(found)
        counts: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for tile in tiles:
            for name, row in self._owners.get(tile, ()):
                counts[name][row] += 1
        for name, seen in sorted(counts.items()):
            cases = self._cases[name]
            copied = {row for row, count in seen.items() if _is_copy(count, *cases[row], tiles)}
            traced = copied | {
                row
                for row, count in seen.items()
                if cases[row][1][0] in tiles or count * TRACE_ONE_IN >= len(cases[row][1])
            }
            bulk = len(traced) >= BULK_CASES and len(traced) * BULK_ONE_IN >= self._scannable[name]
            leaked = traced if bulk else copied
            for leak, rows in ((True, sorted(leaked)), (False, sorted(seen.keys() - leaked))):
                if rows:
                    shares = tuple(seen[row] / len(cases[row][1]) for row in rows)
                    yield Sighting(name, commit, path, tuple(rows), shares, leak, leak and bulk)


def _is_copy(count: int, length: int, tiles: Sequence[str], found: set[str]) -> bool:
    if count == len(tiles):
        return length >= TILE
    if count >= LEAK_TILES and 2 * count >= len(tiles):
        return True
    at = [number for number, tile in enumerate(tiles) if tile in found] if count >= EXCERPT_TILES else []
    return any(last - first < EXCERPT_SPAN for first, last in zip(at, at[EXCERPT_TILES - 1 :], strict=False))
