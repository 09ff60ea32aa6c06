"""What an audit found. Cases are named by row number, from 0, and never by their text."""

from collections import defaultdict
from dataclasses import dataclass

from coregov.findings import Finding, warning
from coregov.words import listed


@dataclass(frozen=True)
class Sighting:
    """Cases of one holdout in one blob or message. `shares` says how much of each case is there.

    `commit` is the first commit that holds it, or None where no commit does, as for a staged file.
    """

    holdout: str
    commit: str | None
    path: str
    cases: tuple[int, ...]
    shares: tuple[float, ...]
    leak: bool
    bulk: bool


@dataclass(frozen=True)
class NotRead:
    commit: str | None
    path: str
    reason: str


@dataclass(frozen=True)
class FoundKey:
    """A private key in history, known by its OpenSSH public key or its age recipient."""

    public: str
    commit: str | None
    path: str


@dataclass(frozen=True)
class Audit:
    """`incomplete` says why some of history couldn't be seen. Then no claim can hold."""

    sightings: tuple[Sighting, ...] = ()
    not_read: tuple[NotRead, ...] = ()
    keys: tuple[FoundKey, ...] = ()
    incomplete: Finding | None = None


@dataclass(frozen=True)
class AuditReport:
    """An audit of `cases` cases, with its verdict. `notes` are further lines for a person."""

    audit: Audit
    cases: int
    unscannable: int
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()


def audit_findings(audit: Audit) -> list[Finding]:
    """What the audit could not see: missing history, and one warning for each reason not to read."""
    paths: dict[str, dict[str, None]] = defaultdict(dict)
    for unread in audit.not_read:
        paths[unread.reason][unread.path] = None
    hint = "Make sure by other means that no case is there. `coregov holdout audit --json` lists each."
    return [
        *([audit.incomplete] if audit.incomplete else []),
        *(
            warning("not-read", f"not read ({reason}): {listed(list(names), 3)}", hint, next(iter(names)))
            for reason, names in paths.items()
        ),
    ]
