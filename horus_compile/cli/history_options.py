"""The arguments of commands that look back on a workflow, whose document may go unnamed."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from horus_compile.cli.options import reading_options

Command = Callable[..., None]


def may_take_document(more: str = "", most: int | None = 0, least: int = 0) -> Callable[[Command], Command]:
    """Adds [DOCUMENT], --input and --set, as one `document`. `more` names the arguments that may follow, as `names`."""

    def decorate(command: Command) -> Command:
        @click.argument("words", metavar=f"[DOCUMENT] {more}".strip(), nargs=-1)
        @reading_options
        @wraps(command)
        def with_document(words: tuple[str, ...], input: str | None, settings: dict[str, str], **others: Any) -> None:
            from horus_compile.api.documents.document import Document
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
