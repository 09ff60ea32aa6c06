"""One subject, ready to be measured. Exports are made when first needed, and go when the block ends."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from coregov.expert.arithmetic.story import depth_of, truth_of
from coregov.expert.obligations.inputs import verifier_id
from coregov.expert.obligations.traces import resolves
from coregov.expert.packs import read_pack
from coregov.expert.tools import Tools
from coregov.findings import Finding, warning
from coregov.measuring import rows
from coregov.measuring.program import Export, Program, Recipe, prepared
from coregov.measuring.protocol import Answer, Declined, Failed, Reply
from coregov.verifier.records import canonical
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.expert import Command, Expert
from coregov.verifier.records.items import Case, Item, Split
from coregov.verifier.records.pack import Pack
from coregov.verifier.records.trials import Measurement, Note
from coregov.words import counted


@dataclass(frozen=True)
class Measured:
    """`secret` is a holdout's answers and traces. It has to be sealed before it goes anywhere."""

    items: Sequence[Item]
    measurement: Measurement
    secret: bytes | None = None


@dataclass
class Laboratory(ExitStack):
    """`salt` is the root id. `export_of` checks the digest of a domain's command, and gives its export."""

    name: str
    lane: Lane
    subject: str
    salt: str
    export: Export
    export_of: Callable[[str, Command], Export]
    expert: Expert | None = None
    workers: int = 1

    def __post_init__(self) -> None:
        ExitStack.__init__(self)
        self._programs: dict[str, Program] = {}
        self._pack: Pack | None = None
        self._failures: Counter[tuple[Split, str]] = Counter()

    @property
    def recipe(self) -> Recipe:
        lane, pack = self.lane, self.expert.pack if self.expert else None
        return Recipe(f"the subject of {self.name}", self.export, lane.run, lane.build, lane.timeout, pack)

    def _take_pack(self, folder: Path) -> None:
        self._pack = read_pack(folder, self.expert.pack) if self.expert else None

    @cached_property
    def program(self) -> Program:
        return self.enter_context(prepared(self.recipe, self._take_pack))

    def _tool(self, role: str, command: Command) -> Program:
        if role not in self._programs:
            recipe = Recipe(
                f"the {role} command", self.export_of(role, command), command.run, (), self.lane.timeout
            )
            self._programs[role] = self.enter_context(prepared(recipe))
        return self._programs[role]

    @cached_property
    def tools(self) -> Tools:
        assert self.expert is not None
        return Tools(self.expert, self.lane.match, self._tool)

    def get_ready(self, role: Literal["verifier", "variants"] = "verifier") -> None:
        """Do what can fail with no case, so that a holdout isn't spent on a program that can't start."""
        self.program.check_it_starts()
        if command := getattr(self.expert, role, None):
            self._tool(role, command).check_it_starts()

    def measure(self, split: Split, cases: Sequence[Case], digest: str) -> Measured:
        """Run the subject on distinct cases, whose digest is given, and score it."""
        hidden, match = split == "holdout", self.lane.match
        label = f"Running {self.name} on {split}"
        replies = self.program.ask(
            rows.requests_for(cases), label, workers=self.workers, hidden=hidden
        ).sound()
        self._failures.update((split, reply.cause) for reply in replies if isinstance(reply, Failed))
        traced = self.expert is not None and split in ("public", "holdout")
        if hidden:
            items = rows.sealed_items(cases, replies, match)
        else:
            items = rows.open_items(cases, replies, split, match, self.salt, traced)
        if not (traced and self.expert and self._pack):
            return Measured(items, Measurement(digest))
        notes = self._notes(cases, replies, items, self._pack, hidden)
        secret = canonical.encode(canonical.plain(replies)) if hidden else None
        return Measured(items, Measurement(digest, verifier_id(self.expert), self._pack, notes), secret)

    def _notes(
        self, cases: Sequence[Case], replies: Sequence[Reply], items: Sequence[Item], pack: Pack, hidden: bool
    ) -> dict[str, Note]:
        traced = {
            item.key: (case, reply.trace)
            for case, reply, item in zip(cases, replies, items, strict=True)
            if item.outcome == "correct" and isinstance(reply, Answer) and reply.trace
        }
        # `verify` replays public arithmetic for itself, so nobody's word on it is recorded.
        attested = traced if hidden or self.tools.expert.verifier else {}
        replayed = dict(
            zip(attested, self.tools.replayed(list(attested.values()), pack, hidden), strict=True)
        )
        notes = {}
        for case, reply, item in zip(cases, replies, items, strict=True):
            depth = depth_of(case.fields, case.answer)
            if hidden:
                resolved = item.key in traced and resolves(traced[item.key][1], pack)
                notes[item.key] = Note(depth, replayed=replayed.get(item.key, False), resolved=resolved)
            else:
                reason = reply.reason if isinstance(reply, Declined) else getattr(reply, "cause", None)
                truth = canonical.plain(truth_of(case.fields))
                notes[item.key] = Note(depth, truth, reason, replayed.get(item.key, False))
        return notes

    @property
    def warnings(self) -> list[Finding]:
        """Why rows are errors, and why cases gave no variants."""
        found = [
            warning(
                "subject-errors",
                f"{counted(count, 'error')} of the subject on {split}: {cause}",
                "An error counts as a wrong answer. docs/protocols.md says what a subject has to write.",
            )
            for (split, cause), count in self._failures.items()
        ]
        return found + [
            warning("no-variants", f"no variant can be made of {case}: {cause}", "See docs/protocols.md.")
            for cause, case in (self.tools.unusable.items() if self.expert else ())
        ]
