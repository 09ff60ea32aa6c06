"""`verdict`, of a lane or of files."""

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click
from click.core import ParameterSource

from coregov.cli.metrics import margin_option, metric_option
from coregov.cli.options import artifact_option, field_option, trust_option, workers_option
from coregov.cli.reply import Reply, notify, replies, with_commands
from coregov.cli.results import column_option, columns_option, select_option
from coregov.commands.result_files import verdict_of_files
from coregov.findings import CoregovError, Finding
from coregov.render.blocks import Block
from coregov.render.verdict import flip_blocks, verdict_blocks, verdict_data
from coregov.verifier.gates.verdict import Judgement, Verdict

_NEXT = {
    Verdict.KILL: "Keep the baseline. If the change only has to do no harm, use `--rule no-regression`.",
    Verdict.REPLICATION_MISSING: "Run both on other items, and add that pair with a second `--run`.",
    Verdict.DIRECTIONAL_NOT_REPLICATED: "Keep the baseline, or run both on more items.",
    Verdict.WORSE: "Keep the baseline, or mend what the change made worse.",
    Verdict.INCONCLUSIVE: "Run both on more items, or allow such a loss with `coregov verdict --margin`.",
}
_NEXT_ON_A_LANE = _NEXT | {
    Verdict.REPLICATION_MISSING: (
        "A gain needs the holdout too: `coregov propose change {lane} --baseline REV --measure`. "
        "If the change only has to do no harm, add `--rule no-regression --margin LOSS`, "
        "or give the lane that rule."
    ),
    Verdict.WORSE: "Mend the items that did worse, and run `coregov verdict {lane} --baseline REV` again.",
    Verdict.INCONCLUSIVE: (
        "There are too few cases to tell. Unless the items below show a real loss, give the lane more "
        "cases or a wider `margin`, with `coregov propose amendment`."
    ),
}
_OF_FILES = ("runs", "metrics", "select", "columns", "input_field", "baseline_select", "baseline_columns")
_OF_A_LANE = ("baseline", "workers", "artifact", "trust")


@dataclasses.dataclass(frozen=True)
class _Answer:
    title: str
    reply: Reply


def _failure(judgement: Judgement, hints: Mapping[Verdict, str], lane: str = "") -> list[Finding]:
    message = f"the verdict is {judgement.verdict}"
    return (
        [] if judgement.passes else [Finding("verdict", message, hints[judgement.verdict].format(lane=lane))]
    )


def _unsettled(judgement: Judgement, flipped: bool) -> dict[Verdict, str]:
    """A better hint, where the run shows a real loss, or no difference at all."""
    if any(
        run.gains[2] < 0 and run.gains[0] <= -(run.margin or 0)
        for run in (*judgement.runs, *judgement.others)
    ):
        hint = (
            "The loss is real, and may be past the margin. Mend it, "
            "and run `coregov verdict {lane} --baseline REV` again."
        )
        return {Verdict.INCONCLUSIVE: hint}
    if flipped or judgement.others or not judgement.runs or (run := judgement.runs[0]).metric != "accuracy":
        return {}
    least = math.floor(-run.gains[0] * 100 + 1) / 100
    hint = (
        f"Nothing flipped, but {run.n:,} cases can't rule out so small a loss. Try `--margin {least:g}`, or "
        "give the lane more cases or that margin, with `coregov propose amendment`."
    )
    return {Verdict.INCONCLUSIVE: hint}


def _of_files(runs: Sequence[tuple[str, str]], **options: Any) -> _Answer:
    several = options.get("metrics") or options.get("by_class") or not os.path.isfile(runs[0][0])
    if "margin" in options and options.get("rule") != "no-regression" and not several:
        raise click.UsageError("--margin goes with --rule no-regression, --metric or --by-class.")
    findings: list[Finding] = []
    judgement = verdict_of_files(runs, warnings=findings, **options)
    findings += _failure(judgement, _NEXT)
    return _Answer(
        judgement.verdict, Reply(list(verdict_blocks(judgement)), verdict_data(judgement), findings)
    )


def _of_a_lane(lane: str, **options: Any) -> _Answer:
    from coregov.commands.lane_verdict import verdict_of_lane

    found = verdict_of_lane(lane, notify=notify, **options)
    judgement = found.judgement
    text: list[Block] = [f"Baseline: {found.baseline}", f"Candidate: {found.candidate}"]
    text += [*verdict_blocks(judgement), *flip_blocks(found.flipped)]
    data = verdict_data(judgement) | {
        "unchanged": not judgement.runs,
        "flipped": list(map(dataclasses.asdict, found.flipped)),
    }
    hints = _NEXT_ON_A_LANE | _unsettled(judgement, bool(found.flipped))
    findings = [*_failure(judgement, hints, lane), *found.findings]
    return _Answer(f"{lane}: {judgement.verdict}", Reply(text, data, findings))


def _summary(title: str, blocks: Iterable[Block], findings: Sequence[Finding]) -> str:
    from coregov.render.job_summary import job_summary

    return job_summary(title, blocks, with_commands(findings))


@click.command()
@click.argument("lane", required=False)
@click.option(
    "--baseline", metavar="REV|SYSTEM", help="With LANE: what its committed subject is compared with."
)
@click.option(
    "--run",
    "runs",
    nargs=2,
    multiple=True,
    metavar="BASE CAND",
    help="Each side's results on the same items, as a file or a folder. The first run is the primary.",
)
@click.option("--markdown", is_flag=True, help="Print a job summary, for a pull request.")
@click.option(
    "--rule",
    type=click.Choice(["replicate", "decide", "no-regression"]),
    default="replicate",
    help="Else the lane's, or replicate.",
)
@click.option(
    "--min-effect", type=float, default=0.05, help="The least gain that counts. Else the lane's, or 0.05."
)
@margin_option
@metric_option
@click.option("--by-class", is_flag=True, help="Each class has to be no worse too, as a suite's tasks have.")
@click.option(
    "--alpha", type=float, default=0.05, help="The level of significance. Else the lane's, or 0.05."
)
@select_option
@column_option
@field_option("--field", "input_field")
@click.option("--baseline-select", metavar="X", help="As --select, for the baselines alone.")
@columns_option("--baseline-column", "baseline_columns", "As --column, for the baselines alone.")
@workers_option
@artifact_option
@trust_option
@replies
def verdict(lane: str | None, markdown: bool, **options: Any) -> Reply:
    """Say whether a candidate beats its baseline, or is no worse.

    With LANE and --baseline, both sides are run on the public cases. That needs no key, and records nothing.
    With --run, files of results are compared, and no repository is needed.

    Exits with 0 only for ELEVATE or NOT-WORSE.
    """
    context = click.get_current_context()
    given = {
        name: own
        for name, own in options.items()
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT
    }
    needed, foreign = ("runs", _OF_A_LANE) if lane is None else ("baseline", _OF_FILES)
    if needed not in given or given.keys() & foreign:
        message = "Give either a LANE and --baseline REV, or --run BASE CAND and how to read those files."
        raise click.UsageError(message, context)
    try:
        answer = _of_files(**given) if lane is None else _of_a_lane(lane, **given)
    except CoregovError as error:
        # A job that fails with an empty summary would send its reader to the log.
        if markdown and not context.params["as_json"]:
            click.echo(_summary("No verdict", (), error.findings), nl=False)
        raise
    reply = answer.reply
    if not markdown:
        return reply
    summary = _summary(answer.title, reply.text, reply.findings)
    return Reply(summary.splitlines(), {**reply.data, "markdown": summary}, reply.findings)
