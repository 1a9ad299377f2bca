"""`horus init`."""

from __future__ import annotations

import shlex

import click


@click.command("init")
@click.argument("folder", default=".")
def command(folder: str) -> None:
    """Write a small workflow that runs, with its data."""
    from horus_compile.api.authoring.init import init_workflow

    document = str(init_workflow(folder))
    click.echo(f"wrote {document} and its data; run it with: {shlex.join(['horus', 'run', document])}")
