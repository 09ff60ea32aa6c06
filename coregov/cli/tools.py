"""`schema` and `completion`: what other programs read."""

import json

import click
from click import shell_completion

from coregov.cli.reply import Reply, replies


@click.command()
@click.argument("kind", type=click.Choice(["record", "registry", "rows"], case_sensitive=False))
@replies
def schema(kind: str) -> Reply:
    """Print the JSON Schema of a record, of the registry file, or of a file of rows."""
    from coregov.commands import schemas

    made = {"record": schemas.record, "registry": schemas.registry, "rows": schemas.rows}[kind]()
    return Reply(json.dumps(made, indent=1).splitlines(), {"schema": made})


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@replies
def completion(shell: str) -> Reply:
    """Print the completion script for a shell.

    \b
    eval "$(coregov completion bash)"
    """
    kind = shell_completion.get_completion_class(shell)
    assert kind is not None
    root = click.get_current_context().find_root().command
    script = kind(root, {}, "coregov", "_COREGOV_COMPLETE").source()
    return Reply(script.expandtabs().splitlines(), {"script": script})


def offer_file_names(command: click.Command) -> None:
    """Commands take paths as plain text, to word their own errors. A shell has to be told which they are."""
    for parameter in command.params:
        if parameter.name == "file" or parameter.metavar in ("FILE", "PATH", "BASE CAND"):
            parameter.type = click.Path(readable=False)
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        offer_file_names(inner)
