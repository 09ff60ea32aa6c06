"""Which records count, given a line of registry states.

A record that helps a claim counts only if it is `authorized_now`: its signer may sign it under the registry
in force, or an amendment keeps it. So someone who has left can't add to the past.
A record that harms a claim counts if it was `ever_authorized`. So removing its signer doesn't undo it.
Neither holds for a record that an amendment voids.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.keys import parse_public_key
from coregov.verifier.records.proposals import ClaimBody, Retraction
from coregov.verifier.records.registry import Amendment
from coregov.verifier.trust.lineage import State
from coregov.verifier.trust.record_index import RecordIndex
from coregov.verifier.trust.rights import objection


class Authority:
    """`history` has parents before children. `state` is the one in force.

    Unless `void` is given, it is what the amendments in `history` void.
    """

    def __init__(
        self, records: RecordIndex, history: Sequence[State], state: State, void: frozenset[str] | None = None
    ) -> None:
        self.records = records
        self.history = history
        self.state = state
        self.registry = state.registry
        self.root = history[0].id
        self.amendments = [
            (each, each.record.body) for each in history if isinstance(each.record.body, Amendment)
        ]
        voided = frozenset(each for _, amendment in self.amendments for each in amendment.void)
        self.void = voided if void is None else void
        self._authorized_now: dict[str, bool] = {}

    @cached_property
    def people(self) -> Mapping[str, str]:
        """The latest name of every key that was ever registered.

        A new name takes a person's old keys along.
        """
        people: dict[str, str] = {}
        for state in self.history:
            now = {key: member.name for key, member in state.registry.holders.items()}
            names = set(now.values())
            renamed = {people[key]: now[key] for key in now if key in people and people[key] not in names}
            people = {key: renamed.get(name, name) for key, name in people.items()} | now
        return people

    @cached_property
    def owners(self) -> Mapping[str, str]:
        """The name behind each signing key and age recipient that was ever registered, by its text."""
        return {
            key: self.people[parse_public_key(key if key in member.entry.keys else member.entry.keys[0]).id]
            for state in self.history
            for member in state.registry.members
            for key in (*member.entry.keys, *member.entry.recipients)
        }

    def name(self, key: str) -> str:
        return self.people.get(key) or f"key {short(key)}"

    @cached_property
    def compromises(self) -> Mapping[str, list[str]]:
        """The amendments that list each compromised signing key, by key id."""
        registered = {
            key: parse_public_key(key).id
            for state in self.history
            for member in state.registry.members
            for key in member.entry.keys
        }
        found: dict[str, list[str]] = {}
        for state, amendment in self.amendments:
            for key in registered.keys() & amendment.compromised:
                found.setdefault(registered[key], []).append(state.id)
        return found

    @cached_property
    def _kept(self) -> frozenset[str]:
        # A keep of a compromised key's record stands only if it was made in the knowledge of that.
        return frozenset(
            kept
            for state, amendment in self.amendments
            for kept in amendment.keeps
            if kept in self.records.by_id
            and state.lineage.issuperset(self.compromises.get(self.records.by_id[kept].signer, ()))
        )

    @cached_property
    def decisions(self) -> Mapping[str, list[tuple[str, ...]]]:
        """For each proposal, the sets of ratifications that amendments keep as its quorum."""
        found: dict[str, list[tuple[str, ...]]] = {}
        for _, amendment in self.amendments:
            for proposal, ratifications in amendment.decisions.items():
                found.setdefault(proposal, []).append(ratifications)
        return found

    def ever_held_holdouts(self, key: str) -> bool:
        """Whether a key has had the `holdout` scope in some state."""
        holders = (state.registry.holders.get(key) for state in self.history)
        return any(member and member.has("holdout") for member in holders)

    def ever_reviewer(self, key: str) -> bool:
        holders = (state.registry.holders.get(key) for state in self.history)
        return any(member and member.is_reviewer for member in holders)

    def objection(self, key: str, body: Body) -> str | None:
        """Why the registry in force doesn't let this key sign this body."""
        return None if self._own(key, body) else objection(self.registry, key, body, self.records)

    def _own(self, key: str, body: Body) -> bool:
        """Whether this is a proposer retracting their own proposal, perhaps with a newer key."""
        proposal = self.records.by_id.get(body.proposal) if isinstance(body, Retraction) else None
        return proposal is not None and key in self.people and self.name(proposal.signer) == self.name(key)

    def ever_authorized(self, record: Record[Body]) -> bool:
        return record.id not in self.void and (
            self._own(record.signer, record.body)
            or any(
                objection(state.registry, record.signer, record.body, self.records) is None
                for state in reversed(self.history)
            )
        )

    @cached_property
    def _format_1_claims_kept(self) -> frozenset[str] | None:
        """What the first state in format 2 keeps, or None while all states are in format 1."""
        newer = {state.id for state in self.history if state.record.format > 1}
        firsts = (body for state, body in self.amendments if state.lineage & newer == {state.id})
        return frozenset(kept for body in firsts for kept in body.keeps) if newer else None

    def outdated(self, record: Record[Body]) -> bool:
        """Whether this is a format 1 claim that came after the registry moved to format 2.

        Were it to count, an old coregov would be a way round every rule that is newer than it.
        """
        kept = self._format_1_claims_kept
        return (
            record.format == 1
            and isinstance(record.body, ClaimBody)
            and kept is not None
            and record.id not in kept
        )

    def why_not_authorized(self, record: Record[Body]) -> str | None:
        """Why a record isn't `authorized_now`, or None if it is."""
        if record.id in self.void:
            return "an amendment voids it"
        if self.outdated(record):
            return "it is in format 1, and the registry has moved to format 2"
        if record.id in self._kept and self.ever_authorized(record):
            return None
        return self.objection(record.signer, record.body)

    def authorized_now(self, record: Record[Body]) -> bool:
        if record.id not in self._authorized_now:
            self._authorized_now[record.id] = self.why_not_authorized(record) is None
        return self._authorized_now[record.id]
