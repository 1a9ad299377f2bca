"""The arguments that choose work, which `horus run` and `horus plan` share."""

from __future__ import annotations

from collections.abc import Callable

import click


def _where(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for text in given:
        column, sign, value = text.partition("=")
        if not (sign and column.strip()):
            raise click.BadParameter(f"write it as COLUMN=VALUE, not `{text}`")
        where.setdefault(column.strip(), []).append(value)
    return where


takes_where = click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_where,
    help="Take only the rows with this value, in which * is any text. Repeat it for alternatives, or for more columns.",
)
PARAMETERS = (
    click.argument("tasks", metavar="[TASK]...", nargs=-1),
    click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="The cores to use; by default, all."),
    click.option(
        "--force",
        "--no-skip",
        "force",
        metavar="UNIT",
        multiple=True,
        help="Run a task, or one slot such as 'dock[aspirin]', even if it is complete.",
    ),
    click.option("--force-all", "--no-skip-all", "force_all", is_flag=True, help="Run even what is complete."),
    click.option("--limit", type=click.IntRange(1), metavar="N", help="Take only the first N items, through all maps."),
    takes_where,
    click.option("--keep-temp", is_flag=True, help="Delete no temporary output."),
    click.option("--trigger", metavar="TASK", help="Run this task, what comes after it, and all that they need."),
)


def takes_work(command: Callable[..., None]) -> Callable[..., None]:
    """The names are the keywords of `run_workflow` and `plan_workflow`."""
    for parameter in reversed(PARAMETERS):
        command = parameter(command)
    return command
