"""From a holdout's rows to what an attempt publishes. It is pure, so that simulations can play it too."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import msgspec

from coregov.verifier.claims.change import digest_of
from coregov.verifier.claims.license import class_tally
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.gates.bounds import FEWEST_CASES, lower_bound
from coregov.verifier.gates.comparison import compare
from coregov.verifier.gates.criteria import ACCURACY, Criteria, Specs, ranged
from coregov.verifier.gates.metrics import NO_CLASS, as_judged, derive_metrics, score_of, without_credit
from coregov.verifier.gates.reliability import ClassTally
from coregov.verifier.gates.scores import bounds_of_rows, summarize
from coregov.verifier.gates.shapes import check_shape, is_about_classes
from coregov.verifier.records.entries import Lane, Shape
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.rows import Counts
from coregov.verifier.records.sealed_rows import Cell, Difference, Figures, PairedTable, Published, Summary
from coregov.verifier.records.trials import Note

# A subject chooses its own latency and length, so every further digit is room in which to spell out a case.
_DIGITS = 3


@dataclass(frozen=True)
class Counting:
    """The keys of the rows that are `left_out`, and of those that earn nothing; and the drops that say so.

    `specs` are the lane's metrics.
    """

    left_out: Set[str] = frozenset()
    lost: Set[str] = frozenset()
    drops: tuple[str, ...] = ()
    specs: Specs = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        view: EvidenceIndex,
        seal: Record[Seal],
        copies: Mapping[int, int],
        drops: Iterable[str] | None = None,
    ) -> "Counting":
        """By these drops, or else by all. `copies` come from the seal's keyring."""
        bearing = view.holdouts.bearing_drops(seal)
        chosen = tuple(sorted(bearing if drops is None else drops))
        lost = {row for drop in chosen for row in bearing.get(drop, ())}
        left_out = (lost & view.holdouts.struck(seal)).union(copies)
        # Whoever has seen a near copy knows the answer of the case that counts for it.
        lost |= {copies[row] for row in lost - view.holdouts.struck(seal) if row in copies}
        return cls(
            set(map(str, left_out)), set(map(str, lost)), chosen, view.registry.lane(seal.body.lane).metrics
        )

    def kept(self, items: Iterable[Item]) -> list[Item]:
        return [item for item in items if item.key not in self.left_out]

    def credited(self, items: Iterable[Item]) -> list[Item]:
        return [
            without_credit(item, ranged(self.specs)) if item.key in self.lost else item
            for item in self.kept(items)
        ]


def tallies(items: Sequence[Item]) -> dict[str, ClassTally]:
    """Only of classes that are large enough. To speak of a small one would be to speak of its rows."""
    classes = defaultdict(list)
    for item in items:
        classes[item.class_ or NO_CLASS].append(item)
    unclassed = classes.get(NO_CLASS, [])
    return {
        name: class_tally(own if name == NO_CLASS else [*own, *unclassed], name)
        for name, own in sorted(classes.items())
        if len(own) >= FEWEST_CASES
    }


def clears(tally: ClassTally, theta: float, coverage: float, level: float | None) -> bool:
    floor = tally.reliability if level is None else lower_bound(tally.correct, tally.committed, level)
    # No number of cases bounds the refusals at none, so a coverage of 1 is judged as it is.
    cases = tally.committed + tally.refused
    covered = tally.coverage if level is None or coverage >= 1 else lower_bound(tally.committed, cases, level)
    return tally.committed > 0 and floor >= theta and covered >= coverage


def class_level(level: float | None, classes: int) -> float | None:
    """Any one class is enough for a license, so the classes share the attempt's chance of a false pass."""
    return level and level / max(classes, 1)


def rules_met(items: Sequence[Item], counting: Counting, shape: Shape, level: float | None) -> list[str]:
    """A rule has to hold with the dropped cases' credit and without: under some, taking it away helps."""
    versions = [counting.kept(items), *([counting.credited(items)] if counting.lost else [])]
    results = [
        check_shape(
            shape,
            as_judged(summarize(each, counting.specs)),
            bounds=None if level is None else bounds_of_rows(each, counting.specs, level),
        )
        for each in versions
        if each
    ]
    return [same[0].rule for same in zip(*results, strict=True) if all(each.holds for each in same)]


def totals_of(items: Sequence[Item]) -> Counts:
    metrics: dict[str, Any] = derive_metrics(items) | {"by_class": {}}
    if any(item.score is not None for item in items):
        metrics["accuracy"] = round(metrics["accuracy"], _DIGITS)
    return Counts.of(metrics)


def _rounded(value: float, digits: int = _DIGITS) -> float:
    return float(f"{value:.{digits}g}")


def summaries_of(items: Sequence[Item], specs: Specs) -> dict[str, Summary]:
    found = summarize(items, specs)
    return {
        name: Summary(**{each: value and _rounded(value) for each, value in found[name].items()})
        for name in specs
        if name != ACCURACY
    }


def cells_of(
    items: Sequence[Item], notes: Mapping[str, Note], baselines: Sequence[Sequence[Item]]
) -> tuple[Cell, ...]:
    """In an order that says nothing of the rows'.

    There are none without notes, which only an expert lane has.
    """
    theirs = [{item.key: item.outcome for item in each} for each in baselines]
    counts = Counter(
        (item.outcome, notes[item.key], tuple(each[item.key] for each in theirs)) for item in items if notes
    )
    return tuple(
        Cell(cases, *alike) for alike, cases in sorted(counts.items(), key=lambda each: repr(each[0]))
    )


def statement(
    items: Sequence[Item], counting: Counting, lane: Lane, shape: Shape, level: float | None
) -> Published | None:
    """What these rows publish, or None if they don't meet the bars."""
    if len(rules_met(items, counting, shape, level)) < len(shape.rules):
        return None
    counted = counting.credited(items)
    classes = tallies(counted)
    cleared = {
        name: max(thetas)
        for name, tally in classes.items()
        if (
            thetas := [
                each
                for each in (lane.theta.needed(name, "propose"), lane.theta.needed(name, "serve"))
                if clears(tally, each, lane.coverage, class_level(level, len(classes)))
            ]
        )
    }
    return Published(
        totals_of(counted),
        level,
        tuple(rule for rule in shape.rules if is_about_classes(rule, shape) or not lane.counts_suffice),
        cleared,
        lane.coverage,
        tuple(name for name, tally in classes.items() if not tally.wrong),
        counting.drops,
        summaries=summaries_of(counted, counting.specs),
    )


def table_of(baseline: Sequence[Item], candidate: Sequence[Item], counting: Counting) -> PairedTable:
    """Dropped cases cost the candidate alone, so that a drop never widens its lead."""
    before = {item.key: score_of(item) for item in baseline}
    counts = Counter((before[item.key], score_of(item)) for item in counting.credited(candidate))
    return PairedTable(tuple((*scores, cases) for scores, cases in sorted(counts.items())), counting.drops)


def figures_of(
    baseline: Sequence[Item], candidate: Sequence[Item], counting: Counting, criteria: Criteria, alpha: float
) -> PairedTable:
    """In place of a table, where the lane's counts don't suffice. Raises Refused."""
    after = counting.credited(candidate)
    found = compare("holdout", counting.kept(baseline), after, criteria, alpha)
    names = Difference.__struct_fields__
    differences = tuple(
        msgspec.convert(
            {
                name: _rounded(own, _DIGITS + 1) if type(own := getattr(run, name)) is float else own
                for name in names
            },
            Difference,
        )
        for run in found.metrics
    )
    fell = any(run.worse for run in found.classes)
    return PairedTable((), counting.drops, Figures(len(after), digest_of(criteria), alpha, differences, fell))
