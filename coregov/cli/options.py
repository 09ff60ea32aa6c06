"""Options that several commands share, and how a question is put."""

import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from coregov.cli.reply import Reply, notify
from coregov.findings import bad_input
from coregov.render import terminal
from coregov.render.blocks import printable

if TYPE_CHECKING:
    from coregov.commands.settings import Question

key_option = click.option(
    "--key", metavar="FILE", help="The key. Else COREGOV_KEY, else git config coregov.key."
)
identity_option = click.option(
    "--identity", metavar="FILE", help="An age identity or a former key, where the signing key can't decrypt."
)
trust_option = click.option(
    "--trust",
    metavar="ID",
    help="The registry state to trust. Else COREGOV_TRUST, else git config coregov.trust.",
)
why_option = click.option(
    "--why", metavar="TEXT", required=True, help="The reason, which goes into the record."
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Run N processes of the subject at once.",
)
push_option = click.option(
    "--push", metavar="REMOTE", help="First push the holdout's access record to the branch coregov-attempts."
)
artifact_option = click.option(
    "--artifact", metavar="[NAME=]PATH", multiple=True, help="A copy of an artifact that lies elsewhere."
)
tier_choice = click.Choice(["benchmarked", "audit-passed", "expert"], case_sensitive=False)
level_choice = click.Choice(["reported", "measured", "reproduced"], case_sensitive=False)
split_choice = click.Choice(["dev", "public", "holdout", "practice"], case_sensitive=False)


def signs(function: Callable[..., Reply]) -> Callable[..., Reply]:
    """Give a command the options of one that writes records. They reach it as a verb's Options."""

    @key_option
    @identity_option
    @trust_option
    @click.option("--commit", is_flag=True, help="Commit the new files, and only those.")
    @click.option("--yes", "-y", is_flag=True, help="Answer yes to any question.")
    @functools.wraps(function)
    def body(yes: bool, **options: Any) -> Reply:
        reply = function(confirm=functools.partial(_ask, yes), notify=notify, **options)
        if not options["commit"]:
            return reply
        from coregov.commands.staged import left_staged

        return dataclasses.replace(reply, findings=[*reply.findings, *left_staged()])

    return body


def _ask(yes: bool, question: "Question") -> bool:
    """Standard output is kept for the result alone where a program reads it."""
    err = click.get_current_context().params.get("as_json", False) or not question.proposals
    if question.verification is not None:
        from coregov.render.records import proposal_blocks

        for proposal in question.proposals:
            notes = (f"  {each}" for each in question.notes.get(proposal.id, ()))
            terminal.show([*proposal_blocks(question.verification, proposal), *notes, ""], err=err)
    click.echo(f"{printable(question.text)} [y/N] {'y' * yes}", nl=yes, err=True)
    if yes:
        return True
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        click.echo(err=True)
    if not answer:
        raise bad_input("there was no answer, and nothing was written", "Answer y or n, or pass `--yes`.")
    return answer.strip().lower() in ("y", "yes")


def next_step(options: dict[str, Any], step: str) -> str:
    return f"{'Committed' if options.get('commit') else 'Staged'}. Next: {step}"


def _one_or_several(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> str | tuple[str, ...] | None:
    return given if given[1:] else next(iter(given), None)


def field_option(flag: str, name: str) -> Callable[[Any], Any]:
    text = "A field with a case's text: its name, a dotted path or a column's number. Give it once for each."
    return click.option(flag, name, metavar="NAME", multiple=True, callback=_one_or_several, help=text)
