"""What has happened to a seal's cases: leaks, drops, readings and scores. Events follow the cases.

Where a method takes a `claim`, the events that spare that claim are left out.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from coregov.leaks.report import FoundKey, Sighting
from coregov.verifier.evidence.case_overlap import CaseOverlap
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Facts
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access, Drop, Seal
from coregov.verifier.records.proposals import Party
from coregov.verifier.trust.authority import Authority

_ID_LENGTH = 64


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
        self._related = functools.cache(self.overlap.related)
        self._drops_on = functools.cache(self._find_drops)
        self._accesses = [each for each in authority.records.of(Access) if authority.ever_authorized(each)]

    def shares_cases(self, seal: Record[Seal], other: str | None) -> bool:
        found = self._authority.records.get(other, Seal)
        return found is not None and found.body.case_set in self._related(seal.body.case_set)

    def spares(self, event: Record[Access] | Record[Drop] | Record[Seal], claim: str | None) -> bool:
        # To spare is to grant, so it takes a signer who still counts.
        return claim in event.body.spares and self._authority.authorized_now(event)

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
        return {row for drop, rows in drops if not self.spares(drop, claim) for row in rows}

    def drops(self, seal: Record[Seal], claim: str | None = None) -> list[Record[Drop]]:
        """The drops on every seal that shares a case with this one, even of rows that it left out."""
        return [
            drop
            for drop in self.seals.drops
            if any(self.shares_cases(seal, each) for each in (*drop.body.rows, *drop.body.retires))
            and not self.spares(drop, claim)
        ]

    def seal_of(self, sighting: Sighting) -> Record[Seal] | None:
        seal = self.seals.known.get(sighting.holdout[:_ID_LENGTH])
        return seal if seal in self.seals.watched else None

    def unsigned(self, sighting: Sighting) -> tuple[int, ...]:
        """The rows of a sighting that no drop covers."""
        seal = self.seal_of(sighting)
        return tuple(sorted(set(sighting.cases) - self.dropped(seal))) if seal else ()

    @functools.cached_property
    def leaks(self) -> list[Leak]:
        return [
            Leak(seal, sighting, rows)
            for sighting in self._audit.sightings
            if sighting.leak and (seal := self.seal_of(sighting)) and (rows := self.unsigned(sighting))
        ]

    def leaked(self, seal: Record[Seal]) -> set[int]:
        here = seal.body.case_set
        return {
            row
            for leak in self.leaks
            for row in self.overlap.rows_in(here, leak.seal.body.case_set, leak.rows)
        }

    def accesses(self, seal: Record[Seal], claim: str | None = None) -> list[Record[Access]]:
        related = (each for each in self._accesses if self.shares_cases(seal, each.body.seal))
        return [each for each in related if not self.spares(each, claim)]

    @functools.cached_property
    def committed_keys(self) -> list[FoundKey]:
        """Private keys in history that matter here, and that no amendment lists as compromised."""
        ours = {
            *self._authority.owners,
            *(key for s in self.seals.known.values() for key in s.body.recipients),
        }
        return [key for key in self._audit.keys if key.public in ours - self._authority.state.compromised]

    def readings(self, seal: Record[Seal], claim: str | None = None) -> Iterator[str]:
        """In words, each way in which someone may have read these cases."""
        for access in self.accesses(seal, claim):
            if access.body.purpose == "read":
                yield f"{self._authority.name(access.signer)} opened its cases ({access.body.why})"
        related = [each for each in self.seals.known.values() if self.shares_cases(seal, each.id)]
        for key in sorted({key for each in related for key in each.body.recipients}):
            owner = self._authority.owners.get(key, "a recipient")
            amendments = (amendment for _, amendment in self._authority.amendments)
            if any(key in each.compromised and claim not in each.spares for each in amendments):
                yield f"a key of {owner} opens its cases, and is compromised"
            elif any(found.public == key for found in self.committed_keys):
                yield f"a key of {owner} opens its cases, and is in git history"

    @functools.cached_property
    def _results(self) -> list[Evidence]:
        found = self._authority.records.of(Evidence)
        return [each.body for each in found if each.body.seal and self._authority.ever_authorized(each)]

    def scored(self, seal: Record[Seal], claim: str | None = None) -> set[Party]:
        """The subjects and systems that were scored on these cases. Results count without an access too."""
        recorded = {access.body.scored for access in self.accesses(seal)}
        results = {
            Party(each.subject, each.system) for each in self._results if self.shares_cases(seal, each.seal)
        }
        unspared = {access.body.scored for access in self.accesses(seal, claim) if access.body.scored}
        return unspared | (results - recorded)
