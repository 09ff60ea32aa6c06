"""`evidence inspect`, `ledger` and `verdict`."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from coregov.cli.metrics import margin_option, metric_option
from coregov.cli.options import field_option, trust_option
from coregov.cli.reply import Reply, replies
from coregov.commands.result_files import inspect_results, ledger_of_file, verdict_of_files
from coregov.commands.shown_scores import intervals
from coregov.findings import Finding
from coregov.render.results import ledger_blocks, ledger_data
from coregov.render.scores import metrics_blocks
from coregov.render.verdict import verdict_blocks, verdict_data
from coregov.verifier.gates.reliability import ClassTally
from coregov.verifier.gates.verdict import Verdict
from coregov.verifier.records.canonical import plain
from coregov.verifier.records.entries import Theta
from coregov.words import listed

Body = TypeVar("Body", bound=Callable[..., Any])

_NEXT = {
    Verdict.KILL: "Keep the baseline. If the change only has to do no harm, use `--rule no-regression`.",
    Verdict.REPLICATION_MISSING: "Run both on other items, and add that pair with a second `--run`.",
    Verdict.DIRECTIONAL_NOT_REPLICATED: "Run both on more items, or keep the baseline.",
    Verdict.WORSE: "Keep the baseline.",
    Verdict.INCONCLUSIVE: "Run both on more items.",
}


def _column_names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in given:
        ours, _sign, theirs = (part.strip() for part in pair.partition("="))
        if not ours or not theirs:
            raise click.BadParameter("write OURS=THEIRS, such as correct=passed")
        if columns.setdefault(ours.lower(), theirs) != theirs:
            raise click.BadParameter(f"`{ours}` is given twice")
    return columns


def _columns(flag: str, name: str, text: str) -> Callable[[Body], Body]:
    return click.option(flag, name, metavar="OURS=THEIRS", multiple=True, callback=_column_names, help=text)


column_option = _columns("--column", "columns", "The file's name for a column, such as correct=passed.")
select_option = click.option(
    "--select", metavar="X", help="The task, filter, scorer or provider to read, of several in a file."
)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@select_option
@column_option
@field_option("--field", "input_field")
@metric_option
@replies
def inspect(files: tuple[str, ...], **reading: Any) -> Reply:
    """Show what `evidence add` would read from FILE, a folder or several files. Needs no repository."""
    results = inspect_results(files if files[1:] else files[0], **reading)
    source = results.source
    keyed = "input" if results.by_input else "row number" if results.by_row else "id"
    facts = {
        "Format": " ".join(filter(None, (results.format, source.version))),
        "Model": source.model,
        "Served by": ", ".join(source.served),
        "Graded by": listed(source.graders),
        "Selected": source.select,
        "Lower is better": ", ".join(source.lower),
        "Offers as metrics": ", ".join(results.offered),
        "Items": "none, only aggregate metrics" if results.items is None else f"known by {keyed}",
    }
    text = [f"{name}: {fact}" for name, fact in facts.items() if fact]
    found = intervals(results.items, results.specs) if results.items else {}
    data: dict[str, Any] = {"format": results.format, "metrics": results.metrics, "source": plain(source)}
    data |= {"intervals": found, "offered": results.offered}
    return Reply([*text, *metrics_blocks(results.metrics, found)], data, results.warnings)


@click.command()
@click.argument("lane", required=False)
@click.option("--file", metavar="FILE", help="Count a results file instead. Needs no repository.")
@select_option
@column_option
@field_option("--field", "input_field")
@trust_option
@replies
def ledger(lane: str | None, file: str | None, trust: str | None, **reading: Any) -> Reply:
    """Show each class's reliability in LANE's practice, and what it has earned."""
    warnings: list[Finding] = []
    classes: Mapping[str, ClassTally]
    if file is not None and lane is None:
        classes, theta, coverage = ledger_of_file(file, warnings=warnings, **reading), Theta(), 0.0
    elif lane is not None and file is None and not any(reading.values()):
        from coregov.commands.queries import lane_ledger

        classes, entry = lane_ledger(lane, trust=trust)
        theta, coverage = entry.theta, entry.coverage
    else:
        raise click.UsageError("Give either a LANE, or --file and the options that say how to read it.")
    return Reply(ledger_blocks(classes, theta, coverage), ledger_data(classes, theta, coverage), warnings)


@click.command()
@click.option(
    "--run",
    "runs",
    nargs=2,
    multiple=True,
    required=True,
    metavar="BASE CAND",
    help="Each side's results on the same items, as a file or a folder. The first run is the primary.",
)
@click.option(
    "--rule",
    type=click.Choice(["replicate", "decide", "no-regression"]),
    default="replicate",
    show_default=True,
)
@click.option("--min-effect", type=float, default=0.05, show_default=True, help="The least gain that counts.")
@margin_option
@metric_option
@click.option("--by-class", is_flag=True, help="Each class has to be no worse too, as a suite's tasks have.")
@click.option("--alpha", type=float, default=0.05, show_default=True, help="The level of significance.")
@select_option
@column_option
@field_option("--field", "input_field")
@click.option("--baseline-select", metavar="X", help="As --select, for the baselines alone.")
@_columns("--baseline-column", "baseline_columns", "As --column, for the baselines alone.")
@replies
def verdict(runs: tuple[tuple[str, str], ...], **options: Any) -> Reply:
    """Say whether a candidate beats its baseline, or is no worse. Needs no repository.

    Exits with 0 only for ELEVATE or NOT-WORSE.
    """
    several = options["metrics"] or options["by_class"] or not os.path.isfile(runs[0][0])
    if options["margin"] is not None and options["rule"] != "no-regression" and not several:
        raise click.UsageError("--margin goes with --rule no-regression, --metric or --by-class.")
    findings: list[Finding] = []
    judgement = verdict_of_files(runs, warnings=findings, **options)
    if not judgement.passes:
        findings.append(Finding("verdict", f"the verdict is {judgement.verdict}", _NEXT[judgement.verdict]))
    return Reply(verdict_blocks(judgement), verdict_data(judgement), findings)
