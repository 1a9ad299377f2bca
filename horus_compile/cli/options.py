"""The arguments that name a workflow, which most commands share."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def _settings(_context: click.Context, _option: click.Parameter, written: tuple[str, ...]) -> dict[str, str]:
    for setting in written:
        if "=" not in setting:
            raise click.BadParameter(f"`{setting}` must have the form NAME=VALUE")
    return dict(setting.split("=", 1) for setting in written)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --input and --set, which it passes on as `input` and `settings`."""
    replacing = "Replace a value or an input's path."
    command = click.option(
        "--set", "settings", metavar="NAME=VALUE", multiple=True, callback=_settings, help=replacing
    )(command)
    return click.option("--input", metavar="FILE", help="The input file of a typed workflow.")(command)


def takes_document(command: Callable[..., None]) -> Callable[..., None]:
    """Adds DOCUMENT, --input and --set, and passes them on as one `document`."""

    @click.argument("path", metavar="DOCUMENT")
    @reading_options
    @wraps(command)
    def with_document(path: str, input: str | None, settings: dict[str, str], **others: Any) -> None:
        from horus_compile.api.documents.document import Document

        command(document=Document(path, input, settings), **others)

    return with_document
