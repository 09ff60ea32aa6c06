"""What every command has in common: `--json`, findings, and the exit status."""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import click

from coregov.findings import Finding, errors
from coregov.render import terminal
from coregov.render.blocks import Block
from coregov.render.findings import finding_lines, with_command

_MEMBERS = ("code", "message", "hint", "path", "severity")


@dataclass(frozen=True)
class Reply:
    """A command's answer: `text` for a person, `data` for a program. An error finding makes it fail."""

    text: Iterable[Block] = ()
    data: Mapping[str, Any] = field(default_factory=dict)
    findings: Sequence[Finding] = ()


# Warnings that came up on the way. They are printed with the reply, even if that is a refusal.
_notices: list[Finding] = []
notify = _notices.append
# The command being run. A refusal is printed after click has left its context.
running = ContextVar("running", default="coregov")


def with_commands(findings: Iterable[Finding]) -> list[Finding]:
    """The findings as the command line gives them, each with a command in its hint."""
    return [with_command(finding, running.get()) for finding in findings]


def emit(reply: Reply, as_json: bool) -> int:
    """Print a reply, and give its exit status."""
    reply = dataclasses.replace(reply, findings=[*reply.findings, *_notices])
    _notices.clear()
    ok = not errors(reply.findings)
    if as_json:
        findings = [
            {name: getattr(each, name) for name in _MEMBERS} for each in with_commands(reply.findings)
        ]
        click.echo(json.dumps({"ok": ok, "findings": findings, **reply.data}, allow_nan=False))
    else:
        terminal.show(finding_lines(reply.findings, running.get()), err=True)
        terminal.show(reply.text)
    return 0 if ok else 1


def replies(function: Callable[..., Reply]) -> Callable[..., int]:
    """Make a function that returns a Reply the body of a click command."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    @functools.wraps(function)
    def body(as_json: bool, **options: Any) -> int:
        running.set(click.get_current_context().command_path.strip())
        return emit(function(**options), as_json)

    return body
