"""The ten obligations of a domain's expert lane, from the records that count."""

from dataclasses import dataclass

from coregov.findings import Finding
from coregov.standing.book import Book


@dataclass(frozen=True)
class Assessment:
    findings: tuple[Finding, ...]


def assess(book: Book, domain: str, subject: str) -> Assessment:
    hint = f"Run `coregov prove {domain}`."
    return Assessment(tuple(Finding(f"obligation-{n}", "nothing was measured", hint) for n in range(1, 11)))
