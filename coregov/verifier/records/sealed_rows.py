"""What a pinned lane records of a run on its holdout.

The rows are encrypted, since they give answers away.

They are padded to a size that depends only on the number of cases and metrics, on how they were scored, and
on the mean number of repeats, rounded up to a power of two. An attempt that passes publishes its totals,
what its classes passed, the drops that it goes by, each metric's three figures to three digits, and the
other attempts that it covers.
"""

from typing import Annotated

import msgspec

from coregov import limits
from coregov.verifier.records.body import Count, Id
from coregov.verifier.records.canonical import Strict
from coregov.verifier.records.items import ItemOutcome, Share
from coregov.verifier.records.rows import Counts
from coregov.verifier.records.trials import Note

Cases = Annotated[int, msgspec.Meta(ge=1, le=limits.SEALED_CASES)]


class SealedRows(Strict, frozen=True):
    """`file` is the digest of a Ciphertext among the files of rows, and `digest` that of its salted content.

    `access` is the record that was written before the run. A `baseline` is there only to be compared with.
    """

    file: Id
    digest: Id
    access: Id
    baseline: bool = False


class Ciphertext(Strict, frozen=True):
    """An age file for the seal's `rows_key`. Its size doesn't depend on the results."""

    age: str


class Cell(Strict, frozen=True):
    """So many cases of an expert lane came out alike. `baselines` has an outcome for each run of one."""

    cases: Cases
    outcome: ItemOutcome
    note: Note
    baselines: tuple[ItemOutcome, ...] = ()


class Summary(Strict, frozen=True):
    mean: float | None
    median: float | None
    p95: float | None


class Published(Strict, frozen=True):
    """All that an attempt which met the bars gives away. `totals` are as they stand after `drops`.

    Of the classes it says only what they passed, at the bound of `level` if there is one: the shape's
    `rules` about them; the highest of the lane's θ that each `cleared`, at the lane's `coverage`; and which
    are `clean` of wrong answers. An expert lane adds `cells`, beside the runs in `baselines`.

    Where the lane's counts don't suffice, `rules` has each rule, and `summaries` each metric. `covers` are
    the subject's other attempts that this accounts for: pooled with it, or too full of errors to count.
    """

    totals: Counts
    level: Share | None = None
    rules: tuple[str, ...] = ()
    cleared: dict[str, Share] = {}
    coverage: Share = 0.0
    clean: tuple[str, ...] = ()
    drops: tuple[Id, ...] = ()
    cells: tuple[Cell, ...] = ()
    baselines: tuple[Id, ...] = ()
    summaries: dict[str, Summary] = {}
    covers: tuple[Id, ...] = ()

    def __post_init__(self) -> None:
        totals = self.totals
        parts = totals.correct + totals.wrong + totals.refused + totals.errors + totals.dropped + totals.rated
        if totals.by_class or totals.total > limits.SEALED_CASES or parts != totals.total:
            raise ValueError("the totals add up, and are of no class")
        if self.cells and (
            sum(cell.cases for cell in self.cells) != totals.total
            or sum(cell.cases for cell in self.cells if cell.outcome == "correct") != totals.correct
            or {len(cell.baselines) for cell in self.cells} != {len(self.baselines)}
        ):
            raise ValueError("the cells give the totals, and have an outcome for each baseline")


class Difference(Strict, frozen=True):
    """How the two sides did on one metric. `low` and `high` bound the `delta`."""

    metric: str
    baseline: float
    candidate: float
    delta: float
    p: Share
    low: float
    high: float
    groups: Cases | None = None


class Figures(Strict, frozen=True):
    """A comparison of so many sealed `cases`, made at `alpha`, by the criteria that have this digest."""

    cases: Cases
    criteria: Id
    alpha: Share
    differences: Annotated[tuple[Difference, ...], msgspec.Meta(min_length=1)]
    a_class_fell: bool = False


class PairedTable(Strict, frozen=True):
    """How many sealed cases had each pair of scores, the baseline's first, as they stand after `drops`.

    Where the lane's counts don't suffice, such `cells` would be the rows themselves, so it has `figures`.
    `covers` has the access record of each of the two sides' runs that the verdict was checked on.
    """

    cells: tuple[tuple[Share, Share, Count], ...] = ()
    drops: tuple[Id, ...] = ()
    figures: Figures | None = None
    covers: tuple[Id, ...] = ()

    @property
    def cases(self) -> int:
        return self.figures.cases if self.figures else sum(cases for _, _, cases in self.cells)

    def __post_init__(self) -> None:
        if self.cells and self.figures:
            raise ValueError("a table has cells or figures, and not both")
        if not 0 < self.cases <= limits.SEALED_CASES:
            raise ValueError("the table has no cases, or more than any seal")
