"""The arguments that several commands share: those that name a workflow, and those that choose work."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from horus_compile.api.documents.document import Document

Command = Callable[..., None]


def _together(*parameters: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for parameter in reversed(parameters):
            command = parameter(command)
        return command

    return decorate


def _settings(_context: click.Context, _option: click.Parameter, written: tuple[str, ...]) -> dict[str, str]:
    for setting in written:
        if "=" not in setting:
            raise click.BadParameter(f"`{setting}` must have the form NAME=VALUE")
    return dict(setting.split("=", 1) for setting in written)


def _where(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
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
reading_options = _together(
    click.option("--input", metavar="FILE", help="The input file of a typed workflow."),
    click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_settings,
        help="Replace a value or an input's path.",
    ),
)
# The names are the keywords of `run_workflow` and `plan_workflow`.
takes_work = _together(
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


def takes_document(command: Command) -> Command:
    """Adds DOCUMENT, --input and --set, and passes them on as one `document`."""

    @click.argument("path", metavar="DOCUMENT")
    @reading_options
    @wraps(command)
    def with_document(path: str, input: str | None, settings: dict[str, str], **others: Any) -> None:
        command(document=Document(path, input, settings), **others)

    return with_document


def may_take_document(more: str = "", most: int | None = 0, least: int = 0) -> Callable[[Command], Command]:
    """Adds [DOCUMENT], --input and --set, as one `document`. `more` names the arguments that may follow, as `names`."""

    def decorate(command: Command) -> Command:
        @click.argument("words", metavar=f"[DOCUMENT] {more}".strip(), nargs=-1)
        @reading_options
        @wraps(command)
        def with_document(words: tuple[str, ...], input: str | None, settings: dict[str, str], **others: Any) -> None:
            from horus_compile.api.history.last_plan import document_here, is_document

            named = bool(words) and ((most is not None and len(words) > most) or is_document(words[0]))
            names = words[named:]
            if len(names) < least:
                raise click.UsageError(f"Missing argument '{more}'.")
            if most is not None and len(names) > most:
                raise click.UsageError(f"Got unexpected extra argument ({names[most]})")
            document = Document(words[0] if named else document_here(), input, settings)
            command(document=document, **others, **({"names": names} if more else {}))

        return with_document

    return decorate
