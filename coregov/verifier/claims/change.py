"""Changes: a subject against a baseline, on `public` and then on `holdout`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from coregov.findings import Finding, Refused, refusal
from coregov.verifier.claims import Requirement
from coregov.verifier.evidence import holdout_validity, sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.pools import Pool, logs_of, pools_of, rows_of
from coregov.verifier.evidence.split_leaks import split_leaks
from coregov.verifier.gates.bounds import pooled_alpha, two_sided
from coregov.verifier.gates.comparison import Comparison, Pair, compare, stated
from coregov.verifier.gates.criteria import Criteria
from coregov.verifier.gates.logs import by_the_logs, must_share_graders, remarks_on
from coregov.verifier.gates.promotion import SCORED_SPLITS, missing_evidence
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.gates.verdict import Judgement, Verdict, verdict_of
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Change, Party, Ratification, ScoredSplit
from coregov.verifier.records.sealed_rows import PairedTable
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry
from coregov.words import listed

_AGAIN = "A key holder runs `coregov propose change`, after retracting any earlier proposal."
_Runs = Mapping[ScoredSplit, tuple[CountedEvidence, CountedEvidence]]
_Sides = Mapping[ScoredSplit, tuple[Pool, Pool]]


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


def pairs_of(table: PairedTable, lost: int = 0, gains_first: bool = False) -> Pair:
    """Items that give the table, once `lost` of the candidate's right answers are taken away."""
    cells = sorted(table.cells, key=lambda cell: (-cell[1], cell[0] if gains_first else -cell[0]))
    scores = [(before, after) for before, after, cases in cells for _ in range(cases)]
    return (
        [Item(str(row), "correct", score=before) for row, (before, _) in enumerate(scores)],
        [Item(str(row), "correct", score=after * (row >= lost)) for row, (_, after) in enumerate(scores)],
    )


def criteria_of(view: EvidenceIndex, body: Change, sides: _Sides | None = None) -> Criteria:
    """The lane's, as the logs of these runs, or else of the cited ones, bear on them."""
    pools = (pool for pair in (sides or _cited_pools(view, body)).values() for pool in pair)
    lane = view.registry.lanes[body.lane]
    return by_the_logs(Criteria.of(lane), [logs for pool in pools for logs in logs_of(pool)])


def digest_of(criteria: Criteria) -> str:
    """Of all that a table's figures depend on."""
    return digest([criteria.rule, criteria.margin, list(criteria.metrics.items()), criteria.by_class])


def alpha_for(view: EvidenceIndex, candidate: CountedEvidence) -> float:
    level, alpha = sealed_runs.level_for(view, candidate), view.registry.lanes[candidate.body.lane].alpha
    return alpha if level is None else two_sided(level, alpha)


def _from_the_table(
    view: EvidenceIndex, body: Change, candidate: CountedEvidence, criteria: Criteria, corrected: bool
) -> Comparison:
    """Which sealed rows were dropped isn't known, so `corrected` picks between two extremes."""
    if body.table is None:
        message = "the holdout's rows are sealed, and the proposal has no table of them"
        raise refusal("missing-evidence", message, _AGAIN)
    lost, alpha = sealed_runs.unstated_drops(view, candidate, body.table.drops), alpha_for(view, candidate)
    if view.registry.lanes[body.lane].counts_suffice and body.table.cells:
        return compare("holdout", *pairs_of(body.table, lost, corrected), criteria, alpha)
    figures = body.table.figures
    if lost or not figures or figures.alpha > alpha or figures.criteria != digest_of(criteria):
        message = "the proposal's table wasn't made under the present drops, attempts and margins"
        raise refusal("missing-evidence", message, _AGAIN)
    if figures.a_class_fell:
        raise refusal(
            "threshold",
            "a class is worse on the holdout",
            "Improve the subject, and make another attempt with `coregov run`.",
        )
    return stated(figures, criteria)


def _judge(view: EvidenceIndex, body: Change, sides: _Sides, corrected: bool) -> Judgement:
    """Raises Refused."""
    criteria, comparisons = criteria_of(view, body, sides), []
    stricter, remarks = dict[str, float](), list[str]()
    for split, (base, candidate) in sides.items():
        must_share_graders(split, logs_of((*base, *candidate)))
        if base[0].body.sealed or candidate[0].body.sealed:
            comparisons.append(_from_the_table(view, body, candidate[0], criteria, corrected))
            if sealed_runs.level_for(view, candidate[0]) is not None:
                stricter[split] = alpha_for(view, candidate[0])
            continue
        remarks += remarks_on(split, logs_of(base), logs_of(candidate))
        # Dropped cases cost the candidate alone, so that a drop never widens its lead.
        before, after = rows_of(view, base), rows_of(view, candidate, corrected)
        if "group" in view.registry.lanes[body.lane].columns and not any(item.group for item in before):
            message = f"lane {body.lane} names a `group`, and the baseline's {split} rows have none"
            raise refusal(
                "missing-evidence",
                message,
                "Record both sides again, and withdraw the old runs with `coregov retract`.",
            )
        if (alpha := pooled_alpha(criteria.alpha, len(base) + len(candidate))) < criteria.alpha:
            stricter[split] = alpha
        comparisons.append(compare(split, before, after, criteria, alpha))
    used = tuple(piece.id for pair in sides.values() for pool in pair for piece in pool)
    return replace(
        verdict_of(comparisons, criteria), stricter=stricter, remarks=tuple(remarks), evidence=used
    )


def judgement(view: EvidenceIndex, body: Change) -> Judgement:
    """The verdict that decides: the first that isn't the proposal's, or else that on the cited evidence.

    Raises Refused where the runs can't be paired.
    """
    view.registry.lane(body.lane)
    cited = _cited_pools(view, body)
    pairings = chain([cited], (each for each in _other_pools(view, body, cited) if each != cited))
    judged = (_judge(view, body, each, corrected) for each in pairings for corrected in (True, False))
    first = next(judged)
    return next((each for each in chain([first], judged) if each.verdict != body.verdict), first)


def faults(view: EvidenceIndex, body: Change) -> Iterator[Finding]:
    view.registry.lane(body.lane)
    runs = _cited(view, body)
    yield from _pairing_faults(view, body, runs)
    yield from _table_faults(view, body, runs)
    # A holdout that was sealed after the quorum lapses nothing. It only keeps the claim from being used.
    yield from () if view.claim else _without_the_holdout(view, body)
    if (judged := judgement(view, body)).verdict != body.verdict:
        message = f"the verdict is {judged.verdict}, not {body.verdict}. {judged.reason}"
        yield Finding("threshold", message, _next_step(view, body, judged))


def _without_the_holdout(view: EvidenceIndex, body: Change) -> Iterator[Finding]:
    """A seal that was retired counts too, as does one on another ref. Else either would be a way round."""
    if not view.is_measured(body.lane) or "holdout" in body.evidence:
        return
    here, anywhere = (
        any(seal.body.lane == body.lane for seal in holdouts.seals.counted)
        for holdouts in (view.holdouts, view.attempts.holdouts)
    )
    if here or anywhere:
        merge = "" if here else "Merge the branch that has its seal. "
        hint = (
            f"{merge}Run both on it: `coregov run {body.lane} --split holdout`, and the same with "
            "`--baseline REV`. Then propose the change, after retracting any proposal that lacks those runs."
        )
        yield Finding(
            "missing-evidence", f"lane {body.lane} has a holdout, and the change isn't shown on it", hint
        )


def sealed_runs_of(view: EvidenceIndex, body: Change, seal: Record[Seal]) -> tuple[str, ...]:
    """Both sides' runs on these cases, each by its access record, which a restatement keeps."""
    parties = (body.baseline, Party(body.subject))
    runs = (each for party in parties for each in sealed_runs.runs_on(view, seal, party, baselines=True))
    return tuple(sorted({each.body.sealed.access for each in runs if each.body.sealed}))


def _table_faults(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[Finding]:
    if body.table is None:
        return
    candidate = runs["holdout"][1] if "holdout" in runs else None
    seal, sealed = (view.seal_of(candidate), candidate.body.sealed) if candidate else (None, None)
    if not (seal and sealed) or sealed.baseline:
        hint = f"Make one with `coregov run {body.lane} --split holdout`, and propose the change again."
        raise refusal("missing-evidence", "the proposal's table is of no attempt on the holdout", hint)
    if body.table.cases not in holdout_validity.cases_counted(view, seal, body.table.drops):
        message = "the proposal's table isn't of exactly the sealed cases"
        yield Finding("digest-mismatch", message, "Make the proposal with `coregov propose change`.")
    # A reviewer with no key can't judge a run that was merged after the proposal.
    if not (view.claim or set(sealed_runs_of(view, body, seal)) <= set(body.table.covers)):
        yield Finding("missing-evidence", "the proposal's table leaves out a run on the holdout", _AGAIN)


def _pairing_faults(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[Finding]:
    if body.baseline.subject == body.subject:
        hint = "Commit the change first, or name another `--baseline`."
        yield Finding("missing-evidence", "the baseline is the very subject that it is compared with", hint)
    if "public" not in runs:
        yield no_rows(body.lane, "public", Party(body.subject))
    for base, candidate in runs.values():
        if base.body.seal != candidate.body.seal and not view.same_cases(base, candidate):
            message = "the baseline and the subject were scored on different holdouts"
            yield Finding(
                "items-differ",
                message,
                "Score both on the seal in service: `coregov propose change LANE --baseline REV --measure`.",
            )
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


def _cited_pools(view: EvidenceIndex, body: Change) -> _Sides:
    def pool_with(piece: CountedEvidence) -> Pool:
        pieces = with_rows(view, body.lane, piece.body.party, piece.body.split)
        return next((pool for pool in pools_of(view, pieces) if piece in pool), (piece,))

    return {split: (pool_with(base), pool_with(own)) for split, (base, own) in _cited(view, body).items()}


def _other_pools(view: EvidenceIndex, body: Change, cited: _Sides) -> Iterator[_Sides]:
    """The cited runs, with each other pairing of the two sides' evidence put in, one at a time.

    All have to give the verdict, so that nobody can pick a lucky run or a weak run of the baseline.
    """
    for split in SCORED_SPLITS:
        if split == "holdout" and view.is_measured(body.lane):
            continue
        bases = pools_of(view, with_rows(view, body.lane, body.baseline, split))
        for pool in pools_of(view, with_rows(view, body.lane, Party(body.subject), split)):
            candidate = pool[0]
            if candidate.body.sealed and (body.table or view.is_format_1):
                # Sealed rows can be paired only with the key. `propose` and a key holder's `ratify` do that.
                # A change in format 1 had its quorum before its lane was pinned, and isn't lapsed by them.
                continue
            partners = [base for base in bases if view.same_cases(base[0], candidate)]
            if not partners:
                missing = no_rows(body.lane, split, body.baseline)
                message = f"{missing.message} of the evidence {short(candidate.id)}"
                hint = (
                    f"Score the baseline on the same items. If that evidence is a mistake, a reviewer "
                    f"withdraws it: `coregov retract {short(candidate.id)} --why TEXT`."
                )
                raise Refused(Finding(missing.code, message, hint))
            yield from ({**cited, split: (base, pool)} for base in partners)


def _next_step(view: EvidenceIndex, body: Change, judged: Judgement) -> str:
    verdict = judged.verdict
    if verdict is Verdict.REPLICATION_MISSING:
        sides = {"the baseline": body.baseline, "the subject": Party(body.subject)}
        lacking = [name for name, party in sides.items() if not with_rows(view, body.lane, party, "holdout")]
        return (
            f"Score {' and '.join(lacking) or 'both'} on the holdout, "
            "with `coregov run` or `coregov holdout exec`, "
            "or merge the branch that has those results."
        )
    used = listed(list(map(short, judged.evidence)), 8)
    more = "" if verdict in (Verdict.KILL, Verdict.WORSE) else ", or score both sides on more items"
    hint = f"Improve the subject{more}. `coregov show ID` shows the evidence, which is {used}."
    if verdict is Verdict.INCONCLUSIVE:
        return f"{hint} To allow such a loss, set the lane's `margin` with `coregov propose amendment`."
    return hint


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
