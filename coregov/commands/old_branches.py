"""Refusing to run or to seal under rules that are out of date, or laxer than a holdout was sealed for.

The subject's author picks the branch, and its older rules could publish rows, or do without the sandbox.
"""

from collections.abc import Callable, Iterable, Iterator, Set

from coregov.commands.other_registries import amendments_lacked, ever_had_pins, other_registries, out_of_date
from coregov.commands.workspace import Workspace
from coregov.findings import refusal
from coregov.verifier.evidence.case_overlap import CaseOverlap
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Elsewhere
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.lineage import State


def _rules(state: State, lane: str) -> object:
    registry = state.registry
    entry = registry.lanes.get(lane)
    return entry and entry.pins and (entry, registry.shapes.get(entry.shape), registry.expert_on(lane))


def _runs_unconfined(state: State, lane: str) -> bool:
    entry = state.registry.lanes.get(lane)
    return bool(entry and entry.command and not (entry.pins and entry.sandbox))


def must_be_safe_to_run(workspace: Workspace, lane: str) -> None:
    """Raises Refused if the lane has no sandbox here and an amendment has ended that.

    Even on open cases, such a subject could take the key that opens a pinned lane's holdout.
    """
    view = workspace.evidence
    if not (_runs_unconfined(view.authority.state, lane) and ever_had_pins(workspace.repo)):
        return
    elsewhere = other_registries(workspace)
    lacked = amendments_lacked(view, elsewhere)
    if any(entry.pins for state, _ in lacked for entry in state.registry.lanes.values()):
        for state, parents in lacked:
            if not _runs_unconfined(state, lane) and all(_runs_unconfined(each, lane) for each in parents):
                raise out_of_date(view, elsewhere, state, f"lane {lane}")


def _holding(state: State) -> set[str]:
    return {key for each in state.registry.members if each.has("holdout") for key in each.recipients}


def _sealing(state: State) -> set[str]:
    return {
        key for key, each in state.registry.holders.items() if each.has("holdout") or each.has("registry")
    }


def _must_keep(
    view: EvidenceIndex, elsewhere: Elsewhere | None, keys: Set[str], entitled: Callable[[State], set[str]]
) -> None:
    for state, parents in amendments_lacked(view, elsewhere):
        if set(keys).intersection(*map(entitled, parents)) - entitled(state):
            raise out_of_date(view, elsewhere, state, "the holdouts' keys")


def must_still_hold(workspace: Workspace, recipients: Iterable[str]) -> None:
    """Raises Refused if an amendment has taken the holdouts away from one of these keys."""
    _must_keep(workspace.evidence, other_registries(workspace), set(recipients), _holding)


def _must_trust_the_sealer(view: EvidenceIndex, elsewhere: Elsewhere | None, lane: str) -> None:
    """Someone who may no longer seal could pass a newer ciphertext off as other cases, on an old branch."""
    _must_keep(view, elsewhere, {each.signer for each in view.holdouts.seals.in_service(lane)}, _sealing)


def must_be_safe_to_open(workspace: Workspace, lane: str) -> None:
    if ever_had_pins(workspace.repo):
        _must_trust_the_sealer(workspace.evidence, other_registries(workspace), lane)


def _sealed_for_pinned_lanes(view: EvidenceIndex, everywhere: Authority, lane: str) -> Iterator[str]:
    """The pinned lanes whose holdouts have some of this lane's cases, as far as this branch has been told."""
    seals, own = Seals(everywhere, view.facts.opened), view.holdouts.seals
    overlap = CaseOverlap(seals)
    related = {other for seal in own.in_service(lane) for other in overlap.related(seal.body.case_set)}
    for seal in seals.known.values():
        name = seal.body.lane
        if seal.body.terms and seal.body.case_set in related and everywhere.ever_reviewer(seal.signer):
            was_pinned = any(state.registry.is_pinned(name) for state in view.authority.history)
            still_serves = view.registry.is_pinned(name) and own.serves(own.known.get(seal.id, seal))
            if still_serves or not (was_pinned and seal.id in own.known):
                yield name


def must_be_current(workspace: Workspace, lane: str) -> None:
    """Raises Refused unless this branch's rules for the lane may be used on its holdout."""
    if workspace.evidence.registry.is_pinned(lane):
        workspace.read_everything()
        elsewhere = workspace.keyless.facts.elsewhere
    else:
        elsewhere = other_registries(workspace) if ever_had_pins(workspace.repo) else None
    view = workspace.evidence
    for state, parents in amendments_lacked(view, elsewhere):
        is_lowered = lane in state.registry.lanes and not _rules(state, lane)
        before = (_rules(each, lane) for each in (view.authority.state, *parents))
        if not is_lowered and _rules(state, lane) not in before:
            raise out_of_date(view, elsewhere, state, f"lane {lane}")
    _must_trust_the_sealer(view, elsewhere, lane)
    everywhere = elsewhere.authority if elsewhere else view.authority
    for other in () if view.registry.is_pinned(lane) else _sealed_for_pinned_lanes(view, everywhere, lane):
        raise refusal(
            "test-changed",
            f"these cases were sealed for the pinned lane {other}, "
            f"and lane {lane} as it is here would give their answers away",
            f"Score them on the branch that pins {other}. Or give {lane} other cases: "
            f"`coregov holdout seal {lane} FILE`.",
        )
