"""An audit, for a person and for a program."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from coregov.findings import errors
from coregov.leaks.report import AuditReport, Sighting
from coregov.render.blocks import Block, Line, Table, heading
from coregov.verifier.records.body import short
from coregov.words import counted, listed

_LEAK_ROWS, _FRAGMENT_ROWS = 40, 10


def audit_data(report: AuditReport) -> dict[str, Any]:
    leaks, fragments = _by_class(report)
    return {
        "cases": report.cases,
        "leaks": [vars(sighting) for sighting in leaks],
        "fragments": [vars(sighting) for sighting in fragments],
        "unscannable": report.unscannable,
        "not_read": [asdict(unread) for unread in report.audit.not_read],
    }


def audit_blocks(report: AuditReport) -> Iterator[Block]:
    leaks, fragments = _by_class(report)
    yield from _table("Leaks", leaks, _LEAK_ROWS)
    yield from _table("Fragments (too little to be a copy, and no fault)", fragments, _FRAGMENT_ROWS)
    yield from report.notes
    searched = report.cases - report.unscannable
    if leaks:
        leaked = len({(leak.holdout, row) for leak in leaks for row in leak.cases})
        doubt = ", and all are in doubt, since a file that has some was only partly read" * any(
            leak.partly_read for leak in leaks
        )
        yield Line(
            f"Leaked: {leaked:,} of {counted(report.cases, 'case')}{doubt}.",
            "bad" if errors(report.findings) else "warn",
        )
    elif report.audit.incomplete or errors(report.findings) or not searched:
        yield Line("No leak was seen, but the audit can't vouch for these cases.", "warn")
    else:
        unread = ", in what could be read" if report.audit.not_read else ""
        yield Line(f"No leak: searched {report.searched} for {counted(searched, 'case')}{unread}.", "good")


def _by_class(report: AuditReport) -> tuple[list[Sighting], list[Sighting]]:
    sightings = report.audit.sightings
    return [seen for seen in sightings if seen.leak], [seen for seen in sightings if not seen.leak]


def _table(title: str, sightings: Sequence[Sighting], most: int) -> Iterator[Block]:
    if not sightings:
        return
    first = 0 if len({sighting.holdout for sighting in sightings}) > 1 else 1
    headers = (
        "holdout",
        "where" if sightings[0].places else "first commit",
        "path",
        "cases",
        "rows",
        "how much",
    )
    yield heading(title)
    yield Table(headers[first:], [_row(sighting)[first:] for sighting in sightings[:most]])
    if len(sightings) > most:
        yield Line(f"  and {len(sightings) - most:,} more, which --json lists", "dim")


def _row(sighting: Sighting) -> tuple[str, ...]:
    least, most = f"{min(sighting.shares):.0%}", f"{max(sighting.shares):.0%}"
    return (
        sighting.holdout,
        listed(sighting.places, 2)
        if sighting.places
        else short(sighting.commit)
        if sighting.commit
        else "(none yet)",
        sighting.path,
        f"{len(sighting.cases):,}{' (bulk)' if sighting.bulk else ''}",
        listed(sighting.cases, 3),
        least if least == most else f"{least} to {most}",
    )
