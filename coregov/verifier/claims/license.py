"""Licenses: a subject's ledger, what it earns, and whether a class may be served."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from coregov.expert.domains import converges
from coregov.findings import Finding
from coregov.verifier.claims import Requirement
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.split_leaks import split_leaks
from coregov.verifier.gates.metrics import NO_CLASS
from coregov.verifier.gates.promotion import missing_evidence
from coregov.verifier.gates.reliability import ClassTally, LicenseDecision, license_for, tally
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Action
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Covered, License, Party, Ratification
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry

_AGAINST = ("wrong", "error", "refused")


def tally_of(view: EvidenceIndex, pieces: Sequence[CountedEvidence]) -> Mapping[str, ClassTally]:
    def items() -> Iterator[Item]:
        for piece in pieces:
            yield from (each for each in piece.items if piece.favors or each.outcome in _AGAINST)

    return view.once(
        ("tally", *((piece.id, piece.favors) for piece in pieces)), lambda: tally(items(), converges)
    )


def ledger(view: EvidenceIndex, lane: str, subject: str) -> Mapping[str, ClassTally]:
    """All of a subject's practice. Of a piece that no longer counts in its favor, only what is against it."""
    return tally_of(view, view.pieces(lane, Party(subject), "practice"))


def _covers(own: ClassTally) -> tuple[Covered, ...]:
    return tuple(Covered(key, "convergent", own.t2_verified) for key in own.unconfirmed)


def numbers_of(own: ClassTally, provisional: bool) -> tuple[int, int, int, float, bool, tuple[Covered, ...]]:
    floor = own.t2_precision if provisional else own.reliability
    return own.correct, own.wrong, own.refused, floor, provisional, _covers(own) if provisional else ()


def decision(
    view: EvidenceIndex, body: License, action: Action, own: ClassTally | None = None
) -> LicenseDecision:
    """The class against an action's θ: on all practice so far, unless a tally is given."""
    lane = view.registry.lanes[body.lane]
    pieces = view.pieces(body.lane, Party(body.subject), "practice")
    ledgers = [{body.class_: own} if own else tally_of(view, pieces)]
    if own is None and not all(piece.favors for piece in pieces):
        # Even a right answer can count against a license: its gold may contradict a covered one.
        ledgers.append(tally_of(view, [replace(piece, favors=True) for piece in pieces]))
    tallies = (each.get(body.class_, ClassTally(body.class_)) for each in ledgers)
    decisions = [
        license_for(each, action, lane.theta, coverage=lane.coverage, provisional=body.provisional)
        for each in tallies
    ]
    return min(decisions, key=lambda each: each.licensed)


def _short_of(body: License, decided: LicenseDecision) -> Finding:
    return Finding(
        "threshold",
        f"{body.lane}/{body.class_}: {decided.reason}",
        f"Add practice on new cases (`coregov evidence add {body.lane} FILE --split practice`), "
        "or improve the subject.",
    )


def faults(view: EvidenceIndex, body: License) -> Iterator[Finding]:
    view.registry.lane(body.lane)
    party = Party(body.subject)
    found = [view.cited(evidence, body.lane, party, "practice") for evidence in body.evidence]
    yield from (each for each in found if isinstance(each, Finding))
    cited = [each for each in found if isinstance(each, CountedEvidence)]
    own = tally_of(view, cited).get(body.class_, ClassTally(body.class_))
    claimed = (body.correct, body.wrong, body.refused, body.reliability, body.provisional, body.covers)
    if len(cited) == len(found) and claimed != numbers_of(own, body.provisional):
        message = (
            f"the cited practice doesn't give the proposal's numbers: it has {own.correct} correct, "
            f"{own.wrong} wrong and {own.refused} refused"
        )
        yield Finding("digest-mismatch", message, "Make the proposal with `coregov propose license`.")
    for decided in (decision(view, body, "propose"), decision(view, body, "propose", own)):
        if not decided.licensed:
            yield _short_of(body, decided)
            break
    yield from mixed_keys(view.pieces(body.lane, party, "practice"))
    yield from split_leaks(view, body.lane, party)


def mixed_keys(pieces: Sequence[CountedEvidence]) -> Iterator[Finding]:
    """Practice that knows some items by input and others by id could count one case twice."""
    if len({piece.body.keyed for piece in pieces}) > 1:
        odd = next(piece for piece in pieces if piece.body.keyed != "input")
        yield Finding(
            "split-leak",
            "some of this practice has inputs and some has none, so one case could count twice",
            "Give every row its `input`, or none. To withdraw the piece without: "
            f"`coregov retract {short(odd.id)} --why TEXT`.",
        )


def use_faults(view: EvidenceIndex, body: License, requirement: Requirement) -> Iterator[Finding]:
    """Practice earns a license. Using it also takes the action's θ, and no wrong answer outside practice."""
    if not (decided := decision(view, body, requirement.action)).licensed:
        yield _short_of(body, decided)
    party = Party(body.subject)
    public = view.pieces(body.lane, party, "public")
    if not any(piece.favors and _served(piece, body.class_)[0] for piece in public):
        yield missing_evidence(body.lane, "public", f"the class {body.class_}")
    for piece in (*public, *view.pieces(body.lane, party, "holdout")):
        if not _served(piece, body.class_)[1]:
            yield Finding(
                "threshold",
                f"the {piece.body.split} evidence {short(piece.id)} doesn't show {body.class_} free "
                "of wrong answers",
                "A wrong answer with no `class` counts against every class. Otherwise, "
                "mend the subject so that "
                "it refuses what it would get wrong, and earn the license again.",
            )


def _served(piece: CountedEvidence, name: str) -> tuple[bool, bool]:
    """Whether a piece has items of a class, and whether it shows that none of them was wrong.

    A wrong answer with no class could be of any, so it counts against each.
    """
    if piece.body.rows is not None:
        outcomes = {(item.class_ or NO_CLASS, item.outcome) for item in piece.items}
        doubted = {outcome for class_, outcome in outcomes if class_ in (name, NO_CLASS)}
        return any(class_ == name for class_, _ in outcomes), doubted <= {"correct", "refused"}
    classes = piece.metrics.get("by_class")
    if not (isinstance(classes, dict) and classes):
        return False, _wrong(piece.metrics, "total") == 0
    wrong = {each: _wrong(bucket, "n") for each, bucket in classes.items()}
    placed = sum(count or 0 for count in wrong.values())
    stated = _stated_wrong(piece.metrics, "total")
    size = classes[name].get("n") if isinstance(classes.get(name), dict) else None
    clean = wrong.get(name, 0) == wrong.get(NO_CLASS, 0) == 0 and stated <= placed
    return type(size) is int and size > 0, clean


def _count(counts: Mapping[str, object], name: str) -> float:
    value = counts.get(name, 0)
    return value if isinstance(value, int | float) else math.inf


def _stated_wrong(counts: Mapping[str, object], size: str) -> float:
    """The most wrong answers that any of these counts admits to."""
    rest = _count(counts, size) - _count(counts, "correct") - _count(counts, "refused")
    admitted = (_count(counts, "fabricated"), _count(counts, "wrong") + _count(counts, "errors"))
    return max(0, *admitted, rest if "correct" in counts else 0)


def _wrong(counts: object, size: str) -> float | None:
    """How many answers were wrong, or None if the counts don't tell."""
    if not isinstance(counts, Mapping):
        return None
    if stated := _stated_wrong(counts, size):
        return stated
    if (
        type(counts.get(size)) is int
        and _count(counts, "correct") + _count(counts, "refused") == counts[size]
    ):
        return 0
    return (
        0
        if size not in counts and type(counts.get("accuracy")) in (int, float) and counts["accuracy"] == 1
        else None
    )


def quorum_lacks(
    authority: Authority, registry: Registry, body: License, given: Sequence[Record[Ratification]]
) -> list[str]:
    """Enough people are all that it takes."""
    return []


def wanted(registry: Registry, requirement: Requirement) -> tuple[str, str]:
    lane = requirement.target.partition("/")[0]
    registry.lane(lane)
    return f"{requirement.target} is licensed", f"coregov propose license {lane}"


def meets(body: License, requirement: Requirement) -> bool:
    return f"{body.lane}/{body.class_}" == requirement.target
