"""`horus workflow`."""

from __future__ import annotations

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.json_answers import answering, json_option, print_json, print_names
from horus_compile.cli.options import takes_document


@click.group("workflow")
def command() -> None:
    """Look at typed workflows."""


@command.command("list")
@json_option
def list_workflows(as_json: bool) -> None:
    """Print the names of those that installed packages register."""
    from horus_compile.typed.plugins import registered_workflow_names

    print_names("workflows", registered_workflow_names, as_json)


@command.command("describe")
@takes_document
@json_option
def describe(document: Document, as_json: bool) -> None:
    """Print each task's edges, configuration and JSON Schemas."""
    from horus_compile.api.documents.typed_facts import describe_typed

    with answering(as_json):
        description = describe_typed(document)
    print_json(description, one_line=as_json)
