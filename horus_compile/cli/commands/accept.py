"""`horus accept`."""

from __future__ import annotations

import click

from horus_compile.api.documents.document import Document
from horus_compile.api.figures import counted
from horus_compile.cli.options import may_take_document
from horus_compile.cli.styles import show
from horus_compile.runtime.disk.failure import printable

MOST_LISTED = 20


@click.command("accept")
@may_take_document("[UNIT]...", most=None)
@click.option("--was", metavar="OLD", help="The former name of the one task named. Its results move to the new one.")
def command(document: Document, names: tuple[str, ...], was: str | None) -> None:
    """Record that an edit was harmless: units whose outputs are intact become complete, and no body runs."""
    from horus_compile.api.runs.accept import accept_workflow

    acceptance = accept_workflow(document, names, was)
    refused = list(acceptance.refused.items())
    lines = [printable(f"{unit} cannot be accepted: {reason}") for unit, reason in refused[:MOST_LISTED]]
    lines += [f"and {len(refused) - MOST_LISTED:,} more"] if len(refused) > MOST_LISTED else []
    show([*lines, f"accepted {counted(len(acceptance.accepted), 'unit')}"])
    if refused:
        raise SystemExit(1)
