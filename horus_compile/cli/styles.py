"""Colour and columns for the commands' text."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

import click

from horus_compile.runtime.disk.failure import printable

COLOURS = {
    "green": ("complete", "ran", "succeeded"),
    "yellow": ("will run", "to run", "interrupted"),
    "cyan": ("may run", "running"),
    "red": ("failed", "killed", "blocked"),
}
COLOUR_OF = {state: colour for colour, states in COLOURS.items() for state in states}
WIDEST_COLUMN = 40


def show(lines: Iterable[str], err: bool = False) -> None:
    """Click drops the styles from what is not going to a terminal."""
    if text := "\n".join(lines):
        click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def painted(state: str, width: int = 0) -> str:
    return click.style(state.ljust(width), fg=COLOUR_OF.get(state), dim=state not in COLOUR_OF)


def bold(text: str) -> str:
    return click.style(text, bold=True)


def dim(text: str) -> str:
    return click.style(text, dim=True)


def logs_hint(document: str) -> str:
    return printable(f"`horus logs {shlex.quote(document)} --failed` shows the logs")


def width_of(cells: Iterable[str]) -> int:
    """One long name must not push every line aside."""
    return max((len(cell) for cell in cells if len(cell) <= WIDEST_COLUMN), default=0)
