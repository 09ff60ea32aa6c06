"""`checksum`."""

from typing import Any

import click

from coregov.cli.options import artifact_option, next_step, trust_option
from coregov.cli.reply import Reply, replies
from coregov.commands import artifacts
from coregov.render.blocks import Block, Table


@click.command()
@click.argument("lane")
@artifact_option
@trust_option
@click.option("--commit", is_flag=True, help="Commit the files of checksums, and only those.")
@replies
def checksum(lane: str, **options: Any) -> Reply:
    """Write and stage the checksums of LANE's artifacts, such as its weights."""
    done = artifacts.checksum(lane, **options)
    rows = [(name, f"{done.files[name]:,}", digest) for name, digest in done.digests.items()]
    step = "measure the subject." if options["commit"] else "commit them, and measure the subject."
    text: list[Block] = [
        f"Wrote {', '.join(done.paths)}.",
        Table(("artifact", "files", "digest"), rows),
        next_step(options, step),
    ]
    return Reply(text, {"paths": done.paths, "files": done.files, "artifacts": done.digests})
