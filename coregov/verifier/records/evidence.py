"""Evidence: how one subject, or one other system, did on one split of one lane."""

import datetime
from typing import Annotated, Any, Literal

import msgspec

from coregov.verifier.records.body import Body, Id, Name, Text
from coregov.verifier.records.items import Item, Source, Split
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.rows import Rows
from coregov.verifier.records.sealed_rows import Published, SealedRows
from coregov.verifier.records.trials import Measurement


class Evidence(Body, frozen=True, tag="evidence"):
    """Aggregate `metrics` or rows; about a `subject` or a `system`; with a `source` or a `measurement`.

    Format 1 signs the rows themselves, as `items`. Format 2 signs `rows`, which names their files. The
    verifier holds both kinds as `rows`, and gets the `items` from its RowStore when a gate needs them.

    `keyed` says what the items' keys are: digests of their inputs, digests of their ids, or rows of
    `seal`. `again` cites the withdrawals of the same results, which makes this a new record.

    On a pinned lane's holdout the rows are `sealed`, and an attempt that met the bars has what it
    `published`. Evidence that `restates` another has the same rows, judged by today's drops and bars.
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
    rows: Rows | None = None
    date: datetime.date | None = None
    sealed: SealedRows | None = None
    published: Published | None = None
    restates: Id | None = None

    @property
    def party(self) -> Party:
        return Party(self.subject, self.system)

    @property
    def logged(self) -> Source | None:
        """What a tool's logs say of the run, whoever started the tool."""
        return self.measurement.logs if self.measurement else self.source

    def __post_init__(self) -> None:
        for names in (
            ("subject", "system"),
            ("metrics", "items", "rows", "sealed"),
            ("source", "measurement"),
        ):
            if sum(getattr(self, name) is not None for name in names) != 1:
                raise ValueError(f"evidence has exactly one of `{'` and `'.join(names)}`")
        has_rows = self.metrics is None
        if has_rows != (self.keyed is not None):
            raise ValueError("rows and `keyed` go together")
        if self.seal is not None and self.split != "holdout":
            raise ValueError("only holdout evidence names a seal")
        if (self.keyed == "row") != (has_rows and self.seal is not None):
            raise ValueError("items are keyed by row exactly when they are about a seal")
        if self.measurement is not None and not (has_rows and self.subject):
            raise ValueError("measured evidence has items and a subject")
        if (self.sealed and not self.seal) or ((self.published or self.restates) and not self.sealed):
            raise ValueError("sealed rows are of a seal, and only they are published or restated")
        if self.restates and not self.published:
            raise ValueError("a restatement publishes totals")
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
