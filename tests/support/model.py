"""The rules for promotions on one lane, as sets and loops. This file imports nothing of coregov.

A record here says what somebody did. What an amendment keeps, and what a drop or a seal spares, is worked
out here too, and never read from the real record. Ids and keys are only labels.
"""

from dataclasses import dataclass, field, replace
from fractions import Fraction


@dataclass(frozen=True)
class Member:
    key: str
    scopes: frozenset = frozenset()
    agent: bool = False


@dataclass(frozen=True)
class Rules:
    members: dict
    bar: Fraction = Fraction(1, 2)
    quorum: int = 1
    amendment_quorum: int = 1
    self_ratify: bool = False
    compromised: frozenset = frozenset()

    def name_of(self, key):
        return next((name for name, member in self.members.items() if member.key == key), None)

    def lets(self, key, act):
        member = self.members.get(self.name_of(key))
        if member is None or key in self.compromised:
            return False
        if act == "seal":
            return "holdout" in member.scopes or (not member.agent and "registry" in member.scopes)
        if act in ("eval", "registry"):
            return not member.agent and act in member.scopes
        return True


@dataclass(frozen=True, eq=False)
class Record:
    id: str
    key: str


@dataclass(frozen=True, eq=False)
class State(Record):
    """The root, or an amendment. `decided` maps a kept decision to the rules that it was made under."""

    rules: Rules
    parents: tuple = ()
    kept: frozenset = frozenset()
    decided: dict = field(default_factory=dict)
    spares: frozenset = frozenset()

    def exposes(self):
        """The keys that this amendment is the first to list as compromised."""
        return self.rules.compromised.difference(*(parent.rules.compromised for parent in self.parents))

    def line(self):
        return {self}.union(*(parent.line() for parent in self.parents))


@dataclass(frozen=True, eq=False)
class Evidence(Record):
    split: str
    subject: str
    cases: frozenset
    right: frozenset


@dataclass(frozen=True, eq=False)
class Proposal(Record):
    """`knew` holds the retractions and withdrawals that it cites."""

    tier: str
    subject: str
    cites: frozenset
    knew: frozenset


@dataclass(frozen=True, eq=False)
class Ratification(Record):
    target: Record


@dataclass(frozen=True, eq=False)
class Retraction(Record):
    target: Record


@dataclass(frozen=True, eq=False)
class Seal(Record):
    cases: frozenset
    recipients: frozenset
    replaces: frozenset
    spares: frozenset


@dataclass(frozen=True, eq=False)
class Drop(Record):
    cases: frozenset
    spares: frozenset


@dataclass(frozen=True)
class Branch:
    """`committed` and `leaks` are history, which only grows. A leak is (cases, the records beside it)."""

    records: frozenset
    committed: frozenset = frozenset()
    leaks: frozenset = frozenset()


ACTS = {
    Evidence: "record",
    Proposal: "propose",
    Ratification: "eval",
    Seal: "seal",
    Drop: "seal",
    Retraction: "eval",
}


class View:
    """What a branch means, under its newest registry state or under the one given."""

    def __init__(self, branch, state=None):
        self.branch = branch
        ratified = [each for each in self.all(State) if self.in_force(each)]
        self.tips = [each for each in ratified if not any(each in other.parents for other in ratified)]
        self.state = state or min(self.tips, key=lambda tip: tip.id)
        self.ever = [each.rules for each in ratified]

    def all(self, kind):
        return sorted((each for each in self.branch.records if type(each) is kind), key=lambda each: each.id)

    def in_force(self, state):
        signers = [each.key for each in self.all(Ratification) if each.target is state]
        if state.parents and not any(parent.rules.lets(state.key, "registry") for parent in state.parents):
            return False
        return state in self.branch.records and all(
            self.in_force(parent)
            and len({parent.rules.name_of(key) for key in signers if parent.rules.lets(key, "registry")})
            >= parent.rules.amendment_quorum
            for parent in state.parents
        )

    @property
    def forked(self):
        return len(self.tips) > 1

    @property
    def removed(self):
        return {each for each in self.branch.committed - self.branch.records if self.person(each.key)}

    def person(self, key):
        return next(filter(None, (rules.name_of(key) for rules in self.ever)), None)

    def ever_let(self, key, act):
        return any(rules.lets(key, act) for rules in self.ever)

    def authorized_now(self, record):
        return record in self.branch.records and (
            self.state.rules.lets(record.key, ACTS[type(record)]) or record in self.state.kept
        )

    def reaches(self, proposal, rules):
        people = {
            self.person(each.key)
            for each in self.all(Ratification)
            if each.target is proposal and self.authorized_now(each)
        }
        return len(people - (set() if rules.self_ratify else {self.person(proposal.key)})) >= rules.quorum

    def has_quorum(self, proposal):
        earlier = self.state.decided.get(proposal)
        return self.authorized_now(proposal) and (
            self.reaches(proposal, self.state.rules)
            or (earlier is not None and self.reaches(proposal, earlier))
        )

    def with_quorum(self):
        return frozenset(each for each in self.all(Proposal) if self.has_quorum(each))

    def retractions(self):
        return [
            each
            for each in self.all(Retraction)
            if self.ever_let(each.key, "eval")
            or (type(each.target) is Proposal and self.person(each.key) == self.person(each.target.key))
        ]

    def retracted(self, proposal):
        return any(
            type(each.target) is Proposal
            and (each.target.tier, each.target.subject) == (proposal.tier, proposal.subject)
            and each not in proposal.knew
            for each in self.retractions()
        )

    def drops(self):
        return [each for each in self.all(Drop) if self.ever_let(each.key, "seal")]

    def in_service(self):
        seals = [each for each in self.all(Seal) if self.authorized_now(each)]
        return [each for each in seals if not any(each in other.replaces for other in seals)]

    def leaked(self):
        """The cases that are in history, and that nobody has signed for."""
        dropped = frozenset().union(*(each.cases for each in self.drops()))
        return frozenset().union(*(cases for cases, _ in self.branch.leaks)) - dropped

    def holdout_is_clean(self, proposal, cases):
        seals = [each for each in self.all(Seal) if self.authorized_now(each)]
        own = [each for each in seals if each.cases == cases]
        later = [each for each in seals if each.replaces.intersection(own)]
        served = all(proposal in each.spares for each in later) if later else len(self.in_service()) == 1
        readers = frozenset().union(*(each.recipients for each in own))
        read = any(readers & each.exposes() and proposal not in each.spares for each in self.state.line())
        return bool(own) and served and not read and not cases & self.leaked()

    def gate(self, proposal):
        withdrawn = {each.target for each in self.retractions()}
        excused = {
            each.target for each in self.retractions() if each in proposal.knew and self.authorized_now(each)
        }
        lost = frozenset().union(
            *(
                each.cases
                for each in self.drops()
                if proposal not in each.spares or not self.authorized_now(each)
            )
        )
        for split in ["public"] + ["holdout"] * (proposal.tier == "audit-passed"):
            pieces = [
                each
                for each in self.all(Evidence)
                if (each.split, each.subject) == (split, proposal.subject)
                and self.ever_let(each.key, "record")
            ]
            cited = [each for each in pieces if each in proposal.cites]
            if not cited or any(each in withdrawn or not self.authorized_now(each) for each in cited):
                return False
            if split == "holdout" and not self.holdout_is_clean(proposal, cited[0].cases):
                return False
            # All evidence for a subject counts, even on another holdout, where this one's drops don't bear.
            for each in pieces:
                right = each.right - lost if each.cases & cited[0].cases else each.right
                if each not in excused and Fraction(len(right), len(each.cases)) < self.state.rules.bar:
                    return False
        return True

    def state_of(self, proposal):
        if not self.authorized_now(proposal):
            return None
        if self.retracted(proposal):
            return "retracted"
        if not self.has_quorum(proposal):
            return "pending"
        return "accepted" if self.gate(proposal) and not self.forked and not self.removed else "lapsed"


def _with_quorum_among(view, records):
    then = View(view.branch, view.state)
    then.branch = replace(view.branch, records=records & view.branch.records)
    return then.with_quorum()


def amendment(branch, identifier, key, rules, good=frozenset()):
    """The state that follows the branch's newest ones. `good` holds the records at `--good`."""
    before = [View(branch, tip) for tip in View(branch).tips]
    state = State(identifier, key, rules, tuple(view.state for view in before))
    kept = {
        record
        for record in branch.records
        if type(record) in ACTS
        and all(view.authorized_now(record) for view in before)
        and not rules.lets(record.key, ACTS[type(record)])
        and (record.key not in state.exposes() or record in good)
    }
    # Earlier keeps stand, but for those that were made before a key was known to be compromised.
    for parent in state.parents:
        kept |= {each for each in parent.kept if each.key not in rules.compromised - parent.rules.compromised}
    state = replace(state, kept=frozenset(kept))
    after = View(branch, state)
    decided = {proposal: under for parent in state.parents for proposal, under in parent.decided.items()}
    for proposal in frozenset.intersection(*(view.with_quorum() for view in before)):
        under = decided.get(proposal, min((each.rules for each in state.parents), key=lambda r: r.quorum))
        if not after.has_quorum(proposal) and after.reaches(proposal, under):
            decided[proposal] = under
    return replace(state, decided=decided, spares=_with_quorum_among(before[0], good))


def drop(branch, identifier, key, cases, leaks):
    """It spares a claim whose proposal and quorum were there in each commit that leaked these cases."""
    view = View(branch)
    earlier = (_with_quorum_among(view, beside) for leaked, beside in leaks if leaked & cases)
    return Drop(identifier, key, cases, view.with_quorum().intersection(*earlier))


def seal(branch, identifier, key, cases, recipients):
    view = View(branch)
    return Seal(identifier, key, cases, recipients, frozenset(view.in_service()), view.with_quorum())
