"""The ten obligations of a domain's expert lane, from the records that count."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from coregov.expert.obligations.inputs import CountedRecord, Holdout, ObligationInputs
from coregov.expert.obligations.judgement import Assessment, judge, none_hold
from coregov.findings import Finding, Refused
from coregov.verifier.evidence import holdout_validity, sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Party, Promotion, Ratification
from coregov.verifier.records.sealed_rows import Published
from coregov.verifier.records.trials import HIDDEN_TRIALS, Trial
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry
from coregov.words import rows_in_words

__all__ = ["Assessment", "assess", "inputs_for", "missing_trials", "no_expert_table"]


def no_expert_table(domain: str) -> tuple[str, str]:
    return (
        f"the domain {domain} has no `expert` table in the registry",
        f"Add `[domains.{domain}.expert]` with `coregov propose amendment`; docs/own-solver.md shows one.",
    )


def _is_pinned(view: EvidenceIndex, lane: str) -> bool:
    return view.registry.is_pinned(lane) and not view.is_format_1


def missing_trials(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Finding]:
    """Each access for trials, on any ref, needs both of its results here.

    Otherwise failed trials could be left on a branch, and new ones drawn until they pass.
    """
    here = {
        (each.body.access, each.signer, each.body.experiment) for each in view.authority.records.of(Trial)
    }
    for access in view.attempts.holdouts.accesses(seal, view.claim):
        drew = access.body.through == "trials" and view.attempts.held_the_key(access.signer)
        if drew and any((access.id, access.signer, each) not in here for each in HIDDEN_TRIALS):
            yield Finding(
                "missing-evidence",
                f"{view.authority.name(access.signer)} ran trials on the holdout under the access "
                f"{short(access.id)}, and this branch lacks their results",
                "Merge the branch that has them. If that run was cut short, give "
                f'`coregov propose amendment FILE` the line `void = ["{short(access.id)}"]`.',
            )


def _bars(view: EvidenceIndex, lane: str, seal: Record[Seal] | None) -> Iterator[tuple[str, str]]:
    """What keeps the holdout from bearing an `expert` claim, whoever was scored on it."""
    holdouts, fresh = view.holdouts, holdout_validity.fresh_cases_hint(lane)
    if view.registry.lanes[lane].holdout == "external":
        yield (
            f"somebody else keeps the holdout of {lane}",
            'Amend the lane to `holdout = "sealed"`, and seal one.',
        )
    elif seal is None:
        fault = holdout_validity.service_fault(lane, holdouts.seals.in_service(lane))
        cause = f"the claim cites no evidence on a sealed holdout of {lane}"
        yield (fault.message, fault.hint) if fault else (cause, f"Run `coregov run {lane} --split holdout`.")
    else:
        in_service = holdouts.seals.serves(seal)
        faults = (
            holdout_validity.ciphertext_fault(view.facts, seal, in_service),
            holdout_validity.budget_fault(view, seal),
        )
        yield from ((fault.message, fault.hint) for fault in faults if fault)
        if _is_pinned(view, lane):
            own = (*sealed_runs.seal_faults(view, seal), *missing_trials(view, seal))
            yield from ((fault.message, fault.hint) for fault in own)
        if rows := holdouts.leaked(seal):
            yield f"the holdout has leaked, in {rows_in_words(rows)}", fresh
        if not all(drop.body.wrong_gold for drop in holdouts.drops(seal, view.claim)):
            yield "cases of the holdout were dropped after a leak", fresh
        yield from ((f"the holdout is spent: {each}", fresh) for each in holdouts.readings(seal, view.claim))


def _scorings(view: EvidenceIndex, seal: Record[Seal], subject: Party) -> Iterator[tuple[Party, str | None]]:
    """Who was scored on the seal's cases, and through what."""
    if _is_pinned(view, seal.body.lane):
        # Nothing but an attempt gives anything away, and who made it has to be beyond doubt.
        attempts = [each.body for each in view.attempts.on(seal, view.claim)]
        yield from (
            (each.scored, "run" if each.through == "announce" else each.through)
            for each in attempts
            if each.scored
        )
        return
    accesses = [each.body for each in view.holdouts.accesses(seal, view.claim)]
    # An announcement comes before a scoring, and doesn't say how that will be done.
    known = [(each.scored, each.through) for each in accesses if each.scored and each.through != "announce"]
    yield from known
    unexplained = view.holdouts.scored(seal, view.claim) - {party for party, _ in known}
    announced = {each.scored for each in accesses if each.through == "announce"}
    yield from ((party, None) for party in unexplained if party != subject or party not in announced)
    for piece in view.pieces(seal.body.lane, subject, "holdout"):
        if piece.body.measurement is None and view.holdouts.shares_cases(seal, piece.body.seal):
            yield subject, "import"


def _is_made_up(authority: Authority, trial: Record[Trial], pinned: bool) -> bool:
    """Only someone who has had the key can have run a trial on a pinned lane's holdout."""
    return pinned and trial.body.split == "holdout" and not authority.ever_held_holdouts(trial.signer)


def inputs_for(view: EvidenceIndex, domain: str, expert: Expert, subject: str) -> ObligationInputs:
    lane, party, name = expert.lane, Party(subject), view.authority.name
    seal, pinned = view.resting_seal(lane), _is_pinned(view, lane)
    resting = seal.body.case_set if seal else None

    stated = [each.body.published for each in view.pieces(lane, party, "holdout") if each.body.sealed]

    def held(of: Party, split: str) -> Iterator[CountedRecord[Evidence]]:
        for piece in view.pieces(lane, of, split):
            under = view.seal_of(piece)
            case_set = under.body.case_set if under else None
            current = split != "holdout" or (under is not None and case_set == resting)
            body = (
                _in_the_open(piece, stated) if piece.body.sealed else view.facts.rows.whole(piece.record).body
            )
            yield CountedRecord(piece.id, name(piece.record.signer), body, piece.favors and current, case_set)

    def favors(trial: Record[Trial]) -> bool:
        return view.favors(trial) and not _is_made_up(view.authority, trial, pinned)

    bars = [*_bars(view, lane, seal)]
    for piece in (each for each in view.pieces(lane, party, "holdout") if each.body.sealed):
        if (published := piece.body.published) is None:
            bars.append((sealed_runs.failed(piece).message, holdout_validity.fresh_cases_hint(lane)))
        elif sealed_runs.unstated_drops(view, piece, published.drops):
            bars.append(("cases were dropped after the run on the holdout", sealed_runs.restate_hint(lane)))
    drops = view.holdouts.bearing_drops(seal, view.claim) if seal else ()
    possible = holdout_validity.cases_counted(view, seal, drops) if seal else range(1)
    cases = next(
        (each.totals.total for each in stated if each and each.totals.total in possible), possible[-1]
    )
    adversarial = seal.body.terms.adversarial if seal and seal.body.terms else 0
    scorings = sorted(_scorings(view, seal, party), key=str) if seal else ()
    return ObligationInputs(
        domain,
        view.authority.root,
        subject,
        view.registry.lanes[lane],
        expert,
        Holdout(cases, tuple(bars), tuple(scorings), resting, adversarial),
        evidence=[each for split in ("dev", "public", "holdout") for each in held(party, split)],
        trials=[
            CountedRecord(each.id, name(each.signer), each.body, favors(each))
            for each in view.trials(lane, subject)
        ],
        baseline=list(held(Party(system=expert.baseline.system), "holdout")),
        pinned=pinned,
    )


def _in_the_open(piece: CountedEvidence, stated: Sequence[Published | None]) -> Evidence:
    """Sealed rows as far as an attempt's cells tell of them: numbered anew, so that no case is known."""
    body, published = piece.body, piece.body.published
    unsealed = partial(replace, body, sealed=None, published=None, restates=None)
    if body.system:
        published = next((each for each in stated if each and piece.id in each.baselines), None)
    if published is None or not published.cells:
        return unsealed(metrics=dict(piece.metrics), keyed=None) if published and body.source else body
    cells = [cell for cell in published.cells for _ in range(cell.cases)]
    column = published.baselines.index(piece.id) if body.system else None
    outcomes = (cell.outcome if column is None else cell.baselines[column] for cell in cells)
    # The protocol takes a refusal only with a type and a reason. A holdout's aren't published.
    items = tuple(
        Item(str(row), each, refusal="sealed" if each == "refused" else None)
        for row, each in enumerate(outcomes)
    )
    notes = {str(row): cell.note for row, cell in enumerate(cells)}
    measurement = body.measurement and replace(
        body.measurement, notes=notes, sealed=body.sealed and body.sealed.digest
    )
    return unsealed(items=items, measurement=measurement)


def assess(view: EvidenceIndex, domain: str, subject: str) -> Assessment:
    expert = view.registry.domain(domain).expert
    if expert is None:
        return none_hold(*no_expert_table(domain))
    if not subject:
        return none_hold(f"the claim leaves out the lane {expert.lane}", f"Run `coregov prove {domain}`.")
    try:
        inputs = inputs_for(view, domain, expert, subject)
    except Refused as refused:
        return none_hold(refused.findings[0].message, refused.findings[0].hint)
    records: list[CountedRecord[Any]] = [*inputs.evidence, *inputs.trials, *inputs.baseline]
    key = (
        "expert",
        domain,
        subject,
        inputs.pinned,
        inputs.holdout,
        *((each.id, each.favors) for each in records),
    )
    return view.once(key, lambda: judge(inputs))


def lacks_replay(
    authority: Authority, registry: Registry, body: Promotion, given: Sequence[Record[Ratification]]
) -> bool:
    """Much of `expert` is the measurer's word, so a second key holder has to have measured it again."""
    replayers = {
        authority.name(each.signer)
        for each in given
        if (each.body.replayed or each.body.reran) and authority.ever_held_holdouts(each.signer)
    }
    return not (replayers if registry.self_ratify else replayers - _sole_witnesses(authority, registry, body))


def _sole_witnesses(authority: Authority, registry: Registry, body: Promotion) -> set[str]:
    """Those on whose word alone some measurement under the claim rests."""
    pieces = authority.records.cited_by(body)
    sole = {authority.name(piece.signer) for piece in pieces if piece.body.measurement}
    witnesses: dict[object, set[str]] = {}
    withdrawn = {
        each.body.evidence for each in filter(authority.ever_authorized, authority.records.of(Withdrawal))
    }
    for trial in filter(authority.authorized_now, authority.records.of(Trial)):
        if trial.id in withdrawn or _is_made_up(authority, trial, registry.is_pinned(trial.body.lane)):
            continue
        if body.subjects.get(trial.body.lane) == trial.body.subject:
            experiment = (trial.body.lane, trial.body.experiment, trial.body.split)
            witnesses.setdefault(experiment, set()).add(authority.name(trial.signer))
    return sole.union(*(names for names in witnesses.values() if len(names) == 1))
