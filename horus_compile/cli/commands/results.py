"""`horus results`."""

from __future__ import annotations

import json

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.options import may_take_document, takes_where


@click.command("results")
@may_take_document("TASK", most=1)
@takes_where
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list of rows, with typed values.")
def command(document: Document, names: tuple[str, ...], where: dict[str, list[str]], as_json: bool) -> None:
    """Print a map's complete rows, or a task's one, as CSV. The status is 1 if any are left out as not complete."""
    from horus_compile.api.history.results import results_table
    from horus_compile.runtime.units.item_bindings import csv_bytes

    if not names:
        raise click.UsageError("name the map or the task whose results to print")
    table = results_table(document, names[0], where)
    if as_json:
        click.echo(json.dumps(table.rows(), default=str))
    elif table.columns:
        click.echo(csv_bytes(table.columns, iter(table.cells)), nl=False)
    if table.missing:
        click.echo(f"horus: {table.missing}", err=True)
        raise SystemExit(1)
