"""A domain's verifier, variant generator and adversary: the built-in ones, or the registry's commands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from coregov.expert.arithmetic import adversary
from coregov.expert.arithmetic.graph import BadGraph
from coregov.expert.arithmetic.story import Story, story_of
from coregov.expert.arithmetic.variants import CHANGE_THE_ANSWER, vary
from coregov.expert.obligations.traces import arithmetic_fault, cited
from coregov.findings import Refused, refusal
from coregov.measuring.program import Program, Request
from coregov.measuring.protocol import Answer, Failed, Reply
from coregov.verifier.gates.scoring import Match, matches, scorable
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.expert import Command, Expert
from coregov.verifier.records.items import Case
from coregov.verifier.records.pack import Pack


class Made(NamedTuple):
    input: str
    answer: str


def _broken(role: str, cause: str) -> Refused:
    hint = "Mend it, and amend its `digest` in the registry. docs/protocols.md says what it has to write."
    return refusal("run-failed", f"the {role} command can't be used: {cause}", hint)


def cited_part(pack: Pack, trace: object) -> dict[str, object]:
    """The pack's constants, and those of its lemmas that a trace cites."""
    lemmas = {lemma: pack.lemmas[lemma] for lemma in cited(trace) if lemma in pack.lemmas}
    return {"lemmas": lemmas, "constants": pack.constants}


@dataclass
class Tools:
    """`program` gives a command ready to run. `unusable` has why the built-in generator passed cases over."""

    expert: Expert
    match: Match
    program: Callable[[str, Command], Program]
    unusable: dict[str, str] = field(default_factory=dict)
    _stories: dict[str, Story | None] = field(default_factory=dict)

    def _ask(self, role: str, command: Command, requests: Sequence[Request], hidden: bool) -> list[Reply]:
        numbered = [{"id": str(number), **request} for number, request in enumerate(requests)]
        return self.program(role, command).ask(numbered, f"Running the {role}", hidden=hidden).sound()

    def _made(self, role: str, reply: Reply) -> Made | None:
        if isinstance(reply, Failed):
            raise _broken(role, reply.cause)
        if not isinstance(reply, Answer):
            return None
        if type(reply.input) is not str or not reply.input.strip() or not scorable(self.match, reply.answer):
            raise _broken(role, "it made a case with no `input`, or with no `answer` that can be scored")
        return Made(reply.input, reply.answer)

    def replayed(self, traced: Sequence[tuple[Case, object]], pack: Pack, hidden: bool) -> list[bool]:
        """Whether each trace leads to its case's gold answer. A command is never told that answer."""
        if self.expert.verifier is None:
            return [
                not arithmetic_fault(case.input, case.answer, trace, case.fields, pack)
                for case, trace in traced
            ]
        requests = [
            {"input": case.input, "trace": trace, "pack": cited_part(pack, trace)} for case, trace in traced
        ]
        replies = self._ask("verifier", self.expert.verifier, requests, hidden)
        return [
            isinstance(reply, Answer) and matches(self.match, reply.answer, case.answer)
            for (case, _), reply in zip(traced, replies, strict=True)
        ]

    def _built_in_variant(self, case: Case, transform: str, seed: str, hidden: bool) -> Made | None:
        if case.input not in self._stories:
            try:
                self._stories[case.input] = story_of(case)
            except BadGraph as fault:
                self._stories[case.input] = None
                self.unusable.setdefault(str(fault), "a sealed case" if hidden else f"case {case.id}")
        story = self._stories[case.input]
        variant = story and vary(story, transform, seed)
        return Made(**variant.row()) if variant else None

    def variants(self, transform: str, seeded: Sequence[tuple[Case, str]], hidden: bool) -> list[Made | None]:
        """A variant of each case, or None where the transform makes no difference to it."""
        if self.expert.variants is None:
            return [self._built_in_variant(case, transform, seed, hidden) for case, seed in seeded]
        requests = [{"case": case.fields, "transform": transform, "seed": seed} for case, seed in seeded]
        replies = self._ask("variants", self.expert.variants, requests, hidden)
        found: list[Made | None] = []
        for (case, _), reply in zip(seeded, replies, strict=True):
            made = self._made("variants", reply)
            same = made is not None and matches(self.match, made.answer, case.answer)
            if made and not same and transform not in CHANGE_THE_ANSWER:
                raise _broken("variants", f"{transform} changed a case's answer")
            idle = (
                made is None
                or fold(made.input) == fold(case.input)
                or (same and transform in CHANGE_THE_ANSWER)
            )
            found.append(None if idle else made)
        return found

    @property
    def families(self) -> Sequence[str]:
        return self.expert.adversary.families if self.expert.adversary else adversary.FAMILIES

    def adversarial(self, seeded: Sequence[tuple[str, str, int]]) -> list[Made | None]:
        """A case for each family, seed and turn."""
        if self.expert.adversary is None:
            return [Made(**adversary.adversarial(*each)) for each in seeded]
        requests = [{"family": family, "seed": seed, "turn": turn} for family, seed, turn in seeded]
        replies = self._ask("adversary", self.expert.adversary, requests, hidden=False)
        return [self._made("adversary", reply) for reply in replies]
