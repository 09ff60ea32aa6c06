"""The ten obligations of a domain's expert lane, from the records that count."""

from collections.abc import Iterator
from typing import Any

from coregov.gates.obligations.dossier import Dossier, Held, Holdout
from coregov.gates.obligations.judgement import Assessment, judge, none_hold
from coregov.records.envelope import Record
from coregov.records.evidence import Evidence
from coregov.records.expert import Expert
from coregov.records.holdouts import Seal
from coregov.records.proposals import Party
from coregov.standing import cleanliness
from coregov.standing.book import Book

__all__ = ["Assessment", "assess", "dossier_of", "no_expert_table"]


def no_expert_table(domain: str) -> tuple[str, str]:
    return (
        f"the domain {domain} has no `expert` table in the registry",
        f"Add `[domains.{domain}.expert]` with `coregov propose amendment`; docs/own-solver.md shows one.",
    )


def _bars(book: Book, lane: str, seal: Record[Seal] | None) -> Iterator[tuple[str, str]]:
    """What keeps the holdout from bearing an `expert` claim, whoever was scored on it."""
    holdouts, fresh = book.holdouts, cleanliness.fresh_cases_hint(lane)
    if book.registry.lanes[lane].holdout == "external":
        yield (
            f"somebody else keeps the holdout of {lane}",
            'Amend the lane to `holdout = "sealed"`, and seal one.',
        )
    elif seal is None:
        fault = cleanliness.service_fault(lane, holdouts.seals.in_service(lane))
        cause = f"the claim cites no evidence on a sealed holdout of {lane}"
        yield (fault.message, fault.hint) if fault else (cause, f"Run `coregov run {lane} --split holdout`.")
    else:
        in_service = holdouts.seals.serves(seal)
        faults = (
            cleanliness.ciphertext_fault(book.facts, seal, in_service),
            cleanliness.budget_fault(book, seal),
        )
        yield from ((fault.message, fault.hint) for fault in faults if fault)
        if rows := holdouts.leaked(seal):
            yield f"the holdout has leaked, in {cleanliness.rows_in_words(rows)}", fresh
        if holdouts.drops(seal, book.claim):
            yield "cases of the holdout were dropped after a leak", fresh
        yield from ((f"the holdout is spent: {each}", fresh) for each in holdouts.readings(seal, book.claim))


def _scorings(book: Book, seal: Record[Seal], subject: Party) -> Iterator[tuple[Party, str | None]]:
    """Who was scored on the seal's cases, and through what."""
    accesses = [each.body for each in book.holdouts.accesses(seal, book.claim)]
    # An announcement comes before a scoring, and doesn't say how that will be done.
    known = [(each.scored, each.through) for each in accesses if each.scored and each.through != "announce"]
    yield from known
    unexplained = book.holdouts.scored(seal, book.claim) - {party for party, _ in known}
    announced = {each.scored for each in accesses if each.through == "announce"}
    yield from ((party, None) for party in unexplained if party != subject or party not in announced)
    for piece in book.pieces(seal.body.lane, subject, "holdout"):
        if piece.body.measurement is None and book.holdouts.shares_cases(seal, piece.body.seal):
            yield subject, "import"


def dossier_of(book: Book, domain: str, expert: Expert, subject: str) -> Dossier:
    lane, party, name = expert.lane, Party(subject), book.authority.name
    seal = book.resting_seal(lane)
    resting = seal.body.case_set if seal else None

    def held(of: Party, split: str) -> Iterator[Held[Evidence]]:
        for piece in book.pieces(lane, of, split):
            under = book.seal_of(piece)
            case_set = under.body.case_set if under else None
            current = split != "holdout" or (under is not None and case_set == resting)
            yield Held(piece.id, name(piece.record.signer), piece.body, piece.favors and current, case_set)

    scorings = sorted(_scorings(book, seal, party), key=str) if seal else ()
    return Dossier(
        domain,
        book.authority.root,
        subject,
        book.registry.lanes[lane],
        expert,
        Holdout(seal.body.cases if seal else 0, tuple(_bars(book, lane, seal)), tuple(scorings)),
        evidence=[each for split in ("dev", "public", "holdout") for each in held(party, split)],
        trials=[
            Held(each.id, name(each.signer), each.body, book.favors(each))
            for each in book.trials(lane, subject)
        ],
        baseline=list(held(Party(system=expert.baseline.system), "holdout")),
    )


def assess(book: Book, domain: str, subject: str) -> Assessment:
    expert = book.registry.domain(domain).expert
    if expert is None:
        return none_hold(*no_expert_table(domain))
    if not subject:
        return none_hold(f"the claim leaves out the lane {expert.lane}", f"Run `coregov prove {domain}`.")
    dossier = dossier_of(book, domain, expert, subject)
    records: list[Held[Any]] = [*dossier.evidence, *dossier.trials, *dossier.baseline]
    key = ("expert", domain, subject, dossier.holdout, *((each.id, each.favors) for each in records))
    return book.once(key, lambda: judge(dossier))
