"""Who may sign, and which records count, as docs/registry.md has it."""

from collections import defaultdict
from functools import cached_property

from support.model_records import Proposal, Ratification, Retraction, State


class Trust:
    """What some records mean under a pin: in their newest registry state, or in the one given."""

    def __init__(self, records, pin, state=None):
        self.records, self.pin = records, pin
        self.all, self.ratifications = defaultdict(list), defaultdict(list)
        for record in records:
            self.all[type(record)].append(record)
        for each in self.all[Ratification]:
            self.ratifications[each.target].append(each)
        approved = set(filter(self._approved, self.all[State]))
        self.in_force = {each for each in approved if each.line <= approved}
        self.pin_missing = pin not in self.in_force
        pinned = [each for each in self.in_force if pin in each.line or self.pin_missing]
        self.tips = [each for each in pinned if not any(each in other.parents for other in pinned)]
        # Until a fork is joined, only what its sides agree on is in force.
        shared = frozenset.intersection(*(tip.line for tip in self.tips))
        self.state = state or max(shared, key=lambda each: len(each.line))
        self.rules = self.state.rules
        self.ever = [each.rules for each in self.state.line]
        self.people = {key: name for rules in self.ever for key, name in rules.names.items()}

    def _approved(self, state):
        def agrees(rules):
            signers = [each.key for each in self.ratifications[state] if rules.lets(each.key, "registry")]
            return len({rules.names[key] for key in signers}) >= rules.amendment_quorum

        before = [parent.rules for parent in state.parents]
        return not before or (
            any(each.lets(state.key, "registry") for each in before) and all(map(agrees, before))
        )

    def authorized_now(self, record):
        """Whether a record grants."""
        return record in self.records and (
            self.rules.lets(record.key, record.act) or record in self.state.kept
        )

    def ever_authorized(self, record):
        """Whether a record takes away."""
        return any(rules.lets(record.key, record.act) for rules in self.ever)

    def votes(self, proposal):
        return frozenset(filter(self.authorized_now, self.ratifications[proposal]))

    def enough(self, proposal, votes):
        """Whether these ratifications are a quorum, by today's policy or as a decision that was kept."""
        people = {self.people[each.key] for each in votes}
        if not self.rules.self_ratify:
            people.discard(self.people.get(proposal.key))
        decided = self.state.decided.get(proposal)
        return len(people) >= self.rules.quorum or (decided is not None and decided <= votes)

    @cached_property
    def with_quorum(self):
        live = filter(self.authorized_now, self.all[Proposal])
        return frozenset(each for each in live if self.enough(each, self.votes(each)))

    def with_quorum_among(self, records):
        return frozenset(
            each for each in self.with_quorum & records if self.enough(each, self.votes(each) & records)
        )

    @cached_property
    def retractions(self):
        def own(each):
            name = self.people.get(each.key)
            return type(each.target) is Proposal and name and name == self.people.get(each.target.key)

        return [each for each in self.all[Retraction] if self.ever_authorized(each) or own(each)]

    def retracted(self, proposal):
        return any(
            type(each.target) is Proposal
            and each.target in self.records
            and self.ever_authorized(each.target)
            and each.target.claim == proposal.claim
            and each not in proposal.knew
            for each in self.retractions
        )
