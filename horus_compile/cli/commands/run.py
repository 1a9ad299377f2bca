"""`horus run`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from horus_compile.cli.options import takes_document

if TYPE_CHECKING:
    from horus_compile.api.compiling import Engine
    from horus_compile.api.document import Document


@click.command("run")
@takes_document
@click.argument("engine_arguments", metavar="[-- ENGINE ARGUMENTS]", nargs=-1)
@click.option("-j", "--jobs", type=click.IntRange(1), help="The cores to use; by default, all.")
@click.option("--engine", type=click.Choice(["make", "snakemake"]), help="By default Make, where it is installed.")
@click.option("--trigger", metavar="TASK", help="Run this task, what comes after it, and all that they need.")
@click.option("--no-skip", "force", metavar="TASK", multiple=True, help="Run this task even if it is complete.")
@click.option("--no-skip-all", "force_all", is_flag=True, help="Run every task, even the complete ones.")
@click.option("--no-tui", is_flag=True, help="Print plain lines, even on a terminal.")
@click.option("--debug", is_flag=True, help="Show the engine's own output.")
def command(
    document: Document,
    engine_arguments: tuple[str, ...],
    jobs: int | None,
    engine: Engine | None,
    trigger: str | None,
    force: tuple[str, ...],
    force_all: bool,
    no_tui: bool,
    debug: bool,
) -> None:
    """Compile a workflow if it has changed, and run what is stale."""
    from horus_compile.api.running import run_workflow
    from horus_compile.runtime.processes import interrupt_on_sigterm

    interrupt_on_sigterm()
    sys.exit(
        run_workflow(
            document,
            jobs=jobs,
            engine=engine,
            trigger=trigger,
            force=force,
            force_all=force_all,
            engine_arguments=engine_arguments,
        )
    )
