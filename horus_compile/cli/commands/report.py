"""`horus report`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from horus_compile.cli.history_options import may_take_document

if TYPE_CHECKING:
    from horus_compile.api.documents.document import Document


@click.command("report")
@may_take_document()
@click.option(
    "-o", "--output", metavar="FILE", default="horus-report.html", show_default=True, help="Where to write it."
)
@click.option("--force", is_flag=True, help="Overwrite a file that is not a report as it was written.")
def command(document: Document, output: str, force: bool) -> None:
    """Write the last run as one HTML page: its graph, timeline, units and the logs of failures."""
    from horus_compile.api.history.report import write_report

    write_report(document, output, force)
    click.echo(f"wrote {output}")
