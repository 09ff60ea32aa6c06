"""A subject's sealed runs on one set of cases, where a lane pools them or sets outages aside."""

from collections.abc import Sequence

from coregov.commands.sealed_rows import RowOpener
from coregov.commands.statements import totals_of
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex, is_outage
from coregov.verifier.evidence.measured_runs import original_of
from coregov.verifier.gates.repeats import pooled
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Party


def runs_on(view: EvidenceIndex, seal: Record[Seal], party: Party, baselines: bool) -> list[CountedEvidence]:
    """Each run once, as it was first recorded; even one that a later statement covers.

    One that no longer counts in a claim's favor is left to stand by itself.
    """
    standing = view.pieces(seal.body.lane, party, "holdout", baselines)
    covered = (other for each in standing if each.body.published for other in each.body.published.covers)
    records = (
        *(each.record for each in standing),
        *(view.authority.records.get(each, Evidence) for each in covered),
    )
    originals = dict.fromkeys(
        original_of(view.authority, each) for each in records if each and each.body.sealed
    )
    pieces = (
        CountedEvidence(each, view.favors(each), view.facts.rows)
        for each in originals
        if each and view.favors(each)
    )
    return sorted(
        (each for each in pieces if (own := view.seal_of(each)) and own.body.case_set == seal.body.case_set),
        key=lambda each: each.id,
    )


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
