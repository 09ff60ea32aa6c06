"""What an audit found. Cases are named by row number, from 0, and never by their text."""

from collections import defaultdict
from dataclasses import dataclass, replace

from coregov.findings import Finding, warning
from coregov.words import listed


@dataclass(frozen=True)
class Sighting:
    """Cases of one holdout in one blob or message. `shares` says how much of each case is there.

    `commit` is the first commit that holds it, or None where no commit does, as for a staged file. If it was
    `partly_read`, the rest of the file may hold any other case. In a corpus, `places` says where each case
    starts.
    """

    holdout: str
    commit: str | None
    path: str
    cases: tuple[int, ...]
    shares: tuple[float, ...]
    leak: bool
    bulk: bool
    partly_read: bool = False
    places: tuple[str, ...] = ()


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
    """An audit of `cases` cases, with its verdict.

    `notes` are further lines for a person. `searched` says what was searched.
    """

    audit: Audit
    cases: int
    unscannable: int
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()
    searched: str = "history"


def by_path(audit: Audit) -> Audit:
    """Each path once among the leaks, and once among the fragments: at the first commit.

    It has the cases of all its versions.
    """
    merged: dict[tuple[str, bool, str], Sighting] = {}
    for each in audit.sightings:
        # Each message is a text of its own, though all have one name.
        key = each.holdout, each.leak, each.path + (each.commit or "") * each.path.startswith("(")
        first = merged.setdefault(key, each)
        shares = dict(
            sorted((*zip(first.cases, first.shares, strict=True), *zip(each.cases, each.shares, strict=True)))
        )
        bulk, partly = first.bulk or each.bulk, first.partly_read or each.partly_read
        merged[key] = replace(
            first, cases=tuple(shares), shares=tuple(shares.values()), bulk=bulk, partly_read=partly
        )
    unread = {(each.path, each.reason): each for each in reversed(audit.not_read)}
    return replace(audit, sightings=tuple(merged.values()), not_read=tuple(reversed(unread.values())))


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
