"""`demo`."""

import shlex

import click

from coregov.cli.reply import Reply, replies
from coregov.demo import walkthrough as demonstration
from coregov.demo.steps import DOMAIN, LANE
from coregov.render import terminal
from coregov.render.blocks import Block, heading
from coregov.render.obligations import obligation_table
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import plain


@click.command()
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@replies
def demo(directory: str | None) -> Reply:
    """Take a small solver from practice to `expert`, in a new repository that is left to explore."""
    quiet = click.get_current_context().params["as_json"]
    steps: list[dict[str, str]] = []

    def tell(step: str, outcome: str) -> None:
        steps.append({"step": step, "outcome": outcome})
        terminal.show([] if quiet else [f"{step:<9} {outcome}"])

    done = demonstration.demo(directory, tell)
    tries = {
        "status": "the claims, and their states",
        f"show {DOMAIN}": "what the expert claim is worth",
        f"ledger {LANE}": "reliability, class by class",
        f"replay {short(done.expert_claim)}": "measure it all again",
        f"require {DOMAIN} --tier expert": "the deploy gate; it fails once you edit solver/",
    }
    width = max(map(len, tries))
    text: list[Block] = [
        "",
        obligation_table(done.assessment, details=False),
        "",
        f"The example keys are in {done.keys}.",
        heading("Try next:"),
        f"  cd {shlex.quote(str(done.repository))}",
        *(f"  coregov {command:<{width}}  # {what}" for command, what in tries.items()),
    ]
    places = {"path": str(done.repository), "keys": str(done.keys), "id": done.root}
    return Reply(text, places | {"steps": steps, "obligations": plain(done.assessment.obligations)})
