"""Auditing sealed holdouts, dropping leaked cases, and reading a holdout."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from coregov.commands import access
from coregov.commands.audit_cache import cached_scan
from coregov.commands.committed import Committed
from coregov.commands.old_branches import must_be_safe_to_open
from coregov.commands.settings import Options, Question, Settings, governed
from coregov.commands.sparing import spared
from coregov.commands.workspace import Workspace
from coregov.findings import Refused, bad_input, refusal
from coregov.leaks.report import AuditReport, Sighting, audit_findings, by_path
from coregov.verifier import notices
from coregov.verifier.evaluate import Verification
from coregov.verifier.evidence import holdout_validity
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.holdout_events import Leak
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Drop, Seal


def audit_holdouts(lane: str | None = None, **options: Unpack[Options]) -> AuditReport:
    """Search every ref and the index for the sealed cases of one lane, or of all. Needs no key."""
    verification = governed(Verification(Settings(**options).facts(Checkout(every_ref=True), cached_scan)))
    view, holdouts = verification.evidence, verification.evidence.holdouts
    if lane is not None and not holdouts.seals.of_lane(lane):
        view.registry.lane(lane)
    known = [seal for seal in holdouts.seals.counted if lane in (None, seal.body.lane)]
    if not known and not verification.damage:
        hint = "Seal one with `coregov holdout seal LANE FILE`, or audit a plain file with `--cases FILE`."
        raise refusal("holdout-unsealed", f"there is no sealed holdout{f' for {lane}' if lane else ''}", hint)
    sets = {seal.body.case_set: seal for seal in sorted(known, key=holdouts.seals.serves)}.values()
    watched = [seal for seal in sets if seal in holdouts.seals.watched]
    indexes = {seal: holdouts.seals.index(seal) for seal in watched}
    unscannable = sum(
        index.fingerprints.count("") if index else seal.body.cases for seal, index in indexes.items()
    )
    found = by_path(replace(verification.facts.audit, sightings=tuple(_named(view, lane))))
    findings = dict.fromkeys(
        [*verification.damage, *notices.about_holdouts(view, lane), *audit_findings(found)]
    )
    for seal, index in indexes.items():
        if index and not any(index.fingerprints) and holdouts.seals.serves(seal):
            findings |= {
                replace(each, severity="error"): None for each in notices.unscannable(seal.body.lane, index)
            }
    notes = tuple(note for seal in sets for note in _use(view, seal))
    return AuditReport(found, sum(seal.body.cases for seal in watched), unscannable, tuple(findings), notes)


def _named(view: EvidenceIndex, lane: str | None) -> Iterator[Sighting]:
    seen = set()
    for sighting in view.facts.audit.sightings:
        seal = view.holdouts.seal_of(sighting)
        if seal and lane in (None, seal.body.lane):
            name = seal.body.lane + (
                "" if view.holdouts.seals.serves(seal) else f" (old seal {short(seal.id)})"
            )
            if (key := (name, sighting.commit, sighting.path, sighting.cases, sighting.leak)) not in seen:
                seen.add(key)
                yield replace(sighting, holdout=name)


def _use(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[str]:
    holdouts = view.holdouts
    state = (
        "in service"
        if holdouts.seals.serves(seal)
        else "replaced"
        if seal in holdouts.seals.watched
        else "retired"
    )
    yield (
        f"{seal.body.lane}, seal {short(seal.id)} ({state}): {seal.body.cases:,} cases, "
        f"{len(holdouts.dropped(seal)):,} dropped."
    )
    scorings = (each for each in holdouts.accesses(seal) if each.body.scored)
    for (party, signer), times in Counter(
        (str(e.body.scored), view.authority.name(e.signer)) for e in scorings
    ).items():
        yield f"  {signer} scored {party}{f', {times} times' if times > 1 else ''}"
    yield from (f"  {reading}" for reading in holdouts.readings(seal))


@dataclass(frozen=True)
class Dropped:
    """`cases` are rows of the seal in service, or of the newest that lost any."""

    id: str
    cases: tuple[int, ...]
    spares: tuple[str, ...]
    unspared: tuple[str, ...]


def drop_cases(
    lane: str,
    *,
    why: str,
    everything: bool = False,
    wrong_gold: Sequence[int] = (),
    **options: Unpack[Options],
) -> Dropped:
    """Sign for the lane's leaked cases, or retire its holdout. Nothing is decrypted for use.

    Or strike out the rows in `wrong_gold`, counted from 0 in the seal in service.
    """
    if everything and wrong_gold:
        raise bad_input("a drop is of the whole holdout, or of some rows", "Give `--all` or `--wrong-gold`.")
    workspace = Workspace(**options)
    _ = workspace.audited
    if wrong_gold:
        return workspace.asking(lambda: _strike(workspace, lane, why, tuple(sorted(set(wrong_gold)))))
    return workspace.asking(lambda: _drop(workspace, lane, why, everything))


def _strike(workspace: Workspace, lane: str, why: str, rows: tuple[int, ...]) -> Dropped:
    verification, seal = workspace.audited, access.seal_in_service(workspace, lane)
    if not 0 <= rows[0] <= rows[-1] < seal.body.cases:
        raise bad_input(
            f"the seal has rows 0 to {seal.body.cases - 1:,}",
            "Give the row's number in the sealed file, from 0.",
        )
    if len(verification.evidence.holdouts.dropped(seal).union(rows)) == seal.body.cases:
        raise bad_input("that would leave no case", "To retire the whole holdout, give `--all`.")
    spares = spared(verification, [seal])
    body = Drop(lane, why, {seal.id: rows}, (), spares.listed, spares.follows, wrong_gold=True)
    return Dropped(
        workspace.write(body, f"Drop cases with wrong gold from the holdout of {lane}").id,
        rows,
        spares.claims,
        (),
    )


def _drop(workspace: Workspace, lane: str, why: str, everything: bool) -> Dropped:
    verification = workspace.audited
    holdouts = verification.evidence.holdouts
    watched = [seal for seal in holdouts.seals.watched if seal.body.lane == lane]
    if not watched:
        verification.evidence.registry.lane(lane)
        raise Refused(*filter(None, [holdout_validity.service_fault(lane, ())]))
    leaks = [leak for leak in holdouts.leaks if leak.seal.body.lane == lane]
    retired = (holdouts.seals.in_service(lane) or watched) if everything else []
    if not everything and (
        doubts := [notices.leak_finding(each) for each in leaks if each.sighting.partly_read]
    ):
        raise Refused(*doubts)
    if not leaks and not retired:
        if verification.facts.audit.incomplete:
            raise Refused(verification.facts.audit.incomplete)
        hint = f"To retire the whole holdout, run `coregov holdout drop {lane} --all --why TEXT`."
        raise refusal("no-leak", f"no case of {lane} has a leak that isn't signed for", hint)
    rows: dict[Record[Seal], set[int]] = {seal: set(range(seal.body.cases)) for seal in retired}
    for leak in leaks:
        rows.setdefault(leak.seal, set()).update(leak.rows)
    spares = spared(verification, rows, _before(workspace.repo, leaks))
    listed = {seal.id: tuple(sorted(own)) for seal, own in rows.items() if seal not in retired}
    body = Drop(lane, why, listed, tuple(seal.id for seal in retired), spares.listed, spares.follows)
    workspace.authorize(body)
    if access.expert_baselines(verification.evidence, lane) and not all(map(holdouts.drops, rows)):
        workspace.agree(
            Question(f"After a drop, no new `expert` claim can rest on the holdout of {lane}. Drop?")
        )
    unspared = tuple(each for each in spared(verification, rows).claims if each not in spares.claims)
    record = workspace.write(body, f"Drop cases of the holdout of {lane}")
    return Dropped(
        record.id, tuple(sorted(rows[max(rows, key=holdouts.seals.serves)])), spares.claims, unspared
    )


def _before(repo: Repository, leaks: Sequence[Leak]) -> Container[str] | None:
    """The records that were there when each leak was committed. None if no leak is in a commit."""
    commits = {leak.sighting.commit for leak in leaks if leak.sighting.commit}
    return Committed(repo, *commits) if commits else None


@dataclass(frozen=True)
class Reading:
    id: str
    plaintext: bytes
    spares: tuple[str, ...]


def open_holdout(lane: str, *, why: str, **options: Unpack[Options]) -> Reading:
    """The cases in the clear, as JSONL. A record of the reading is written first."""
    workspace = Workspace(**options)
    must_be_safe_to_open(workspace, lane)
    opened = access.unseal(workspace, lane)
    record, spares = access.record_reading(workspace, opened.seal, why)
    return Reading(record.id, opened.plaintext, spares)
