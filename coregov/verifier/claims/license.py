"""Licenses: a subject's ledger, what it earns, and whether a class may be served."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from coregov.expert.domains import converges
from coregov.findings import Finding
from coregov.verifier.claims import Requirement
from coregov.verifier.evidence import holdout_validity, sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.split_leaks import split_leaks
from coregov.verifier.gates.bounds import FEWEST_CASES
from coregov.verifier.gates.metrics import NO_CLASS, as_judged
from coregov.verifier.gates.promotion import missing_evidence
from coregov.verifier.gates.reliability import ClassTally, LicenseDecision, license_for, tally
from coregov.verifier.gates.repeats import by_group, pooled
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import composed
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
    if view.is_measured(body.lane):
        yield from _measured_faults(view, body, own)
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


def _measured_faults(view: EvidenceIndex, body: License, own: ClassTally) -> Iterator[Finding]:
    """Open cases can be memorized, so the class has to clear θ on the holdout as well."""
    if (cases := own.committed + own.refused) < FEWEST_CASES:
        yield sealed_runs.too_few(body.lane, f"the class {body.class_}", cases)
    if body.public:
        public = view.cited(body.public, body.lane, Party(body.subject), "public")
        yield from [public] if isinstance(public, Finding) else ()
    elif view.registry.lanes[body.lane].level == "reproduced":
        yield missing_evidence(body.lane, "public")
    cited = view.cited(body.holdout, body.lane, Party(body.subject), "holdout") if body.holdout else None
    if isinstance(cited, CountedEvidence) and cited.body.sealed and not cited.body.sealed.baseline:
        yield from holdout_validity.holdout_faults(view, cited)
        yield from sealed_runs.unpooled(view, cited)
        yield from holdout_shortfalls(view, body, "propose")
    else:
        yield cited if isinstance(cited, Finding) else missing_evidence(body.lane, "holdout")


def holdout_shortfalls(view: EvidenceIndex, body: License, action: Action) -> Iterator[Finding]:
    lane = view.registry.lanes[body.lane]
    theta = lane.theta.needed(body.class_, action)
    pieces = view.pieces(body.lane, Party(body.subject), "holdout")
    if not pieces:
        yield missing_evidence(body.lane, "holdout")
    for piece in pieces:
        published = piece.body.published
        if published is None:
            yield sealed_runs.failed(piece)
        elif not (
            published.cleared.get(body.class_, -1) >= theta
            and published.coverage >= lane.coverage
            and sealed_runs.stands_for_classes(view, piece, published)
        ):
            yield Finding(
                "threshold",
                f"the holdout evidence {short(piece.id)} doesn't show that {body.class_} clears the {action} "
                f"theta of {theta}",
                f"That takes {FEWEST_CASES} or more sealed cases of the class, "
                "and their bounds have to reach it and the lane's `coverage`. "
                f"If θ or the drops have changed since: {sealed_runs.restate_hint(body.lane)}",
            )


def earns_serve(view: EvidenceIndex, body: License) -> bool:
    """Whether the cited practice, and no other, clears the θ of `serve`."""
    found = (view.cited(each, body.lane, Party(body.subject), "practice") for each in body.evidence)
    own = tally_of(view, [each for each in found if isinstance(each, CountedEvidence)]).get(body.class_)
    return own is not None and not body.provisional and decision(view, body, "serve", own).licensed


def allows(view: EvidenceIndex, body: License) -> Literal["propose", "serve"]:
    """The most that ratifying this proposal allows."""
    return "serve" if body.action != "propose" and earns_serve(view, body) else "propose"


def _not_for_serving(body: License) -> Finding:
    if body.provisional:
        message = "a provisional license never allows `serve`"
        hint = f"Check answers against gold, and run `coregov propose license {body.lane}`."
    else:
        message = "reviewers ratified this license for `propose`, on practice that hadn't earned `serve`"
        hint = f"Run `coregov propose license {body.lane}`, and have the new proposal ratified."
    return Finding("not-accepted", f"{body.lane}/{body.class_}: {message}", hint)


def use_faults(view: EvidenceIndex, body: License, requirement: Requirement) -> Iterator[Finding]:
    """Practice earns a license. Using it also takes the action's θ, and a good record outside practice."""
    lane, party, action = view.registry.lanes[body.lane], Party(body.subject), requirement.action
    if not (decided := decision(view, body, action)).licensed:
        yield _short_of(body, decided)
    elif action == "serve" and allows(view, body) != "serve":
        yield _not_for_serving(body)
    public, holdout = (view.pieces(body.lane, party, split) for split in ("public", "holdout"))
    shown = [piece for piece in public if piece.favors and _served(view, piece, body.class_)[0]]
    if not shown:
        yield from view.uncounted(body.lane, party, "public")[:1]
        yield missing_evidence(body.lane, "public", f"the class {body.class_}")
    if view.is_measured(body.lane):
        yield from holdout_shortfalls(view, body, action)
        if shown and (cases := max(piece.metrics["total"] for piece in shown)) < FEWEST_CASES:
            yield sealed_runs.too_few(body.lane, "public", cases)
    if lane.zero_wrong:
        yield from _wrong_answers(view, body, [*public, *holdout])
        return
    if view.holdouts.seals.in_service(body.lane) and not any(piece.favors for piece in holdout):
        yield missing_evidence(body.lane, "holdout")
    yield from _under_theta(
        view, body, action, [*public, *(each for each in holdout if not each.body.sealed)]
    )
    if any(piece.body.sealed for piece in holdout):
        yield from holdout_shortfalls(view, body, action)


def _wrong_answers(
    view: EvidenceIndex, body: License, pieces: Sequence[CountedEvidence]
) -> Iterator[Finding]:
    for piece in (each for each in pieces if not _served(view, each, body.class_)[1]):
        yield Finding(
            "threshold",
            f"the {piece.body.split} evidence {short(piece.id)} doesn't show {body.class_} free of wrong "
            "answers",
            "A wrong answer with no `class` counts against every class. Otherwise, "
            "have the subject refuse what it would get wrong, and run `coregov propose license` on its new "
            "results. Or reviewers set `zero_wrong = false`.",
        )


def _under_theta(
    view: EvidenceIndex, body: License, action: Action, pieces: Sequence[CountedEvidence]
) -> Iterator[Finding]:
    lane = view.registry.lanes[body.lane]
    for piece in pieces:
        # Totals have no rows to count, so they clear nothing.
        items = (holdout_validity.credited(view, piece) or piece.items) if piece.body.rows else ()
        decided = license_for(class_tally(items, body.class_), action, lane.theta, coverage=lane.coverage)
        if not decided.licensed:
            message = f"{body.lane}/{body.class_} on {piece.body.split}: {decided.reason}"
            hint = "Improve the subject, or add rows for more cases. Then run `coregov propose license`."
            yield Finding("threshold", message, hint)


def class_tally(items: Iterable[Item], name: str) -> ClassTally:
    """A wrong answer with no class could be of any, so it counts against each. So does a dropped case."""
    counts = Counter(
        item.outcome
        for item in pooled([list(by_group(items))])
        if (item.class_ or NO_CLASS) == name
        or (not item.class_ and item.outcome not in ("correct", "refused"))
    )
    right, refused = counts["correct"], counts["refused"]
    return ClassTally(name, right, counts.total() - right - refused, refused)


def _served(view: EvidenceIndex, piece: CountedEvidence, name: str) -> tuple[bool, bool]:
    """Whether a piece has items of a class, and whether it shows that none of them was wrong.

    A wrong answer with no class could be of any, so it counts against each.
    """
    if piece.body.sealed:
        published = piece.body.published
        return False, published is not None and (
            name in published.clean or as_judged(piece.metrics).get("wrong") == 0
        )
    if piece.body.rows is not None:
        items = holdout_validity.unstruck(view, piece) or piece.items
        outcomes = {(item.class_ or NO_CLASS, item.outcome) for item in items}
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
    return composed(f"{body.lane}/{body.class_}") == composed(requirement.target)
