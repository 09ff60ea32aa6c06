"""A key holder's work on sealed rows: publishing an attempt, restating it, and deriving it again.

A restatement that comes after a proposal keeps it `reproduced` only if a reviewer who didn't measure made
it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack

from msgspec.structs import replace

from coregov.commands import access, statements
from coregov.commands.old_branches import must_be_current
from coregov.commands.sealed_pools import usable, was_run, with_others
from coregov.commands.sealed_rows import Opened, RowOpener, seal_rows, untrue
from coregov.commands.settings import Options
from coregov.commands.statements import Counting
from coregov.commands.workspace import Workspace
from coregov.findings import Refused, refusal
from coregov.verifier.claims import change as changes
from coregov.verifier.claims.states import Claim
from coregov.verifier.evidence import sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.measured_runs import original_of
from coregov.verifier.evidence.sealed_runs import runs_on
from coregov.verifier.gates.criteria import Criteria
from coregov.verifier.gates.logs import ONE_GRADER
from coregov.verifier.gates.repeats import pooled
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access, Attempt, Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Change, Pair, Party
from coregov.verifier.records.sealed_rows import PairedTable, Published


def _published(
    opener: RowOpener, view: EvidenceIndex, seal: Record[Seal], body: Evidence, rows: Opened, place: Attempt
) -> Published | None:
    lane, counting = view.registry.lanes[body.lane], Counting.of(view, seal, opener.copies(seal))
    if not usable(lane, rows.items):
        return None
    others = [each for each in runs_on(view, seal, body.party, False) if each.body.sealed != body.sealed]
    items, covers = with_others(opener, lane, rows.items, others if body.measurement else ())
    bound = [view.attempts.level(seal, place, lane.alpha)] if body.measurement else []
    # A lane that is only pinned for `expert` may do without the bound, and its claims are then `reported`.
    for level in (*bound, *([None] if lane.level == "reported" else [])):
        if found := statements.statement(items, counting, lane, view.registry.shapes[lane.shape], level):
            break
    else:
        return None
    found, expert = replace(found, covers=covers), view.registry.expert_on(body.lane)
    if not (expert and rows.notes):
        return found
    pieces = view.pieces(body.lane, Party(system=expert.baseline.system), "holdout")
    baselines = [
        each
        for each in pieces
        if each.body.sealed and (own := view.seal_of(each)) and own.body.case_set == seal.body.case_set
    ]
    cells = statements.cells_of(
        counting.credited(rows.items), rows.notes, [opener.open(each).items for each in baselines]
    )
    return replace(found, cells=cells, baselines=tuple(each.id for each in baselines))


def with_sealed_rows(
    workspace: Workspace, body: Evidence, seal: Record[Seal], used: Record[Access], replies: str | None
) -> tuple[Evidence, dict[str, bytes]]:
    """Evidence that has its `items`, as a pinned lane signs it; and the file that goes with it."""
    view, terms = workspace.evidence, seal.body.terms
    if terms is None:
        raise Refused(next(sealed_runs.seal_faults(view, seal)))
    if body.items is None:
        message = f"lane {body.lane} is pinned, and totals can't be sealed as a holdout's results have to be"
        raise refusal("not-measured", message, "Give a row for each case.")
    baseline = body.system is not None or used.body.through == "baseline"
    sealed, files = seal_rows(body, terms, used.id, baseline, replies)
    rows = Opened(body.items, body.measurement.notes if body.measurement else {})
    place = view.attempts.place(seal, used)
    published = None if baseline else _published(RowOpener.of(workspace), view, seal, body, rows, place)
    measurement = body.measurement and replace(body.measurement, notes={}, sealed=None)
    if measurement and not published:
        # Logs are the harness's own text, and having any would tell a crash from a low score.
        measurement = replace(measurement, logs=None)
    # These would give away a score that isn't published.
    body = replace(body, source=body.source and replace(body.source, remarks=()))
    return replace(body, items=None, sealed=sealed, published=published, measurement=measurement), files


@dataclass(frozen=True)
class Restated:
    """`ids` are the new statements. `failing` are the attempts that don't meet the bars as things are."""

    ids: tuple[str, ...]
    failing: tuple[str, ...]


def restate_holdout(lane: str, *, push: str | None = None, **options: Unpack[Options]) -> Restated:
    """Judge the present subject's sealed rows again, by today's drops, bars and baselines. Nothing is run.

    `push` is a remote that is told first, if that shows the score of an attempt that had none published.
    """
    return restate_in(Workspace(**options), lane, push)


def _must_be_current(workspace: Workspace, lane: str, pieces: Sequence[CountedEvidence]) -> None:
    """Sealed rows can be copied to an old branch, whose laxer rules would publish a failed attempt."""
    must_be_current(workspace, lane)
    view = workspace.evidence
    for seal in dict.fromkeys(filter(None, map(view.seal_of, pieces))):
        if ended := list(sealed_runs.ended_elsewhere(view, seal)):
            raise Refused(*ended)


def _record_showing(workspace: Workspace, record: Record[Evidence], push: str | None) -> None:
    """Before a score that wasn't published is shown, so that later bounds allow for it on every branch."""
    view = workspace.evidence
    seal = view.authority.records.get(record.body.seal, Seal)
    if seal and record.body.sealed and not record.body.published:
        own = [each for each in view.holdouts.accesses(seal) if each.body.scored == record.body.party]
        if not any(each.body.through == "compare" for each in own):
            access.record_scoring(workspace, seal, record.body.party, "compare", push)


def restate_in(workspace: Workspace, lane: str, push: str | None) -> Restated:
    with workspace.locked():
        view, opener = workspace.evidence, RowOpener.of(workspace)
        pieces = view.pieces(lane, Party(view.subject(lane)), "holdout")
        _must_be_current(workspace, lane, pieces)
        bodies, failing = [], []
        for piece in (each for each in pieces if each.body.sealed and each.body.measurement):
            # A statement that has fallen only with a run that it covers can be made again without that.
            if not all(
                map(view.favors, (piece.record, original_of(view.authority, piece.record) or piece.record))
            ):
                continue
            rows, seal = opener.open(piece), view.seal_of(piece)
            assert seal
            published = _published(
                opener, view, seal, piece.body, rows, sealed_runs.place_of(view, piece, seal)
            )
            if published is None:
                failing.append(piece)
            elif published != piece.body.published:
                bodies.append(
                    workspace.anew(replace(piece.body, published=published, restates=piece.id, again=()))
                )
        if not bodies:
            message = (
                f"the present subject has no attempt on the holdout of {lane} that would say anything new"
            )
            nothing = refusal("no-change", message, f"`coregov run {lane} --split holdout` makes an attempt.")
            raise Refused(*map(sealed_runs.failed, failing)) if failing else nothing
        for body in bodies:
            workspace.authorize(body)
        for piece in (each for each in pieces if any(body.restates == each.id for body in bodies)):
            _record_showing(workspace, piece.record, push)
        records = list(map(workspace.sign, bodies))
        workspace.store(records, f"Restate the holdout evidence of {lane}")
    covered = {other for body in bodies if body.published for other in body.published.covers}
    return Restated(
        tuple(each.id for each in records), tuple(each.id for each in failing if each.id not in covered)
    )


def set_outage_aside(workspace: Workspace, body: Evidence, items: Sequence[Item]) -> bool:
    """Keep a run that is too full of errors from lapsing the subject's earlier pass, by restating that."""
    view, opener = workspace.evidence, RowOpener.of(workspace)
    if usable(view.registry.lanes[body.lane], items):
        return False
    records = []
    for piece in view.pieces(body.lane, body.party, "holdout"):
        seal, before = view.seal_of(piece), piece.body.published
        if piece.favors and seal and before and piece.body.seal == body.seal:
            place = sealed_runs.place_of(view, piece, seal)
            published = _published(opener, view, seal, piece.body, opener.open(piece), place)
            if published and published != before:
                records.append(
                    workspace.sign(replace(piece.body, published=published, restates=piece.id, again=()))
                )
                # One statement is enough to cover it.
                break
    if records:
        workspace.store(records, f"Restate the holdout evidence of {body.lane}")
    return bool(records)


def _pairings(
    opener: RowOpener, view: EvidenceIndex, body: Change, drops: Sequence[str] | None
) -> Iterator[Change]:
    """The change with each pairing of the two sides' sealed runs, and its table."""
    lane = view.registry.lanes[body.lane]
    for candidate in (
        each for each in view.pieces(body.lane, Party(body.subject), "holdout") if each.body.sealed
    ):
        seal = view.seal_of(candidate)
        for base in changes.with_rows(view, body.lane, body.baseline, "holdout"):
            if not (seal and view.same_cases(base, candidate)):
                continue
            if not (was_run(lane, opener.open(base).items) and usable(lane, opener.open(candidate).items)):
                continue
            before, after = _rows_of_sides(opener, view, seal, base, candidate)
            counting, paired = (
                Counting.of(view, seal, opener.copies(seal), drops),
                Pair(base.id, candidate.id),
            )
            change = replace(body, evidence={**body.evidence, "holdout": paired})
            if lane.counts_suffice:
                yield replace(change, table=statements.table_of(before, after, counting))
            else:
                criteria = changes.criteria_of(view, change)
                stated = body.table and body.table.figures
                alpha = stated.alpha if stated else changes.alpha_for(view, candidate)
                yield replace(change, table=_figures(before, after, counting, criteria, alpha))


def _rows_of_sides(
    opener: RowOpener,
    view: EvidenceIndex,
    seal: Record[Seal],
    base: CountedEvidence,
    candidate: CountedEvidence,
) -> list[Sequence[Item]]:
    """Each side's rows, pooled if the lane is noisy. Raises Refused if they had different graders."""
    lane, sides, graders = view.registry.lanes[base.body.lane], [], set()
    for piece, counts in ((base, was_run), (candidate, usable)):
        runs = runs_on(view, seal, piece.body.party, baselines=True) if lane.noisy else ()
        others = (opener.open(each) for each in runs if each.body.sealed != piece.body.sealed)
        opened = [opener.open(piece), *(each for each in others if counts(lane, each.items))]
        graders |= {each.graders for each in opened if each.graders}
        sides.append(pooled([each.items for each in opened]) if opened[1:] else opened[0].items)
    if len(graders) > 1:
        raise refusal("grader-differs", "the runs on the holdout were graded in different ways", ONE_GRADER)
    return sides


def _figures(
    before: Sequence[Item], after: Sequence[Item], counting: Counting, criteria: Criteria, alpha: float
) -> PairedTable:
    try:
        return statements.figures_of(before, after, counting, criteria, alpha)
    except Refused:
        message = "the two sides can't be compared on the holdout, and nothing is said of why"
        hint = "A reviewer with the key sees each side's rows with `coregov show ID`."
        raise refusal("attempt-failed", message, hint) from None


def _cited_candidate(view: EvidenceIndex, body: Change) -> CountedEvidence | None:
    pair = body.evidence.get("holdout")
    record = view.authority.records.get(pair.candidate if pair else None, Evidence)
    return CountedEvidence(record, True, view.facts.rows) if record and record.body.sealed else None


def _refuse_other_verdicts(view: EvidenceIndex, pairings: Sequence[Change]) -> None:
    for each in pairings:
        figures = each.table and each.table.figures
        if not (figures and figures.a_class_fell) and changes.judgement(view, each).verdict == each.verdict:
            continue
        on_public = replace(each, evidence={"public": each.evidence["public"]})
        public = changes.judgement(view, on_public).runs[0]
        message = (
            f"the verdict is not {each.verdict}. "
            f"On public the delta is {public.delta:+.4f} (p = {public.p:.3g}); "
            "nothing is said of the holdout unless the verdict holds"
        )
        hint = (
            "Improve the subject. A reviewer with the key sees more with `coregov show "
            f"{short(each.evidence['holdout'].candidate)}`."
        )
        raise refusal("attempt-failed", message, hint)


def with_table(workspace: Workspace, body: Change) -> Change:
    """A drafted change, with the table of its sealed rows.

    Raises Refused unless every pairing gives its verdict.
    """
    view = workspace.evidence
    cited = _cited_candidate(view, body)
    if not (cited and (seal := view.seal_of(cited))):
        return body
    _must_be_current(workspace, body.lane, [cited])
    pairings = list(_pairings(RowOpener.of(workspace), view, body, None))
    if not pairings and not view.registry.lanes[body.lane].counts_suffice:
        message = "one side has no run on these sealed cases that is free enough of errors to be compared"
        hint = f"Run it again: `coregov run {body.lane} --split holdout`, or that with `--baseline`."
        raise refusal("missing-evidence", message, hint)
    _refuse_other_verdicts(view, pairings)
    # What was drafted may be a run that is too full of errors to count.
    chosen = next((each for each in pairings if each.evidence == body.evidence), next(iter(pairings), body))
    covers = changes.sealed_runs_of(view, body, seal)
    return replace(chosen, table=chosen.table and replace(chosen.table, covers=covers))


def record_comparing(workspace: Workspace, body: Change, push: str | None) -> None:
    """A table shows both sides' scores, even if its proposal is then thrown away."""
    for record in workspace.evidence.authority.records.cited_by(body) if body.table else ():
        _record_showing(workspace, record, push)


def _check_statement(opener: RowOpener, view: EvidenceIndex, piece: CountedEvidence, said: Published) -> None:
    rows, seal = opener.open(piece), view.seal_of(piece)
    assert seal
    counting, shape = (
        Counting.of(view, seal, opener.copies(seal), said.drops),
        view.registry.shapes[view.registry.lanes[piece.body.lane].shape],
    )
    lane = view.registry.lanes[piece.body.lane]
    others = [each for each in runs_on(view, seal, piece.body.party, False) if each.id in said.covers]
    items, covers = with_others(
        opener, lane, rows.items, [each for each in others if each.body.sealed != piece.body.sealed]
    )
    if set(covers) != set(said.covers) or not usable(lane, rows.items):
        raise untrue(piece.record, "it doesn't account for the attempts that it covers")
    counted = counting.credited(items)
    if not counted or (statements.totals_of(counted), statements.summaries_of(counted, lane.metrics)) != (
        said.totals,
        said.summaries,
    ):
        raise untrue(piece.record, "its rows don't give its totals")
    classes = statements.tallies(counted)
    level = statements.class_level(said.level, len(classes))
    if not (
        set(said.rules) & set(shape.rules) <= set(statements.rules_met(items, counting, shape, said.level))
        and all(name in classes and not classes[name].wrong for name in said.clean)
        and all(
            name in classes and statements.clears(classes[name], theta, said.coverage, level)
            for name, theta in said.cleared.items()
        )
    ):
        raise untrue(piece.record, "its rows don't give what it says of the classes")
    records = (view.authority.records.get(each, Evidence) for each in said.baselines)
    baselines = [
        opener.open(CountedEvidence(each, True, piece.store)).items
        for each in records
        if each and each.body.sealed
    ]
    if (
        any(len(each) != len(rows.items) for each in baselines)
        or statements.cells_of(counted, rows.notes, baselines) != said.cells
    ):
        raise untrue(piece.record, "its rows don't give its cells")


def derive_again(workspace: Workspace, claim: Claim) -> None:
    """Raises Refused if this key opens the claim's sealed rows, and they don't give what was published."""
    body, opener = claim.body, RowOpener.of(workspace)
    view = workspace.verification.view(claim)
    pieces = [
        each
        for lane, subject in body.subjects.items()
        for each in view.pieces(lane, Party(subject), "holdout")
    ]
    pieces += [CountedEvidence(each, True, view.facts.rows) for each in view.authority.records.cited_by(body)]
    for piece in {each.id: each for each in pieces}.values():
        # One that covers a run since withdrawn favors nothing, and no longer has its pool.
        fallen = not piece.favors and piece.body.published and piece.body.published.covers
        if piece.body.published and piece.body.measurement and opener.can_open(piece) and not fallen:
            _check_statement(opener, view, piece, piece.body.published)
    if (
        isinstance(body, Change)
        and body.table
        and (cited := _cited_candidate(view, body))
        and opener.can_open(cited)
    ):
        pairings = list(_pairings(opener, view, body, body.table.drops))
        if replace(body.table, covers=()) not in [each.table for each in pairings]:
            raise refusal(
                "digest-mismatch",
                "the sealed rows don't give the proposal's table",
                "Close it with `coregov retract ID --why TEXT`, and run `coregov propose change` again.",
            )
        _refuse_other_verdicts(view, pairings)
