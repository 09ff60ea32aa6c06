"""Whether a holdout can bear a claim: sealed, intact, unread, within its budget, and not leaked."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from coregov.findings import Finding
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.facts import Facts
from coregov.verifier.gates.metrics import without_credit
from coregov.verifier.records import layout
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Party

SPLITS = ("dev", "practice", "public", "holdout")


def rows_in_words(rows: Collection[int]) -> str:
    shown = ", ".join(map(str, sorted(rows)[:8]))
    more = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    return f"row{'s' * (len(rows) != 1)} {shown}{more}"


def fresh_cases_hint(lane: str) -> str:
    return f"Seal cases that it doesn't share, with `coregov holdout seal {lane} FILE`, and score on those."


def service_fault(lane: str, serving: Sequence[Record[Seal]]) -> Finding | None:
    if len(serving) == 1:
        return None
    seal = f"`coregov holdout seal {lane} FILE`"
    if not serving:
        hint = f'Seal its cases with {seal}. If somebody else keeps them, register `holdout = "external"`.'
        return Finding("holdout-unsealed", f"lane {lane} has no sealed holdout in service", hint)
    message = f"lane {lane} has {len(serving)} seals in service, made on separate branches"
    return Finding(
        "holdout-unsealed", message, f"Seal the cases to keep once more, which replaces both: {seal}."
    )


def ciphertext_fault(facts: Facts, seal: Record[Seal], needed: bool) -> Finding | None:
    path = layout.ciphertext_path(seal.body)
    found = facts.ciphertexts.get(path)
    if found == seal.body.ciphertext or (found is None and not needed):
        return None
    what = "is missing" if found is None else "was altered: it is not the file that was sealed"
    hint = f"Restore it from git history (`git log -- {path}`), or seal the cases again."
    return Finding("holdout-corrupt", f"the ciphertext of seal {short(seal.id)} {what}", hint, path)


def budget_fault(view: EvidenceIndex, seal: Record[Seal], also: Party | None = None) -> Finding | None:
    """`also` is about to be scored."""
    lane = seal.body.lane
    budget = view.registry.lanes[lane].budget
    if budget is None:
        return None
    scored = view.holdouts.scored(seal, view.claim) | ({also} if also else set())
    if len(scored) <= budget:
        return None
    has = "would have" if also else "has"
    message = (
        f"the holdout of {lane} {has} scored {len(scored)} subjects and systems, past its budget of {budget}"
    )
    return Finding("holdout-accessed", message, f"{fresh_cases_hint(lane)} An amendment can raise `budget`.")


def holdout_faults(view: EvidenceIndex, piece: CountedEvidence) -> Iterator[Finding]:
    """What keeps this holdout evidence from bearing the claim."""
    lane, seal, holdouts = piece.body.lane, view.seal_of(piece), view.holdouts
    if piece.body.seal is None and view.registry.lanes[lane].holdout == "external":
        return
    serving = holdouts.seals.in_service(lane)
    again = (
        "Score the subject on the seal in service, and add that: "
        f"`coregov evidence add {lane} FILE --split holdout`."
    )
    if seal is None or seal.body.lane != lane or not view.authority.authorized_now(seal):
        message = f"the holdout evidence {short(piece.id)} is about no seal that counts"
        yield service_fault(lane, serving) or Finding("holdout-unsealed", message, again)
        return
    if any(each.body.case_set == seal.body.case_set for each in serving):
        faults = [service_fault(lane, serving), ciphertext_fault(view.facts, serving[0], needed=True)]
        yield from filter(None, faults)
    elif not _outlives(view, seal):
        message = f"the holdout evidence {short(piece.id)} is about cases that are no longer in service"
        yield service_fault(lane, serving) or Finding("holdout-unsealed", message, again)
    if not _covers(piece, seal):
        message = (
            f"the holdout evidence {short(piece.id)} isn't of exactly the {seal.body.cases} sealed cases"
        )
        yield Finding("missing-evidence", message, again)
    if rows := holdouts.leaked(seal):
        message = f"the holdout of {lane} has leaked, in {rows_in_words(rows)}"
        hint = (
            f"See `coregov holdout audit`, then sign for them with `coregov holdout drop {lane} --why TEXT`."
        )
        yield Finding("holdout-leaked", message, hint)
    if piece.body.items is None and holdouts.dropped(seal, view.claim):
        message = f"cases of {lane} were dropped, and aggregate metrics can't be corrected for that"
        yield Finding("holdout-leaked", message, f"Import a row for each case. {again}")
    for reading in holdouts.readings(seal, view.claim):
        yield Finding(
            "holdout-accessed", f"the holdout of {lane} is spent: {reading}", fresh_cases_hint(lane)
        )
    if over := budget_fault(view, seal):
        yield over


def _outlives(view: EvidenceIndex, seal: Record[Seal]) -> bool:
    """Whether the claim had its quorum before each event that took these cases out of service."""
    holdouts = view.holdouts
    same = {each.id for each in holdouts.seals.known.values() if each.body.case_set == seal.body.case_set}
    successors = [
        each for each in holdouts.seals.counted if each.id not in same and seal.id in each.body.replaces
    ]
    retirements = [each for each in holdouts.seals.drops if same.intersection(each.body.retires)]
    spared = [holdouts.spares(each, view.claim) for each in successors]
    spared += [holdouts.spares(each, view.claim) for each in retirements]
    return bool(spared) and all(spared)


def stated_count(metrics: dict[str, object]) -> list[object]:
    """The numbers of cases that aggregate metrics give."""
    return [metrics[name] for name in ("total", "n", "count", "case_count", "total_cases") if name in metrics]


def _covers(piece: CountedEvidence, seal: Record[Seal]) -> bool:
    items = piece.body.items
    if items is None:
        return all(count == seal.body.cases for count in stated_count(piece.body.metrics or {}))
    return len(items) == seal.body.cases and {item.key for item in items} == set(map(str, range(len(items))))


def credited(view: EvidenceIndex, piece: CountedEvidence) -> Sequence[Item] | None:
    """The piece's items once its dropped cases earn nothing, or None if that changes nothing.

    Results on a seal that shares no case with the claim's are left alone: once it is retired, all would fail.
    """
    seal, resting = view.seal_of(piece), view.resting_seal(piece.body.lane)
    if not (piece.body.items and seal and resting and view.holdouts.shares_cases(resting, seal.id)):
        return None
    dropped = set(map(str, view.holdouts.dropped(seal, view.claim)))
    return (
        [without_credit(item) if item.key in dropped else item for item in piece.body.items]
        if dropped
        else None
    )


def inputs_of(view: EvidenceIndex, piece: CountedEvidence) -> Collection[str]:
    """The digests of the inputs behind a piece, as far as they are known. Dropped cases are public."""
    if seal := view.seal_of(piece):
        index = view.holdouts.seals.index(seal)
        dropped = view.holdouts.dropped(seal)
        return [digest for row, digest in enumerate(index.digests if index else ()) if row not in dropped]
    return [item.key for item in piece.body.items or ()] if piece.body.keyed == "input" else ()


def split_leaks(view: EvidenceIndex, lane: str, party: Party) -> list[Finding]:
    """Items that were given to one party in two splits."""
    by_split = {split: pieces for split in SPLITS if (pieces := view.pieces(lane, party, split))}
    if len(by_split) < 2:
        return []
    key = ("split-leaks", *(piece.id for pieces in by_split.values() for piece in pieces))
    return view.once(key, lambda: list(_overlaps(view, lane, by_split)))


def _overlaps(
    view: EvidenceIndex, lane: str, by_split: dict[str, list[CountedEvidence]]
) -> Iterator[Finding]:
    inputs = {
        split: {key: piece for piece in pieces for key in inputs_of(view, piece)}
        for split, pieces in by_split.items()
    }
    for one, other in combinations(inputs, 2):
        if shared := [key for key in inputs[one] if key in inputs[other]]:
            piece = inputs[one][shared[0]]
            row, item = next(each for each in enumerate(piece.body.items or ()) if each[1].key == shared[0])
            first = f"id {item.id}" if item.id else f"item {row} (from 0)"
            yield Finding(
                "split-leak",
                f"on lane {lane}, {first} of {one} is also in {other}; they share {len(shared)} in all",
                "Keep each case in one split. Withdraw evidence that was filed under the wrong one: "
                "`coregov retract ID --why TEXT`.",
            )


def sealed_among(view: EvidenceIndex, piece: CountedEvidence) -> Iterator[Finding]:
    """Sealed cases that this evidence files under another split."""
    for seal in view.holdouts.seals.in_service(piece.body.lane) if piece.body.split != "holdout" else ():
        index, inputs = view.holdouts.seals.index(seal), set(inputs_of(view, piece))
        rows = {row for row, digest in enumerate(index.digests if index else ()) if digest in inputs}
        if rows := rows - view.holdouts.dropped(seal):
            message = f"these {piece.body.split} results include {rows_in_words(rows)} of the sealed holdout"
            yield Finding(
                "split-leak", message, "Import the holdout's results apart, with `--split holdout`."
            )
