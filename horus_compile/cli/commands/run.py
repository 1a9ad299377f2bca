"""`horus run`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from horus_compile.cli.json_answers import json_option, log_level_option, run_and_answer
from horus_compile.cli.options import takes_document, takes_work

if TYPE_CHECKING:
    from horus_compile.api.documents.document import Document
    from horus_compile.api.runs.display import Display


class WithEngineArguments(click.Command):
    """What follows `--` is the engine's. Click would take it for more tasks."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["engine_arguments"] = args[cut + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ENGINE ARGUMENTS]"]


@click.command("run", cls=WithEngineArguments)
@takes_document
@takes_work
@click.option("--engine", type=click.Choice(["make", "snakemake"]), help="By default Make, where it is installed.")
@click.option("--no-tui", is_flag=True, help="Print plain lines, even on a terminal.")
@click.option("--debug", is_flag=True, help="Show the engine's own output.")
@log_level_option
@json_option
def command(document: Document, no_tui: bool, as_json: bool, **options: Any) -> None:
    """Compile a workflow if it has changed, and run what is stale.

    With a TASK, run only that task and what it needs.
    """
    from horus_compile.api.runs.engine import Launcher
    from horus_compile.api.runs.run import run_workflow
    from horus_compile.runtime.bodies.stopping import interrupt_on_stop

    interrupt_on_stop()

    def run() -> int:
        try:
            return run_workflow(document, display=None if no_tui else _live_display(document), **options)
        except KeyboardInterrupt:  # before any job had started
            return 130

    if options["engine_arguments"] and Launcher(options["engine"], options["engine_arguments"]).only_asks:
        sys.exit(run())
    goals = bool(options["tasks"] or options["trigger"])
    sys.exit(run_and_answer(document, as_json, run, goals, limited=options["limit"] is not None))


def _live_display(document: Document) -> Display | None:
    if not sys.stderr.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        return None
    from horus_compile.cli.progress import LiveDisplay

    return LiveDisplay(document.path)
