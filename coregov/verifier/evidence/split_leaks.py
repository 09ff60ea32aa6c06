"""Cases that one subject was given in two splits. A score on the second then says nothing new."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import combinations
from typing import Any

from coregov.findings import Finding, Refused
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.records.proposals import Party

SPLITS = ("dev", "practice", "public", "holdout")
_HINT = (
    "Keep each case in one split. Withdraw evidence that was filed under the wrong one: "
    "`coregov retract ID --why TEXT`."
)


def inputs_of(view: EvidenceIndex, piece: CountedEvidence) -> dict[str, str | None]:
    """The digest of each input behind a piece, as far as it is known, with its id.

    Dropped cases are public.
    """
    if seal := view.seal_of(piece):
        index, dropped = view.holdouts.seals.index(seal), view.holdouts.dropped(seal)
        return {
            digest: None for row, digest in enumerate(index.digests if index else ()) if row not in dropped
        }
    if piece.body.keyed != "input":
        return {}
    cases = piece.cases
    return {key: cases.id_at(row) for row, key in enumerate(cases.keys)}


def split_leaks(view: EvidenceIndex, lane: str, party: Party) -> list[Finding]:
    # Runs on the same cases overlap in the same way, so one stands for them all, whoever was measured.
    by_split = {
        split: {
            (each.body.seal, each.body.keyed, each.body.rows and each.body.rows.cases): each
            for each in pieces
        }
        for split in SPLITS
        if (pieces := view.pieces(lane, party, split))
    }
    if len(by_split) < 2:
        return []
    key = ("split-leaks", lane, *((split, frozenset(runs)) for split, runs in by_split.items()))
    return view.once(key, lambda: list(_overlaps(view, lane, by_split)))


def _overlaps(
    view: EvidenceIndex, lane: str, by_split: Mapping[str, Mapping[Any, CountedEvidence]]
) -> Iterator[Finding]:
    inputs = {split: [inputs_of(view, piece) for piece in runs.values()] for split, runs in by_split.items()}
    for one, other in combinations(inputs, 2):
        there = {key for run in inputs[other] for key in run}
        try:
            for run in inputs[one]:
                validate_splits({other: there, one: run}, id_of=partial(_id_in, run))
        except Refused as refused:
            yield Finding("split-leak", f"on lane {lane}, {refused}", _HINT)


def _id_in(run: Mapping[str, str | None], split: str, key: str) -> str | None:
    return run[key]
