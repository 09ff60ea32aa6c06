"""The verbs that only look."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

from coregov.gates.reliability import ClassTally
from coregov.records.body import Body
from coregov.records.entries import Lane
from coregov.records.envelope import Record
from coregov.records.proposals import Change, ClaimBody, Promotion, Tier
from coregov.standing import licenses, promotions
from coregov.standing.evaluate import Standing
from coregov.store import registry_file
from coregov.vcs.repository import Repository
from coregov.vcs.subjects import commit_with
from coregov.workflow.gather import View
from coregov.workflow.workspace import Options, Workspace, find, governed


def status(**options: Unpack[Options]) -> Standing:
    """Every proposal's state, as `verify` finds it."""
    return governed(Workspace(**options).checked(View()))


@dataclass(frozen=True)
class Shown:
    """For a domain with no claim there is no `record`, and `draft` is its highest tier as it would stand.

    For a claim, `commits` has a commit with each lane's measured code, if there is one.
    """

    standing: Standing
    record: Record[Body] | None
    draft: Promotion | None = None
    commits: Mapping[str, str | None] = field(default_factory=dict)


def show(name: str, **options: Unpack[Options]) -> Shown:
    """A record by its id, or a domain's best claim."""
    standing = status(**options)
    domain = standing.book.registry.domains.get(name)
    record: Record[Body]
    if domain is None:
        record = find(standing.authority.shelf, name, "domain or record")
    elif claims := standing.promotions(name):
        record = claims[0].record
    else:
        tier: Tier = "expert" if domain.expert else "audit-passed"
        return Shown(standing, None, promotions.draft(standing.book, name, tier))
    repo, lanes = Repository.discover(options.get("directory", ".")), standing.book.registry.lanes
    measured = record.body.subjects if isinstance(record.body, ClaimBody) else {}
    commits = {
        lane: commit_with(repo, lanes[lane], subject) for lane, subject in measured.items() if lane in lanes
    }
    body = record.body
    if isinstance(body, Change) and body.baseline.subject and body.lane in lanes:
        commits["its baseline"] = commit_with(repo, lanes[body.lane], body.baseline.subject)
    return Shown(standing, record, commits=commits)


def export(record_id: str, **options: Unpack[Options]) -> dict[str, Any]:
    """A record as a DSSE envelope."""
    return find(Workspace(**options).keyless.authority.shelf, record_id, "record").to_dsse()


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
    book = Workspace(**options).keyless.book
    return dict(licenses.ledger(book, lane, book.subject(lane))), book.registry.lane(lane)
