"""The verbs that only look."""

from dataclasses import dataclass
from typing import Any, Unpack

from coregov.gates.reliability import ClassTally
from coregov.records.body import Body
from coregov.records.entries import Lane
from coregov.records.envelope import Record
from coregov.records.proposals import Promotion
from coregov.standing import licenses, promotions
from coregov.standing.evaluate import Standing
from coregov.store import registry_file
from coregov.workflow.gather import View
from coregov.workflow.workspace import Options, Workspace, find, governed


def status(**options: Unpack[Options]) -> Standing:
    """Every proposal's state, as anyone with a clone finds it."""
    return governed(Workspace(**options).evaluate(View()))


@dataclass(frozen=True)
class Shown:
    """For a domain with no claim there is no `record`, and `draft` is its highest tier as it would stand."""

    standing: Standing
    record: Record[Body] | None
    draft: Promotion | None = None


def show(name: str, **options: Unpack[Options]) -> Shown:
    """A record by its id, or a domain's best claim."""
    standing = status(**options)
    domain = standing.book.registry.domains.get(name)
    if domain is None:
        return Shown(standing, find(standing.authority.shelf, name, "domain or record"))
    if claims := standing.promotions(name):
        return Shown(standing, claims[0].record)
    return Shown(
        standing, None, promotions.draft(standing.book, name, "expert" if domain.expert else "audit-passed")
    )


def export(record_id: str, **options: Unpack[Options]) -> dict[str, Any]:
    """A record as a DSSE envelope."""
    return find(Workspace(**options).book.authority.shelf, record_id, "record").to_dsse()


@dataclass(frozen=True)
class InForce:
    """`id` is the newest state's, and `text` the registry as TOML."""

    id: str
    root: str
    text: str
    standing: Standing


def registry(**options: Unpack[Options]) -> InForce:
    standing = status(**options)
    authority = standing.authority
    return InForce(authority.state.id, authority.root, registry_file.dumps(authority.registry), standing)


def lane_ledger(lane: str, **options: Unpack[Options]) -> tuple[dict[str, ClassTally], Lane]:
    """The ledger of the lane's present subject, and the lane, which has its θ."""
    book = Workspace(**options).book
    return dict(licenses.ledger(book, lane, book.subject(lane))), book.registry.lane(lane)
