"""Arithmetic as a `TraceVerifier`, a `TraceChecker` and a `CaseReader`."""

from collections.abc import Sequence

from coregov.expert.arithmetic.graph import computes_the_same
from coregov.expert.arithmetic.story import depth_of, truth_of
from coregov.expert.arithmetic.trace import NotReplayed, replay
from coregov.verifier.gates.numbers import last_number
from coregov.verifier.records import canonical
from coregov.verifier.records.items import Case
from coregov.verifier.records.pack import Pack


class ArithmeticVerifier:
    def check_it_starts(self) -> None:
        """It runs in this process, so it always starts."""

    def fault(self, text: str, gold: str | None, trace: object, truth: object, pack: Pack) -> str | None:
        replayed = replay(trace, text, pack)
        if isinstance(replayed, NotReplayed):
            return replayed.reason
        if replayed.answer != last_number(gold or ""):
            return "the trace leads to another answer"
        # A subject that knows the answer could search for any sum of the case's numbers that reaches it.
        known = truth_of(truth)
        if known and not computes_the_same(replayed, known.graph, known.amounts):
            return "the trace reaches the answer by coincidence, and misses it when the numbers are others"
        return None

    def replays(self, traced: Sequence[tuple[Case, object]], pack: Pack, hidden: bool) -> list[bool]:
        return [not self.fault(case.input, case.answer, trace, case.fields, pack) for case, trace in traced]


class ArithmeticCases:
    def depth(self, case: Case) -> int | None:
        return depth_of(case.fields, case.answer)

    def is_generated(self, case: Case) -> bool:
        # Every story of the generator starts with these, and their slots survive any renaming.
        template = case.fields.get("template")
        return isinstance(template, list) and {"{A} {v0} {n0} {u}.", "{B} {v1} {n1} {u}."} <= set(
            map(str, template)
        )

    def truth(self, case: Case) -> object:
        return canonical.plain(truth_of(case.fields))
