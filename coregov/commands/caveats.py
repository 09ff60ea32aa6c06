"""What a reader should know of a piece of evidence. None of it fails a gate: it is for reviewers to weigh."""

from collections.abc import Iterator

from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence


def _subjects_by_file(view: EvidenceIndex) -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = {}
    for record in view.authority.records.of(Evidence):
        body = record.body
        if body.source and body.subject and not body.source.executed and view.favors(record):
            found.setdefault((body.lane, body.source.sha256), set()).add(body.subject)
    return found


def caveats(view: EvidenceIndex, record: Record[Evidence]) -> Iterator[str]:
    yield from doubts_about(view, record)
    for remark in record.body.logged.remarks if record.body.logged else ():
        yield f"Of the {record.body.split} results of {record.body.lane}: {remark}."


def doubts_about(view: EvidenceIndex, record: Record[Evidence]) -> Iterator[str]:
    """All but what the reader of its file has said already."""
    body, source = record.body, record.body.source
    results = f"The {body.split} results of {body.lane}"
    if body.measurement and body.measurement.generated:
        yield (
            f"{results} are on cases from coregov's own generator, which anyone can run and fit a subject to."
        )
    if source is None:
        return
    lane = view.registry.lanes.get(body.lane)
    if body.subject and lane and lane.model and not source.model:
        yield (
            f"{results} come from a file that names no model, so nothing shows that they are of {lane.model}."
        )
    by_file = view.once("subjects by file", lambda: _subjects_by_file(view))
    if (
        body.subject
        and not source.executed
        and by_file.get((body.lane, source.sha256), set()) - {body.subject}
    ):
        yield f"{results} come from a file that was also recorded for other code."
    metrics = body.metrics or {"total": body.rows and body.rows.counts.total}
    total, whole = metrics.get("total"), source.expected or metrics.get("dataset_size")
    if type(total) is int and type(whole) is int and total != whole:
        yield f"{results} are of {total:,} items, and the set has {whole:,}."
    if body.seal and not source.executed and source.matched != "input":
        how = (
            f"were matched to the sealed cases by {source.matched} alone"
            if source.matched
            else "are aggregate"
        )
        yield f"{results} {how}, so only their signer says that they are of those cases."
