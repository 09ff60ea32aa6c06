"""The records that the clone has on other refs, and that this checkout lacks.

They grant nothing. They are read for what takes away: a retraction, and the use of a holdout.
"""

from coregov.verifier import history, trees
from coregov.verifier.facts import Elsewhere, Facts
from coregov.verifier.git import Repository
from coregov.verifier.record_files import GitFiles, Loaded, load_files
from coregov.verifier.records import layout
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.establish import establish


def elsewhere(repo: Repository, head: str | None, facts: Facts, present: Loaded) -> Elsewhere | None:
    """None if no other ref has a record to add."""
    here, blobs = facts.trust.authority, set(present.blob_of.values())
    commits = {
        (place.path, place.oid): place.commit or ""
        for place in history.beyond(repo, head, layout.FOLDERS)
        if place.kind == "blob" and place.oid not in blobs and layout.is_record(place.path)
    }
    if not (here and commits):
        return None
    files = GitFiles(repo, (trees.File("100644", oid, path) for path, oid in commits))
    found = load_files(repo, files, files.paths, present.keys.values())
    own = [record for record in found.records if record.root == here.root]
    # Their signers may have been registered there too, so all are judged together.
    whole = establish([*facts.records, *own], facts.pin).authority
    if whole is None:
        return None
    return Elsewhere(
        # Only an amendment that is in force here voids a record. One on a side branch could be a leaver's.
        Authority(whole.records, whole.history, whole.state, here.void),
        {record.id: commits[record.path, found.blob_of[record]] for record in own},
    )
