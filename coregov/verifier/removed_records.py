"""Records that were once committed and are gone, and roots that were replaced."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from coregov import limits
from coregov.verifier import history
from coregov.verifier.facts import Facts, RemovedRecord
from coregov.verifier.git import Repository
from coregov.verifier.history import Scope
from coregov.verifier.objects import stream_objects
from coregov.verifier.record_files import Files
from coregov.verifier.records import envelope, layout
from coregov.verifier.records.body import Body
from coregov.verifier.records.envelope import Record, Unverified
from coregov.verifier.records.registry import Root
from coregov.verifier.trees import Staged
from coregov.verifier.trust.establish import establish
from coregov.verifier.trust.signatures import authenticate


def with_lost(
    repo: Repository, facts: Facts, files: Files, ancestry: Scope, staged: Sequence[Staged] | None
) -> Facts:
    """For `staged` changes only HEAD is compared with; otherwise the whole ancestry."""
    replaced = {
        each.before: each.path for each in staged or () if each.before and layout.is_record(each.path)
    }
    blobs = replaced if staged is not None else (oid for oid in facts.audit.records if oid not in files.blobs)
    absent = _absent(repo, blobs, facts.records)
    places: Mapping[str, Sequence[tuple[str | None, str]]]
    if staged is None:
        places = history.locate(repo, ancestry, absent)
    else:
        places = {oid: [(ancestry.commits[0], replaced[oid])] for oid in absent}
    committed = {
        Unverified(replace(absent[oid], path=path)): commit
        for oid, found in places.items()
        for commit, path in found
        if commit and layout.is_record(path)
    }
    if not committed:
        return facts
    authentic = authenticate(list(committed), facts.records).authentic
    gone = list(
        {record.id: RemovedRecord(record, committed[Unverified(record)]) for record in authentic}.values()
    )
    roots = [each for each in gone if isinstance(each.record.body, Root) and each.record.path == layout.ROOT]
    if facts.trust.authority is None:
        return replace(facts, former_roots=roots)
    # A lost amendment may have registered the key of another lost record, so all are judged together.
    own = [
        replace(each, record=_at_home(each.record))
        for each in gone
        if each.record.root == facts.trust.authority.root
    ]
    whole = establish([*facts.records, *(each.record for each in own)], facts.pin).authority
    protected = {each.record.id for each in own if whole and each.record.id in whole.records.by_id}
    records = [*facts.records, *(each.record for each in own if each.record.id in protected)]
    removed = [each for each in gone if each.record.id in protected]
    return replace(
        facts, records=records, trust=establish(records, facts.pin), removed=removed, former_roots=roots
    )


def _at_home(record: Record[Body]) -> Record[Body]:
    return replace(record, path=layout.path_of(record.body, record.id))


def _absent(
    repo: Repository, oids: Iterable[str], present: Sequence[Record[Body]]
) -> dict[str, Record[Body]]:
    """Those of the blobs that claim to be records which aren't present. Nothing about them is verified."""
    known = {record.id for record in present}
    found = {}
    for oid, content in stream_objects(repo, oids):
        with suppress(ValueError):
            if content.size <= limits.RECORD_BYTES:
                found[oid] = envelope.parse("", content.read()).claims
    return {oid: record for oid, record in found.items() if record.id not in known}
