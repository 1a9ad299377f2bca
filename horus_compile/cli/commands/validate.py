"""`horus validate`."""

from __future__ import annotations

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.json_answers import answering, json_option, print_json
from horus_compile.cli.options import takes_document


@click.command("validate")
@takes_document
@json_option
def command(document: Document, as_json: bool) -> None:
    """Check a workflow as `check` does, and answer as TaskMaestro does."""
    from horus_compile.api.documents.check import check_workflow

    with answering(as_json):
        name = check_workflow(document).name
    if as_json:
        print_json({"status": "valid", "workflow": name})
    else:
        click.echo(f"Workflow '{name}' is valid")
