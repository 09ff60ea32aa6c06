"""Refusing to use a holdout under rules that are out of date, or laxer than it was sealed for.

The subject's author picks the branch, and its older rules could publish rows, or do without the sandbox.
"""

from collections.abc import Iterator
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


def _other_refs(workspace: Workspace, lane: str) -> Elsewhere | None:
    """At least their registries and seals, wherever one could have pinned a lane."""
    if workspace.evidence.registry.is_pinned(lane):
        workspace.read_everything()
        return workspace.keyless.facts.elsewhere
    if not _ever_had_pins(workspace.repo):
        return None
    checkout = Checkout(history=False, other_refs=True)
    return load(workspace.repo, checkout, workspace.pin, select=partial(_registry_and_seals, set())).elsewhere


def _amendments_lacked(here: Authority, elsewhere: Elsewhere, lane: str) -> Iterator[State]:
    """Those that pin the lane, or change or remove it while it is pinned.

    One on the other side of a fork counts too, since only the pin says which side is the true one.
    """

    def rules(state: State) -> object:
        registry = state.registry
        entry = registry.lanes.get(lane)
        return entry and entry.pins and (entry, registry.shapes.get(entry.shape), registry.expert_on(lane))

    states = {state.id: state for state in elsewhere.authority.history}
    for state in states.values():
        body = state.record.body
        if isinstance(body, Amendment) and state.id not in here.state.lineage:
            is_lowered = lane in state.registry.lanes and not rules(state)
            before = (here.state, *(states[each] for each in body.parents))
            if not is_lowered and rules(state) not in map(rules, before):
                yield state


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
    elsewhere = _other_refs(workspace, lane)
    view = workspace.evidence
    if moved := [each for each in view.facts.trust.blocking if each.code == "root-changed"]:
        raise Refused(*moved)
    if elsewhere and (state := next(_amendments_lacked(view.authority, elsewhere, lane), None)):
        where, find_it = elsewhere.where(state.id)
        raise refusal(
            "test-changed",
            f"an amendment of lane {lane} that isn't in force here is in {where}",
            f"{find_it} Merge it. If it never landed, delete that ref, "
            "or amend the registry on this branch and move the pin to that amendment.",
        )
    everywhere = elsewhere.authority if elsewhere else view.authority
    for other in () if view.registry.is_pinned(lane) else _sealed_for_pinned_lanes(view, everywhere, lane):
        raise refusal(
            "test-changed",
            f"these cases were sealed for the pinned lane {other}, "
            f"and lane {lane} as it is here would give their answers away",
            f"Score them on the branch that pins {other}. Or give {lane} other cases: "
            f"`coregov holdout seal {lane} FILE`.",
        )
