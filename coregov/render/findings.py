"""Findings for a person: one line of cause and one of cure for each, or for each group of many."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from coregov.findings import Finding
from coregov.render.blocks import Line, Tone

# Up to this many findings with one cause are easier to act on one by one.
_FEW = 3
_COMMAND = re.compile(r"`(?:coregov|git) ")
# Findings that share only a code may each need something else, so more of them are shown.
_MOST_WITH_ONE_CODE = 10


def with_command(finding: Finding, command: str) -> Finding:
    """Where the cure is in a file or an option, the next command is the one that was just run."""
    if _COMMAND.search(finding.hint):
        return finding
    return replace(finding, hint=f"{finding.hint} Then run `{command}` again.")


def grouped(findings: Iterable[Finding], command: str) -> Iterator[Finding]:
    """The findings, with each large group as one, in order of first appearance."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.severity, finding.code, finding.group), []).append(finding)
    for members in groups.values():
        yield from _summarized(members, command)


def _summarized(members: Sequence[Finding], command: str) -> Sequence[Finding]:
    # A leak's group has the claims that it lapses too, and the leak itself is the better example.
    first = min(members, key=lambda each: (each.path or "").startswith("proposals/"))
    if first.group and len(members) > _FEW:
        summary = first.group.summary.replace("{count}", f"{len(members):,}")
        return [replace(first, message=f"{summary}. For example, {first.message}", hint=first.group.hint)]
    if len(members) <= _MOST_WITH_ONE_CODE:
        return members
    rest = replace(
        first,
        message=f"and {len(members) - _FEW:,} more with this code",
        hint=f"`{command} --json` lists each.",
        path=None,
    )
    return [*members[:_FEW], rest]


def finding_lines(findings: Iterable[Finding], command: str) -> Iterator[Line]:
    for finding in grouped(findings, command):
        tone: Tone = "bad" if finding.severity == "error" else "warn"
        yield Line(f"{finding.severity} [{finding.code}] {finding.message}", tone)
        if finding.path:
            yield Line(f"  in: {finding.path}", "dim")
        yield Line(f"  next: {with_command(finding, command).hint}")
