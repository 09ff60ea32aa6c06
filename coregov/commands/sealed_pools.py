"""A subject's sealed runs on one set of cases, where a lane pools them or sets outages aside."""

from collections.abc import Sequence

from coregov.commands.sealed_rows import RowOpener
from coregov.commands.statements import totals_of
from coregov.verifier.evidence.evidence_index import CountedEvidence, is_outage
from coregov.verifier.gates.repeats import pooled
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.items import Item


def usable(lane: Lane, items: Sequence[Item]) -> bool:
    return not is_outage(lane, totals_of(items))


def was_run(lane: Lane, items: Sequence[Item]) -> bool:
    """A harness that crashes leaves only errors. Anything would beat that, so it is no baseline."""
    return usable(lane, items) and not (lane.harness and all(item.outcome == "error" for item in items))


def with_others(
    opener: RowOpener, lane: Lane, items: Sequence[Item], others: Sequence[CountedEvidence]
) -> tuple[Sequence[Item], tuple[str, ...]]:
    """The rows that a run is judged by, and the other runs that those account for."""
    if not lane.noisy and lane.max_errors is None:
        return items, ()
    opened = {each.id: opener.open(each).items for each in others}
    good = {name: own for name, own in opened.items() if usable(lane, own)}
    if lane.noisy:
        return pooled([items, *good.values()]), tuple(opened)
    return items, tuple(name for name in opened if name not in good)
