"""Judging a run whose rows are sealed, from what it published: the fourth and fifth conditions."""

from collections.abc import Iterable, Iterator

from coregov.findings import Finding
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.holdout_validity import bears_on_claim, fresh_cases_hint
from coregov.verifier.evidence.measured_runs import original_of
from coregov.verifier.gates.bounds import FEWEST_CASES
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access, Attempt, Event, Seal
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.sealed_rows import Published
from coregov.words import counted


def restate_hint(lane: str) -> str:
    return f"A key holder judges its rows again with `coregov holdout restate {lane}`."


def failed(piece: CountedEvidence) -> Finding:
    lane = piece.body.lane
    hint = (
        "Improve the subject, and make another attempt. "
        "A reviewer with the key sees more with `coregov show "
        f"{short(piece.id)}`. If the bars or the drops have changed since, or a later pass is to cover it: "
        f"{restate_hint(lane)}"
    )
    return Finding("attempt-failed", f"{lane} on holdout: the attempt {short(piece.id)} failed", hint)


def runs_on(view: EvidenceIndex, seal: Record[Seal], party: Party, baselines: bool) -> list[CountedEvidence]:
    """Each run once, as it was first recorded; even one that a later statement covers.

    One that no longer counts in a claim's favor is left to stand by itself.
    """
    standing = view.pieces(seal.body.lane, party, "holdout", baselines)
    covered = (other for each in standing if each.body.published for other in each.body.published.covers)
    records = (
        *(each.record for each in standing),
        *(view.authority.records.get(each, Evidence) for each in covered),
    )
    originals = dict.fromkeys(
        original_of(view.authority, each) for each in records if each and each.body.sealed
    )
    pieces = (
        CountedEvidence(each, view.favors(each), view.facts.rows)
        for each in originals
        if each and view.favors(each)
    )
    return sorted(
        (each for each in pieces if (own := view.seal_of(each)) and own.body.case_set == seal.body.case_set),
        key=lambda each: each.id,
    )


def unpooled(view: EvidenceIndex, piece: CountedEvidence) -> Iterator[Finding]:
    """On a noisy lane, one statement has to be of all the subject's attempts on these cases.

    Attempts on several branches can each pass beside one lucky run, and fail together.
    """
    lane, party, seal = piece.body.lane, piece.body.party, view.seal_of(piece)
    if not (seal and view.registry.lanes[lane].noisy):
        return
    runs = {each.id for each in runs_on(view, seal, party, baselines=False)}
    for each in view.pieces(lane, party, "holdout"):
        if each.body.published is None:
            # That failure is a fault already.
            return
        run = original_of(view.authority, each.record)
        if run and each.favors and runs <= {run.id, *each.body.published.covers}:
            return
    if runs:
        message = f"{lane} on holdout: the subject's {len(runs)} attempts haven't been judged together"
        yield Finding("missing-evidence", message, restate_hint(lane))


def place_of(view: EvidenceIndex, piece: CountedEvidence, seal: Record[Seal]) -> Attempt:
    access = view.authority.records.get(piece.body.sealed.access if piece.body.sealed else None, Access)
    return view.attempts.place(seal, access, view.claim) if access else view.attempts.next(seal)


def level_for(view: EvidenceIndex, piece: CountedEvidence) -> float | None:
    """The level of the bound that this run has to meet, or None if it is judged as it is."""
    seal, lane = view.seal_of(piece), piece.body.lane
    if not (seal and view.is_measured(lane)):
        return None
    return view.attempts.level(seal, place_of(view, piece, seal), view.registry.lanes[lane].alpha)


def unstated_drops(view: EvidenceIndex, piece: CountedEvidence, stated: Iterable[str]) -> int:
    """How many cases were dropped, but not by the drops that a statement went by."""
    if (seal := bears_on_claim(view, piece)) is None:
        return 0
    rows = view.holdouts.bearing_drops(seal)
    known = {row for drop in stated for row in rows.get(drop, ())}
    return len(view.holdouts.dropped(seal, view.claim) - known)


def stands_for_classes(view: EvidenceIndex, piece: CountedEvidence, published: Published) -> bool:
    """What it says of the classes can't be corrected without the key, so it has to be as strict as is due."""
    level = level_for(view, piece)
    strict_enough = level is None or (published.level is not None and published.level <= level)
    return strict_enough and not unstated_drops(view, piece, published.drops)


def seal_faults(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Finding]:
    """What keeps these cases from bearing a measured claim, whoever is scored on them."""
    lane, origin = seal.body.lane, view.holdouts.seals.origin(seal)
    again = f"A reviewer seals them: `coregov holdout seal {lane} FILE`."
    if seal.body.terms is None:
        hint = f"{again} One who holds the key can run `coregov holdout rekey {lane}` instead."
        yield Finding("holdout-unsealed", f"the cases of {lane} were sealed before the lane was pinned", hint)
    elif not (view.authority.ever_reviewer(origin.signer) and view.authority.authorized_now(origin)):
        yield Finding("not-authorized", f"no reviewer who counts sealed the cases of {lane}", again)
    if seal.body.distinct < FEWEST_CASES:
        yield too_few(lane, "holdout", seal.body.distinct)
    if exposed := _published_rows(view, seal):
        message = f"the evidence {short(exposed.id)} has published rows of cases in the holdout of {lane}"
        yield Finding("rows-published", message, fresh_cases_hint(lane), exposed.path)
    elif early := _scored_before_pinning(view, seal):
        message = (
            f"{early.body.scored} was scored on cases of {lane} without a pinned lane's rules, "
            "when nothing kept their answers from it"
        )
        yield Finding("holdout-accessed", message, fresh_cases_hint(lane), early.path)
    yield from _read_elsewhere(view, seal)
    yield from ended_elsewhere(view, seal)
    for reading in view.holdouts.readings(seal, view.claim):
        yield Finding(
            "holdout-accessed", f"the holdout of {lane} is spent: {reading}", fresh_cases_hint(lane)
        )


def _read_elsewhere(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Finding]:
    """Anyone may sign that they read the cases. From another ref, that counts only if they could have."""
    if (elsewhere := view.facts.elsewhere) is None:
        return
    here, lane = set(view.holdouts.accesses(seal)), seal.body.lane
    for access in view.attempts.holdouts.accesses(seal, view.claim):
        if access.body.purpose == "read" and access not in here and view.attempts.held_the_key(access.signer):
            where, _ = elsewhere.where(access.id)
            message = f"the holdout of {lane} is spent: the reading {short(access.id)} is in {where}"
            yield Finding("holdout-accessed", message, fresh_cases_hint(lane))


def ended_elsewhere(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Finding]:
    """A branch from before a drop or a newer seal would still have the old cases in service."""
    if (elsewhere := view.facts.elsewhere) is None:
        return
    here, anywhere = view.holdouts, view.attempts.holdouts
    dropped_here, dropped = here.bearing_drops(seal), anywhere.bearing_drops(seal)
    events: list[Record[Event]] = [
        *(each for each in anywhere.seals.drops if dropped.get(each.id) != dropped_here.get(each.id)),
        *(each for each in anywhere.seals.successors(seal) if each not in here.seals.successors(seal)),
    ]
    for event in events:
        # An agent's word isn't enough here, or any branch of theirs could stop every claim. The reviewer may
        # have been registered on that ref, though.
        if elsewhere.authority.ever_reviewer(event.signer) and not anywhere.sparing.spares(event, view.claim):
            where, find_it = elsewhere.where(event.id)
            yield Finding(
                "holdout-unsealed",
                f"cases of {seal.body.lane} are dropped or replaced in {where}",
                f"{find_it} Merge it. If it never landed, delete that ref, or seal new cases on this branch.",
            )


def too_few(lane: str, where: str, cases: int) -> Finding:
    message = f"{lane} has {counted(cases, 'distinct case')} in {where}, and {FEWEST_CASES} are needed"
    hint = (
        "Near copies count as one. Gather more cases, "
        "and have a reviewer run `coregov propose amendment --pin LANE` or `coregov holdout seal`."
    )
    return Finding("too-few-cases", message, hint)


def _published_rows(view: EvidenceIndex, seal: Record[Seal]) -> Record[Evidence] | None:
    """Whether a case was right, beside what the subject said, is that case's answer."""
    holdouts = view.attempts.holdouts
    scored = holdouts.scored(seal, view.claim)
    on_a_seal = (each for each in holdouts.results(seal) if each.body.rows and each.body.party in scored)
    return next(on_a_seal, None) or view.once(("published", seal.id), lambda: _in_other_splits(view, seal))


def _scored_before_pinning(view: EvidenceIndex, seal: Record[Seal]) -> Record[Access] | None:
    """Such a run had no sandbox, and its rows may be on a branch that is gone.

    Only a pinned lane numbers its attempts, so one with no number was made under laxer rules too.
    """
    for access in view.attempts.on(seal, view.claim):
        used = view.attempts.holdouts.seals.known.get(access.body.seal)
        if used is None or used.body.terms is None or access.body.attempt is None:
            return access
    return None


def _in_other_splits(view: EvidenceIndex, seal: Record[Seal]) -> Record[Evidence] | None:
    index, dropped = view.holdouts.seals.index(seal), view.holdouts.dropped(seal)
    held = {digest for row, digest in enumerate(index.digests if index else ()) if row not in dropped}
    lists = {
        each.body.rows.cases: each
        for each in filter(view.authority.ever_authorized, view.authority.records.of(Evidence))
        # The rows of withdrawn evidence may be lost, and then nobody learns anything from them.
        if each.body.keyed == "input" and each.body.rows and view.has_rows(each)
    }
    return next(
        (each for each in lists.values() if not held.isdisjoint(view.facts.rows.cases(each).keys)), None
    )


def over_budget(view: EvidenceIndex, seal: Record[Seal], place: Attempt) -> Finding | None:
    lane, budget = seal.body.lane, view.attempts.budget(seal)
    if place.number <= budget:
        return None
    message = (
        f"this is attempt {place.number} on the holdout of {lane}, counting every ref, "
        f"and its budget is {budget}"
    )
    return Finding("over-budget", message, fresh_cases_hint(lane))


def attempt_faults(view: EvidenceIndex, piece: CountedEvidence) -> Iterator[Finding]:
    """Whether a run is an attempt that was paid for, and the only result of that attempt."""
    seal, sealed = view.seal_of(piece), piece.body.sealed
    if not (seal and sealed and seal.body.terms) or sealed.baseline:
        return
    yield from filter(None, [over_budget(view, seal, place_of(view, piece, seal))])
    access = view.authority.records.get(sealed.access, Access)
    for other in view.attempts.results_of(seal, [access] if access else []):
        if other.body.sealed != sealed:
            message = (
                f"the holdout evidence {short(piece.id)} shares its access record with {short(other.id)}"
            )
            hint = (
                "Make an attempt of its own with `coregov run`, "
                "or have an amendment void the one that is untrue."
            )
            yield Finding("over-budget", message, hint, other.path)
