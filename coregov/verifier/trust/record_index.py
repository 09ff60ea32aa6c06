"""Records, sorted for look-up."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar, get_args

from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import B, Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.proposals import ClaimBody, Ratification, Retraction
from coregov.verifier.records.registry import Entry

_Reply = TypeVar("_Reply", Ratification, Retraction)


class RecordIndex:
    """Each id once, in order of id, so that nothing depends on the order in which files were read."""

    def __init__(self, records: Iterable[Record[Body]]) -> None:
        self.by_id = {record.id: record for record in sorted(records, key=lambda record: record.id)}
        self._by_kind: dict[type[Body], list[Record[Any]]] = {}
        for record in self.by_id.values():
            self._by_kind.setdefault(type(record.body), []).append(record)

    def __iter__(self) -> Iterator[Record[Body]]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    def of(self, kind: type[B]) -> Sequence[Record[B]]:
        return self._by_kind.get(kind, ())

    def get(self, identifier: str | None, kind: type[B]) -> Record[B] | None:
        record: Record[Any] | None = self.by_id.get(identifier or "")
        return record if record and isinstance(record.body, kind) else None

    def cited_by(self, claim: ClaimBody) -> list[Record[Evidence]]:
        """Those pieces of a claim's evidence that are here."""
        return [piece for each in claim.cited() if (piece := self.get(each, Evidence))]

    @cached_property
    def claims(self) -> list[Record[ClaimBody]]:
        return [record for kind in get_args(ClaimBody) for record in self.of(kind)]

    @cached_property
    def entries(self) -> dict[tuple[str, str], Entry]:
        """Entries by label and digest."""
        return {(record.body.label, record.body.digest): record.body for record in self.of(Entry)}

    def _by_proposal(self, kind: type[_Reply]) -> dict[str, list[Record[_Reply]]]:
        found: dict[str, list[Record[_Reply]]] = {}
        for record in self.of(kind):
            found.setdefault(record.body.proposal, []).append(record)
        return found

    @cached_property
    def ratifications(self) -> dict[str, list[Record[Ratification]]]:
        return self._by_proposal(Ratification)

    @cached_property
    def retractions(self) -> dict[str, list[Record[Retraction]]]:
        return self._by_proposal(Retraction)
