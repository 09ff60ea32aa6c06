"""What a report says first, in either format: its answer, and a brief on each system."""

from collections.abc import Sequence
from dataclasses import dataclass

from coregov.commands.reporting import Reported
from coregov.findings import Finding, errors
from coregov.render.blocks import Block, Line, Tone
from coregov.render.brief import Brief, brief_of
from coregov.render.findings import grouped
from coregov.render.report import SHOWN
from coregov.render.standing import current, standings
from coregov.verifier.claims.states import Claim
from coregov.verifier.records.body import short
from coregov.words import counted

_FAILS = "This repository does not verify"


@dataclass(frozen=True)
class Opening:
    """With nothing `reported`, there is no registry to report on."""

    title: str
    tone: Tone
    blocks: Sequence[Block]
    warnings: Sequence[Block] = ()
    reported: Reported | None = None
    briefs: Sequence[Brief] = ()
    current: Sequence[Claim] = ()

    @property
    def holds(self) -> bool:
        return self.reported is not None and self.reported.verification.holds

    @property
    def is_about_one(self) -> bool:
        """Whether the title is that of the only brief."""
        return self.holds and len(self.briefs) == 1

    @property
    def root(self) -> list[Block]:
        return [Line(f"Root {self.reported.verification.authority.root}", "dim")] if self.reported else []


def _lines(findings: Sequence[Finding], tone: Tone) -> list[Block]:
    groups = list(grouped(findings, "coregov verify"))
    more = [f"And {len(groups) - SHOWN:,} more, which coregov verify lists."] * (len(groups) > SHOWN)
    return [*(Line(f"{each.code}: {each.message}", tone) for each in groups[:SHOWN]), *more]


def _faults(findings: Sequence[Finding]) -> list[Block]:
    faults = errors(findings)
    return [f"It has {counted(len(faults), 'fault')}, so rely on none of this.", *_lines(faults, "bad")]


def without_a_registry(findings: Sequence[Finding]) -> Opening:
    return Opening(_FAILS, "bad", _faults(findings))


def _answer(briefs: Sequence[Brief]) -> tuple[str, Tone, list[Block]]:
    """It is green only if every system's is."""
    if len(briefs) == 1:
        return briefs[0].title, briefs[0].standing.tone, [briefs[0].standing.why]
    approved = [each.standing for each in briefs if each.standing.approved]
    if not approved:
        return "No system is approved", "warn" if briefs else "dim", []
    doubted = sum(each.tone != "good" for each in approved)
    title = f"{len(approved):,} of {len(briefs):,} systems {'are' if approved[1:] else 'is'} approved"
    title += f", {doubted:,} with a warning" * bool(doubted)
    return title, "good" if all(each.standing.tone == "good" for each in briefs) else "warn", []


def opening_of(reported: Reported) -> Opening:
    verification = reported.verification
    systems, pin = standings(reported), verification.facts.pin
    briefs = [brief_of(reported, each) for each in systems]
    checked = (
        f"{counted(len(verification.authority.records), 'signed record')}, "
        f"checked against {f'the pin {short(pin)}' if pin else 'no pin'}."
    )
    if verification.holds:
        title, tone, blocks = _answer(briefs)
        blocks.append(Line(f"This repository verifies: {checked}", "dim"))
    else:
        title, tone, blocks = _FAILS, "bad", [*_faults(verification.findings), Line(checked, "dim")]
    # Each stale claim is marked where it is listed.
    warnings = [each for each in verification.findings if each.severity == "warning" and each.code != "stale"]
    return Opening(
        title, tone, blocks, _lines(warnings, "warn"), reported, briefs, current(verification, systems)
    )
