"""Importing results as evidence, and the evidence digest."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from coregov.commands import access
from coregov.commands.drafts import draft_promotion
from coregov.commands.opening import other_splits
from coregov.commands.recording import Recorded, record
from coregov.commands.sealing import id_digest, open_index
from coregov.commands.selection import Selection
from coregov.commands.settings import Options, Settings
from coregov.commands.workspace import Workspace
from coregov.findings import BadInput, Refused, bad_input, refusal
from coregov.importers import contract
from coregov.importers.contract import Results
from coregov.importers.results import check_options, read_with
from coregov.importers.suites import Paths, files_in
from coregov.measuring.rows import with_named_groups
from coregov.verifier.evidence import holdout_validity
from coregov.verifier.gates.promotion import missing_evidence
from coregov.verifier.records import canonical
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import CaseIndex, Seal
from coregov.verifier.records.items import Item, Split
from coregov.verifier.records.proposals import Party
from coregov.words import rows_in_words


def add_evidence(
    lane: str,
    file: Paths,
    *,
    split: Split,
    system: str | None = None,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> Recorded:
    """Import a results file or a suite, as being about the lane's present subject, or else about `system`."""
    workspace = Workspace(Selection(lane), **options)
    entry = workspace.evidence.registry.lane(lane)
    party = party_of(workspace, lane, system, besides=files_in(file))
    results = read_with(file, options_for(lane, entry, select, columns))
    seal = (
        access.seal_in_service(workspace, lane) if split == "holdout" and entry.holdout == "sealed" else None
    )
    body = imported(workspace, lane, split, party, results, seal)
    return record(workspace, body, results.warnings, scored_on=seal)


def party_of(workspace: Workspace, lane: str, system: str | None, besides: Sequence[Path] = ()) -> Party:
    if system is not None and not system.strip():
        raise bad_input("the name of the system is blank", "Name it, such as `--system gpt-4o`.")
    return Party(system=system) if system else Party(workspace.subject(lane, besides))


def options_for(
    lane: str, entry: Lane, select: str | None = None, columns: Mapping[str, str] | None = None
) -> contract.Options:
    """How the lane's results are read. Raises if the options can't be used."""
    if select and entry.select and select != entry.select:
        message = f"lane {lane} reads `{entry.select}`, so `{select}` can't be selected"
        raise refusal("not-authorized", message, "Leave out `--select`, or change the lane by amendment.")
    named = {**(columns or {}), **entry.columns}
    field = None if entry.input == "input" else entry.input
    options = contract.Options(
        select or entry.select, named, field, entry.metrics, entry.max_errors is not None
    )
    check_options(options)
    return options


def imported(
    workspace: Workspace, lane: str, split: Split, party: Party, results: Results, seal: Record[Seal] | None
) -> Evidence:
    """Results as evidence. Of a holdout, only outcomes are kept."""
    about: dict[str, Any] = {"subject": party.subject, "system": party.system, "source": results.source}
    if split == "public":
        # An import needs no file of cases, so one that can't be read only leaves its size unknown.
        with suppress(BadInput):
            for inputs in other_splits(
                workspace.repo, workspace.evidence.registry.lanes[lane], only=split
            ).values():
                about["source"] = replace(results.source, expected=len(set(map(canonical.fold, inputs))))
    if seal:
        about["seal"] = seal.id
        if results.items is None or any(item.class_ or item.refusal for item in results.items):
            # This is text, so it has to be searched for cases. With sealed fingerprints that takes the key.
            _index(workspace, seal)
    if results.items is None:
        _check_aggregate(split, results.metrics, seal)
        return Evidence(lane, split, metrics=results.metrics, **about)
    if seal:
        items, matched = _by_row(workspace, results, seal)
        about["source"] = replace(results.source, matched=matched)
        return Evidence(lane, split, items=with_named_groups(items), keyed="row", **about)
    items = tuple(
        _stored(workspace.evidence.authority.root, item, split, results.by_input) for item in results.items
    )
    if len({item.key for item in items}) != len(items):
        raise bad_input("two ids differ only in white space", "Give each item an id of its own.")
    return Evidence(
        lane, split, items=with_named_groups(items), keyed="input" if results.by_input else "id", **about
    )


def _check_aggregate(split: Split, metrics: dict[str, Any], seal: Record[Seal] | None) -> None:
    if split == "practice":
        message = "practice is counted by distinct items, and this file has only aggregate metrics"
        raise bad_input(message, "Give a file with a row for each item.")
    for count in holdout_validity.stated_count(metrics) if seal else ():
        if seal and count != seal.body.cases:
            message = f"the metrics count {str(count)[:20]} cases, and the seal has {seal.body.cases}"
            raise refusal(
                "items-differ", message, "Score all of the sealed cases, with `coregov holdout exec`."
            )


def _stored(salt: str, item: Item, split: Split, by_input: bool) -> Item:
    key = canonical.case_digest(salt, item.key) if by_input else id_digest(salt, item.key)
    shown = None if split == "holdout" else item.id if by_input else item.key
    return replace(item, key=key, id=shown, work=item.work if split == "practice" else None)


def _index(workspace: Workspace, seal: Record[Seal]) -> CaseIndex:
    return seal.body.index or open_index(seal, access.identities_for(workspace, seal))


def _by_row(workspace: Workspace, results: Results, seal: Record[Seal]) -> tuple[tuple[Item, ...], str]:
    items, count = results.items or (), seal.body.cases
    keys = [item.key for item in items]
    how, known = "row number", [str(row) for row in range(count)]
    if results.by_input:
        how, known = "input", list(_index(workspace, seal).digests)
        keys = [canonical.case_digest(seal.root, key) for key in keys]
    elif not results.by_row and (set(keys) != set(known) or seal.body.index):
        ids, digests = _index(workspace, seal).ids, [id_digest(seal.root, key) for key in keys]
        if ids and (set(digests) == set(ids) or set(keys) != set(known)):
            how, known, keys = "id", list(ids), digests
    rows = {key: row for row, key in enumerate(known)}
    if len(keys) != count or set(keys) != rows.keys():
        missing = [rows[key] for key in rows.keys() - set(keys)]
        lacks = f"lacks {rows_in_words(missing)} of the seal" if missing else "has them all"
        raise refusal(
            "items-differ",
            f"the results have to be of exactly the {count} sealed cases. Matched by {how}, "
            f"the file {lacks}, "
            f"and has {len(keys) - count + len(missing)} other items",
            "Give each row the case's own text as `input`, or its row number in the sealed file, "
            "from 0, as `id`. "
            "A case that crashed needs a row with the outcome `error`.",
        )
    in_order = sorted(zip((rows[key] for key in keys), items, strict=True), key=lambda pair: pair[0])
    return tuple(replace(item, key=str(row), id=None, work=None) for row, item in in_order), how


def evidence_digest(domain: str, *, revision: str | None = None, **options: Unpack[Options]) -> str:
    """The digest of the domain's public and holdout evidence for its present subjects."""
    body = draft_promotion(Settings(**options).without_history().evidence, domain, "audit-passed", revision)
    if lacking := [
        missing_evidence(lane, "public") for lane, own in body.evidence.items() if "public" not in own
    ]:
        raise Refused(*lacking)
    return body.digest
