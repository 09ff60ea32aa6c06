"""What `--baseline` means."""

from dataclasses import replace

from coregov.findings import Finding, Refused, bad_input
from coregov.verifier import subjects
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.git import Repository
from coregov.verifier.records.proposals import Party


def baseline_named(repo: Repository, view: EvidenceIndex, lane: str, name: str) -> Party:
    """A system that has evidence on the lane, or else the subject of a revision."""
    entry = view.registry.lane(lane)
    if any(view.pieces(lane, Party(system=name), split) for split in ("public", "holdout")):
        return Party(system=name)
    commit = repo.commit_of(name)
    if commit is None:
        hint = (
            "Name a commit, or add a system's results: "
            f"`coregov evidence add {lane} FILE --split public --system NAME`."
        )
        raise bad_input(
            f"the baseline {name} is neither a revision nor a system with evidence on {lane}", hint
        )
    subject = subjects.subjects_at(repo, commit, {lane: entry})[lane]
    if isinstance(subject, Finding):
        raise Refused(replace(subject, message=f"in {name}: {subject.message}"))
    return Party(subject)
