"""`evidence add` and `evidence digest`."""

import shlex
from typing import Any

import click

from coregov.cli.options import artifact_option, next_step, signs, split_choice, trust_option
from coregov.cli.reply import Reply, replies
from coregov.cli.results import column_option, select_option
from coregov.commands.evidence import add_evidence, evidence_digest
from coregov.commands.recording import Recorded
from coregov.render.scores import metrics_blocks
from coregov.verifier.records.body import short

system_option = click.option(
    "--system", metavar="NAME", help="The results are another system's, as a baseline."
)


def recorded_reply(recorded: Recorded, lane: str, options: dict[str, Any]) -> Reply:
    codes = {finding.code for finding in recorded.findings}
    step = "`coregov propose`."
    if baseline := options.get("system") or options.get("baseline"):
        step = f"`coregov propose change {lane} --baseline {shlex.quote(baseline)}`."
    elif codes & {"threshold", "attempt-failed", "not-measured", "too-few-cases", "too-many-errors"}:
        step = "these results earn no tier; see above."
    text = [
        f"Recorded evidence {short(recorded.id)}.",
        *(
            metrics_blocks(recorded.metrics, recorded.intervals)
            if recorded.metrics
            else ["Its rows are sealed, and it publishes no score."]
        ),
        next_step(options, step),
    ]
    return Reply(
        text,
        {"id": recorded.id, "metrics": recorded.metrics, "intervals": recorded.intervals},
        recorded.findings,
    )


@click.command()
@click.argument("lane")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--split", type=split_choice, required=True, help="Which cases the results are of.")
@system_option
@select_option
@column_option
@artifact_option
@replies
@signs
def add(lane: str, files: tuple[str, ...], **options: Any) -> Reply:
    """Import the results in FILE, a folder or several files as evidence about LANE's committed subject."""
    return recorded_reply(add_evidence(lane, files if files[1:] else files[0], **options), lane, options)


@click.command()
@click.argument("domain")
@click.option("--revision", metavar="LABEL", help="The revision label. Else one made from the subjects.")
@trust_option
@replies
def digest(domain: str, **options: Any) -> Reply:
    """Print the digest of DOMAIN's public and holdout evidence."""
    found = evidence_digest(domain, **options)
    return Reply([found], {"digest": found})
