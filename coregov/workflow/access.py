"""Using a holdout: opening its seal, and the access record that is written before any use."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from coregov.findings import Refused, refusal
from coregov.holdout.age import Identities
from coregov.records import layout
from coregov.records.body import short
from coregov.records.envelope import Record
from coregov.records.holdouts import Access, Seal
from coregov.records.items import Case
from coregov.records.proposals import Party
from coregov.standing import cleanliness
from coregov.standing.book import Book, seals_under
from coregov.standing.evaluate import Standing
from coregov.standing.quorum import quorum_of
from coregov.words import counted
from coregov.workflow.opening import open_cases
from coregov.workflow.workspace import Question, Workspace

Through = Literal["run", "exec", "import", "announce"]


@dataclass(frozen=True)
class Unsealed:
    """Cases in memory. Write an access record before they go anywhere else."""

    seal: Record[Seal]
    plaintext: bytes
    cases: list[Case]


def seal_in_service(workspace: Workspace, lane: str) -> Record[Seal]:
    workspace.book.registry.lane(lane)
    serving = workspace.book.holdouts.seals.in_service(lane)
    if fault := cleanliness.service_fault(lane, serving):
        raise Refused(fault)
    return serving[0]


def identities_for(workspace: Workspace, seal: Record[Seal]) -> Identities:
    """Raises Refused if the seal is not encrypted to this run's key."""
    identities = workspace.identities(workspace.key)
    if identities and identities.among(seal.body.recipients):
        return identities
    owners = workspace.book.authority.owners
    names = ", ".join(sorted({owners.get(key, "an unregistered key") for key in seal.body.recipients}))
    raise refusal(
        "wrong-key",
        f"the key in {workspace.key.file} can't decrypt the seal {short(seal.id)}, "
        f"which is encrypted to {names}",
        "Use the key that it was sealed to. `--identity FILE` gives an age key, or a key that you have since "
        f"replaced. Then `coregov holdout rekey {seal.body.lane}` encrypts it to the present holders' keys.",
    )


def unseal(workspace: Workspace, lane: str, seal: Record[Seal] | None = None) -> Unsealed:
    """Decrypt a seal, by default the one in service. An altered ciphertext is told apart from a wrong key."""
    seal = seal or seal_in_service(workspace, lane)
    if fault := cleanliness.ciphertext_fault(workspace.standing.facts, seal, needed=True):
        raise Refused(fault)
    identities = identities_for(workspace, seal)
    ciphertext = (workspace.repo.top / layout.ciphertext_path(seal.body)).read_bytes()
    answer = workspace.book.registry.lane(lane).answer
    return Unsealed(seal, *open_cases(seal, ciphertext, identities, answer))


def spared(
    standing: Standing, seals: list[Record[Seal]], present: Container[str] | None = None
) -> tuple[str, ...]:
    """The claims on these seals' cases that have their quorum: now, or among the paths that are `present`."""
    authority, holdouts = standing.authority, standing.book.holdouts
    return tuple(
        claim.id
        for claim in standing.claims
        if claim.state != "retracted"
        and any(
            holdouts.shares_cases(one, other.id)
            for one in seals
            for other in seals_under(authority, claim.body)
        )
        and (present is None or claim.record.path in present)
        and quorum_of(authority, claim.record, present).met
    )


def _turn(book: Book, lane: str) -> int:
    return sum(each.body.lane == lane for each in book.authority.shelf.of(Access))


def expert_baselines(book: Book, lane: str) -> list[Party]:
    """The baseline of each domain whose expert lane this is."""
    tables = (domain.expert for domain in book.registry.domains.values())
    return [Party(system=table.baseline.system) for table in tables if table and table.lane == lane]


def _spoils(book: Book, seal: Record[Seal], party: Party, through: Through) -> bool:
    """Whether this scoring is the one that costs the holdout its use for `expert`."""
    baselines = expert_baselines(book, seal.body.lane)
    if not baselines or party in baselines:
        return False
    others = book.holdouts.scored(seal) - set(baselines)
    if len(others) > 1 or any(other.system for other in others):
        return False
    return party.subject is None or through in ("exec", "import") or bool(others - {party})


def scoring(workspace: Workspace, seal: Record[Seal], party: Party, through: Through) -> Access:
    """The record of scoring a party, to be written first.

    Checks the budget, and asks if this costs `expert`.
    """
    book, lane = workspace.book, seal.body.lane
    if fault := cleanliness.budget_fault(book, seal, also=party):
        raise Refused(fault)
    body = Access(
        lane, seal.id, "score", _turn(book, lane), party, through, spares=spared(workspace.standing, [seal])
    )
    workspace.authorize(body)
    if _spoils(book, seal, party, through):
        workspace.agree(
            Question(
                f"After {party} is scored this way, "
                f"no new `expert` claim can rest on the holdout of {lane}. Score it?"
            )
        )
    return body


def record_scoring(
    workspace: Workspace, seal: Record[Seal], party: Party, through: Through
) -> Record[Access]:
    body = scoring(workspace, seal, party, through)
    return workspace.write([body], f"Record access to the holdout of {body.lane}")[0]


def record_reading(workspace: Workspace, seal: Record[Seal], why: str) -> Record[Access]:
    lane = seal.body.lane
    body = Access(
        lane, seal.id, "read", _turn(workspace.book, lane), why=why, spares=spared(workspace.standing, [seal])
    )
    workspace.authorize(body)
    workspace.agree(
        Question(
            f"Once read, the cases of {lane} support no later claim, `expert` or other. "
            f"This spares {counted(len(body.spares), 'claim')} with a quorum now. Open them?"
        )
    )
    return workspace.write([body], f"Record a reading of the holdout of {lane}")[0]
