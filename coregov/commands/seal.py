"""Sealing a lane's cases, and encrypting them again for the present key holders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import msgspec

from coregov import limits
from coregov.commands import access, age, seal_terms, sealing, staging
from coregov.commands.case_order import order_tells
from coregov.commands.keyring import Keyring
from coregov.commands.old_branches import must_still_hold
from coregov.commands.opening import open_cases
from coregov.commands.settings import Options, PathName
from coregov.commands.sparing import spared
from coregov.commands.workspace import Workspace
from coregov.findings import BadInput, Finding, Refused, bad_input, refusal, warning
from coregov.importers.case_files import names_in
from coregov.importers.cases import read_cases, sealed_cases
from coregov.importers.fields import field_at
from coregov.importers.inputs import whole_text
from coregov.leaks.report import Sighting, audit_findings
from coregov.measuring import rows as measured_rows
from coregov.verifier import notices
from coregov.verifier.audit import audit, read_history
from coregov.verifier.evaluate import Verification, with_records
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.holdout_validity import fresh_cases_hint
from coregov.verifier.evidence.sealed_runs import seal_faults
from coregov.verifier.facts import RowPairs
from coregov.verifier.history import Scope
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import CaseIndex, Seal, Terms
from coregov.verifier.records.items import FILES, Case
from coregov.words import counted, rows_in_words

_ONCE = (
    "Keep each case once. If another field tells them apart, have the lane name it too: "
    '`input = ["question", "choices"]`.'
)
_Named = str | tuple[str, ...]
_Settled = tuple[Keyring, Terms] | None


@dataclass(frozen=True)
class Sealed:
    """`path` is the ciphertext's. `holders` are the names of those who can open it.

    On a pinned lane, `outlook` says what score the bars will take.
    """

    id: str
    cases: int
    path: str
    holders: tuple[str, ...]
    left_out: int
    spares: tuple[str, ...]
    findings: tuple[Finding, ...]
    outlook: str | None = None


def seal_holdout(
    lane: str,
    file: PathName,
    *,
    drop_leaked: bool = False,
    adversarial: PathName | None = None,
    **options: Unpack[Options],
) -> Sealed:
    """Encrypt the cases in `file` to everyone with the `holdout` scope, replacing the lane's seals.

    `adversarial` is a file of cases for an expert lane's hidden adversary. One with no answer has to be
    refused.
    """
    workspace = Workspace(**options)
    _ = workspace.audited
    with workspace.locked():
        try:
            return _seal(workspace, lane, file, drop_leaked, adversarial)
        except BadInput as error:
            raise BadInput(*error.findings, *workspace.pending_amendments()) from None


def _seal(
    workspace: Workspace, lane: str, file: PathName, drop_leaked: bool, adversarial: PathName | None
) -> Sealed:
    entry = workspace.audited.evidence.registry.lane(lane)
    if entry.holdout == "external":
        hint = 'Set `holdout = "sealed"` for it, with `coregov propose amendment`.'
        raise refusal("holdout-unsealed", f"lane {lane} is registered with an external holdout", hint)
    cases = read_cases(file, entry.input, entry.answer)
    if adversarial and not (entry.pins and workspace.evidence.registry.expert_on(lane)):
        raise bad_input(
            f"{lane} is no pinned expert lane, so it has no hidden adversary", "Leave out `--adversarial`."
        )
    misleading = read_cases(adversarial, entry.input, entry.answer) if adversarial else []
    findings = []
    for path in filter(
        None, [staging.keep_out(workspace.repo, Path(each)) for each in (file, adversarial) if each]
    ):
        message = "the plaintext is in the work tree, and git has been told to ignore it"
        hint = "Move it out of the repository, or delete it. `coregov holdout audit` finds a copy in history."
        findings.append(warning("plaintext-in-tree", message, hint, path))
    if damage := workspace.audited.blocking:
        raise Refused(*damage)
    opened = open_cases(workspace.repo, entry)
    _refuse_overlap(workspace.evidence, lane, cases, opened)
    if any(names_in(case.fields) for case in cases) and not any(FILES in case.fields for case in cases):
        message = "the cases seem to name files, and none lies beside them, so only the names are sealed"
        findings.append(
            warning("not-read", message, "To seal the files too, name them from the cases' folder.")
        )
    if entry.pins and any(FILES in case.fields for case in cases):
        message = "a subject can ask for any path's size, so the files' folders could give answers away"
        hint = f"Take them off each machine before it runs `coregov run {lane}`."
        findings.append(warning("plaintext-in-tree", message, hint))
    if entry.pins and "group" not in entry.columns and any("group" in case.fields for case in cases):
        message = "the cases have a `group`, which the lane doesn't read, so they count as independent"
        hint = 'If they are related, add `columns = { group = "group" }` with `coregov propose amendment`.'
        findings.append(warning("unused", message, hint))
    given_away = seal_terms.already_open(entry, cases, opened)
    if given_away and not drop_leaked:
        raise Refused(*seal_terms.open_findings(given_away, _SEAL_THE_REST))
    left_out = set[int]().union(*given_away.values())
    others, named = [case for own in opened.values() for case in own], sealing.named_in_seal(cases)
    kept, index, unread = _unleaked(workspace, cases, left_out, named, entry, others, drop_leaked)
    if entry.pins and order_tells(kept, entry.match):
        order = measured_rows.blind_order(kept)
        kept = [kept[row] for row in order]
        index = CaseIndex(
            *(tuple(each[row] for row in order) for each in (index.digests, index.fingerprints))
        )
        message = (
            "the file's order, or its ids, would give answers away, so the cases are sealed in another order"
        )
        hint = "Rows are numbered in that order from now on. To keep yours, shuffle the file, with no ids."
        findings.append(warning("reordered", message, hint))
    shares = _other_seals(workspace.evidence).shared_rows(kept, index)
    plaintext = sealing.plaintext_of(kept)
    settled = _settle(workspace, lane, named, plaintext, misleading, findings)
    return _write(
        workspace,
        lane,
        named,
        plaintext,
        index,
        shares,
        len(cases) - len(kept),
        [*findings, *unread],
        settled,
    )


def _settle(
    workspace: Workspace,
    lane: str,
    named: _Named,
    plaintext: bytes,
    adversarial: Sequence[Case],
    findings: list[Finding],
) -> _Settled:
    registry = workspace.evidence.registry
    entry = registry.lanes[lane]
    if entry.pins is None:
        return None
    cases = measured_rows.distinct(
        sealed_cases(plaintext, "the cases", named, entry.answer), "holdout", entry
    )
    copies = measured_rows.copies_among(cases, entry.match)
    if copies:
        message = (
            f"each of {rows_in_words(copies)} is a near copy of an earlier row, and each kind counts once"
        )
        hint = "To replace them, run `coregov holdout seal` again. Keep this list from the subject's author."
        findings.append(warning("near-copies", message, hint))
    keyring = Keyring.new(adversarial, copies)
    return keyring, keyring.terms(plaintext, seal_terms.budget_of(registry, lane))


def rekey_holdout(lane: str, **options: Unpack[Options]) -> Sealed:
    """Encrypt the same cases to those who hold the `holdout` scope now."""
    workspace = Workspace(**options)
    with workspace.locked():
        return _rekey(workspace, lane)


def _rekey(workspace: Workspace, lane: str) -> Sealed:
    opened = access.unseal(workspace, lane)
    old = opened.seal.body
    index = sealing.open_index(opened.seal, access.identities_for(workspace, opened.seal))
    owners = workspace.evidence.authority.owners
    left = sorted(
        {
            owners.get(key, "an unregistered key")
            for key in set(old.recipients) - set(_recipients(workspace.evidence))
        }
    )
    findings = [
        warning(
            "old-ciphertext",
            f"a former key of {name} still opens the old ciphertext, which stays in git history",
            f"If that matters: {fresh_cases_hint(lane)}",
        )
        for name in left
    ]
    # Cases that were sealed before their lane was pinned get their terms now, which takes a reviewer.
    kept = (opened.keyring, old.terms) if opened.keyring and old.terms else None
    settled = kept or _settle(workspace, lane, old.input, opened.plaintext, (), findings)
    return _write(
        workspace,
        lane,
        old.input,
        opened.plaintext,
        index,
        old.inherits,
        old.left_out,
        findings,
        settled,
        rekeys=opened.seal,
    )


def _recipients(view: EvidenceIndex) -> tuple[str, ...]:
    keys = tuple(
        key for member in view.registry.members if member.has("holdout") for key in member.recipients
    )
    if not keys:
        hint = (
            "Give someone with an Ed25519, RSA or age key the `holdout` scope: `coregov propose amendment`."
        )
        raise refusal("wrong-key", "nobody could open this seal", hint)
    return keys


def _other_seals(view: EvidenceIndex) -> sealing.OtherSeals:
    seals = view.holdouts.seals
    indexes = {seal.id: index for seal in seals.known.values() if (index := seals.index(seal))}
    return sealing.OtherSeals(view.authority.root, indexes)


def _refuse_overlap(
    view: EvidenceIndex, lane: str, cases: Sequence[Case], splits: dict[str, list[Case]]
) -> None:
    salt, rows = view.authority.root, dict[str, int]()
    for row, case in enumerate(cases):
        if (first := rows.setdefault(canonical.case_digest(salt, case.input), row)) != row:
            raise bad_input(f"rows {first} and {row} are the same case", _ONCE)
    used = {split: {canonical.case_digest(salt, case.input) for case in own} for split, own in splits.items()}
    # Format 1 knew a case by its first field alone, final reply and all.
    as_before = {
        canonical.case_digest(salt, whole_text(field_at(case.fields, case.named[0]))): row
        for row, case in enumerate(cases)
    }
    runs = {
        (body.split, body.rows.cases): record
        for record in view.authority.records.of(Evidence)
        if (body := record.body).lane == lane
        and body.split != "holdout"
        and body.keyed == "input"
        and body.rows
        and view.favors(record)
    }
    for record in runs.values():
        keys = view.facts.rows.cases(record).keys
        used.setdefault(record.body.split, set()).update(keys)
        rows |= {key: as_before[key] for key in keys if key in as_before and record.format == 1}
    for split, digests in used.items():
        if shared := [rows[digest] for digest in digests & rows.keys()]:
            message = f"the lane's {split} split also has {rows_in_words(shared)} of this file"
            raise refusal("split-leak", message, "Take those cases out of the file, and seal the rest.")


def _unleaked(
    workspace: Workspace,
    cases: Sequence[Case],
    left_out: set[int],
    named: _Named,
    lane: Lane,
    others: list[Case],
    drop_leaked: bool,
) -> tuple[list[Case], CaseIndex, list[Finding]]:
    """The cases that history doesn't hold. Leaving some out lowers the bar for `bulk`, so look again."""
    view, kept = workspace.evidence, [case for row, case in enumerate(cases) if row not in left_out]
    salt, history = view.authority.root, read_history(workspace.repo, Scope(refs=True, index=True))
    seals = view.holdouts.seals
    dropped = {
        index.digests[row]
        for seal in seals.known.values()
        if (index := seals.index(seal))
        for row in view.holdouts.dropped(seal)
        if row < seal.body.cases
    }
    while kept:
        if len(kept) < len(cases):
            # A case's id is its row in the sealed file, unless it has one of its own.
            kept = sealed_cases(sealing.plaintext_of(kept), "the cases", named, lane.answer)
        index = sealing.index_of(salt, kept, others)
        found = audit(workspace.repo, salt, {"new": index.fingerprints}, history)
        if found.incomplete:
            raise Refused(found.incomplete)
        leaks = [sighting for sighting in found.sightings if sighting.leak]
        spent = [row for row, digest in enumerate(index.digests) if digest in dropped]
        rows = {*spent, *(row for sighting in leaks for row in sighting.cases)}
        if not rows:
            return kept, index, audit_findings(found)
        if doubts := [each for each in leaks if each.partly_read]:
            raise Refused(*map(_already_leaked, doubts[:20]))
        if not drop_leaked:
            raise Refused(*map(_already_leaked, leaks[:20]), *([] if leaks else [_already_dropped(spent)]))
        if lane.pins:
            # A near copy has the leaked case's answer, so it goes too.
            firsts = measured_rows.copies_among(kept, lane.match)
            kinds = {firsts.get(row, row) for row in rows}
            rows = {row for row in range(len(kept)) if firsts.get(row, row) in kinds}
        others = [*others, *(kept[row] for row in rows)]
        kept = [case for row, case in enumerate(kept) if row not in rows]
    raise refusal("holdout-leaked", "every case in the file has leaked", "Write or draw new cases.")


_SEAL_THE_REST = "Seal the rest with `--drop-leaked`."


def _already_leaked(sighting: Sighting) -> Finding:
    message = f"{rows_in_words(sighting.cases)} can already be read {notices.where(sighting)}"
    if sighting.partly_read:
        message += ". Some of that file can't be searched, so every case is in doubt"
        hint = "Write or draw new cases." if sighting.commit else "Unstage the file with `git rm --cached`."
        return Finding("holdout-leaked", message, hint, sighting.path)
    hint = (
        _SEAL_THE_REST
        if sighting.commit
        else f"Unstage the file with `git rm --cached`. Or: {_SEAL_THE_REST}"
    )
    return Finding("holdout-leaked", message, hint, sighting.path)


def _already_dropped(rows: list[int]) -> Finding:
    return Finding(
        "holdout-leaked", f"an earlier seal had {rows_in_words(rows)}, and they were dropped", _SEAL_THE_REST
    )


def _write(
    workspace: Workspace,
    lane: str,
    named: _Named,
    plaintext: bytes,
    index: CaseIndex,
    shares: RowPairs,
    left_out: int,
    findings: list[Finding],
    settled: _Settled,
    *,
    rekeys: Record[Seal] | None = None,
) -> Sealed:
    view = workspace.evidence
    recipients, earlier = _recipients(view), view.holdouts.seals.of_lane(lane)
    must_still_hold(workspace, recipients)
    ciphertext = age.encrypt(plaintext, recipients)
    if len(ciphertext) > limits.RECORD_BYTES:
        message = f"the sealed cases would take more than {limits.RECORD_BYTES // limits.MIB} MiB"
        raise bad_input(
            message, "Keep only the fields that a harness needs, or share the cases out over lanes."
        )
    hidden = view.registry.lanes[lane].fingerprints == "sealed"
    same_terms = rekeys if rekeys and rekeys.body.terms else None
    hidden = same_terms.body.index is None if same_terms else hidden
    spares, replaced = (
        spared(workspace.verification, earlier),
        {each for seal in earlier for each in seal.body.replaces},
    )
    body = Seal(
        lane,
        canonical.sha256(ciphertext),
        recipients,
        named,
        len(index.digests),
        index.case_set,
        index=None if hidden else index,
        sealed_index=age.encrypt(msgspec.json.encode(index), recipients).decode() if hidden else None,
        left_out=left_out,
        replaces=(same_terms.id,)
        if same_terms
        else tuple(seal.id for seal in earlier if seal.id not in replaced),
        inherits={name: tuple(pairs) for name, pairs in shares.items()},
        spares=spares.listed,
        follows=spares.follows,
        terms=settled[1] if settled else None,
        keyring=age.encrypt(settled[0].to_bytes(), recipients).decode() if settled else None,
    )
    workspace.authorize(body)
    record, path = workspace.sign(body), layout.ciphertext_path(body)
    findings += (
        []
        if rekeys
        else _inherited(Verification(with_records(workspace.verification.facts, [record])).evidence, record)
    )
    findings += notices.unscannable(lane, index)
    outlook, warnings = seal_terms.outlook(view.registry, body)
    workspace.store([record], f"Seal the holdout of {lane}", {path: ciphertext})
    holders = tuple(sorted({view.authority.owners[key] for key in recipients}))
    return Sealed(
        record.id, body.cases, path, holders, left_out, spares.claims, (*findings, *warnings), outlook
    )


def _inherited(view: EvidenceIndex, seal: Record[Seal]) -> list[Finding]:
    holdouts = view.holdouts
    scored, drops = len(holdouts.scored(seal)), holdouts.drops(seal)
    said = [*holdouts.readings(seal), *(f"the drop {short(drop.id)} applies" for drop in drops)]
    said += (
        [f"{counted(scored, 'subject or system', 'subjects or systems')} had a score on them"]
        if scored
        else []
    )
    message = f"these cases were sealed before, and the new seal inherits their past: {'; '.join(said)}"
    exposed = (
        [each.as_warning() for each in seal_faults(view, seal) if each.code == "rows-published"]
        if seal.body.terms
        else []
    )
    return (
        [*exposed, warning("holdout-inherited", message, fresh_cases_hint(seal.body.lane))]
        if said
        else exposed
    )
