"""Blocks on a terminal: color and ruled tables there, plain lines anywhere else."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

import click

from coregov.progress import Advance
from coregov.render.blocks import Block, Line, Table, Tone, printable

_STYLES: dict[Tone, dict[str, Any]] = {
    "plain": {},
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "warn": {"fg": "yellow"},
    "dim": {"dim": True},
    "heading": {"bold": True},
}
_QUIET_SECONDS = 1.0
_PLAIN_INTERVAL_SECONDS = 10.0


def show(blocks: Iterable[Block], *, err: bool = False) -> None:
    for block in blocks:
        if isinstance(block, Table):
            _show_table(block, err)
        else:
            line = Line(block) if isinstance(block, str) else block
            click.secho(printable(line.text), err=err, **_STYLES[line.tone])


def _is_terminal(stream: TextIO | None) -> bool:
    """A stream that was closed before the program started is None."""
    return stream is not None and stream.isatty()


def _show_table(table: Table, err: bool) -> None:
    rows = [[printable(cell) for cell in row] for row in (table.headers, *table.rows)]
    if _is_terminal(sys.stderr if err else sys.stdout):
        from rich import box, console, text
        from rich import table as tables

        columns = [tables.Column(text.Text(header), overflow="fold") for header in rows[0]]
        ruled = tables.Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
        for row in rows[1:]:
            ruled.add_row(*map(text.Text, row))
        console.Console(stderr=err).print(ruled)
        return
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    click.echo("\n".join(f"  {line}".rstrip() for line in lines), err=err)


@contextmanager
def progress_display(label: str, total: int) -> Iterator[Advance]:
    """Show nothing for quick work; then a bar on a terminal, or a line now and then in a log."""
    on_terminal = _is_terminal(sys.stderr)
    due = time.monotonic() + (_QUIET_SECONDS if on_terminal else _PLAIN_INTERVAL_SECONDS)
    done = 0
    bar: Any = None

    def advance(units: int) -> None:
        nonlocal bar, done, due
        done += units
        if time.monotonic() < due:
            return
        if not on_terminal:
            click.echo(f"{printable(label)}: {done / max(total, 1):.0%}", err=True)
            due = time.monotonic() + _PLAIN_INTERVAL_SECONDS
            return
        if bar is None:
            from rich import console, markup, progress

            bar = stack.enter_context(progress.Progress(console=console.Console(stderr=True), transient=True))
            bar.add_task(markup.escape(printable(label)), total=total)
        bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance
