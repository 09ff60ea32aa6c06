"""Which rows of different seals are one and the same case."""

from collections.abc import Iterable

from coregov.verifier.evidence.seals import Seals

_Place = tuple[str, int]


class CaseOverlap:
    """A case is known by its places: a case set and a row. Equal digests and the leak rule join them.

    Events follow the cases and not the seal, so that sealing the same cases again resets nothing.
    """

    def __init__(self, seals: Seals) -> None:
        self._groups: dict[_Place, set[_Place]] = {}
        self._places: dict[str, list[_Place]] = {}
        if len({seal.body.case_set for seal in seals.known.values()}) < 2:
            return
        first_seen: dict[str, _Place] = {}
        joined = set()
        for seal in seals.known.values():
            here, index = seal.body.case_set, seals.index(seal)
            if index and here not in joined:
                joined.add(here)
                for row, digest in enumerate(index.digests):
                    self._join(first_seen.setdefault(digest, (here, row)), (here, row))
            found = seals.opened[seal.id].shares if seal.id in seals.opened else {}
            for other, pairs in (*seal.body.inherits.items(), *found.items()):
                for row, other_row in pairs if other in seals.known else ():
                    self._join((here, row), (seals.known[other].body.case_set, other_row))
        for place in self._groups:
            self._places.setdefault(place[0], []).append(place)

    def _join(self, one: _Place, other: _Place) -> None:
        if one == other:
            return
        small, large = sorted((self._groups.setdefault(each, {each}) for each in (one, other)), key=len)
        if small is not large:
            large |= small
            self._groups.update(dict.fromkeys(small, large))

    def rows_in(self, case_set: str, source: str, rows: Iterable[int]) -> set[int]:
        """The rows of `case_set` that hold the cases at `rows` of `source`."""
        places = (place for row in rows for place in self._groups.get((source, row), ((source, row),)))
        return {row for where, row in places if where == case_set}

    def related(self, case_set: str) -> set[str]:
        """The case sets that share a case with this one, itself among them."""
        groups = (self._groups[place] for place in self._places.get(case_set, ()))
        return {case_set, *(where for group in groups for where, _ in group)}
