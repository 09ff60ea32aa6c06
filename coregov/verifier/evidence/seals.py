"""Which seals count, and which are in service."""

from collections.abc import Mapping
from typing import Protocol

from coregov.verifier.facts import Opened
from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import CaseIndex, Drop, Seal
from coregov.verifier.trust.record_index import RecordIndex


class Judge(Protocol):
    """The part of an Authority that says which records count."""

    @property
    def records(self) -> RecordIndex: ...
    def ever_authorized(self, record: Record[Body]) -> bool: ...
    def authorized_now(self, record: Record[Body]) -> bool: ...


class Seals:
    """`known` seals pass on what happened to their cases. `watched` ones are searched for in history."""

    def __init__(self, authority: Judge, opened: Mapping[str, Opened] | None = None) -> None:
        self.opened = opened or {}
        self.known = {seal.id: seal for seal in authority.records.of(Seal) if authority.ever_authorized(seal)}
        self.counted = [seal for seal in self.known.values() if authority.authorized_now(seal)]
        # A drop still bears on the cases of a seal that an amendment has voided.
        self.drops = [drop for drop in authority.records.of(Drop) if authority.ever_authorized(drop)]
        self.retired = {
            seal.body.case_set
            for drop in self.drops
            for each in drop.body.retires
            if (seal := authority.records.get(each, Seal))
        }
        self.watched = [seal for seal in self.counted if seal.body.case_set not in self.retired]
        self._replaced = {(seal.body.lane, older) for seal in self.counted for older in seal.body.replaces}

    def of_lane(self, lane: str) -> list[Record[Seal]]:
        return [seal for seal in self.known.values() if seal.body.lane == lane]

    def serves(self, seal: Record[Seal]) -> bool:
        return seal in self.watched and (seal.body.lane, seal.id) not in self._replaced

    def in_service(self, lane: str) -> list[Record[Seal]]:
        return [seal for seal in self.of_lane(lane) if self.serves(seal)]

    def index(self, seal: Record[Seal]) -> CaseIndex | None:
        """The seal's index, if it is public or this run's key opened it."""
        return seal.body.index or (self.opened[seal.id].index if seal.id in self.opened else None)
