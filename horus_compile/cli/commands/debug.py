"""`horus debug`."""

from __future__ import annotations

import sys

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.options import may_take_document


@click.command("debug")
@may_take_document("UNIT", most=1, least=1)
@click.option("--shell", is_flag=True, help="Open a shell where the body would run.")
def command(document: Document, names: tuple[str, ...], shell: bool) -> None:
    """Run one unit's body on this terminal, and exit with its status. Results stay as they are.

    A Python exception opens pdb. A UNIT is a task, or a slot such as 'dock[aspirin]'.
    """
    from horus_compile.api.runs.debug import debug_unit

    sys.exit(debug_unit(document, names[0], shell))
