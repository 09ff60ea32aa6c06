"""The amendments that other refs of the clone have, and that aren't in force on this branch."""

from functools import partial

from coregov.commands.headers import header_of
from coregov.commands.listing import PROPOSAL_FOLDER
from coregov.commands.workspace import Workspace
from coregov.findings import Refused, refusal
from coregov.verifier import history, trees
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.facts import Elsewhere
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout, load
from coregov.verifier.record_files import Files, GitFiles
from coregov.verifier.records import layout
from coregov.verifier.records.registry import Amendment
from coregov.verifier.trust.lineage import State


def ever_had_pins(repo: Repository) -> bool:
    """Whether any commit of any ref has an entry that pins a lane, signed or not, or an unreadable one."""
    blobs = (each for each in history.beyond(repo, None, ["registry/lanes"]) if each.kind == "blob")
    files = GitFiles(repo, (trees.File("100644", each.oid, each.path) for each in blobs))
    headers = (header_of(data) for _, data in files.read(files.paths))
    return any(each is None or (each.value or {}).get("pins") is not None for each in headers)


def _registry_and_seals(amendments: set[str], files: Files) -> list[str]:
    """`amendments` gathers the folders of amendments: in the work tree first, and then on other refs.

    Anyone can commit a decoy at an amendment's path, so any one version of a file is enough to keep a folder.
    So is a header that can't be read, since only the real parser may reject a file.
    """
    proposals = [path for path in files.paths if layout.is_proposal(path)]
    for path, data in files.read(proposals):
        if (header := header_of(data)) is None or header.kind == "amendment":
            amendments.add(path[:PROPOSAL_FOLDER])
    return [
        path
        for path in files.paths
        if path.startswith("registry/") or layout.is_seal(path) or path[:PROPOSAL_FOLDER] in amendments
    ]


def other_registries(workspace: Workspace) -> Elsewhere | None:
    """The registries and seals of other refs."""
    checkout, select = Checkout(history=False, other_refs=True), partial(_registry_and_seals, set())
    return load(workspace.repo, checkout, workspace.pin, select=select).elsewhere


def amendments_lacked(view: EvidenceIndex, elsewhere: Elsewhere | None) -> list[tuple[State, list[State]]]:
    """The amendments that aren't in force here, each with its parents.

    One on the other side of a fork counts too, since only the pin says which side is the true one.
    """
    states = {each.id: each for each in (elsewhere.authority if elsewhere else view.authority).history}
    return [
        (state, [states[each] for each in state.record.body.parents])
        for state in states.values()
        if isinstance(state.record.body, Amendment) and state.id not in view.authority.state.lineage
    ]


def out_of_date(view: EvidenceIndex, elsewhere: Elsewhere | None, state: State, what: str) -> Refused:
    if view.facts.trust.blocking or elsewhere is None:
        # Both sides of a fork are here, so the rules have fallen back to those from before it.
        return Refused(*view.facts.trust.blocking)
    where, find_it = elsewhere.where(state.id)
    return refusal(
        "test-changed",
        f"an amendment of {what} that isn't in force here is in {where}",
        f"{find_it} Merge it. If it never landed, delete that ref, "
        "or amend the registry on this branch and move the pin there: `git config coregov.trust ID`.",
    )
