"""`horus compile`."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

import click

from horus_compile.api.documents.document import Document
from horus_compile.cli.options import takes_document

if TYPE_CHECKING:
    from horus_compile.api.documents.compile import Engine


@click.command("compile")
@takes_document
@click.option("-o", "--output", metavar="FILE", help="Snakefile (the default), Makefile, *.smk or *.mk.")
@click.option("--to", type=click.Choice(["snakemake", "make"]), help="The engine, if the file's name does not say.")
@click.option("--force", is_flag=True, help="Overwrite a file that is not as we generated it.")
def command(document: Document, output: str | None, to: Engine | None, force: bool) -> None:
    """Write a plan that `snakemake -j N` or `make -j N` runs."""
    from horus_compile.api.documents.compile import compile_workflow, engine_for

    output = output or ("Makefile" if to == "make" else "Snakefile")
    workflow = compile_workflow(document, output, to, force)
    engine = to or engine_for(output) or ""
    for note in workflow.notes:
        click.echo(f"note: {note}", err=True)
    if engine == "snakemake" and os.path.isdir(os.path.join(os.path.dirname(output), "default")):
        click.echo("warning: Snakemake takes the folder `default` for a profile; rename it, or use Make", err=True)
    usual, flag = ("Makefile", "-f") if engine == "make" else ("Snakefile", "-s")
    named = [] if output == usual else [flag, output]
    click.echo(f"wrote {output}; run it with: {shlex.join([engine, *named, '-j', str(os.cpu_count() or 1)])}")
