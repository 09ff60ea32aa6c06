"""Refusing to run or to seal under rules that are out of date, or laxer than a holdout was sealed for.

The subject's author picks the branch, and its older rules could publish rows, or do without the sandbox.
"""

from collections.abc import Iterable, Iterator
from functools import partial

from coregov.commands.headers import header_of
from coregov.commands.listing import PROPOSAL_FOLDER
from coregov.commands.workspace import Workspace
from coregov.findings import Refused, refusal
from coregov.verifier import history, trees
from coregov.verifier.evidence.case_overlap import CaseOverlap
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Elsewhere
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout, load
from coregov.verifier.record_files import Files, GitFiles
from coregov.verifier.records import layout
from coregov.verifier.records.registry import Amendment
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.lineage import State


def _ever_had_pins(repo: Repository) -> bool:
    """Whether any commit of any ref has an entry that pins a lane, signed or not."""
    blobs = (each for each in history.beyond(repo, None, ["registry/lanes"]) if each.kind == "blob")
    files = GitFiles(repo, (trees.File("100644", each.oid, each.path) for each in blobs))
    headers = (header_of(data) for _, data in files.read(files.paths))
    return any(each and each.value and each.value.get("pins") is not None for each in headers)


def _registry_and_seals(amendments: set[str], files: Files) -> list[str]:
    """`amendments` gathers the folders of amendments: in the work tree first, and then on other refs.

    Anyone can commit a decoy at an amendment's path, so any one version of a file is enough to keep a folder.
    """
    proposals = [path for path in files.paths if layout.is_proposal(path)]
    for path, data in files.read(proposals):
        if (header := header_of(data)) and header.kind == "amendment":
            amendments.add(path[:PROPOSAL_FOLDER])
    return [
        path
        for path in files.paths
        if path.startswith("registry/") or layout.is_seal(path) or path[:PROPOSAL_FOLDER] in amendments
    ]


def _must_follow_the_pin(view: EvidenceIndex) -> None:
    """Anyone can commit a registry of their own, and list the team's keys in it."""
    if moved := [each for each in view.facts.trust.blocking if each.code == "root-changed"]:
        raise Refused(*moved)


def _other_registries(workspace: Workspace) -> Elsewhere | None:
    """The registries and seals of other refs."""
    checkout, select = Checkout(history=False, other_refs=True), partial(_registry_and_seals, set())
    return load(workspace.repo, checkout, workspace.pin, select=select).elsewhere


def _lacked(view: EvidenceIndex, elsewhere: Elsewhere | None) -> list[tuple[State, list[State]]]:
    """The amendments that aren't in force here, each with its parents.

    One on the other side of a fork counts too, since only the pin says which side is the true one.
    """
    states = {each.id: each for each in (elsewhere.authority if elsewhere else view.authority).history}
    return [
        (state, [states[each] for each in state.record.body.parents])
        for state in states.values()
        if isinstance(state.record.body, Amendment) and state.id not in view.authority.state.lineage
    ]


def _out_of_date(view: EvidenceIndex, elsewhere: Elsewhere | None, state: State, what: str) -> Refused:
    if view.facts.trust.blocking or elsewhere is None:
        # Both sides of a fork are here, so the rules have fallen back to those from before it.
        return Refused(*view.facts.trust.blocking)
    where, find_it = elsewhere.where(state.id)
    return refusal(
        "test-changed",
        f"an amendment of {what} that isn't in force here is in {where}",
        f"{find_it} Merge it. If it never landed, delete that ref, "
        "or amend the registry on this branch and move the pin to that amendment.",
    )


def _rules(state: State, lane: str) -> object:
    registry = state.registry
    entry = registry.lanes.get(lane)
    return entry and entry.pins and (entry, registry.shapes.get(entry.shape), registry.expert_on(lane))


def _runs_unconfined(state: State, lane: str) -> bool:
    entry = state.registry.lanes.get(lane)
    return bool(entry and entry.command and not (entry.pins and entry.sandbox))


def must_be_safe_to_run(workspace: Workspace, lane: str) -> None:
    """Raises Refused off the pin, or if the lane has no sandbox here and an amendment has ended that.

    Even on open cases, such a subject could take the key that opens a pinned lane's holdout.
    """
    view = workspace.evidence
    _must_follow_the_pin(view)
    if not (_runs_unconfined(view.authority.state, lane) and _ever_had_pins(workspace.repo)):
        return
    elsewhere = _other_registries(workspace)
    lacked = _lacked(view, elsewhere)
    if any(entry.pins for state, _ in lacked for entry in state.registry.lanes.values()):
        for state, parents in lacked:
            if not _runs_unconfined(state, lane) and all(_runs_unconfined(each, lane) for each in parents):
                raise _out_of_date(view, elsewhere, state, f"lane {lane}")


def must_still_hold(workspace: Workspace, recipients: Iterable[str]) -> None:
    """Raises Refused off the pin, or if an amendment has taken the holdouts away from one of these keys."""

    def holding(state: State) -> set[str]:
        return {key for each in state.registry.members if each.has("holdout") for key in each.recipients}

    view = workspace.evidence
    _must_follow_the_pin(view)
    elsewhere = _other_registries(workspace)
    for state, parents in _lacked(view, elsewhere):
        if set(recipients).intersection(*map(holding, parents)) - holding(state):
            raise _out_of_date(view, elsewhere, state, "who holds the holdouts' keys")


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
        elsewhere = _other_registries(workspace) if _ever_had_pins(workspace.repo) else None
    view = workspace.evidence
    _must_follow_the_pin(view)
    for state, parents in _lacked(view, elsewhere):
        is_lowered = lane in state.registry.lanes and not _rules(state, lane)
        before = (_rules(each, lane) for each in (view.authority.state, *parents))
        if not is_lowered and _rules(state, lane) not in before:
            raise _out_of_date(view, elsewhere, state, f"lane {lane}")
    everywhere = elsewhere.authority if elsewhere else view.authority
    for other in () if view.registry.is_pinned(lane) else _sealed_for_pinned_lanes(view, everywhere, lane):
        raise refusal(
            "test-changed",
            f"these cases were sealed for the pinned lane {other}, "
            f"and lane {lane} as it is here would give their answers away",
            f"Score them on the branch that pins {other}. Or give {lane} other cases: "
            f"`coregov holdout seal {lane} FILE`.",
        )
