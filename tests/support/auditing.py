"""Audits of a test's repository, through the Python interface."""

from coregov.leaks.fingerprints import fingerprint_cases
from coregov.leaks.match import match_texts
from coregov.verifier.audit import audit, read_history, scan_objects
from coregov.verifier.git import Repository
from coregov.verifier.history import Scope
from support.planting import made_up

SALT = "salt"
CASES = made_up(80)
FINGERPRINTS = fingerprint_cases(SALT, CASES)
EVERYTHING = Scope(refs=True, index=True)


def audited(shell, scope=EVERYTHING, fingerprints=FINGERPRINTS, scan=scan_objects):
    repo = Repository.discover(shell.path)
    return audit(repo, SALT, {"lane": fingerprints}, read_history(repo, scope), scan)


def leaks(found):
    """Each leak of an audit that saw all of history, as (commit, path, rows)."""
    assert found.incomplete is None
    return [(seen.commit, seen.path, seen.cases) for seen in found.sightings if seen.leak]


def leaked_rows(sightings):
    return sorted({row for seen in sightings if seen.leak for row in seen.cases})


def seen_in(text, cases=CASES, others=()):
    fingerprints = FINGERPRINTS if cases is CASES else fingerprint_cases(SALT, cases, others)
    return match_texts(
        SALT, {"lane": fingerprints}, {"text": text if isinstance(text, bytes) else text.encode()}
    )
