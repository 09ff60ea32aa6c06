"""Changes: a subject against a baseline, on `public` and then on `holdout`."""

from collections.abc import Iterator, Mapping, Sequence

from coregov.findings import Finding, Refused
from coregov.verifier.claims import Requirement
from coregov.verifier.evidence import holdout_validity
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.split_leaks import split_leaks
from coregov.verifier.gates.promotion import SCORED_SPLITS, missing_evidence
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.gates.verdict import Judgement, Verdict, judge
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Change, Party, Ratification, ScoredSplit
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry

_Runs = Mapping[ScoredSplit, tuple[CountedEvidence, CountedEvidence]]


def with_rows(view: EvidenceIndex, lane: str, party: Party, split: str) -> list[CountedEvidence]:
    return [piece for piece in view.pieces(lane, party, split) if piece.body.rows]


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


def _judge(view: EvidenceIndex, body: Change, runs: _Runs, corrected: bool) -> Judgement:
    def items(piece: CountedEvidence) -> Sequence[Item]:
        return (corrected and holdout_validity.credited(view, piece)) or piece.items

    lane = view.registry.lanes[body.lane]
    # Dropped cases cost the candidate alone, so that a drop never widens its lead.
    pairs = {str(split): (base.items, items(candidate)) for split, (base, candidate) in runs.items()}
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
    view.registry.lane(body.lane)
    runs = _cited(view, body)
    yield from _pairing_faults(view, body, runs)
    yield from _verdict_faults(view, body, runs)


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
        bases = with_rows(view, body.lane, body.baseline, split)
        for candidate in with_rows(view, body.lane, Party(body.subject), split):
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


def use_faults(view: EvidenceIndex, body: Change, requirement: Requirement) -> list[Finding]:
    """An accepted change needs nothing more."""
    return []
