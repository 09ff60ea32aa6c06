"""Refusing to use a holdout on a branch whose rules for the lane are out of date.

The subject's author picks the branch, and its older rules could publish rows, or do without the sandbox.
"""

from coregov.commands.headers import header_of
from coregov.commands.workspace import Workspace
from coregov.findings import Refused, refusal
from coregov.verifier import history, trees
from coregov.verifier.facts import Elsewhere
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout, load
from coregov.verifier.record_files import Files, GitFiles
from coregov.verifier.trust.registry import Registry


def _ever_had_pins(repo: Repository, lane: str) -> bool:
    """Whether any commit of any ref has an entry that pins the lane, signed or not."""
    places = history.beyond(repo, None, ["registry/lanes"])
    files = GitFiles(
        repo, (trees.File("100644", each.oid, each.path) for each in places if each.kind == "blob")
    )
    own = [path for path in files.paths if path.startswith(f"registry/lanes/{lane.lower()}.")]
    headers = (header_of(data) for _, data in files.read(own))
    return any(each and each.value and each.value.get("pins") is not None for each in headers)


def _of_the_registry(files: Files) -> list[str]:
    return [path for path in files.paths if not path.startswith(("holdouts/", "proposals/evidence/"))]


def _other_refs(workspace: Workspace, lane: str) -> Elsewhere | None:
    """At least their registries, wherever one could have pinned the lane."""
    if workspace.evidence.registry.is_pinned(lane):
        workspace.read_everything()
        return workspace.keyless.facts.elsewhere
    if not _ever_had_pins(workspace.repo, lane):
        return None
    checkout = Checkout(history=False, other_refs=True)
    return load(workspace.repo, checkout, workspace.pin, select=_of_the_registry).elsewhere


def must_be_current(workspace: Workspace, lane: str) -> None:
    """Raises Refused if the pin has moved past this branch, or another ref has amended the lane."""
    elsewhere = _other_refs(workspace, lane)
    if moved := [each for each in workspace.verification.facts.trust.blocking if each.code == "root-changed"]:
        raise Refused(*moved)
    if elsewhere is None:
        return
    here = workspace.evidence.authority

    def rules(registry: Registry) -> object:
        entry = registry.lanes.get(lane)
        return entry and entry.pins and (entry, registry.shapes.get(entry.shape), registry.expert_on(lane))

    for state in elsewhere.authority.history:
        if here.state.id in state.lineage and rules(state.registry) not in (None, rules(here.registry)):
            where, find_it = elsewhere.where(state.id)
            raise refusal(
                "test-changed",
                f"an amendment of lane {lane} that isn't in force here is in {where}",
                f"{find_it} Merge it. If it never landed, delete that ref, or amend the lane on this branch.",
            )
