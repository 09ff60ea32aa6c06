"""`report`."""

from pathlib import Path
from typing import Any

import click

from coregov.cli.options import trust_option
from coregov.cli.reply import Reply, replies
from coregov.commands import queries
from coregov.findings import Refused
from coregov.render import records
from coregov.render.markdown import markdown
from coregov.render.page import page
from coregov.render.report import banner, sections


@click.command()
@click.option("--html", "file", metavar="FILE", help="Write one self-contained page, for readers.")
@click.option("--markdown", "summary", is_flag=True, help="Print a short summary, for a pull request.")
@trust_option
@replies
def report(file: str | None, summary: bool, **options: Any) -> Reply:
    """Say whether the repository verifies, and what each claim is worth."""
    if summary == (file is not None):
        raise click.UsageError("Give one of --html FILE and --markdown.", click.get_current_context())
    try:
        verification = queries.checked(**options)
        data, findings = records.verified_data(verification)
        first = banner(verification.findings, verification)
    except Refused as refused:
        # With no registry to trust there is still a report, so that an earlier good one isn't left standing.
        verification, findings = None, list(refused.findings)
        data, first = {"verified": False}, banner(findings, None)
    if file is None:
        text = markdown(first, verification)
        return Reply(text.splitlines(), {"markdown": text, **data}, findings)
    Path(file).write_bytes(page(first, [] if verification is None else sections(verification)).encode())
    return Reply([f"Wrote {file}. {first.title}."], {"path": file, **data}, findings)
