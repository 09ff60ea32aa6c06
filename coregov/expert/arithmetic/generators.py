"""Arithmetic as a `VariantGenerator` and an `AdversarialGenerator`."""

import itertools
from collections.abc import Sequence

from coregov.expert.arithmetic import adversary, variants
from coregov.expert.arithmetic.graph import BadGraph
from coregov.expert.arithmetic.story import Story, story_of
from coregov.expert.interface import GeneratedCase
from coregov.verifier.records.items import Case


class ArithmeticVariants:
    def __init__(self) -> None:
        self.unusable: dict[str, str] = {}
        # A case is varied many times, so its template and graph are checked only once.
        self._stories: dict[str, Story | None] = {}

    def check_it_starts(self) -> None:
        """It runs in this process, so it always starts."""

    def vary(
        self, transform: str, seeded: Sequence[tuple[Case, str]], hidden: bool
    ) -> list[GeneratedCase | None]:
        found = []
        for case, seed in seeded:
            story = self._story(case, hidden)
            variant = story and variants.vary(story, transform, seed)
            found.append(GeneratedCase(**variant.row()) if variant else None)
        return found

    def _story(self, case: Case, hidden: bool) -> Story | None:
        if case.input not in self._stories:
            try:
                self._stories[case.input] = story_of(case)
            except BadGraph as fault:
                self._stories[case.input] = None
                self.unusable.setdefault(str(fault), "a sealed case" if hidden else f"case {case.id}")
        return self._stories[case.input]


class ArithmeticAdversary:
    families = adversary.FAMILIES

    def generate(
        self, seeded: Sequence[tuple[str, str, int]], hidden: bool = False
    ) -> list[GeneratedCase | None]:
        return [GeneratedCase(**adversary.adversarial(family, seed, turn)) for family, seed, turn in seeded]

    def unanswerable(self, like: Sequence[Case], seed: str, count: int) -> list[str]:
        return list(itertools.islice(adversary.unanswerable(seed), count))
