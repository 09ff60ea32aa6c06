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
@click.option(
    "--in",
    "paths",
    metavar="PATH",
    multiple=True,
    help="Search this file, folder or URL in place of history.",
)
@click.option(
    "--ray",
    metavar="[ADDRESS]",
    is_flag=False,
    flag_value="",
    help="With --in: search on a Ray cluster, or on a local one.",
)
@trust_option
@key_option
@identity_option
@replies
def audit(
    lane: str | None, cases: str | None, field: Any, paths: tuple[str, ...], ray: str | None, **options: Any
) -> Reply:
    """Search all of history, or a corpus, for holdout cases. Needs no key.

    Without --cases, it searches for the sealed holdouts, or LANE's alone. With --cases, it works in any
    git repository, with no set-up, and with --in it needs none. Rows are numbered from 0.
    """
    one_numpy_thread()
    for is_wrong, words in (
        (lane and cases is not None, "give a LANE or --cases, not both"),
        (field is not None and cases is None, "--field goes with --cases"),
        (ray is not None and not paths, "--ray goes with --in"),
    ):
        if is_wrong:
            raise click.UsageError(words, click.get_current_context())
    if paths:
        from coregov.commands.audit_corpus import audit_corpus

        report = audit_corpus(paths, lane=lane, cases=cases, field=field, ray=ray, **options)
    elif cases is not None:
        from coregov.commands.audit_file import audit_file

        report = audit_file(cases, field=field)
    else:
        from coregov.commands.holdouts import audit_holdouts

        report = audit_holdouts(lane, **options)
    return Reply(audit_blocks(report), audit_data(report), report.findings)
