"""Which seals count, and which are in service."""

from collections.abc import Iterator, Mapping, Sequence

from coregov.verifier.facts import Opened
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import CaseIndex, Drop, Seal
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.rights import rekeyed_by


def _may_drop(authority: Authority, drop: Record[Drop]) -> bool:
    """An agent could drop before its lane was pinned, and that gives it no say over a later seal."""
    seals = (authority.records.get(each, Seal) for each in (*drop.body.rows, *drop.body.retires))
    return authority.ever_reviewer(drop.signer) or not any(seal and seal.body.terms for seal in seals)


class Seals:
    """Each of these sets lies within the one before.

    - `known`: signed by someone who ever could. They pass on what happened to their cases.
    - `counted`: signed by someone who still counts. Only they can bear a claim.
    - `watched`: not retired. History is searched for their cases.
    - in service: not replaced. A lane needs exactly one.
    """

    def __init__(self, authority: Authority, opened: Mapping[str, Opened] | None = None) -> None:
        records = self._records = authority.records
        self.opened = opened or {}
        self.known = {seal.id: seal for seal in records.of(Seal) if authority.ever_authorized(seal)}
        self.counted = dict.fromkeys(filter(authority.authorized_now, self.known.values())).keys()
        self.drops = [
            drop
            for drop in records.of(Drop)
            if authority.ever_authorized(drop) and _may_drop(authority, drop)
        ]
        # A drop still bears on the cases of a seal that an amendment has voided.
        retired = (records.get(each, Seal) for drop in self.drops for each in drop.body.retires)
        self.retired = {seal.body.case_set for seal in retired if seal}
        self.watched = dict.fromkeys(
            seal for seal in self.counted if seal.body.case_set not in self.retired
        ).keys()
        self._replacing: dict[str, list[Record[Seal]]] = {}
        for seal in records.of(Seal):
            for older in seal.body.replaces:
                self._replacing.setdefault(older, []).append(seal)
        replaced = set()
        queue = list(self.counted)
        for seal in queue:
            for earlier in (records.get(each, Seal) for each in seal.body.replaces):
                if earlier and earlier.body.lane == seal.body.lane and earlier not in replaced:
                    replaced.add(earlier)
                    queue.append(earlier)
        # A rekey of a seal that other terms have replaced doesn't bring it back.
        ended = {
            seal.body.terms
            for seal in replaced
            if any(
                new in self.counted and new.body.terms != seal.body.terms for new in self._replacing[seal.id]
            )
        } - {None}
        self._in_service: dict[str, list[Record[Seal]]] = {}
        for seal in self.watched:
            if seal not in replaced and seal.body.terms not in ended:
                self._in_service.setdefault(seal.body.lane, []).append(seal)

    def of_lane(self, lane: str) -> list[Record[Seal]]:
        return [seal for seal in self.known.values() if seal.body.lane == lane]

    def origin(self, seal: Record[Seal]) -> Record[Seal]:
        """The seal that first had these cases, before any rekey."""
        while (earlier := self._records.get(next(iter(seal.body.replaces), None), Seal)) and (
            earlier.body.terms == seal.body.terms and earlier.body.case_set == seal.body.case_set
        ):
            if seal.body.terms and earlier is not rekeyed_by(seal.body, self._records):
                break
            seal = earlier
        return seal

    def serves(self, seal: Record[Seal]) -> bool:
        return seal in self.in_service(seal.body.lane)

    def in_service(self, lane: str) -> Sequence[Record[Seal]]:
        return self._in_service.get(lane, ())

    def successors(self, seal: Record[Seal]) -> Iterator[Record[Seal]]:
        """The seals of other cases that took this one's place.

        Rekeys, and seals that don't count, are skipped.
        """
        queue, seen = [seal], {seal}
        for earlier in queue:
            for later in self._replacing.get(earlier.id, ()):
                if later in self.counted and later.body.case_set != seal.body.case_set:
                    yield later
                elif later not in seen:
                    seen.add(later)
                    queue.append(later)

    def index(self, seal: Record[Seal]) -> CaseIndex | None:
        """The seal's index, if it is public or this run's key opened it."""
        return seal.body.index or (self.opened[seal.id].index if seal.id in self.opened else None)

    def fingerprints(self) -> dict[str, Sequence[str]]:
        """What to search history for, by seal. A rekeyed seal repeats another's, and is left out."""
        names: dict[object, tuple[str, Sequence[str]]] = {}
        for seal in sorted(self.watched, key=self.serves):
            if index := self.index(seal):
                names[seal.body.lane, seal.body.case_set, index.fingerprints] = (seal.id, index.fingerprints)
        return dict(sorted(names.values()))
