"""Changes: a subject against a baseline, on `public` and then on `holdout`."""

from collections.abc import Iterator, Mapping, Sequence

from coregov.findings import Finding, Refused
from coregov.verifier.evidence import holdout_validity
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.gates.promotion import SCORED_SPLITS, missing_evidence
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.gates.verdict import Judgement, Verdict, judge
from coregov.verifier.records.body import short
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Change, Pair, Party, ScoredSplit

_Runs = Mapping[ScoredSplit, tuple[CountedEvidence, CountedEvidence]]


def _with_rows(view: EvidenceIndex, lane: str, party: Party, split: str) -> list[CountedEvidence]:
    return [piece for piece in view.pieces(lane, party, split) if piece.body.items]


def _same_items(view: EvidenceIndex, one: CountedEvidence, other: CountedEvidence) -> bool:
    def identity(piece: CountedEvidence) -> object:
        seal = view.seal_of(piece)
        return seal and seal.body.case_set, frozenset(item.key for item in piece.body.items or ())

    return identity(one) == identity(other)


def draft(view: EvidenceIndex, lane: str, baseline: Party) -> Change:
    """The proposal for the present subject. Raises Refused where there is nothing to compare."""
    subject = view.subject(lane)
    evidence: dict[ScoredSplit, Pair] = {}
    for split in SCORED_SPLITS:
        candidate = view.best(lane, Party(subject), split)
        others = [piece for piece in _with_rows(view, lane, baseline, split) if piece.favors]
        if candidate and candidate.body.items and others:
            matching = max(others, key=lambda piece: _same_items(view, piece, candidate))
            evidence[split] = Pair(matching.id, candidate.id)
        elif split == "public":
            raise Refused(_no_rows(lane, split, baseline if not others else Party(subject)))
    after = tuple(sorted(view.withdrawals_about([lane], [Party(subject), baseline])))
    no_harm = view.registry.lanes[lane].rule == "no-regression"
    return Change(lane, subject, baseline, evidence, "NOT-WORSE" if no_harm else "ELEVATE", after)


def _no_rows(lane: str, split: str, party: Party) -> Finding:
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


def _judge(view: EvidenceIndex, body: Change, runs: _Runs, corrected: bool) -> Judgement:
    def items(piece: CountedEvidence) -> Sequence[Item]:
        return (corrected and holdout_validity.credited(view, piece)) or piece.body.items or ()

    lane = view.registry.lanes[body.lane]
    # Dropped cases cost the candidate alone, so that a drop never widens its lead.
    pairs = {
        str(split): (base.body.items or (), items(candidate)) for split, (base, candidate) in runs.items()
    }
    return judge(
        pairs,
        rule=lane.rule,
        min_effect=lane.min_effect,
        alpha=lane.alpha,
        margin=lane.margin,
        disjoint=False,
    )


def judgement(view: EvidenceIndex, body: Change) -> Judgement:
    """The verdict on the cited evidence. Raises Refused where it can't be paired."""
    view.registry.lane(body.lane)
    return _judge(view, body, _cited(view, body), corrected=True)


def faults(view: EvidenceIndex, body: Change) -> Iterator[Finding]:
    try:
        runs = _cited(view, body)
        yield from _pairing_faults(view, body, runs)
        yield from _verdict_faults(view, body, runs)
    except Refused as refused:
        yield from refused.findings


def _pairing_faults(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[Finding]:
    if body.baseline.subject == body.subject:
        hint = "Commit the change first, or name another `--baseline`."
        yield Finding("missing-evidence", "the baseline is the very subject that it is compared with", hint)
    if "public" not in runs:
        yield _no_rows(body.lane, "public", Party(body.subject))
    for base, candidate in runs.values():
        if base.body.seal != candidate.body.seal and not _same_items(view, base, candidate):
            message = "the baseline and the subject were scored on different holdouts"
            yield Finding("items-differ", message, "Score both on the seal in service.")
    for piece in runs.get("holdout", ()):
        yield from holdout_validity.holdout_faults(view, piece)
    yield from holdout_validity.split_leaks(view, body.lane, Party(body.subject))
    if "holdout" in runs and "public" in runs:
        # Where rows have no inputs, only their ids can show that the second run is of other items.
        public = {item.key: item.id for item in runs["public"][1].body.items or ()}
        second = runs["holdout"][1]
        if seal := view.seal_of(second):
            index = view.holdouts.seals.index(seal)
            held = index.ids if index else ()
        else:
            held = tuple(item.key for item in second.body.items or ())
        validate_splits({"public": public, "holdout": held}, id_of=lambda _, key: public[key])


def _other_runs(view: EvidenceIndex, body: Change, runs: _Runs) -> Iterator[_Runs]:
    """The cited runs, with each other pairing of the two sides' evidence put in, one at a time."""
    for split in SCORED_SPLITS:
        bases = _with_rows(view, body.lane, body.baseline, split)
        for candidate in _with_rows(view, body.lane, Party(body.subject), split):
            partners = [base for base in bases if _same_items(view, base, candidate)]
            if not partners:
                missing = _no_rows(body.lane, split, body.baseline)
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
        lacking = [name for name, party in sides.items() if not _with_rows(view, body.lane, party, "holdout")]
        return (
            f"Score {' and '.join(lacking) or 'both'} on the holdout, "
            "or merge the branch that has those results."
        )
    used = ", ".join(short(piece.id) for pair in runs.values() for piece in pair)
    more = "" if verdict in (Verdict.KILL, Verdict.WORSE) else ", or score both sides on more items"
    return f"Improve the subject{more}. The evidence is {used}."
