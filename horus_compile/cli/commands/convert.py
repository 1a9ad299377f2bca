"""`horus convert`."""

from __future__ import annotations

import os

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.options import takes_document


@click.command("convert")
@takes_document
@click.option("-o", "--output", metavar="FILE", help="By default the document's name with .horus; `-` prints it.")
@click.option("--force", is_flag=True, help="Overwrite a file that is there.")
def command(document: Document, output: str | None, force: bool) -> None:
    """Translate Horus YAML into a .horus file that does the same."""
    from horus_compile.api.authoring.convert import convert_workflow

    output = output or f"{os.path.splitext(document.path)[0]}.horus"
    text, notes = convert_workflow(document, None if output == "-" else output, force)
    for note in notes:
        click.echo(f"note: {note}", err=True)
    click.echo(text if output == "-" else f"wrote {output}\n", nl=False)
