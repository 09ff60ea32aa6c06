"""Which claims a new event spares, and how it says so without listing them all again."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from coregov.verifier.claims.quorum import quorum_of
from coregov.verifier.claims.states import retractions_by_claim
from coregov.verifier.evaluate import Verification
from coregov.verifier.evidence.evidence_index import seals_under
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Event, Seal
from coregov.verifier.records.proposals import claim_key


@dataclass(frozen=True)
class Spared:
    """`claims` are all that the event spares.

    It lists `listed`, and has the rest from the event that it `follows`.
    """

    claims: tuple[str, ...]
    listed: tuple[str, ...]
    follows: str | None


def spared(
    verification: Verification, seals: Iterable[Record[Seal]], present: Container[str] | None = None
) -> Spared:
    """The open claims on these seals' cases that have their quorum: now, or among the paths that are
    `present`.
    """
    authority, holdouts = verification.authority, verification.evidence.holdouts
    related = {other for seal in seals for other in holdouts.related(seal.body.case_set)}
    with_quorum = [
        record
        for record in verification.claim_records
        if (present is None or record.path in present) and quorum_of(authority, record, present).met
    ]
    closed = retractions_by_claim(authority)
    claims = tuple(
        record.id
        for record in with_quorum
        if any(seal.body.case_set in related for seal in seals_under(authority, record.body))
        and all(each.id in record.body.after for each in closed.get(claim_key(record.body), ()))
    )
    follows = _best_to_follow(verification, {record.id for record in with_quorum}, set(claims))
    inherited = listed_by(verification, follows) if follows else set()
    return Spared(
        claims, tuple(each for each in claims if each not in inherited), follows.id if follows else None
    )


def _best_to_follow(verification: Verification, allowed: set[str], wanted: set[str]) -> Record[Event] | None:
    """The event that spares most of `wanted`, among those that spare nothing but what is `allowed`."""
    followers = verification.evidence.holdouts.sparing.followers
    best, most = None, 0
    queue = [(event, 0) for event in followers.get(None, ())]
    for event, inherited in queue:
        if allowed.issuperset(event.body.spares):
            count = inherited + len(wanted.intersection(event.body.spares))
            best, most = (event, count) if count > most else (best, most)
            queue += [(later, count) for later in followers.get(event.id, ())]
    return best


def listed_by(verification: Verification, event: Record[Event]) -> set[str]:
    """The claims that an event lists, itself or through the events that it follows."""
    events = {each.id: each for each in verification.evidence.holdouts.sparing.events}
    found = set(event.body.spares)
    while event.body.follows in events:
        event = events[event.body.follows]
        found.update(event.body.spares)
    return found
