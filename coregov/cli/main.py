"""The `coregov` command. A subcommand's module is imported only when it is called."""

import importlib
import itertools
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import click

from coregov import progress
from coregov.cli import process
from coregov.cli.reply import Reply, emit, running
from coregov.findings import CoregovError, Finding, bad_input
from coregov.render import terminal

# What a shell reports for a program that SIGPIPE ended.
_READER_GONE = 141


class OnDemand(click.Group):
    """A group whose commands are given as `module:attribute`, inside coregov.cli."""

    def __init__(self, *arguments: Any, homes: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.homes = homes

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.homes)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # An option can be refused before its command starts.
        running.set(f"{ctx.command_path} {args[0]}")
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        home = self.homes.get(cmd_name)
        if home is None:
            return None
        module, attribute = home.split(":")
        package = sys.modules[__name__] if not module else importlib.import_module(f"coregov.cli.{module}")
        command: click.Command = getattr(package, attribute)
        # click parses resiliently only to complete a word for a shell.
        if ctx.resilient_parsing:
            from coregov.cli.tools import offer_file_names

            offer_file_names(command)
        return command


holdout = OnDemand(
    "holdout",
    help="Seal test cases, and search history for them.",
    homes={
        "seal": "holdouts:seal",
        "audit": "audit:audit",
        "exec": "holdouts:exec_",
        "drop": "holdouts:drop",
        "open": "holdouts:open_",
        "rekey": "holdouts:rekey",
        "restate": "holdouts:restate",
        "announce": "holdouts:announce",
    },
)
evidence = OnDemand(
    "evidence",
    help="Import results, look at them, or digest them.",
    homes={"add": "evidence:add", "inspect": "results:inspect", "digest": "evidence:digest"},
)


_TASKS = {
    "Every day": {
        "verdict": "verdict:verdict",
        "propose": "proposals:propose",
        "ratify": "proposals:ratify",
        "require": "checks:require",
        "status": "queries:status",
    },
    "Set up": {
        "demo": "demo:demo",
        "keygen": "setup:keygen",
        "init": "setup:init",
        "holdout": ":holdout",
        "hook": "setup:hook",
        "completion": "tools:completion",
    },
    "Measure step by step": {
        "run": "measure:run",
        "evidence": ":evidence",
        "checksum": "artifacts:checksum",
        "prove": "measure:prove",
        "ledger": "results:ledger",
    },
    "Check and audit": {
        "verify": "checks:verify",
        "show": "queries:show",
        "report": "report:report",
        "replay": "measure:replay",
        "retract": "proposals:retract",
    },
    "Look things up": {"registry": "queries:registry", "export": "queries:export", "schema": "tools:schema"},
}


class ByTask(OnDemand):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.homes))
        for task, names in _TASKS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(width), own.get_short_help_str(120)) for name, own in commands if own]
                )


@click.group(
    "coregov",
    cls=ByTask,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    homes={name: home for homes in _TASKS.values() for name, home in homes.items()},
)
@click.option(
    "-C", "directory", metavar="DIR", type=click.Path(exists=True, file_okay=False), help="Run as if in DIR."
)
@click.version_option(package_name="coregov")
def coregov(directory: str | None) -> None:
    """Signed, checkable claims about evaluations, kept in git.

    Exit status: 0 it holds or is done; 1 refused, or faults found; 2 wrong usage or unreadable input.
    """
    if directory:
        os.chdir(directory)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit status."""
    running.set("coregov")
    as_json = "--json" in itertools.takewhile(lambda argument: argument != "--", arguments)
    try:
        with progress.shown_by(terminal.progress_display):
            return int(coregov.main(list(arguments), "coregov", standalone_mode=False) or 0)
    except SystemExit as error:
        # click exits with 1 when the output's reader has gone, and that would read as a refusal.
        if error.code == 1 and "_COREGOV_COMPLETE" not in os.environ:
            return _READER_GONE
        raise
    except CoregovError as error:
        failure = error
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "coregov"
        failure = bad_input(" ".join(error.format_message().split()), f"See `{command} --help`.")
    except click.Abort:
        hint = "A write is whole or undone. `coregov status` shows where things stand."
        emit(Reply(findings=[Finding("interrupted", "interrupted", hint)]), as_json)
        return 128 + signal.SIGINT
    except MemoryError:
        failure = bad_input(
            "there isn't enough memory", "Free some, or use smaller files: see docs/limits.md."
        )
    except OSError as error:
        path = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes | os.PathLike) else None
        message = f"{error.strerror or error}{f': {path}' if path else ''}"
        hint = "Check the path, its permissions and the free space."
        failure = bad_input(message, "Name a file in it." if isinstance(error, IsADirectoryError) else hint)
    emit(Reply(data=failure.details, findings=failure.findings), as_json)
    return failure.exit_status


def main() -> NoReturn:
    process.prepare()
    sys.exit(process.finish(lambda: run(sys.argv[1:])))
