"""What people did, as the model knows it. Ids and keys are only labels, and a case is its text."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property


@dataclass(frozen=True)
class Member:
    key: str
    scopes: frozenset = frozenset()
    agent: bool = False


@dataclass(frozen=True)
class Lane:
    """`theta` has the reliability that each action needs."""

    theta: dict
    budget: int | None = None
    rule: str = "replicate"
    margin: float | None = None


@dataclass(frozen=True)
class Rules:
    members: dict
    lane: Lane
    bar: Fraction
    quorum: int
    amendment_quorum: int
    self_ratify: bool
    compromised: frozenset

    @cached_property
    def names(self):
        return {member.key: name for name, member in self.members.items()}

    def lets(self, key, act):
        member = self.members.get(self.names.get(key))
        if member is None or key in self.compromised:
            return False
        if act == "seal":
            return "holdout" in member.scopes or (not member.agent and "registry" in member.scopes)
        if act == "holdout":
            return "holdout" in member.scopes
        if act in ("eval", "registry"):
            return not member.agent and act in member.scopes
        return True


@dataclass(frozen=True, eq=False)
class Record:
    id: str
    key: str


@dataclass(frozen=True, eq=False)
class State(Record):
    """The root, or an amendment. `decided` maps a kept decision to the ratifications that made it.

    `exposes` has the keys that this very amendment lists as compromised.
    """

    rules: Rules
    parents: tuple = ()
    exposes: frozenset = frozenset()
    kept: frozenset = frozenset()
    decided: dict = field(default_factory=dict)
    spares: frozenset = frozenset()

    @cached_property
    def line(self):
        return frozenset({self}).union(*(parent.line for parent in self.parents))


@dataclass(frozen=True, eq=False)
class Evidence(Record):
    """`party` is a subject or a system. `classes` maps each case to its class; the rest were refused."""

    split: str
    party: str
    classes: dict
    right: frozenset
    wrong: frozenset
    seal: Record | None

    act = "record"

    @cached_property
    def cases(self):
        return frozenset(self.classes)

    def among(self, cases, name):
        return {case for case in cases if self.classes[case] == name}


@dataclass(frozen=True, eq=False)
class Proposal(Record):
    """`target` is a tier, a class or a baseline. `knew` has the retractions and withdrawals that it cites.

    `rule` was the lane's at the time. `action` is what a license asks its reviewers for.
    """

    kind: str
    target: str
    subject: str
    cites: frozenset
    knew: frozenset
    rule: str
    action: str | None

    act = "propose"

    @property
    def claim(self):
        return self.kind, self.target, self.subject


@dataclass(frozen=True, eq=False)
class Ratification(Record):
    target: Record

    act = "eval"


@dataclass(frozen=True, eq=False)
class Retraction(Record):
    """Of a proposal; or, of evidence, a withdrawal."""

    target: Record

    act = "eval"


@dataclass(frozen=True, eq=False)
class Event(Record):
    cases: frozenset
    spares: frozenset


@dataclass(frozen=True, eq=False)
class Seal(Event):
    recipients: frozenset
    replaces: frozenset

    act = "seal"


@dataclass(frozen=True, eq=False)
class Drop(Event):
    retires: bool

    act = "seal"


@dataclass(frozen=True, eq=False)
class Scoring(Event):
    party: str

    act = "record"


@dataclass(frozen=True, eq=False)
class Reading(Event):
    act = "holdout"


@dataclass(frozen=True)
class Branch:
    """A checkout. `committed` and `leaks` are history, which only grows.

    A leak is a case, and the records of the commit that first held it.
    """

    records: frozenset
    code: str
    committed: frozenset = frozenset()
    leaks: frozenset = frozenset()


@dataclass(frozen=True)
class Requirement:
    """`target` is a tier, a class, or a baseline if one is named."""

    kind: str
    target: str | None
    action: str | None = None
