"""Format 2 keeps a run's rows in two files beside its evidence, which signs their digests and counts.

The list of cases is the same for every run on those cases, so it is stored once. The list of results
takes about a byte for each row.
"""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from coregov.verifier.records.body import Count, Id
from coregov.verifier.records.canonical import Strict
from coregov.verifier.records.items import Item, ItemOutcome, Share, Work
from coregov.verifier.records.trials import Note


class Counts(Strict, frozen=True):
    """What `derive_metrics` gives for the rows. It is typed so that no signer can hand a gate nonsense."""

    total: Annotated[int, msgspec.Meta(ge=1)]
    correct: Count
    passed: Count
    wrong: Count
    refused: Count
    errors: Count
    accuracy: Share
    unchecked: Count = 0
    dropped: Count = 0
    by_class: dict[str, dict[str, Count]] = {}


class Rows(Strict, frozen=True):
    """What evidence signs of its rows: the digests of a CaseList and a ResultList, and their counts."""

    cases: Id
    results: Id
    counts: Counts


class CaseList(Strict, frozen=True):
    """A column for each field that is the case's own. A column with no value in it is left out."""

    keys: tuple[str, ...]
    ids: tuple[str | None, ...] = ()
    classes: tuple[str | None, ...] = ()

    def __post_init__(self) -> None:
        if not {len(self.ids), len(self.classes)} <= {0, len(self.keys)}:
            raise ValueError("the columns have one member for each case")

    @classmethod
    def of(cls, items: Sequence[Item]) -> "CaseList":
        ids, classes = tuple(item.id for item in items), tuple(item.class_ for item in items)
        return cls(
            tuple(item.key for item in items),
            () if set(ids) == {None} else ids,
            () if set(classes) == {None} else classes,
        )

    def id_at(self, row: int) -> str | None:
        return self.ids[row] if self.ids else None

    def class_at(self, row: int) -> str | None:
        return self.classes[row] if self.classes else None


class Result(Strict, frozen=True):
    outcome: ItemOutcome
    score: Share | None = None
    refusal: str | None = None
    work: Work | None = None


class ResultList(Strict, frozen=True):
    """`rows` gives each case's place in `results`, in hex. "0010" is four cases, of which the third differs.

    `notes` and `sealed` are those of the evidence's measurement.
    """

    results: tuple[Result, ...]
    rows: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]+(?!\n)$")]
    notes: dict[str, Note] = {}
    sealed: str | None = None

    def items(self, cases: CaseList) -> tuple[Item, ...]:
        """Raises ValueError unless there is exactly one result for each case."""
        width = digits_for(len(self.results))
        places = [int(self.rows[at : at + width], 16) for at in range(0, len(self.rows), width)]
        if len(self.rows) != width * len(cases.keys) or max(places) >= len(self.results):
            raise ValueError("there isn't one result for each case")
        return tuple(
            Item(key, own.outcome, cases.id_at(row), cases.class_at(row), own.score, own.refusal, own.work)
            for row, (key, own) in enumerate(
                zip(cases.keys, map(self.results.__getitem__, places), strict=True)
            )
        )


def digits_for(results: int) -> int:
    """How many hex digits each row takes, where there are so many different results."""
    return len(f"{results - 1:x}")
