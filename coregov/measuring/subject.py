"""Running a lane's subject on cases, and scoring its replies."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from coregov.findings import Finding, warning
from coregov.measuring import rows
from coregov.measuring.program import Export, Program, Recipe, prepared
from coregov.measuring.protocol import Failed, Reply
from coregov.measuring.sandbox.choice import Sandbox
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.items import Case, Item, Split
from coregov.words import counted, listed


class SubjectRunner(ExitStack):
    """One subject of one lane. It is exported and built on first use, and removed when the block ends.

    `name` is the lane's name, and `subject` the digest of its files. `salt` is the root id, which goes into
    each case's key. `pack` is the path of the pack among the subject's files, if it has one.
    """

    def __init__(
        self,
        name: str,
        lane: Lane,
        subject: str,
        salt: str,
        export: Export,
        pack: str | None,
        workers: int,
        sandbox: Sandbox | None,
    ) -> None:
        super().__init__()
        self.name, self.lane, self.subject, self.salt, self.workers = name, lane, subject, salt, workers
        pinned = (*lane.pinned, *lane.pins.files) if lane.pins else ()
        self.recipe = Recipe(
            f"the subject of {name}",
            export,
            lane.command,
            lane.build,
            lane.timeout,
            pack,
            sandbox,
            pinned,
            lane.artifacts,
        )
        self._denied: list[str] = []
        self._failures: Counter[tuple[Split, str]] = Counter()

    def _before_build(self, folder: Path) -> None:
        """A subclass can read the exported files here, before any of the subject's code can change them."""

    @cached_property
    def program(self) -> Program:
        return self.enter_context(prepared(self.recipe, self._before_build))

    def try_on(self, cases: Sequence[Case]) -> Sequence[Item]:
        """Raises Refused if it can't be run on some open cases. A harness also gives their rows."""
        requests = [rows.request_for(case, str(row)) for row, case in enumerate(cases)]
        self.program.ask(requests, "Trying the subject").or_raise()
        return ()

    def score(self, split: Split, cases: Sequence[Case], traced: bool) -> tuple[list[Reply], list[Item]]:
        """The subject's reply to each case, and the row of evidence that it makes.

        With `traced`, each row keeps its input, answer and trace. A holdout's rows never do.
        """
        hidden, match = split == "holdout", self.lane.match
        label = f"Running {self.name} on {split}"
        if hidden and self.lane.pins:
            order = rows.blind_order(cases)
            requests = [rows.request_for(cases[row], str(place)) for place, row in enumerate(order)]
            # The subject decides how it fails, and could spell a case out that way. So nothing is said.
            said = self.program.ask(requests, label, workers=self.workers, hidden=True).replies
            by_row = dict(zip(order, said, strict=True))
            replies = [by_row[row] for row in range(len(cases))]
            return replies, rows.sealed_items(cases, replies, match)
        asked = self.program.ask(rows.requests_for(cases), label, workers=self.workers, hidden=hidden)
        replies = asked.or_raise()
        self._failures.update((split, reply.cause) for reply in replies if isinstance(reply, Failed))
        self._denied += asked.denied
        if hidden:
            return replies, rows.sealed_items(cases, replies, match)
        return replies, rows.open_items(cases, replies, split, match, self.salt, traced)

    @property
    def warnings(self) -> list[Finding]:
        """Why rows are errors: one warning for each split and cause."""
        denied = f". The sandbox denies it {listed(sorted(set(self._denied)))}" if self._denied else ""
        return [
            warning(
                "subject-errors",
                f"{counted(count, 'error')} of the subject on {split}: {cause}{denied}",
                "An error counts as a wrong answer. docs/protocols.md says what a subject has to write. "
                "Try a mended one with `coregov run LANE --split public`.",
            )
            for (split, cause), count in self._failures.items()
        ]
