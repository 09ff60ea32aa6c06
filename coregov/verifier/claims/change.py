"""Changes: a subject against a baseline, on `public` and then on `holdout`."""

from collections.abc import Iterator, Mapping, Sequence

from coregov.findings import Finding, Refused, refusal
from coregov.verifier.claims import Requirement
from coregov.verifier.evidence import holdout_validity, sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.split_leaks import split_leaks
from coregov.verifier.gates.bounds import two_sided
from coregov.verifier.gates.promotion import SCORED_SPLITS, missing_evidence
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.gates.verdict import Judgement, Pair, Verdict, judge
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Change, Party, Ratification, ScoredSplit
from coregov.verifier.records.sealed_rows import PairedTable
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry

_Runs = Mapping[ScoredSplit, tuple[CountedEvidence, CountedEvidence]]


def with_rows(view: EvidenceIndex, lane: str, party: Party, split: str) -> list[CountedEvidence]:
    return [piece for piece in view.pieces(lane, party, split, baselines=True) if not piece.body.metrics]


def no_rows(lane: str, split: str, party: Party) -> Finding:
    return missing_evidence(lane, split, f"{party} with a row for each item")


def _cited(view: EvidenceIndex, body: Change) -> _Runs:
    """Raises Refused."""
    runs = {}
    for split in (split for split in SCORED_SPLITS if split in body.evidence):
        pair, sides = body.evidence[split], []
        for evidence, party in ((pair.baseline, body.baseline), (pair.candidate, Party(body.subject))):
            piece = view.cited(evidence, body.lane, party, split)
            if isinstance(piece, Finding):
                raise Refused(piece)
            sides.append(piece)
        runs[split] = (sides[0], sides[1])
    return runs


def _pairs(view: EvidenceIndex, base: CountedEvidence, candidate: CountedEvidence, corrected: bool) -> Pair:
    before, after = (holdout_validity.unstruck(view, piece) or piece.items for piece in (base, candidate))
    # Dropped cases cost the candidate alone, so that a drop never widens its lead.
    return before, (corrected and holdout_validity.credited(view, candidate)) or after


def pairs_of(table: PairedTable, lost: int = 0, gains_first: bool = False) -> Pair:
    """Items that give the table, once `lost` of the candidate's right answers are taken away."""
    cells = sorted(table.cells, key=lambda cell: (-cell[1], cell[0] if gains_first else -cell[0]))
    scores = [(before, after) for before, after, cases in cells for _ in range(cases)]
    return (
        [Item(str(row), "correct", score=before) for row, (before, _) in enumerate(scores)],
        [Item(str(row), "correct", score=after * (row >= lost)) for row, (_, after) in enumerate(scores)],
    )


def verdict_on(lane: Lane, pairs: Mapping[str, Pair], level: float | None) -> Judgement:
    return judge(
        pairs,
        rule=lane.rule,
        min_effect=lane.min_effect,
        alpha=lane.alpha,
        margin=lane.margin,
        disjoint=False,
        stricter={} if level is None else {"holdout": two_sided(level, lane.alpha)},
    )


def _judge(view: EvidenceIndex, body: Change, runs: _Runs, corrected: bool) -> Judgement:
    """Raises Refused.

    Which sealed rows were dropped isn't known, so `corrected` picks between two extremes.
    """
    pairs, level = dict[str, Pair](), None
    for split, (base, candidate) in runs.items():
        if not (base.body.sealed or candidate.body.sealed):
            pairs[split] = _pairs(view, base, candidate, corrected)
            continue
        if body.table is None:
            message = "the holdout's rows are sealed, and the proposal has no table of them"
            raise refusal("missing-evidence", message, "A key holder runs `coregov propose change`.")
        pairs[split] = pairs_of(
            body.table, sealed_runs.unstated_drops(view, candidate, body.table.drops), corrected
        )
        level = sealed_runs.level_for(view, candidate)
    return verdict_on(view.registry.lanes[body.lane], pairs, level)


def judgement(view: EvidenceIndex, body: Change) -> Judgement:
    """The verdict on the cited evidence. Raises Refused where it can't be paired."""
    view.registry.lane(body.lane)
    return _judge(view, body, _cited(view, body), corrected=True)


def faults(view: EvidenceIndex, body: Change) -> Iterator[Finding]:
    view.registry.lane(body.lane)
    runs = _cited(view, body)
    yield from _pairing_faults(view, body, runs)
    yield from _table_faults(view, body, runs)
    # A holdout that was sealed after the quorum lapses nothing. It only keeps the claim from being used.
    yield from () if view.claim else _without_the_holdout(view, body)
    yield from _verdict_faults(view, body, runs)


def _without_the_holdout(view: EvidenceIndex, body: Change) -> Iterator[Finding]:
    """A seal that was retired counts here too, or retiring it would be a way round."""
    was_sealed = any(seal.body.lane == body.lane for seal in view.holdouts.seals.counted)
    if view.is_measured(body.lane) and "holdout" not in body.evidence and was_sealed:
        hint = (
            f"Run both on it: `coregov run {body.lane} --split holdout`, and the same with `--baseline REV`. "
            "Then propose the change, after retracting any proposal that lacks those runs."
        )
        yield Finding(
            "missing-evidence", f"lane {body.lane} has a holdout, and the change isn't shown on it", hint
        )


def _table_faults(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[Finding]:
    if body.table is None:
        return
    candidate = runs["holdout"][1] if "holdout" in runs else None
    seal, sealed = (view.seal_of(candidate), candidate.body.sealed) if candidate else (None, None)
    if not (seal and sealed) or sealed.baseline:
        hint = f"Make one with `coregov run {body.lane} --split holdout`, and propose the change again."
        raise refusal("missing-evidence", "the proposal's table is of no attempt on the holdout", hint)
    if sum(cases for _, _, cases in body.table.cells) != holdout_validity.cases_counted(
        view, seal, body.table.drops
    ):
        message = "the proposal's table isn't of exactly the sealed cases"
        yield Finding("digest-mismatch", message, "Make the proposal with `coregov propose change`.")


def _pairing_faults(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[Finding]:
    if body.baseline.subject == body.subject:
        hint = "Commit the change first, or name another `--baseline`."
        yield Finding("missing-evidence", "the baseline is the very subject that it is compared with", hint)
    if "public" not in runs:
        yield no_rows(body.lane, "public", Party(body.subject))
    for base, candidate in runs.values():
        if base.body.seal != candidate.body.seal and not view.same_cases(base, candidate):
            message = "the baseline and the subject were scored on different holdouts"
            yield Finding("items-differ", message, "Score both on the seal in service.")
    for piece in runs.get("holdout", ()):
        yield from holdout_validity.holdout_faults(view, piece)
    yield from split_leaks(view, body.lane, Party(body.subject))
    if "holdout" in runs and "public" in runs:
        # Where rows have no inputs, only their ids can show that the second run is of other items.
        public = {item.key: item.id for item in runs["public"][1].items}
        second = runs["holdout"][1]
        if seal := view.seal_of(second):
            index = view.holdouts.seals.index(seal)
            held = index.ids if index else ()
        else:
            held = second.cases.keys
        validate_splits({"public": public, "holdout": held}, id_of=lambda _, key: public[key])


def _other_runs(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[_Runs]:
    """The cited runs, with each other pairing of the two sides' evidence put in, one at a time.

    All have to give the verdict, so that nobody can pick a lucky run or a weak run of the baseline.
    """
    for split in SCORED_SPLITS:
        if split == "holdout" and (body.table or view.is_measured(body.lane)):
            # Sealed rows can be paired only with the key. `propose`, and a key holder's `ratify`, do that.
            continue
        bases = with_rows(view, body.lane, body.baseline, split)
        for candidate in with_rows(view, body.lane, Party(body.subject), split):
            if candidate.body.sealed and view.is_format_1:
                # The lane was pinned later, for `expert`. That mustn't lapse a change that had its quorum.
                continue
            partners = [base for base in bases if view.same_cases(base, candidate)]
            if not partners:
                missing = no_rows(body.lane, split, body.baseline)
                message = f"{missing.message} of the evidence {short(candidate.id)}"
                hint = (
                    f"Score the baseline on the same items. If that evidence is a mistake, a reviewer "
                    f"withdraws it: `coregov retract {short(candidate.id)} --why TEXT`."
                )
                raise Refused(Finding(missing.code, message, hint))
            yield from ({**runs, split: (base, candidate)} for base in partners)


def _verdict_faults(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[Finding]:
    def all_runs() -> Iterator[_Runs]:
        yield runs
        yield from (other for other in _other_runs(view, body, runs) if other != runs)

    for each in all_runs():
        for corrected in (True, False):
            judged = _judge(view, body, each, corrected)
            if judged.verdict != body.verdict:
                message = f"the verdict is {judged.verdict}, not {body.verdict}. {judged.reason}"
                yield Finding("threshold", message, _next_step(view, body, each, judged.verdict))
                return


def _next_step(view: EvidenceIndex, body: Change, runs: _Runs, verdict: Verdict) -> str:
    if verdict is Verdict.REPLICATION_MISSING:
        sides = {"the baseline": body.baseline, "the subject": Party(body.subject)}
        lacking = [name for name, party in sides.items() if not with_rows(view, body.lane, party, "holdout")]
        return (
            f"Score {' and '.join(lacking) or 'both'} on the holdout, "
            "or merge the branch that has those results."
        )
    used = ", ".join(short(piece.id) for pair in runs.values() for piece in pair)
    more = "" if verdict in (Verdict.KILL, Verdict.WORSE) else ", or score both sides on more items"
    return f"Improve the subject{more}. The evidence is {used}."


def quorum_lacks(
    authority: Authority, registry: Registry, body: Change, given: Sequence[Record[Ratification]]
) -> list[str]:
    """Enough people are all that it takes."""
    return []


def wanted(registry: Registry, requirement: Requirement) -> tuple[str, str]:
    lane = requirement.target
    registry.lane(lane)
    against = f" against {requirement.baseline[0]}" if requirement.baseline else ""
    return f"a change on {lane} holds{against}", f"coregov propose change {lane} --baseline REV"


def meets(body: Change, requirement: Requirement) -> bool:
    return body.lane == requirement.target and (
        requirement.baseline is None or body.baseline == requirement.baseline[1]
    )


def use_faults(view: EvidenceIndex, body: Change, requirement: Requirement) -> Iterator[Finding]:
    """Anything beats some commit, so from `measured` up the gate has to say which one it means."""
    if requirement.baseline is None and view.is_measured(body.lane):
        message = f"a measured change on {body.lane} is required only against a named baseline"
        yield Finding("no-baseline", message, "Add `--baseline REV`, such as the revision that is deployed.")
    yield from _without_the_holdout(view, body)
