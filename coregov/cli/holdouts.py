"""`holdout seal`, `rekey`, `exec`, `announce`, `drop`, `restate` and `open`."""

import json
from collections.abc import Sequence
from typing import Any

import click

from coregov.cli.evidence import recorded_reply, system_option
from coregov.cli.options import artifact_option, next_step, push_option, signs, why_option
from coregov.cli.reply import Reply, replies
from coregov.cli.results import column_option, select_option
from coregov.commands.harness import announce_scoring, exec_holdout
from coregov.commands.holdouts import drop_cases, open_holdout
from coregov.commands.publishing import restate_holdout
from coregov.commands.seal import Sealed, rekey_holdout, seal_holdout
from coregov.render import terminal
from coregov.verifier.records.body import short
from coregov.words import listed, rows_in_words


def _claims(words: str, ids: Sequence[str]) -> list[str]:
    return [f"{words}: {listed([short(each) for each in ids])}."] if ids else []


def _sealed(sealed: Sealed, lane: str, options: dict[str, Any]) -> Reply:
    left = (
        f", leaving out {sealed.left_out:,} that had leaked, or are too like an open case"
        if sealed.left_out
        else ""
    )
    own_harness = (
        "" if sealed.outlook else f"`coregov holdout exec {lane} -- COMMAND`, or with a `run` command, "
    )
    text = [
        f"Sealed {sealed.cases:,} cases in {sealed.path}{left}.",
        f"They can be opened by {', '.join(sealed.holders)}.",
        *filter(None, [sealed.outlook]),
        *_claims("Claims that had their quorum before, and are spared", sealed.spares),
        next_step(options, f"{own_harness}`coregov run {lane} --split holdout`."),
    ]
    data = {
        name: getattr(sealed, name)
        for name in ("id", "cases", "path", "holders", "left_out", "spares", "outlook")
    }
    return Reply(text, data, sealed.findings)


@click.command()
@click.argument("lane")
@click.argument("file")
@click.option("--drop-leaked", is_flag=True, help="Leave out the cases that are already in history.")
@click.option(
    "--adversarial", metavar="FILE", help="On an expert lane: cases of your own for the hidden adversary."
)
@replies
@signs
def seal(lane: str, file: str, **options: Any) -> Reply:
    """Encrypt the cases in FILE, such as JSONL, CSV or Parquet, to everyone with the holdout scope.

    The seal's digests and fingerprints are public, so whoever can guess a case can confirm it. For cases
    made from a known template, set fingerprints = "sealed" on the lane.
    """
    return _sealed(seal_holdout(lane, file, **options), lane, options)


@click.command()
@click.argument("lane")
@replies
@signs
def rekey(lane: str, **options: Any) -> Reply:
    """Encrypt LANE's cases again, to the present key holders."""
    reply = _sealed(rekey_holdout(lane, **options), lane, options)
    old = "Whoever could open the old ciphertext still can: it stays in git history."
    return Reply([old, *reply.text], reply.data, reply.findings)


@click.command("exec")
@click.argument("lane")
@click.argument("command", nargs=-1, required=True)
@system_option
@select_option
@column_option
@click.option("--results", metavar="GLOB", default="*", help="The files to import, of those in {out}.")
@push_option
@artifact_option
@replies
@signs
def exec_(lane: str, command: tuple[str, ...], **options: Any) -> Reply:
    """Score LANE's holdout with your own harness, whose output is hidden.

    \b
    coregov holdout exec gsm8k -- python eval.py {cases} {out}/results.jsonl

    {cases} is the plaintext, as JSONL. Results left in the folder {out} are imported. Both are wiped.
    """
    return recorded_reply(exec_holdout(lane, command, **options), lane, options)


@click.command()
@click.argument("lane")
@system_option
@replies
@signs
def announce(lane: str, **options: Any) -> Reply:
    """Record a scoring of LANE's holdout ahead of time, so that it can be pushed first."""
    record = announce_scoring(lane, **options)
    return Reply(
        [f"Recorded access {short(record)}.", next_step(options, "push, and then score.")], {"id": record}
    )


@click.command()
@click.argument("lane")
@click.option("--all", "everything", is_flag=True, help="Retire the whole holdout, as when it is published.")
@click.option(
    "--wrong-gold",
    type=int,
    metavar="ROW",
    multiple=True,
    help="Strike out this row, from 0, in place of leaks. May repeat.",
)
@why_option
@replies
@signs
def drop(lane: str, **options: Any) -> Reply:
    """Sign for LANE's leaked cases. They stay in the denominator, and earn no credit.

    A case whose gold is wrong leaves the count altogether. Only a reviewer may say so.
    """
    dropped = drop_cases(lane, **options)
    text = [
        f"Retired the holdout of {lane}."
        if options["everything"]
        else f"Dropped {rows_in_words(dropped.cases)}.",
        *_claims("Claims that had their quorum before, and are spared", dropped.spares),
        *_claims("Claims that have to hold without them", dropped.unspared),
        next_step(options, "`coregov verify`."),
    ]
    return Reply(text, {"id": dropped.id, "cases": dropped.cases, "spares": dropped.spares})


@click.command()
@click.argument("lane")
@push_option
@replies
@signs
def restate(lane: str, **options: Any) -> Reply:
    """Judge the present subject's sealed rows again, after a drop or new bars. It spends no attempt."""
    restated = restate_holdout(lane, **options)
    text = [
        f"Restated as {listed([short(each) for each in restated.ids])}.",
        *_claims("Attempts that fail", restated.failing),
        next_step(options, "`coregov propose`."),
    ]
    return Reply(text, {"ids": restated.ids, "failing": restated.failing})


@click.command("open")
@click.argument("lane")
@why_option
@replies
@signs
def open_(lane: str, **options: Any) -> Reply:
    """Print LANE's cases as JSONL. The reading is recorded, and they support no later claim."""
    reading = open_holdout(lane, **options)
    notes = [
        f"Recorded the reading {short(reading.id)}.",
        *_claims("Claims that had their quorum before, and are spared", reading.spares),
        next_step(options, f"seal new cases, with `coregov holdout seal {lane} FILE`."),
    ]
    terminal.show(notes, err=True)
    lines = reading.plaintext.decode().removesuffix("\n").split("\n")
    return Reply(lines, {"id": reading.id, "spares": reading.spares, "cases": list(map(json.loads, lines))})
