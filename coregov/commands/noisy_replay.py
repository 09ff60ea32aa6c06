"""Where a run can't be expected to come out the same, a replay has to pass the claim's gate by itself.

On a noisy lane it runs the subject as often as the record did, up to ten times. On a lane that only has
metrics, it also has to give the same right and wrong answers.
"""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import astuple

from coregov.commands import statements
from coregov.commands.sealed_pools import usable, was_run
from coregov.commands.sealed_rows import RowOpener
from coregov.commands.statements import Counting
from coregov.commands.workspace import Workspace
from coregov.expert.domains import converges
from coregov.findings import Refused, refusal
from coregov.verifier.claims import change as changes
from coregov.verifier.claims import license as licenses
from coregov.verifier.evidence import sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.pools import specs_of
from coregov.verifier.gates.comparison import compare
from coregov.verifier.gates.promotion import SCORED_SPLITS
from coregov.verifier.gates.reliability import ClassTally, tally
from coregov.verifier.gates.verdict import verdict_of
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Change, ClaimBody, License

# The rows that the replay gave, by the id of the evidence that they stand in for.
Fresh = Mapping[str, Sequence[Item]]


def varies(lane: Lane) -> bool:
    """Even where its answers repeat, a latency never does."""
    return lane.noisy or bool(lane.metrics)


def _fails(cause: str) -> Refused:
    hint = (
        "The claim may rest on a lucky run. Don't ratify it until you know why, "
        "or close it with `coregov retract ID --why TEXT`."
    )
    return refusal("replay-differs", f"in the replay, {cause}", hint)


def must_be_usable(lane: Lane, split: str, items: Sequence[Item]) -> None:
    if not usable(lane, items):
        message = f"the replay on {split} has more errors than `max_errors` allows"
        hint = (
            "Find out why first, since a subject could fail on purpose to get another try. "
            "After an outage, run `coregov replay ID` again."
        )
        raise refusal("too-many-errors", message, hint)


def _piece(view: EvidenceIndex, evidence: str) -> CountedEvidence:
    record = view.authority.records.get(evidence, Evidence)
    assert record
    return CountedEvidence(record, True, view.facts.rows)


def _counting(workspace: Workspace, view: EvidenceIndex, piece: CountedEvidence) -> Counting:
    seal, specs = view.seal_of(piece), specs_of(view, (piece,))
    if seal is None:
        return Counting(specs=specs)
    found = Counting.of(
        view, seal, RowOpener.of(workspace).copies(seal), view.holdouts.bearing_drops(seal, view.claim)
    )
    return Counting(found.left_out, found.lost, found.drops, specs)


def _short_of_the_shape(
    workspace: Workspace, view: EvidenceIndex, piece: CountedEvidence, items: Sequence[Item]
) -> Iterator[str]:
    shape = view.registry.shapes[view.registry.lanes[piece.body.lane].shape]
    met = statements.rules_met(
        items, _counting(workspace, view, piece), shape, sealed_runs.level_for(view, piece)
    )
    for rule in (rule for rule in shape.rules if rule not in met):
        # Which bar a sealed run misses would be news about the holdout.
        yield f"the {piece.body.split} run misses {'its bars' if piece.body.sealed else f'`{rule}`'}"


def _short_of_the_license(
    workspace: Workspace, view: EvidenceIndex, body: License, fresh: Fresh
) -> Iterator[str]:
    lane, action = view.registry.lanes[body.lane], licenses.allows(view, body)
    published = _piece(view, body.holdout).body.published if body.holdout else None
    if published and published.cleared.get(body.class_, 0) < lane.theta.needed(body.class_, "serve"):
        # The record doesn't let it serve, so the replay needn't either.
        action = "propose"
    practice = [item for each in body.evidence for item in fresh.get(each) or _piece(view, each).items]
    own = tally(practice, converges).get(body.class_, ClassTally(body.class_))
    if not (decided := licenses.decision(view, body, action, own)).licensed:
        yield f"the practice doesn't earn the license: {decided.reason}"
    for name in (each for each in (body.public, body.holdout) if each and each in fresh):
        piece = _piece(view, name)
        own = licenses.class_tally(_counting(workspace, view, piece).credited(fresh[name]), body.class_)
        theta, level = lane.theta.needed(body.class_, action), sealed_runs.level_for(view, piece)
        needs_theta = piece.body.sealed or not lane.zero_wrong
        if (lane.zero_wrong and own.wrong) or (
            needs_theta and not statements.clears(own, theta, lane.coverage, level)
        ):
            yield f"the class {body.class_} doesn't hold on {piece.body.split}"


def _other_verdict(workspace: Workspace, view: EvidenceIndex, body: Change, fresh: Fresh) -> Iterator[str]:
    criteria, comparisons = changes.criteria_of(view, body), []
    for split in (each for each in SCORED_SPLITS if each in body.evidence):
        base, candidate = (_piece(view, each) for each in astuple(body.evidence[split]))
        before, after = (fresh.get(each.id) or _recorded(workspace, each) for each in (base, candidate))
        if not was_run(view.registry.lanes[body.lane], before):
            yield f"the baseline's {split} run has nothing but errors"
        counting, alpha = _counting(workspace, view, candidate), changes.alpha_for(view, candidate)
        comparisons.append(compare(split, counting.kept(before), counting.credited(after), criteria, alpha))
    if (judged := verdict_of(comparisons, criteria)).verdict != body.verdict:
        yield f"the verdict is not {body.verdict}" + ("" if body.table else f". {judged.reason.rstrip('.')}")


def _recorded(workspace: Workspace, piece: CountedEvidence) -> Sequence[Item]:
    return RowOpener.of(workspace).open(piece).items if piece.body.sealed else piece.items


def must_pass(workspace: Workspace, body: ClaimBody | None, claim: str | None, fresh: Fresh) -> None:
    """With no claim, the runs have only their lane's shape to meet."""
    view = workspace.evidence.seen_by(body, claim) if body else workspace.evidence
    if isinstance(body, Change):
        causes = _other_verdict(workspace, view, body, fresh)
    elif isinstance(body, License):
        causes = _short_of_the_license(workspace, view, body, fresh)
    else:
        pieces = (_piece(view, each) for each in fresh)
        scored = (each for each in pieces if each.body.split in SCORED_SPLITS)
        causes = (
            cause for each in scored for cause in _short_of_the_shape(workspace, view, each, fresh[each.id])
        )
    for cause in causes:
        raise _fails(cause)
