"""The attempts on a pinned lane's holdout, counted across every ref, and the bound that each has to meet."""

from coregov.verifier.evidence.holdout_events import Holdouts
from coregov.verifier.gates.bounds import level_of
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Access, Attempt, Seal
from coregov.verifier.records.proposals import Change
from coregov.verifier.trust.authority import Authority


class Attempts:
    """`authority` and `holdouts` have the records of every ref. Attempts follow the cases, as events do."""

    def __init__(self, authority: Authority, holdouts: Holdouts) -> None:
        self._authority, self.holdouts = authority, holdouts

    def is_attempt(self, access: Access, signer: str) -> bool:
        """Someone who never had a key scored nothing, and mustn't be able to use the budget up."""
        if access.scored is None or not self._authority.ever_held_holdouts(signer):
            return False
        if access.through in ("replay", "trials"):
            return False
        is_baseline = access.through == "baseline" or access.scored.system is not None
        return not (is_baseline and self._authority.ever_reviewer(signer))

    def on(self, seal: Record[Seal], claim: str | None = None) -> list[Record[Access]]:
        return [
            each for each in self.holdouts.accesses(seal, claim) if self.is_attempt(each.body, each.signer)
        ]

    def budget(self, seal: Record[Seal]) -> int:
        """The least of this seal's, and of those under which its cases were tried. Resealing raises none."""
        tried = (self._authority.records.get(each.body.seal, Seal) for each in self.on(seal))
        return min((each.body.terms.budget for each in (seal, *tried) if each and each.body.terms), default=0)

    def _after(self, seal: Record[Seal], earlier: list[Record[Access]]) -> Attempt:
        """An attempt whose result isn't here may have published its totals on a branch that is gone."""
        compared = {each for claim in self._authority.records.of(Change) for each in claim.body.cited()}
        silent, told = set[str](), set[str]()
        for each in self.holdouts.results(seal):
            if each.body.sealed:
                (told if each.body.published or each.id in compared else silent).add(each.body.sealed.access)
        silent -= told
        return Attempt(len(earlier) + 1, sum(each.id not in silent for each in earlier))

    def next(self, seal: Record[Seal]) -> Attempt:
        return self._after(seal, self.on(seal))

    def place(self, seal: Record[Seal], access: Record[Access], claim: str | None = None) -> Attempt:
        """The place that its signer gave it, or a later one if others took the same place or an earlier one.

        So of attempts made on many branches at once, no more than the budget can ever count.
        """
        own = access.body.attempt or self.next(seal)
        earlier = [
            each
            for each in self.on(seal, claim)
            if each.id != access.id and (each.body.attempt is None or each.body.attempt.number <= own.number)
        ]
        seen = self._after(seal, earlier)
        return Attempt(max(own.number, seen.number), max(own.after_totals, seen.after_totals))

    def level(self, seal: Record[Seal], place: Attempt, alpha: float) -> float:
        return level_of(
            alpha, seal.body.terms.budget if seal.body.terms else place.number, place.after_totals
        )
