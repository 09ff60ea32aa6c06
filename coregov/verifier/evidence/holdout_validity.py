"""Whether a holdout can bear a claim: sealed, intact, unread, within its budget, and not leaked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from coregov.findings import Finding, Group
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.facts import Facts
from coregov.verifier.gates.criteria import ranged
from coregov.verifier.gates.metrics import without_credit
from coregov.verifier.records import layout
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Event, Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Party
from coregov.words import rows_in_words


def fresh_cases_hint(lane: str) -> str:
    return f"Seal cases that it doesn't share, with `coregov holdout seal {lane} FILE`, and score on those."


def leak_group(lane: str) -> Group:
    """For the copies of a lane's cases in history, and the claims that they lapse."""
    return Group(
        f"the holdout of {lane} has leaked, which gives {{count}} findings",
        f"`coregov holdout audit` lists the copies. Sign for them: `coregov holdout drop {lane} --why TEXT`.",
    )


def service_fault(lane: str, serving: Sequence[Record[Seal]]) -> Finding | None:
    if len(serving) == 1:
        return None
    seal = f"`coregov holdout seal {lane} FILE`"
    if not serving:
        hint = f'Seal its cases with {seal}. If somebody else keeps them, register `holdout = "external"`.'
        return Finding("holdout-unsealed", f"lane {lane} has no sealed holdout in service", hint)
    message = f"lane {lane} has {len(serving)} seals in service, made on separate branches"
    return Finding(
        "holdout-unsealed", message, f"Seal the cases to keep once more, which replaces both: {seal}."
    )


def ciphertext_fault(facts: Facts, seal: Record[Seal], needed: bool) -> Finding | None:
    path = layout.ciphertext_path(seal.body)
    found = facts.digests.get(path)
    if found == seal.body.ciphertext or (found is None and not needed):
        return None
    what = "is missing" if found is None else "was altered: it is not the file that was sealed"
    hint = f"Restore it from git history (`git log -- {path}`), or seal the cases again."
    return Finding("holdout-corrupt", f"the ciphertext of seal {short(seal.id)} {what}", hint, path)


def budget_fault(view: EvidenceIndex, seal: Record[Seal], also: Party | None = None) -> Finding | None:
    """`also` is about to be scored."""
    lane = seal.body.lane
    # A pinned lane counts attempts instead, which `sealed_runs` checks.
    budget = None if seal.body.terms and view.registry.is_pinned(lane) else view.registry.lanes[lane].budget
    # Sparing can only lower the count, so it needs working out only where the full count might not fit.
    if budget is None or len(view.holdouts.scored(seal)) + (also is not None) <= budget:
        return None
    scored = view.holdouts.scored(seal, view.claim) | ({also} if also else set())
    if len(scored) <= budget:
        return None
    has = "would have" if also else "has"
    message = (
        f"the holdout of {lane} {has} scored {len(scored)} subjects and systems, past its budget of {budget}"
    )
    return Finding("holdout-accessed", message, f"{fresh_cases_hint(lane)} An amendment can raise `budget`.")


def holdout_faults(view: EvidenceIndex, piece: CountedEvidence) -> Iterator[Finding]:
    """What keeps this holdout evidence from bearing the claim."""
    lane, seal, holdouts = piece.body.lane, view.seal_of(piece), view.holdouts
    if piece.body.seal is None and view.registry.lanes[lane].holdout == "external":
        return
    serving = holdouts.seals.in_service(lane)
    again = (
        "Score the subject on the seal in service, and add that: "
        f"`coregov evidence add {lane} FILE --split holdout`."
    )
    if view.registry.is_pinned(lane):
        again = f"Run the subject on the seal in service: `coregov run {lane} --split holdout`."
    if seal is None or seal.body.lane != lane or not view.authority.authorized_now(seal):
        message = f"the holdout evidence {short(piece.id)} is about no seal that counts"
        yield service_fault(lane, serving) or Finding("holdout-unsealed", message, again)
        return
    if any(each.body.case_set == seal.body.case_set for each in serving):
        faults = [service_fault(lane, serving), ciphertext_fault(view.facts, serving[0], needed=True)]
        yield from filter(None, faults)
    elif not _outlives(view, seal):
        message = f"the holdout evidence {short(piece.id)} is about cases that are no longer in service"
        yield service_fault(lane, serving) or Finding("holdout-unsealed", message, again)
    if not _covers(view, piece, seal):
        message = (
            f"the holdout evidence {short(piece.id)} isn't of exactly the {seal.body.cases} sealed cases"
        )
        yield Finding("missing-evidence", message, again)
    if piece.body.metrics and holdouts.dropped(seal, view.claim):
        message = f"cases of {lane} were dropped, and aggregate metrics can't be corrected for that"
        yield Finding("holdout-leaked", message, f"Import a row for each case. {again}")
    yield from faults_of_cases(view, seal)


def faults_of_cases(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Finding]:
    """What keeps any result on these cases from bearing the claim."""
    lane, holdouts = seal.body.lane, view.holdouts
    if (index := holdouts.seals.index(seal)) and not any(index.fingerprints) and not view.is_format_1:
        message = (
            f"history can't be searched for any case of the holdout of {lane}, so its audit shows nothing"
        )
        hint = (
            f"Seal cases of 16 letters or more: `coregov holdout seal {lane} FILE`. "
            "Or claim only `--tier benchmarked`."
        )
        yield Finding("unscannable", message, hint)
    if rows := holdouts.leaked(seal):
        message = f"the holdout of {lane} has leaked, in {rows_in_words(rows)}"
        hint = (
            f"See `coregov holdout audit`, then sign for them with `coregov holdout drop {lane} --why TEXT`."
        )
        yield Finding("holdout-leaked", message, hint, group=leak_group(lane))
    for reading in holdouts.readings(seal, view.claim):
        yield Finding(
            "holdout-accessed", f"the holdout of {lane} is spent: {reading}", fresh_cases_hint(lane)
        )
    if over := budget_fault(view, seal):
        yield over


def _outlives(view: EvidenceIndex, seal: Record[Seal]) -> bool:
    """Whether the claim had its quorum before each event that took these cases out of service."""
    holdouts = view.holdouts
    retirements = [
        drop
        for drop in holdouts.seals.drops
        for retired in map(holdouts.seals.known.get, drop.body.retires)
        if retired and retired.body.case_set == seal.body.case_set
    ]
    events: list[Record[Event]] = [*holdouts.seals.successors(seal), *retirements]
    return bool(events) and all(holdouts.sparing.spares(each, view.claim) for each in events)


def stated_count(metrics: Mapping[str, object]) -> list[object]:
    """The numbers of cases that aggregate metrics give."""
    return [metrics[name] for name in ("total", "n", "count", "case_count", "total_cases") if name in metrics]


def _covers(view: EvidenceIndex, piece: CountedEvidence, seal: Record[Seal]) -> bool:
    """Whether the results are of every sealed case and no other, so that no hard case was left out."""
    rows, count = piece.body.rows, seal.body.cases
    if piece.body.sealed:
        return _has_all_totals(view, piece, seal)
    if rows is None:
        return all(stated == count for stated in stated_count(piece.body.metrics or {}))
    return rows.counts.total == count and view.once(
        ("covers", rows.cases, count), lambda: set(piece.cases.keys) == set(map(str, range(count)))
    )


def _has_all_totals(view: EvidenceIndex, piece: CountedEvidence, seal: Record[Seal]) -> bool:
    if (published := piece.body.published) is None:
        return True
    return published.totals.total in cases_counted(view, seal, published.drops)


def cases_counted(view: EvidenceIndex, seal: Record[Seal], drops: Iterable[str]) -> range:
    """The seal's cases, less near copies and those that these drops strike out.

    Only a key holder can tell how many are both.
    """
    rows = view.holdouts.bearing_drops(seal)
    struck = view.holdouts.struck(seal) & {row for drop in drops for row in rows.get(drop, ())}
    return range(seal.body.distinct - len(struck), min(seal.body.distinct, seal.body.cases - len(struck)) + 1)


def bears_on_claim(view: EvidenceIndex, piece: CountedEvidence) -> Record[Seal] | None:
    """The seal whose drops the piece has to allow for, if any.

    Results on a seal that shares no case with the claim's are left alone: once it is retired, all would fail.
    """
    seal, resting = view.seal_of(piece), view.resting_seal(piece.body.lane)
    return seal if seal and resting and view.holdouts.shares_cases(resting, seal.id) else None


def unstruck(view: EvidenceIndex, piece: CountedEvidence) -> Sequence[Item] | None:
    """The piece's items without those whose gold is wrong, or None if that changes nothing."""
    seal = view.seal_of(piece)
    struck = set(map(str, view.holdouts.struck(seal, view.claim))) if seal and piece.body.rows else ()
    return ([item for item in piece.items if item.key not in struck] or None) if struck else None


def credited(view: EvidenceIndex, piece: CountedEvidence) -> Sequence[Item] | None:
    """The piece's items once its dropped cases earn nothing, or None if that changes nothing."""
    seal = bears_on_claim(view, piece) if piece.body.rows else None
    if not (seal and (dropped := set(map(str, view.holdouts.dropped(seal, view.claim))))):
        return None
    items = unstruck(view, piece) or piece.items
    metrics = ranged(view.registry.lanes[piece.body.lane].metrics)
    return [without_credit(item, metrics) if item.key in dropped else item for item in items]
