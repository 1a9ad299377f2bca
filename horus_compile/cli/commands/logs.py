"""`horus logs`."""

from __future__ import annotations

import os
import sys
from contextlib import nullcontext
from typing import BinaryIO

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.options import may_take_document, takes_where
from horus_compile.cli.styles import bold, show
from horus_compile.runtime.disk.failure import printable


@click.command("logs")
@may_take_document("[UNIT]", most=1)
@click.option("--failed", is_flag=True, help="Only the units that failed when they last ran.")
@click.option("--path", "paths", is_flag=True, help="Print where the logs lie, as for `tail -f`.")
@takes_where
def command(document: Document, names: tuple[str, ...], failed: bool, paths: bool, where: dict[str, list[str]]) -> None:
    """Print what bodies printed when they last ran.

    A UNIT is a task, a slot such as 'dock[07]', an item such as 'dock[aspirin]', or an item's name alone.
    """
    from horus_compile.api.history.logs import find_logs, unreadable

    units = find_logs(document, names[0] if names else None, failed, where)
    if paths:
        show(unit.path for unit in units if unit.path)
        return
    # One log that was asked for by name comes bare, for the sake of pipes.
    bare = len(units) == 1 and not failed and bool(names)
    said = False
    for unit in units:
        try:
            log = open(unit.path, "rb") if unit.path else None  # noqa: SIM115
        except OSError as error:
            click.echo(f"{unit.title}: {unreadable(error)}", err=True)
            if bare:
                sys.exit(2)
            log, said = None, True
        head, *more = unit.error.split("\n")
        if unit.error or (not bare and log and os.fstat(log.fileno()).st_size):
            show([bold(f"==> {unit.title}{printable(head and f' failed: {head}')}"), *map(printable, more)], err=bare)
            said = True
        if (last := _copy(log)) not in (b"", b"\n") and not bare:
            click.echo()
        said |= bool(last)
    if not said:
        nothing = "nothing has failed" if failed else "nothing was printed" if units else "it has not run yet"
        click.echo("no such row has run" if where and not (units or failed) else nothing, err=True)


def _copy(log: BinaryIO | None) -> bytes:
    """Returns the last byte."""
    last = b""
    with log or nullcontext():
        while log and (chunk := log.read(1 << 20)):
            click.echo(chunk, nl=False)
            last = chunk[-1:]
    return last
