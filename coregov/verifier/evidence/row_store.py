"""The rows of evidence, which are read only when a gate asks, and checked against what was signed."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from coregov.findings import Finding, Refused
from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.records import canonical, envelope, layout
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.rows import CaseList, Counts, ResultList, Rows
from coregov.verifier.records.sealed_rows import Ciphertext, SealedRows
from coregov.verifier.records.trials import Measurement

_List = TypeVar("_List", CaseList, ResultList, Ciphertext)
# A change compares four runs at once. Keeping many more would make memory grow with history.
_RUNS_KEPT = 6


def digest_of_rows(path: str, data: bytes) -> str:
    """The digest of a file of rows, however a formatter has laid it out."""
    as_written = canonical.sha256(data.rstrip())
    if layout.is_named_for(path, as_written):
        return as_written
    try:
        return canonical.sha256(canonical.encode(canonical.decode(data)))
    except ValueError:
        # It is no JSON, so this digest is not the one that it is named for, and it shows as altered.
        return as_written


def without_rows(record: Record[Body]) -> Record[Body]:
    """Format 1 evidence as format 2 would have it, so that years of rows needn't stay in memory."""
    body = record.body
    if not (isinstance(body, Evidence) and body.items):
        return record
    counts = Counts.of(derive_metrics(body.items))
    rows = Rows(canonical.digest(CaseList.of(body.items)), record.id, counts)
    measurement = body.measurement and structs.replace(body.measurement, notes={}, sealed=None)
    return replace(
        record, body=structs.replace(body, items=None, rows=rows, measurement=measurement), payload=b""
    )


class RowStore:
    """`read` gives a file's content by its path, or None if it is gone.

    Methods raise Refused on any fault.
    """

    def __init__(self, read: Callable[[str], bytes | None] = lambda _: None) -> None:
        self._read = read
        self.whole = functools.lru_cache(_RUNS_KEPT)(self._whole)
        self.case_list = functools.lru_cache(_RUNS_KEPT)(functools.partial(self._list, CaseList))

    def plus(self, files: Mapping[str, bytes]) -> "RowStore":
        """The store as it would be with files that are about to be written."""
        return RowStore(lambda path: files.get(path) or self._read(path))

    def cases(self, record: Record[Evidence]) -> CaseList:
        rows = record.body.rows
        if rows is None or record.format == 1:
            return CaseList.of(self.whole(record).body.items or ())
        try:
            return self.case_list(record.body.lane, rows.cases)
        except ValueError as error:
            raise _unusable(record, error) from None

    def ciphertext(self, record: Record[Evidence], sealed: SealedRows) -> bytes:
        try:
            return self._list(Ciphertext, record.body.lane, sealed.file).age.encode()
        except ValueError as error:
            raise _unusable(record, error) from None

    def _whole(self, record: Record[Evidence]) -> Record[Evidence]:
        """The record with its `items`, and with the notes of its measurement."""
        if record.body.rows is None:
            return record
        try:
            return self._read_again(record) if record.format == 1 else self._joined(record, record.body.rows)
        except ValueError as error:
            raise _unusable(record, error) from None

    def _read_again(self, record: Record[Evidence]) -> Record[Any]:
        again = envelope.parse(record.path, self._read(record.path) or b"").same_as(record)
        if again is None:
            raise ValueError("its file has changed")
        return again

    def _joined(self, record: Record[Evidence], rows: Rows) -> Record[Evidence]:
        body = record.body
        results = self._list(ResultList, body.lane, rows.results)
        items = results.items(self.case_list(body.lane, rows.cases))
        if derive_metrics(items) != rows.counts.metrics():
            raise ValueError("they don't give the counts that were signed")
        # The constructors check what format 1 checks as it is parsed, such as that a holdout has no text.
        extras: dict[str, Any] = {"notes": results.notes, "sealed": results.sealed}
        measurement = body.measurement and Measurement(**structs.asdict(body.measurement) | extras)
        fields: dict[str, Any] = structs.asdict(body) | {
            "items": items,
            "rows": None,
            "measurement": measurement,
        }
        return replace(record, body=Evidence(**fields))

    def _list(self, kind: type[_List], lane: str, digest: str) -> _List:
        path = layout.rows_path(lane, digest)
        data = self._read(path)
        if data is None or digest_of_rows(path, data) != digest:
            raise ValueError(f"{path} is missing or altered")
        return msgspec.convert(canonical.decode(data), kind)


def _unusable(record: Record[Evidence], error: ValueError) -> Refused:
    message = f"the rows of the evidence {short(record.id)} can't be used: {str(error)[:200]}"
    hint = (
        "If `coregov verify` names a file to restore, do that. Otherwise a reviewer withdraws the "
        f"evidence: `coregov retract {short(record.id)} --why TEXT`."
    )
    return Refused(Finding("bad-record", message, hint, record.path))
