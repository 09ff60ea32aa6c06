"""Which records count, given a line of registry states.

A record that grants counts only if `grants`: its signer may sign it now, or an amendment keeps it.
A record that takes away counts if `takes`: its signer could ever have signed it.
Neither holds for a record that an amendment voids.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.keys import parse_public_key
from coregov.verifier.records.proposals import Retraction
from coregov.verifier.records.registry import Amendment
from coregov.verifier.trust.lineage import State
from coregov.verifier.trust.record_index import RecordIndex
from coregov.verifier.trust.rights import objection


class Authority:
    """`history` has parents before children. `state` is the one in force."""

    def __init__(self, index: RecordIndex, history: Sequence[State], state: State) -> None:
        self.records = index
        self.history = history
        self.state = state
        self.registry = state.registry
        self.root = history[0].id
        self.amendments = [
            (each, each.record.body) for each in history if isinstance(each.record.body, Amendment)
        ]
        self.void = frozenset(each for _, amendment in self.amendments for each in amendment.void)
        self._granting: dict[str, bool] = {}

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

    def authorized_now(self, record: Record[Body]) -> bool:
        if record.id not in self._granting:
            if record.id in self._kept:
                counts = self.ever_authorized(record)
            else:
                counts = record.id not in self.void and self.objection(record.signer, record.body) is None
            self._granting[record.id] = counts
        return self._granting[record.id]
