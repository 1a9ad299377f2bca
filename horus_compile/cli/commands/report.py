"""`horus report`."""

from __future__ import annotations

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.json_answers import answering
from horus_compile.cli.options import may_take_document


@click.command("report")
@may_take_document()
@click.option(
    "-o", "--output", metavar="FILE", default="horus-report.html", show_default=True, help="The file; - prints it."
)
@click.option("--force", is_flag=True, help="Overwrite a file that is not a report as it was written.")
def command(document: Document, output: str, force: bool) -> None:
    """Write the last run as one HTML page: its graph, timeline, units and the logs of failures."""
    from horus_compile.api.history.report import report_page, write_report

    with answering(False):
        page = report_page(document) if output == "-" else None
        if page is None:
            write_report(document, output, force)
    click.echo(page or f"wrote {output}\n", nl=False)
