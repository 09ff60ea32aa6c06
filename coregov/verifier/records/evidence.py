"""Evidence: how one subject, or one other system, did on one split of one lane."""

from typing import Annotated, Any, Literal

import msgspec

from coregov.verifier.records.body import Body, Id, Name, Text
from coregov.verifier.records.items import Item, Source, Split
from coregov.verifier.records.trials import Measurement


class Evidence(Body, frozen=True, tag="evidence"):
    """Aggregate `metrics` or `items`; about a `subject` or a `system`; with a `source` or a `measurement`.

    `keyed` says what the items' keys are: digests of their inputs, digests of their ids, or rows of
    `seal`. `again` cites the withdrawals of the same results, which makes this a new record.
    """

    lane: Name
    split: Split
    subject: Id | None = None
    system: Text | None = None
    metrics: Annotated[dict[str, Any], msgspec.Meta(min_length=1)] | None = None
    items: Annotated[tuple[Item, ...], msgspec.Meta(min_length=1)] | None = None
    keyed: Literal["input", "id", "row"] | None = None
    seal: Id | None = None
    source: Source | None = None
    measurement: Measurement | None = None
    again: tuple[Id, ...] = ()

    def __post_init__(self) -> None:
        for one, other in (("subject", "system"), ("metrics", "items"), ("source", "measurement")):
            if (getattr(self, one) is None) == (getattr(self, other) is None):
                raise ValueError(f"evidence has exactly one of `{one}` and `{other}`")
        if (self.items is None) != (self.keyed is None):
            raise ValueError("`items` and `keyed` go together")
        if self.seal is not None and self.split != "holdout":
            raise ValueError("only holdout evidence names a seal")
        if (self.keyed == "row") != (self.items is not None and self.seal is not None):
            raise ValueError("items are keyed by row exactly when they are about a seal")
        if self.measurement is not None and (self.items is None or self.subject is None):
            raise ValueError("measured evidence has items and a subject")
        if self.items is None:
            return
        if len({item.key for item in self.items}) != len(self.items):
            raise ValueError("two items have one key")
        if self.split == "holdout" and any(item.work or item.id for item in self.items):
            raise ValueError("holdout evidence holds no text")


class Withdrawal(Body, frozen=True, tag="withdrawal"):
    """A reviewer's word that a piece of evidence was a mistake."""

    lane: Name
    evidence: Id
    why: Text
