"""Claims, and what reviewers say about them.

Each claim's `after` cites the retractions that it follows and the withdrawals that it relies on.
"""

import datetime
from collections.abc import Hashable, Iterator
from typing import Annotated, Any, Literal, get_args

from coregov.verifier.records.body import Body, Count, Id, Name, Text, short
from coregov.verifier.records.canonical import Strict
from coregov.verifier.records.entries import Some
from coregov.verifier.records.sealed_rows import PairedTable

Tier = Literal["benchmarked", "audit-passed", "expert"]
TIERS: tuple[Tier, ...] = get_args(Tier)
ScoredSplit = Literal["public", "holdout"]


class Party(Strict, frozen=True):
    """Who was measured: a subject of this repository, or some other system."""

    subject: Id | None = None
    system: Text | None = None

    def __post_init__(self) -> None:
        if (self.subject is None) == (self.system is None):
            raise ValueError("exactly one of `subject` and `system` is given")

    def __str__(self) -> str:
        return f"system {self.system}" if self.subject is None else f"subject {short(self.subject)}"


class Promotion(Body, frozen=True, tag="promotion"):
    """A domain has reached a tier. `evidence` and `metrics` go by lane, then by split."""

    domain: Name
    tier: Tier
    revision: Text
    subjects: Annotated[dict[Name, Id], Some]
    evidence: dict[Name, dict[ScoredSplit, Id]]
    metrics: dict[Name, dict[ScoredSplit, dict[str, Any]]]
    digest: Id
    after: tuple[Id, ...] = ()

    @property
    def target(self) -> tuple[str, ...]:
        return ("promotion", self.domain, self.tier)

    @property
    def parties(self) -> list[Party]:
        """Everyone whose evidence bears on the claim."""
        return list(map(Party, self.subjects.values()))

    @property
    def title(self) -> str:
        return f"{self.domain} is {self.tier}"

    def cited(self) -> Iterator[str]:
        return (piece for splits in self.evidence.values() for piece in splits.values())


class Covered(Strict, frozen=True):
    """An answer that no gold has confirmed, with the size of the tether when it was admitted."""

    key: str
    check: Literal["convergent"]
    count: Count


class _OnOneLane(Body, frozen=True):
    lane: Name
    subject: Id

    @property
    def subjects(self) -> dict[str, str]:
        return {self.lane: self.subject}


class License(_OnOneLane, frozen=True, tag="license", rename={"class_": "class"}):
    """A class of problems may be served. The numbers are those of the cited practice.

    `action` is the most that reviewers allow by ratifying it. Format 1 has none, and allows what the cited
    practice earns. From `measured` up it also cites a run on the `holdout`, and one on `public` if there is
    one.
    """

    class_: Text
    evidence: Annotated[tuple[Id, ...], Some]
    correct: Count
    wrong: Count
    refused: Count
    reliability: float
    provisional: bool = False
    covers: tuple[Covered, ...] = ()
    after: tuple[Id, ...] = ()
    action: Literal["propose", "serve"] | None = None
    holdout: Id | None = None
    public: Id | None = None

    @property
    def target(self) -> tuple[str, ...]:
        return ("license", self.lane, self.class_)

    @property
    def parties(self) -> list[Party]:
        return [Party(self.subject)]

    @property
    def title(self) -> str:
        return f"{self.lane}/{self.class_} is licensed{' provisionally' if self.provisional else ''}"

    def cited(self) -> Iterator[str]:
        return filter(None, (*self.evidence, self.public, self.holdout))


class Pair(Strict, frozen=True):
    baseline: Id
    candidate: Id


class Change(_OnOneLane, frozen=True, tag="change"):
    """This subject beats a baseline, or is no worse.

    Where the holdout's rows are sealed, it has their `table`.
    """

    baseline: Party
    evidence: Annotated[dict[ScoredSplit, Pair], Some]
    verdict: Literal["ELEVATE", "NOT-WORSE"]
    after: tuple[Id, ...] = ()
    table: PairedTable | None = None

    @property
    def target(self) -> tuple[str, ...]:
        return ("change", self.lane, self.baseline.subject or "", self.baseline.system or "")

    @property
    def parties(self) -> list[Party]:
        return [Party(self.subject), self.baseline]

    @property
    def title(self) -> str:
        return f"{self.lane} {'beats' if self.verdict == 'ELEVATE' else 'is no worse than'} {self.baseline}"

    def cited(self) -> Iterator[str]:
        return (piece for pair in self.evidence.values() for piece in (pair.baseline, pair.candidate))


ClaimBody = Promotion | License | Change


def claim_key(body: ClaimBody) -> Hashable:
    """Proposals with one key make one claim, and a retraction closes them together."""
    return body.target, tuple(sorted(body.subjects.items()))


class Ratification(Body, frozen=True, tag="ratification"):
    """`audited` are the seals that the signer opened and audited.

    `replayed`: they ran the subject again on all that the claim cites. Where some of that is imported,
    `reran` lists the rest. Format 1 says `replayed` for both.
    """

    proposal: Id
    replayed: bool = False
    audited: tuple[Id, ...] = ()
    date: datetime.date | None = None
    reran: tuple[Id, ...] = ()


class Retraction(Body, frozen=True, tag="retraction"):
    proposal: Id
    why: Text
