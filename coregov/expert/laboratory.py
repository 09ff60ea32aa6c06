"""A subject together with its domain's tools: what `run`, `prove` and `replay` measure with."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from coregov.expert import domains
from coregov.expert.command_tools import RegistryCommands
from coregov.expert.interface import DomainTools
from coregov.expert.lemmas import cites_only_the_pack
from coregov.expert.packs import read_pack
from coregov.findings import Finding, warning
from coregov.measuring import rows
from coregov.measuring.program import Export, Program, Recipe, prepared
from coregov.measuring.protocol import Answer, Declined, Reply
from coregov.measuring.sandbox.choice import Sandbox
from coregov.measuring.subject import SubjectRunner
from coregov.verifier.records import canonical
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.expert import Command, Expert
from coregov.verifier.records.items import Case, Item, Split
from coregov.verifier.records.pack import Pack
from coregov.verifier.records.trials import Measurement, Note


@dataclass(frozen=True)
class Measured:
    """`secret` is a holdout's answers and traces. It has to be sealed before it goes anywhere."""

    items: Sequence[Item]
    measurement: Measurement
    secret: bytes | None = None


class Laboratory(SubjectRunner):
    """Measures a subject. On a domain's expert lane it also notes what the obligations need of each case.

    `expert` is None on any other lane. `export_of` takes a role and its command, checks the command's
    digest, and gives its export. `after_a_run` raises if the subject's artifacts changed meanwhile.
    """

    def __init__(
        self,
        name: str,
        lane: Lane,
        subject: str,
        salt: str,
        export: Export,
        export_of: Callable[[str, Command], Export],
        expert: Expert | None = None,
        workers: int = 1,
        sandbox: Sandbox | None = None,
        after_a_run: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(name, lane, subject, salt, export, expert.pack if expert else None, workers, sandbox)
        self.expert, self.after_a_run = expert, after_a_run
        self._export_of = export_of
        self._programs: dict[str, Program] = {}
        self.pack: Pack | None = None
        # The subject is fixed by now, so it can't have been fitted to the cases that these give.
        self.nonce = secrets.token_hex(32) if lane.pins else None
        self.secret_nonce = secrets.token_hex(32) if lane.pins else None

    @property
    def seed(self) -> str:
        return canonical.digest([self.subject, self.nonce]) if self.nonce else self.subject

    @property
    def expert_table(self) -> Expert:
        """`expert`, for code that runs only on an expert lane."""
        assert self.expert is not None
        return self.expert

    def _before_build(self, folder: Path) -> None:
        self.pack = read_pack(folder, self.expert.pack) if self.expert else None

    def _program_for(self, role: str, command: Command) -> Program:
        if role not in self._programs:
            recipe = Recipe(
                f"the {role} command",
                self._export_of(role, command),
                command.run,
                (),
                self.lane.timeout,
                None,
                self.recipe.sandbox,
            )
            self._programs[role] = self.enter_context(prepared(recipe))
        return self._programs[role]

    @cached_property
    def tools(self) -> DomainTools:
        return domains.tools_for(self.expert_table, RegistryCommands(self.lane.match, self._program_for))

    def get_ready(self, role: Literal["verifier", "variants"] = "verifier") -> None:
        """Check that the subject and one tool can start, so that a holdout isn't spent on one that can't."""
        self.program.check_it_starts()
        if self.expert:
            (self.tools.verifier if role == "verifier" else self.tools.variants).check_it_starts()

    def _measurement(self, cases: Sequence[Case], digest: str) -> Measurement:
        sandbox = self.recipe.sandbox
        return Measurement(
            digest,
            scoring=self.lane.scoring if self.lane.pins else None,
            confined=sandbox.confinement if sandbox else None,
            generated=domains.is_generated(cases),
            harness=self.lane.harness,
        )

    def measure(self, split: Split, cases: Sequence[Case], digest: str) -> Measured:
        """Run the subject and score it. The cases have to be distinct, and `digest` is their digest."""
        traced = self.expert is not None and split in ("public", "holdout")
        replies, items = self.score(split, cases, traced)
        items, measurement = list(rows.grouped(items, cases, self.lane)), self._measurement(cases, digest)
        self.after_a_run()
        if not (traced and self.pack):
            return Measured(items, measurement)
        hidden = split == "holdout"
        notes = self._notes(cases, replies, items, self.pack, hidden)
        secret = canonical.encode(canonical.plain(replies)) if hidden else None
        verifier = domains.verifier_id(self.expert_table)
        return Measured(items, replace(measurement, verifier=verifier, pack=self.pack, notes=notes), secret)

    def _notes(
        self, cases: Sequence[Case], replies: Sequence[Reply], items: Sequence[Item], pack: Pack, hidden: bool
    ) -> dict[str, Note]:
        traced = {
            item.key: (case, reply.trace)
            for case, reply, item in zip(cases, replies, items, strict=True)
            if item.outcome == "correct" and isinstance(reply, Answer) and reply.trace
        }
        # Where `verify` can check the traces for itself, the measurer's word on them isn't recorded.
        attested = traced if hidden or domains.trace_checker(self.expert_table) is None else {}
        replays = self.tools.verifier.replays(list(attested.values()), pack, hidden)
        replayed = dict(zip(attested, replays, strict=True))
        notes = {}
        for case, reply, item in zip(cases, replies, items, strict=True):
            depth = self.tools.cases.depth(case)
            if hidden:
                # No text goes into a holdout's notes: a case's working or a refusal's reason could reveal it.
                resolved = item.key in traced and cites_only_the_pack(traced[item.key][1], pack)
                notes[item.key] = Note(depth, replayed=replayed.get(item.key, False), resolved=resolved)
            else:
                reason = reply.reason if isinstance(reply, Declined) else getattr(reply, "cause", None)
                truth = self.tools.cases.truth(case)
                notes[item.key] = Note(depth, truth, reason, replayed.get(item.key, False))
        return notes

    @property
    def warnings(self) -> list[Finding]:
        """Why rows are errors, and why cases gave no variants."""
        hint = "Give the cases what docs/protocols.md says that a variant needs."
        return super().warnings + [
            warning("no-variants", f"no variant can be made of {case}: {cause}", hint)
            for cause, case in (self.tools.variants.unusable.items() if self.expert else ())
        ]
