"""Importing results as evidence, and the evidence digest."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from coregov.commands import access
from coregov.commands.drafts import draft_promotion
from coregov.commands.old_branches import must_be_current
from coregov.commands.opening import open_cases
from coregov.commands.recording import Recorded, record
from coregov.commands.rule_metrics import needs_own_metrics
from coregov.commands.sealing import id_digest, open_index
from coregov.commands.selection import Selection
from coregov.commands.settings import Options, Settings
from coregov.commands.workspace import Workspace
from coregov.findings import BadInput, Finding, Refused, bad_input, refusal
from coregov.importers import contract
from coregov.importers.contract import Results
from coregov.importers.fields import is_number, names_of
from coregov.importers.identity import as_known, by_case, merges, texts_of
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
from coregov.verifier.records.items import FILES, Item, Split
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
    sealed = split == "holdout" and entry.holdout == "sealed"
    results = read_with(file, reading_for(workspace, lane, select, columns, sealed))
    seal = access.seal_in_service(workspace, lane) if sealed else None
    if seal and seal.body.terms:
        must_be_current(workspace, lane)
    body = imported(workspace, lane, split, party, results, seal)
    return record(workspace, body, [*results.warnings, *merged_on_the_seal(results, body)], scored_on=seal)


def merged_on_the_seal(results: Results, body: Evidence) -> Iterator[Finding]:
    return merges(len(results.items or ()), len(body.items or ()))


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
    # A `run` command is given that one field, so nothing else in a row belongs to its case.
    field = None if entry.input == "input" and not entry.run else entry.input
    # A column's number is that in the file of cases.
    field = None if any(map(is_number, names_of(field))) else field
    options = contract.Options(
        select or entry.select, named, field, entry.metrics, entry.max_errors is not None
    )
    check_options(options)
    return options


def reading_for(
    workspace: Workspace, lane: str, select: str | None, columns: Mapping[str, str] | None, sealed: bool
) -> contract.Options:
    """Where the rules are on a file's own metrics, those are read, even if it lists its items too."""
    registry = workspace.evidence.registry
    options = options_for(lane, registry.lane(lane), select, columns)
    seals = workspace.evidence.holdouts.seals.in_service(lane) if sealed else ()
    has_files = any(FILES in seal.body.input for seal in seals)
    return dataclasses.replace(options, totals=needs_own_metrics(registry, lane), by_id=has_files)


def imported(
    workspace: Workspace, lane: str, split: Split, party: Party, results: Results, seal: Record[Seal] | None
) -> Evidence:
    """Results as evidence. Of a holdout, only outcomes are kept."""
    about: dict[str, Any] = {"subject": party.subject, "system": party.system, "source": results.source}
    if split == "public":
        # An import needs no file of cases, so one that can't be read only leaves its size unknown.
        with suppress(BadInput):
            for cases in open_cases(
                workspace.repo, workspace.evidence.registry.lanes[lane], only=split
            ).values():
                about["source"] = replace(
                    results.source, expected=len({canonical.fold(each.input) for each in cases})
                )
    if (
        split == "holdout"
        and results.by_input
        and any(each.class_ == each.key for each in results.items or ())
    ):
        hint = "Name another column as the class, or none."
        raise refusal("holdout-leaked", "a row's class is its input, and classes are recorded", hint)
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
        merged = (each.message for each in merges(len(results.items), len(items)))
        about["source"] = replace(results.source, matched=matched, remarks=(*results.source.remarks, *merged))
        return Evidence(lane, split, items=with_named_groups(items), keyed="row", **about)
    salt = workspace.evidence.authority.root
    if results.aliases:
        known = _known_cases(workspace, lane, split)
        results = as_known(results, lambda text: canonical.case_digest(salt, text) in known)
    items = tuple(_stored(salt, item, split, results.by_input) for item in results.items or ())
    if len({item.key for item in items}) != len(items):
        raise bad_input("two ids differ only in white space", "Give each item an id of its own.")
    return Evidence(
        lane, split, items=with_named_groups(items), keyed="input" if results.by_input else "id", **about
    )


def _known_cases(workspace: Workspace, lane: str, split: Split) -> set[str]:
    """The digests of the lane's sealed cases, and of those in its earlier results.

    Format 1 knew a case by less of its text, and a case has to keep its key, or it would count twice.
    """
    view, selection = workspace.evidence, workspace.selection
    seals = view.holdouts.seals
    known = {key for seal in seals.in_service(lane) if (index := seals.index(seal)) for key in index.digests}
    for digest in selection.usual_case_lists(split) if selection else ():
        # `verify` reports a list that can't be read.
        with suppress(ValueError):
            known.update(view.facts.rows.case_list(lane, digest).keys)
    return known | (selection.keys_in_format_1() if selection else set())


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


def _keys_for(workspace: Workspace, results: Results, seal: Record[Seal]) -> tuple[str, list[str], list[str]]:
    """How the items are matched, the sealed cases' keys, and the items' own."""
    items, numbers = results.items or (), [str(row) for row in range(seal.body.cases)]
    keys = [item.key for item in items]
    if results.by_input:
        known = list(_index(workspace, seal).digests)
        digests, sealed = (
            ([canonical.case_digest(seal.root, text) for text in texts_of(results, item)] for item in items),
            set(known),
        )
        by_input = [next(filter(sealed.__contains__, own), own[0]) for own in digests]
        # A log can't give the digests of a case's files, so such cases go by their ids.
        if FILES not in seal.body.input or not all(item.id for item in items):
            return "input", known, by_input
        keys = [item.id or "" for item in items]
    if not results.by_row and (set(keys) != set(numbers) or seal.body.index):
        ids, digests_of_ids = _index(workspace, seal).ids, [id_digest(seal.root, key) for key in keys]
        if ids and (set(digests_of_ids) == set(ids) or set(keys) != set(numbers)):
            return "id", list(ids), digests_of_ids
    if results.by_guessed_id and isinstance(seal.body.input, str) and set(keys) != set(numbers):
        # Such a seal, as those of format 1, has taken no `task_id` for an id. So the rows go by their order.
        return "row number", numbers, [str(row) for row in range(len(items))]
    return "row number", numbers, keys


def _by_row(workspace: Workspace, results: Results, seal: Record[Seal]) -> tuple[tuple[Item, ...], str]:
    count, (how, known, keys) = seal.body.cases, _keys_for(workspace, results, seal)
    rows = {key: row for row, key in enumerate(known)}
    if set(keys) != rows.keys() or (results.source.tasks and len(keys) != count):
        missing = [rows[key] for key in rows.keys() - set(keys)]
        lacks = f"lacks {rows_in_words(missing)} of the seal" if missing else "has them all"
        raise refusal(
            "items-differ",
            f"the results have to be of exactly the {count} sealed cases. Matched by {how}, "
            f"the file {lacks}, "
            f"and has {len(keys) - count + len(missing)} other items",
            "Give each row the case's own text as `input`, with its choices if they were sealed too; or its "
            "own id, or else its row number in the sealed file, from 0, as `id` and with no `input`. "
            "A case that crashed needs a row with the outcome `error`.",
        )
    in_order = by_case([rows[key] for key in keys], results.items or ())
    return tuple(replace(item, key=str(row), id=None, work=None) for row, item in in_order.items()), how


def evidence_digest(domain: str, *, revision: str | None = None, **options: Unpack[Options]) -> str:
    """The digest of the domain's public and holdout evidence for its present subjects."""
    body = draft_promotion(Settings(**options).without_history().evidence, domain, "audit-passed", revision)
    if lacking := [
        missing_evidence(lane, "public") for lane, own in body.evidence.items() if "public" not in own
    ]:
        raise Refused(*lacking)
    return body.digest
