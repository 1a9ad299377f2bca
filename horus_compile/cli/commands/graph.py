"""`horus graph`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.json_answers import answering
from horus_compile.cli.options import may_take_document

if TYPE_CHECKING:
    from horus_compile.api.authoring.graph import Notation


@click.command("graph")
@may_take_document()
@click.option("--to", "--format", "to", type=click.Choice(["mermaid", "dot"]), default="mermaid", show_default=True)
def command(document: Document, to: Notation) -> None:
    """Print a workflow's graph as Mermaid or DOT."""
    from horus_compile.api.authoring.graph import draw_workflow

    with answering(False):
        text = draw_workflow(document, to)
    click.echo(text, nl=False)
