"""`verify --staged`: what the next commit adds, and nothing that was there before.

An ordinary commit stages no record, so only the registry's keys and the seals are read, to search the staged
files. Anything that turns up is then judged in full.
"""

import os
from dataclasses import dataclass

from coregov.findings import Answered, Finding, warning
from coregov.leaks.report import audit_findings
from coregov.verifier import record_files, trees
from coregov.verifier.audit import audit, read_history
from coregov.verifier.git import Repository
from coregov.verifier.history import Scope
from coregov.verifier.records import layout
from coregov.verifier.records.holdouts import Seal


@dataclass(frozen=True)
class StagedCheck(Answered):
    """`records` counts the staged ones."""

    records: int
    findings: tuple[Finding, ...]


def verify_staged(*, directory: str | os.PathLike[str] = ".", trust: str | None = None) -> StagedCheck:
    repo = Repository.discover(directory)
    repo.must_have_work_tree()
    changes = trees.staged(repo)
    paths = {change.path for change in changes}
    if not any(map(layout.is_governed, paths)) and (quiet := _quick_look(repo)) is not None:
        return StagedCheck(0, tuple(quiet))
    from coregov.commands.settings import Settings
    from coregov.verifier.evaluate import evaluate
    from coregov.verifier.load import Checkout, load

    verification = evaluate(
        load(repo, Checkout(staged=changes), Settings(directory=directory, trust=trust).pin)
    )
    claims = {record.path for record in verification.claim_records}
    records = [record for record in verification.facts.records if record.path in paths]
    return StagedCheck(
        len(records),
        tuple(
            finding
            if _is_staged(finding, paths) or (records and finding.code == "no-registry")
            else finding.as_warning()
            for finding in verification.findings
            if (finding.severity == "error" or finding.code == "not-read" or finding.path in paths)
            and not _would_follow(finding, claims)
        ),
    )


def left_staged(directory: str | os.PathLike[str] = ".") -> list[Finding]:
    """A warning if records of earlier commands are in no commit, since the new ones may rest on them."""
    left = [
        each.path for each in trees.staged(Repository.discover(directory)) if layout.is_governed(each.path)
    ]
    message = "records of earlier commands are staged, and in no commit yet"
    return [warning("uncommitted", message, "Run `git commit` before you push.", left[0])] if left else []


def _quick_look(repo: Repository) -> list[Finding] | None:
    """The warnings about the staged files, or None if they need a full look."""
    files = record_files.GitFiles(repo, trees.files_in_index(repo, ["registry", "holdouts"]))
    needed = [
        path
        for path in files.paths
        if layout.is_seal(path) or path.startswith(("registry/reviewers/", "registry/agents/"))
    ]
    loaded = record_files.load_files(repo, files, needed)
    seals = [(record, record.body) for record in loaded.records if isinstance(record.body, Seal)]
    salts = {record.root for record, _ in seals}
    if len(salts) > 1 or loaded.faults:
        return None
    distinct = {body.index.fingerprints: record.id for record, body in seals if body.index}
    found = audit(
        repo,
        "".join(salts),
        {name: each for each, name in distinct.items()},
        read_history(repo, Scope(staged=True)),
    )
    if found.keys or found.incomplete or any(sighting.leak for sighting in found.sightings):
        return None
    return audit_findings(found) if seals else []


def _would_follow(finding: Finding, claims: set[str]) -> bool:
    """A claim that a staged leak would lapse.

    Nothing is committed yet, so the leak's own finding says it all.
    """
    from coregov.verifier.notices import FAILING_CLAIMS

    return finding.code == "holdout-leaked" and finding.path in claims and finding.group is not FAILING_CLAIMS


def _is_staged(finding: Finding, paths: set[str]) -> bool:
    """Older faults don't stop a commit, which may be the one that mends them."""
    path = finding.path
    # A fork has to be committed and shared before a quorum can mend it.
    if finding.code == "registry-fork":
        return False
    if path is None or path in paths or not layout.is_governed(path):
        return True
    folder, _, name = path.rpartition("/")
    if name == "proposal.json":
        return any(each.startswith(f"{folder}/ratifications/") for each in paths)
    if layout.is_rows(path):
        return any(each.rpartition("/")[0] == folder.removesuffix("/rows") for each in paths)
    return layout.is_ciphertext(path) and any(each.startswith(f"{folder}/seal.") for each in paths)
