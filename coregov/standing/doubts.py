"""What a reader should know of imported evidence. None of it fails a gate: it is for reviewers to weigh."""

from collections.abc import Iterator

from coregov.records.envelope import Record
from coregov.records.evidence import Evidence
from coregov.standing.book import Book


def _subjects_by_file(book: Book) -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = {}
    for record in book.authority.shelf.of(Evidence):
        body = record.body
        if body.source and body.subject and not body.source.executed and book.favors(record):
            found.setdefault((body.lane, body.source.sha256), set()).add(body.subject)
    return found


def doubts(book: Book, record: Record[Evidence]) -> Iterator[str]:
    body, source = record.body, record.body.source
    if source is None:
        return
    results = f"The {body.split} results of {body.lane}"
    by_file = book.once("subjects by file", lambda: _subjects_by_file(book))
    if (
        body.subject
        and not source.executed
        and by_file.get((body.lane, source.sha256), set()) - {body.subject}
    ):
        yield f"{results} come from a file that was also recorded for other code."
    metrics = body.metrics or {"total": len(body.items or ())}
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
