"""`coregov holdout audit`."""

from typing import Any

import click

from coregov.cli.options import field_option, identity_option, key_option, trust_option
from coregov.cli.process import one_numpy_thread
from coregov.cli.reply import Reply, replies
from coregov.render.audit import audit_blocks, audit_data


@click.command()
@click.argument("lane", required=False)
@click.option("--cases", metavar="FILE", help="Search for the cases in FILE, such as JSONL, CSV or Parquet.")
@field_option("--field", "field")
@trust_option
@key_option
@identity_option
@replies
def audit(lane: str | None, cases: str | None, field: str | None, **options: Any) -> Reply:
    """Search all of history for holdout cases. Needs no key.

    Without --cases, it searches for the sealed holdouts, or LANE's alone. With --cases, it works in any
    git repository, with no set-up. Rows are numbered from 0.
    """
    one_numpy_thread()
    if cases is not None:
        if lane:
            raise click.UsageError("give a LANE or --cases, not both", click.get_current_context())
        from coregov.commands.audit_file import audit_file

        report = audit_file(cases, field=field)
    else:
        if field is not None:
            raise click.UsageError("--field goes with --cases", click.get_current_context())
        from coregov.commands.holdouts import audit_holdouts

        report = audit_holdouts(lane, **options)
    return Reply(audit_blocks(report), audit_data(report), report.findings)
