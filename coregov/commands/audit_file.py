"""The audit of a plaintext file of cases, in any git repository."""

import os
from concurrent.futures import ThreadPoolExecutor

from coregov.commands.audit_cache import cached_scan
from coregov.findings import Finding, warning
from coregov.importers.case_pieces import pieces_of
from coregov.importers.cases import read_cases
from coregov.importers.fields import Names
from coregov.leaks.fingerprints import fingerprint_cases
from coregov.leaks.format import SHORTEST
from coregov.leaks.report import AuditReport, Sighting, audit_findings, by_path
from coregov.verifier.audit import audit, read_history
from coregov.verifier.git import Repository
from coregov.verifier.history import Scope
from coregov.verifier.records.body import short
from coregov.words import listed

# These fingerprints are never published, so the salt has nothing to keep apart.
SALT = "coregov holdout audit --cases"
_LEAK_FINDINGS = 10


def fingerprints_of(cases: str | os.PathLike[str], field: Names) -> tuple[str, ...]:
    return fingerprint_cases(SALT, list(map(pieces_of, read_cases(cases, field, naming="`--field`"))))


def audit_file(
    cases: str | os.PathLike[str], *, field: Names = None, directory: str | os.PathLike[str] = "."
) -> AuditReport:
    """Search every ref and the index of the repository at `directory` for the cases in a file."""
    repo = Repository.discover(directory)
    scope = Scope(refs=True, index=True)
    with ThreadPoolExecutor(1) as thread:
        history = thread.submit(read_history, repo, scope)
        fingerprints = fingerprints_of(cases, field)
    found = by_path(audit(repo, SALT, {"cases": fingerprints}, history.result(), cached_scan))
    leaks = [sighting for sighting in found.sightings if sighting.leak]
    findings = [*map(_leaked, leaks[:_LEAK_FINDINGS]), *audit_findings(found)]
    unscannable = [row for row, fingerprint in enumerate(fingerprints) if not fingerprint]
    if unscannable:
        findings.append(unscannable_rows(unscannable, len(fingerprints)))
    return AuditReport(found, len(fingerprints), len(unscannable), tuple(findings))


def _leaked(leak: Sighting) -> Finding:
    rows = f"row {leak.cases[0]} is" if len(leak.cases) == 1 else f"rows {listed(leak.cases)} are"
    if leak.commit:
        where = f"since commit {short(leak.commit)}"
        hint = "Deleting the file leaves it in history. Take these cases out of the holdout, or replace them."
    else:
        where = "though in no commit yet"
        hint = "Unstage the file with `git rm --cached`, or delete the ref that names it."
    if leak.partly_read and leak.commit:
        hint = "Some of that file can't be searched, so every case is in doubt. Replace them all."
    return Finding("holdout-leaked", f"{rows} in {leak.path}, {where}", hint, leak.path)


def unscannable_rows(rows: list[int], total: int) -> Finding:
    found = warning(
        "unscannable",
        f"{len(rows):,} of {total:,} cases can't be searched for, having fewer than {SHORTEST} letters "
        f"and digits: rows {listed(rows)}",
        "If another field holds the text of a case, name it with --field.",
    )
    # An audit that looked for nothing must not pass.
    return Finding(found.code, found.message, found.hint) if len(rows) == total else found
