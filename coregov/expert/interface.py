"""What a domain has to provide so that a subject can be tested for the tier `expert`.

There are two implementations: `arithmetic` is built in, and `command_tools` runs the commands that the
registry names. `domains` chooses between them.

Wherever a method takes `hidden`, it is true for holdout cases, and then nothing of them may be shown.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from coregov.verifier.records.expert import Adversary, Command
from coregov.verifier.records.items import Case
from coregov.verifier.records.pack import Pack


class GeneratedCase(NamedTuple):
    input: str
    answer: str


class TraceVerifier(Protocol):
    """Checks the subject's traces while the subject is being measured."""

    def check_it_starts(self) -> None:
        """Raise now if the tool can't run, before a scoring of the holdout is spent."""

    def replays(self, traced: Sequence[tuple[Case, object]], pack: Pack, hidden: bool) -> list[bool]:
        """For each case and trace, whether the trace leads to the case's gold answer."""


class TraceChecker(Protocol):
    """Checks a recorded trace without running anything, so that `verify` needs nobody's word for it."""

    def fault(self, text: str, gold: str | None, trace: object, truth: object, pack: Pack) -> str | None:
        """Why the trace doesn't derive `gold` from `text`, or None if it does.

        `truth` is what `CaseReader.truth` gave for the case.
        """


class VariantGenerator(Protocol):
    """Rewrites cases by the transforms that `transforms` lists."""

    @property
    def unusable(self) -> Mapping[str, str]:
        """Each reason why a case could not be varied at all, with the first case that it applied to."""

    def check_it_starts(self) -> None:
        """Raise now if the tool can't run, before a scoring of the holdout is spent."""

    def vary(
        self, transform: str, seeded: Sequence[tuple[Case, str]], hidden: bool
    ) -> list[GeneratedCase | None]:
        """A variant for each case and seed, or None where the transform makes no difference to the case."""


class AdversarialGenerator(Protocol):
    """Makes cases that are meant to mislead, and whose answers are known."""

    @property
    def families(self) -> Sequence[str]:
        """The names of the ways in which it misleads, such as `negation`."""

    def generate(
        self, seeded: Sequence[tuple[str, str, int]], hidden: bool = False
    ) -> list[GeneratedCase | None]:
        """A case, or None, for each family, seed and turn. The turn counts a family's cases from 0."""

    def unanswerable(self, like: Sequence[Case], seed: str, count: int) -> list[str]:
        """Inputs that turn on invented words, so that the only right reply is a refusal."""


class CaseReader(Protocol):
    """Reads what a case says about how its answer comes about."""

    def depth(self, case: Case) -> int | None:
        """How many steps the answer takes, or None if the case doesn't say."""

    def is_generated(self, case: Case) -> bool:
        """Whether coregov's own generator made it."""

    def truth(self, case: Case) -> object:
        """The case's own working as a JSON value, or None. It is recorded for a `TraceChecker`."""


@dataclass(frozen=True)
class DomainTools:
    verifier: TraceVerifier
    variants: VariantGenerator
    adversary: AdversarialGenerator
    cases: CaseReader


class CommandAdapter(Protocol):
    """Turns the registry's commands into tools. It is passed to `domains`, which must run nothing itself."""

    def verifier(self, command: Command) -> TraceVerifier: ...

    def variants(self, command: Command) -> VariantGenerator: ...

    def adversary(self, command: Adversary) -> AdversarialGenerator: ...
