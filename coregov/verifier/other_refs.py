"""The records that the clone has on other refs, and that this checkout lacks.

They grant nothing. They are read for what takes away: a retraction, and the use of a holdout.
"""

from collections.abc import Callable, Mapping, Sequence

from coregov.verifier import history, trees
from coregov.verifier.facts import Elsewhere, Facts
from coregov.verifier.git import Repository
from coregov.verifier.record_files import Files, GitFiles, Loaded, load_files
from coregov.verifier.records import layout
from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.establish import establish


def elsewhere(
    repo: Repository,
    audited: str | None,
    facts: Facts,
    present: Loaded,
    select: Callable[[Files], Sequence[str]] | None = None,
) -> Elsewhere | None:
    """None if no other ref has a record to add. The ancestry of the commit `audited` is left out."""
    blobs = set(present.blob_of.values())
    commits = {
        (place.path, place.oid): place.commit or ""
        for place in history.beyond(repo, audited, layout.FOLDERS)
        if place.kind == "blob" and place.oid not in blobs and layout.is_record(place.path)
    }
    if not commits:
        return None
    files = GitFiles(repo, (trees.File("100644", oid, path) for path, oid in commits))
    found = load_files(repo, files, select(files) if select else files.paths, present.keys.values())
    return with_other_records(
        facts, {record: commits[record.path, blob] for record, blob in found.blob_of.items()}
    )


def with_other_records(facts: Facts, commits: Mapping[Record[Body], str]) -> Elsewhere | None:
    here = facts.trust.authority
    if here is None:
        return None
    # Their signers may have been registered there too, so all are judged together.
    whole = establish(
        [*facts.records, *(each for each in commits if each.root == here.root)], facts.pin
    ).authority
    assert whole, "more records take no root away"
    # Only an amendment that is in force here voids a record. One on a side branch could be a leaver's.
    authority = Authority(whole.records, whole.history, whole.state, here.void)
    return Elsewhere(authority, commits)
