"""What has happened to a seal's cases: leaks, drops, readings and scores. Events follow the cases.

Where a method takes a `claim`, the events that spare that claim are left out.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import TypeVar

from coregov.leaks.report import FoundKey, Sighting
from coregov.verifier.evidence.case_overlap import CaseOverlap
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.evidence.sparing import Sparing
from coregov.verifier.facts import Facts
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access, Drop, Seal
from coregov.verifier.records.proposals import Party
from coregov.verifier.trust.authority import Authority

_ID_LENGTH = 64
_T = TypeVar("_T")


@dataclass(frozen=True)
class Leak:
    """A copy in history of `rows` of a seal, which no drop has signed for."""

    seal: Record[Seal]
    sighting: Sighting
    rows: tuple[int, ...]


class Holdouts:
    def __init__(self, authority: Authority, facts: Facts) -> None:
        self._authority = authority
        self._audit = facts.audit
        self.seals = Seals(authority, facts.opened)
        self.overlap = CaseOverlap(self.seals)
        self.sparing = Sparing(authority)
        self.related = functools.cache(self.overlap.related)
        # Every claim on a seal asks the same things of it, so each is worked out once for each case set.
        self._drops_on = functools.cache(self._find_drops)
        self._leaked = functools.cache(self._find_leaked)
        self._scored = functools.cache(self._find_scored)
        self._recipients = functools.cache(self._find_recipients)
        accesses = list(filter(authority.ever_authorized, authority.records.of(Access)))
        self._accesses = self._by_case_set((each.body.seal, each) for each in accesses)
        self._readings = self._by_case_set(
            (each.body.seal, each) for each in accesses if each.body.purpose == "read"
        )
        self._seals = self._by_case_set(self.seals.known.items())

    def _by_case_set(self, about_seals: Iterable[tuple[str | None, _T]]) -> dict[str, list[_T]]:
        found: dict[str, list[_T]] = {}
        for identifier, value in about_seals:
            if seal := self._authority.records.get(identifier, Seal):
                found.setdefault(seal.body.case_set, []).append(value)
        return found

    def _bearing_on(self, case_set: str, by_case_set: Mapping[str, list[_T]]) -> list[_T]:
        return [each for other in sorted(self.related(case_set)) for each in by_case_set.get(other, ())]

    def shares_cases(self, seal: Record[Seal], other: str | None) -> bool:
        found = self._authority.records.get(other, Seal)
        return found is not None and found.body.case_set in self.related(seal.body.case_set)

    def _find_drops(self, case_set: str) -> list[tuple[Record[Drop], set[int]]]:
        found = []
        for drop in self.seals.drops:
            rows: set[int] = set()
            for each in {*drop.body.rows, *drop.body.retires}:
                if source := self._authority.records.get(each, Seal):
                    lost = range(source.body.cases) if each in drop.body.retires else drop.body.rows[each]
                    rows |= self.overlap.rows_in(case_set, source.body.case_set, lost)
            if rows:
                found.append((drop, rows))
        return found

    def dropped(self, seal: Record[Seal], claim: str | None = None) -> set[int]:
        drops = self._drops_on(seal.body.case_set)
        return {row for drop, rows in drops if not self.sparing.spares(drop, claim) for row in rows}

    def bearing_drops(self, seal: Record[Seal], claim: str | None = None) -> dict[str, set[int]]:
        """The rows that each drop takes from this seal, by the drop's id."""
        drops = self._drops_on(seal.body.case_set)
        return {drop.id: rows for drop, rows in drops if not self.sparing.spares(drop, claim)}

    def struck(self, seal: Record[Seal], claim: str | None = None) -> set[int]:
        """The dropped rows whose gold is wrong.

        Leaving them out can help, so it takes a signer who counts.
        """
        return {
            row
            for drop, rows in self._drops_on(seal.body.case_set)
            if drop.body.wrong_gold
            and self._authority.authorized_now(drop)
            and not self.sparing.spares(drop, claim)
            for row in rows
        }

    def drops(self, seal: Record[Seal], claim: str | None = None) -> list[Record[Drop]]:
        """The drops on every seal that shares a case with this one, even of rows that it left out."""
        return [
            drop
            for drop in self.seals.drops
            if any(self.shares_cases(seal, each) for each in (*drop.body.rows, *drop.body.retires))
            and not self.sparing.spares(drop, claim)
        ]

    def seal_of(self, sighting: Sighting) -> Record[Seal] | None:
        seal = self.seals.known.get(sighting.holdout[:_ID_LENGTH])
        return seal if seal in self.seals.watched else None

    def unsigned(self, sighting: Sighting) -> tuple[int, ...]:
        """The rows of a sighting that no drop covers. What wasn't read of a leak may hold all the rest."""
        if (seal := self.seal_of(sighting)) is None:
            return ()
        rows = range(seal.body.cases) if sighting.leak and sighting.partly_read else sighting.cases
        return tuple(sorted(set(rows) - self.dropped(seal)))

    @functools.cached_property
    def leaks(self) -> list[Leak]:
        return [
            Leak(seal, sighting, rows)
            for sighting in self._audit.sightings
            if sighting.leak and (seal := self.seal_of(sighting)) and (rows := self.unsigned(sighting))
        ]

    def _find_leaked(self, case_set: str) -> set[int]:
        rows = (self.overlap.rows_in(case_set, leak.seal.body.case_set, leak.rows) for leak in self.leaks)
        return set().union(*rows)

    def leaked(self, seal: Record[Seal]) -> Set[int]:
        """The seal's rows that are in history, and that nobody has signed for.

        Nothing spares a claim these.
        """
        return self._leaked(seal.body.case_set)

    def accesses(self, seal: Record[Seal], claim: str | None = None) -> list[Record[Access]]:
        related = self._bearing_on(seal.body.case_set, self._accesses)
        return [each for each in related if not self.sparing.spares(each, claim)]

    @functools.cached_property
    def committed_keys(self) -> list[FoundKey]:
        """Private keys in history that matter here, and that no amendment lists as compromised."""
        ours = {
            *self._authority.owners,
            *(key for s in self.seals.known.values() for key in s.body.recipients),
        }
        return [key for key in self._audit.keys if key.public in ours - self._authority.state.compromised]

    def _find_recipients(self, case_set: str) -> list[str]:
        return sorted(
            {key for seal in self._bearing_on(case_set, self._seals) for key in seal.body.recipients}
        )

    def recipients(self, seal: Record[Seal]) -> list[str]:
        """Every key that opens some of these cases. Old ciphertexts stay in history, so their keys count."""
        return self._recipients(seal.body.case_set)

    def readings(self, seal: Record[Seal], claim: str | None = None) -> Iterator[str]:
        """In words, each way in which someone may have read these cases."""
        for access in self._bearing_on(seal.body.case_set, self._readings):
            if not self.sparing.spares(access, claim):
                yield f"{self._authority.name(access.signer)} opened its cases ({access.body.why})"
        for key in self.recipients(seal):
            owner = self._authority.owners.get(key, "a recipient")
            amendments = (amendment for _, amendment in self._authority.amendments)
            if any(key in each.compromised and claim not in each.spares for each in amendments):
                yield f"a key of {owner} opens its cases, and is compromised"
            elif any(found.public == key for found in self.committed_keys):
                yield f"a key of {owner} opens its cases, and is in git history"

    @functools.cached_property
    def _results(self) -> dict[str, list[Record[Evidence]]]:
        found = filter(self._authority.ever_authorized, self._authority.records.of(Evidence))
        return self._by_case_set((each.body.seal, each) for each in found)

    def results(self, seal: Record[Seal]) -> list[Record[Evidence]]:
        """All evidence on some of these cases, withdrawn or not."""
        return self._bearing_on(seal.body.case_set, self._results)

    def _find_scored(self, case_set: str) -> set[Party]:
        accessed = {
            each.body.scored for each in self._bearing_on(case_set, self._accesses) if each.body.scored
        }
        return accessed.union(each.body.party for each in self._bearing_on(case_set, self._results))

    def scored(self, seal: Record[Seal], claim: str | None = None) -> Set[Party]:
        """The subjects and systems that were scored on these cases.

        Results count without an access too, so leaving the access out gains nothing. Nothing spares those.
        """
        everyone = self._scored(seal.body.case_set)
        if claim is None:
            return everyone
        recorded = {access.body.scored for access in self.accesses(seal)}
        unspared = {access.body.scored for access in self.accesses(seal, claim) if access.body.scored}
        return unspared | (everyone - recorded)
