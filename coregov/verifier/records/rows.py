"""Format 2 keeps a run's rows in two files beside its evidence, which signs their digests and counts.

The list of cases is the same for every run on those cases, so it is stored once. The list of results
takes a bit or two for each row. Both are small because `require` searches all of history, every time.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Annotated, Any

import msgspec
from msgspec.structs import astuple, replace

from coregov.verifier.records.body import Count, Id
from coregov.verifier.records.canonical import Strict, plain
from coregov.verifier.records.items import Item, ItemOutcome, Share, Values, Work
from coregov.verifier.records.trials import Note


class ClassCounts(Strict, frozen=True):
    """A column for each count, with a member for each class. A suite has many, and every record is parsed."""

    names: tuple[str, ...]
    n: tuple[Count, ...]
    correct: tuple[Count, ...]
    refused: tuple[Count, ...]
    fabricated: tuple[Count, ...]

    def __post_init__(self) -> None:
        if {len(column) for column in astuple(self)} != {len(set(self.names))} or not self.names:
            raise ValueError("the columns have one member for each class")


_BY_CLASS = ClassCounts.__struct_fields__[1:]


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
    by_class: ClassCounts | None = None
    rated: Count = 0

    @classmethod
    def of(cls, metrics: Mapping[str, Any]) -> "Counts":
        rows = [
            (name, *(own[count] for count in _BY_CLASS)) for name, own in metrics.get("by_class", {}).items()
        ]
        return cls(**{**metrics, "by_class": ClassCounts(*zip(*rows, strict=True)) if rows else None})

    def metrics(self) -> dict[str, Any]:
        found: dict[str, Any] = plain(self)
        if self.by_class:
            rows = zip(*astuple(self.by_class), strict=True)
            found["by_class"] = {name: dict(zip(_BY_CLASS, own, strict=True)) for name, *own in rows}
        return found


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
    groups: tuple[str | None, ...] = ()

    def __post_init__(self) -> None:
        if not {len(self.ids), len(self.classes), len(self.groups)} <= {0, len(self.keys)}:
            raise ValueError("the columns have one member for each case")

    @classmethod
    def of(cls, items: Sequence[Item]) -> "CaseList":
        columns = (tuple(map(attrgetter(name), items)) for name in ("id", "class_", "group"))
        return cls(
            tuple(item.key for item in items), *(() if set(each) == {None} else each for each in columns)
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
    """`results` has each different result once, and `rows` gives each case's place among them.

    The places are written in binary, with as many bits each as the last place needs, and then as hex. So
    with two results, "28" is 0010 1000: up to eight cases, of which the third and the fifth have the second.

    `notes` and `sealed` are those of the evidence's measurement. `values` has a column for each metric.
    """

    results: tuple[Result, ...]
    rows: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]+(?!\n)$")]
    notes: dict[str, Note] = {}
    sealed: str | None = None
    values: dict[str, tuple[Values, ...]] = {}

    def items(self, cases: CaseList) -> tuple[Item, ...]:
        """Raises ValueError unless there is exactly one result for each case."""
        width, count = _bits_for(len(self.results)), len(cases.keys)
        bits = f"{int(self.rows, 16):0{4 * len(self.rows)}b}"
        places = [int(bits[at : at + width] or "0", 2) for at in range(0, width * count, width)]
        if not places or max(places) >= len(self.results) or self.rows != packed(places, len(self.results)):
            raise ValueError("there isn't one result for each case")
        items = tuple(
            Item(key, own.outcome, cases.id_at(row), cases.class_at(row), own.score, own.refusal, own.work)
            for row, (key, own) in enumerate(
                zip(cases.keys, map(self.results.__getitem__, places), strict=True)
            )
        )
        if cases.groups:
            items = tuple(replace(item, group=group) for item, group in zip(items, cases.groups, strict=True))
        return with_values(items, self.values)


def with_values(items: Sequence[Item], columns: Mapping[str, Sequence[Values]]) -> tuple[Item, ...]:
    """Raises ValueError unless each column has a member for each item."""
    if not columns:
        return tuple(items)
    return tuple(
        replace(item, values=dict(zip(columns, row, strict=True)))
        for item, *row in zip(items, *columns.values(), strict=True)
    )


def _bits_for(results: int) -> int:
    return max(1, (results - 1).bit_length())


def packed(places: Sequence[int], results: int) -> str:
    """The `rows` of a ResultList with so many different results. Zeros fill the last hex digit."""
    width = _bits_for(results)
    bits = "".join(f"{place:0{width}b}" for place in places)
    bits += "0" * (-len(bits) % 4)
    return f"{int(bits, 2):0{len(bits) // 4}x}"
