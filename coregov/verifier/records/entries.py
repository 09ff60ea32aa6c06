"""The entries of the registry, one type for each section."""

import posixpath
from typing import Annotated, Literal, get_args

import msgspec

from coregov.verifier.records.body import Id, Name, Text
from coregov.verifier.records.canonical import Strict, composed, digest
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.items import Share

Scope = Literal["eval", "registry", "holdout"]
VerdictRule = Literal["decide", "replicate", "no-regression"]
Action = Literal["practice", "propose", "serve"]
Assurance = Literal["reported", "measured", "reproduced"]
LEVELS: tuple[Assurance, ...] = get_args(Assurance)
OpenSplit = Literal["dev", "public", "practice"]
Bar = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Quorum = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Some = msgspec.Meta(min_length=1)


class Policy(Strict, frozen=True):
    """`amendment_quorum` and `self_ratify` follow the number of reviewers unless they are set."""

    quorum: Quorum = 1
    amendment_quorum: Quorum | None = None
    self_ratify: bool | None = None
    required_shapes: tuple[Name, ...] = ()


class Reviewer(Strict, frozen=True):
    """A person. `recipients` are `age1…` keys that open holdouts beside the signing keys."""

    keys: Annotated[tuple[str, ...], Some]
    scopes: tuple[Scope, ...] = ("eval",)
    domains: tuple[str, ...] = ("*",)
    recipients: tuple[str, ...] = ()


class Agent(Strict, frozen=True):
    """A program. It records evidence and proposes, and never ratifies or amends."""

    keys: Annotated[tuple[str, ...], Some]
    scopes: tuple[Literal["holdout"], ...] = ()
    domains: tuple[str, ...] = ("*",)
    recipients: tuple[str, ...] = ()


class Shape(Strict, frozen=True):
    rules: Annotated[tuple[str, ...], Some]
    fallback: dict[str, str] = {}


class ClassTheta(Strict, frozen=True):
    practice: Bar | None = None
    propose: Bar | None = None
    serve: Bar | None = None


class Theta(Strict, frozen=True, omit_defaults=False):
    """The reliability that each action needs. It is always written out."""

    practice: Bar = 0.0
    propose: Bar = 0.85
    serve: Bar = 0.99
    classes: dict[str, ClassTheta] = {}

    def needed(self, class_name: str, action: Action) -> float:
        entries = (own for name, own in self.classes.items() if composed(name) == composed(class_name))
        bars: list[float] = [bar for own in entries if (bar := getattr(own, action)) is not None]
        return max(bars, default=float(getattr(self, action)))


class Pins(Strict, frozen=True):
    """The test that reviewers fixed: the digest of each split's cases, and git's id of each pinned file."""

    cases: dict[OpenSplit, Id] = {}
    files: dict[str, str] = {}


class MetricSpec(Strict, frozen=True, rename={"source": "from"}):
    """A number that each row has, such as a rating or a latency.

    `from` is its column, dotted path or scorer, and is its name unless given. With no `better`, higher is,
    unless the log says otherwise.
    """

    source: Text | None = None
    range: tuple[float, float] | None = None
    better: Literal["higher", "lower"] | None = None


class Lane(Strict, frozen=True):
    """One evaluation: what is measured, on which cases, against which shape.

    `init` and amendments write `pins`, for a lane from `measured` up and for a domain's expert lane. A lane
    that has them is run in a sandbox, and its holdout's rows are sealed. They also write `primary`, the first
    of several `metrics`, since a record keeps no order.
    """

    shape: Name
    subject: Annotated[tuple[Text, ...], Some]
    input: Text | Annotated[tuple[Text, ...], Some] = "input"
    answer: Text = "answer"
    match: Literal["exact", "number"] = "exact"
    cases: dict[OpenSplit, Text] = {}
    run: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 60.0
    model: Text | None = None
    select: Text | None = None
    columns: dict[str, str] = {}
    holdout: Literal["sealed", "external"] = "sealed"
    fingerprints: Literal["public", "sealed"] = "public"
    budget: Quorum | None = None
    rule: VerdictRule = "replicate"
    min_effect: Share = 0.05
    alpha: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.05
    margin: Annotated[float, msgspec.Meta(gt=0, lt=1)] | dict[str, float | str] | None = None
    theta: Theta = msgspec.field(default_factory=Theta)
    coverage: Share = 0.0
    zero_wrong: bool = True
    assurance: Assurance | None = None
    pinned: tuple[Text, ...] = ()
    network: tuple[Text, ...] = ()
    env: tuple[Text, ...] = ()
    sandbox: bool = True
    pins: Pins | None = None
    artifacts: tuple[Text, ...] = ()
    harness: tuple[str, ...] = ()
    metrics: dict[str, MetricSpec] = {}
    primary: Text | None = None
    by_class: bool = False
    noisy: bool = False
    max_errors: Bar | None = None

    @property
    def command(self) -> tuple[str, ...]:
        """What coregov starts to measure it."""
        return self.run or self.harness

    @property
    def paths(self) -> tuple[str, ...]:
        """All of the subject that git holds: its own paths, and the checksums of its artifacts."""
        return (*self.subject, *map(checksums_of, self.artifacts))

    @property
    def counts_suffice(self) -> bool:
        """Whether coregov's runs give right-or-wrong rows, each of which stands alone."""
        return not (self.harness or self.metrics or self.noisy or self.by_class or "group" in self.columns)

    @property
    def level(self) -> Assurance:
        """What its claims have to reach."""
        return self.assurance or "reported"

    @property
    def scoring(self) -> str:
        """The digest of all that turns a reply into an outcome, apart from the cases."""
        parts = [self.pins.files if self.pins else {}, self.input, self.answer, self.match]
        if self.counts_suffice and self.max_errors is None:
            return digest(parts)
        return digest([*parts, self.select, self.columns, self.metrics, self.noisy, self.max_errors])


def checksums_of(artifact: str) -> str:
    return f"{posixpath.normpath(artifact)}.sha256"


class Domain(Strict, frozen=True):
    lanes: Annotated[tuple[Name, ...], Some]
    expert: Expert | None = None


EntryValue = Policy | Reviewer | Agent | Shape | Lane | Domain
SECTIONS: dict[str, type[EntryValue]] = {
    "policy": Policy,
    "reviewers": Reviewer,
    "agents": Agent,
    "shapes": Shape,
    "lanes": Lane,
    "domains": Domain,
}
