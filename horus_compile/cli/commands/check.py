"""`horus check`."""

from __future__ import annotations

import click

from horus_compile.api.documents.document import Document
from horus_compile.api.figures import counted
from horus_compile.cli.options import takes_document


@click.command("check")
@takes_document
def command(document: Document) -> None:
    """Report every mistake in a workflow. Writes nothing."""
    from horus_compile.api.documents.check import check_workflow

    click.echo(f"{document.path}: {counted(len(check_workflow(document).tasks), 'task')}, no mistakes")
