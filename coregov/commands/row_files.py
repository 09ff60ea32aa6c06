"""Taking the rows out of new evidence, into the two files that format 2 keeps them in."""

from collections.abc import Sequence

from msgspec.structs import replace

from coregov import limits
from coregov.findings import bad_input
from coregov.verifier.gates.metrics import derive_metrics
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.envelope import B
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.items import Item, Values
from coregov.verifier.records.rows import CaseList, Counts, Result, ResultList, Rows, packed


def columns_of(items: Sequence[Item]) -> dict[str, tuple[Values, ...]]:
    names = sorted({name for item in items for name in item.values or ()})
    return {name: tuple((item.values or {}).get(name, (None,)) for item in items) for name in names}


def detached(body: B) -> tuple[B, dict[str, bytes]]:
    """A body as it is signed, and the files of rows that go with it, by path."""
    if not (isinstance(body, Evidence) and body.items):
        return body, {}
    places: dict[object, int] = {}
    results: list[Result] = []
    chosen = []
    for item in body.items:
        # Work is a case's own, so a result that has some is like no other.
        alike = item.key if item.work else (item.outcome, item.score, item.refusal)
        if alike not in places:
            places[alike] = len(results)
            results.append(Result(item.outcome, item.score, item.refusal, item.work))
        chosen.append(places[alike])
    measurement = body.measurement
    extras = (measurement.notes, measurement.sealed) if measurement else ({}, None)
    result_list = ResultList(tuple(results), packed(chosen, len(results)), *extras, columns_of(body.items))
    contents = [canonical.encode(canonical.plain(each)) for each in (CaseList.of(body.items), result_list)]
    if max(map(len, contents)) >= limits.RECORD_BYTES:
        message = (
            f"this evidence can't be recorded: its rows are larger than {limits.RECORD_BYTES // limits.MIB} "
            "MiB"
        )
        raise bad_input(message, "Share the cases out over lanes. See docs/limits.md.")
    counts = Counts.of(derive_metrics(body.items))
    rows = Rows(canonical.sha256(contents[0]), canonical.sha256(contents[1]), counts)
    signed = replace(
        body, items=None, rows=rows, measurement=measurement and replace(measurement, notes={}, sealed=None)
    )
    return signed, {path: data + b"\n" for path, data in zip(layout.row_files(signed), contents, strict=True)}
