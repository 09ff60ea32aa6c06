"""`run`, `prove` and `replay`."""

import dataclasses
from typing import Any

import click

from coregov.cli.evidence import recorded_reply
from coregov.cli.options import artifact_option, next_step, push_option, signs, split_choice, workers_option
from coregov.cli.reply import Reply, replies
from coregov.commands import prove as proving
from coregov.commands import replay as replaying
from coregov.commands import run as running
from coregov.render.blocks import Block, Line
from coregov.render.obligations import obligation_blocks
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import plain


@click.command()
@click.argument("lane")
@click.option("--split", type=split_choice, required=True, help="Which cases to run.")
@click.option("--baseline", metavar="REV", help="Run this revision in the subject's place, to compare with.")
@push_option
@workers_option
@artifact_option
@replies
@signs
def run(lane: str, **options: Any) -> Reply:
    """Run LANE's committed subject, score it, and record the evidence."""
    return recorded_reply(running.run(lane, **options), lane, options)


@click.command()
@click.argument("domain")
@push_option
@workers_option
@artifact_option
@replies
@signs
def prove(domain: str, **options: Any) -> Reply:
    """Run what the ten obligations of DOMAIN still lack: the holdout last, and only if the rest hold."""
    proved = proving.prove(domain, **options)
    assessment = proved.assessment
    held = sum(each.holds for each in assessment.obligations)
    step = (
        f"`coregov propose promotion {domain} --tier expert`." if proved.holds else "mend the errors above."
    )
    text: list[Block] = [
        *obligation_blocks(assessment),
        f"Ran {', '.join(proved.ran)}." if proved.ran else "Nothing was run.",
        Line(
            f"{held} of 10 hold for the subject {short(proved.subject)}.", "good" if proved.holds else "bad"
        ),
        next_step(options, step) if proved.ran else f"Next: {step}",
    ]
    figures = {field.name: getattr(assessment, field.name) for field in dataclasses.fields(assessment)}
    return Reply(text, plain(figures) | {"subject": proved.subject, "ran": proved.ran}, proved.findings)


@click.command()
@click.argument("record_id", metavar="ID")
@workers_option
@artifact_option
@replies
@signs
def replay(record_id: str, **options: Any) -> Reply:
    """Measure again, and compare with a claim's evidence, or one record. This runs the subject's code."""
    replayed = replaying.replay(record_id, **options)
    text: list[Block] = [
        Line(f"{'Holds' if each in replayed.varied else 'The same'} again: {title} {short(each)}", "good")
        for each, title in replayed.same.items()
    ]
    text += [Line(f"Imported, and so not replayed: {short(each)}", "warn") for each in replayed.imported]
    return Reply(text, {"ids": list(replayed.same), "imported": replayed.imported, "varied": replayed.varied})
