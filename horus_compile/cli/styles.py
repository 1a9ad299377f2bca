"""Colour and columns for the commands' text."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from operator import eq
from typing import Any

import click

from horus_compile.api.figures import duration, memory
from horus_compile.runtime.disk.failure import printable

COLOURS = {
    "green": ("complete", "ran", "succeeded"),
    "yellow": ("will run", "to run", "interrupted", "dropped", "held back"),
    "cyan": ("may run", "running", "to restore", "restored"),
    "red": ("failed", "killed", "blocked"),
}
COLOUR_OF = {state: colour for colour, states in COLOURS.items() for state in states}
WIDEST_COLUMN, LONGEST_VALUE = 40, 200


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


def spelled(value: object) -> str:
    """A value on one short line."""
    text = value.rstrip("\n") if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]} ..."


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = list(map(width_of, zip(*rows, strict=True)))
    return [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


def use_cells(used: Mapping[str, Any], asked: Mapping[str, Any]) -> list[str]:
    """Time, memory and cores, as in `3.1 GB of 8 GB, then 16 GB`."""

    def cell(figure: str, limits: Iterable[object]) -> str:
        wanted = ", then ".join(printable(str(limit)) for limit in limits if limit)
        return f"{figure or '?'} of {wanted}" if wanted else figure

    gigabytes = [asked.get("memory_gb"), *asked.get("later_memory_gb", ())]
    return [
        cell(duration(used["seconds"]), [asked.get("walltime"), *asked.get("later_walltime", ())]),
        cell(
            memory(used["peak_memory_mb"]) if "peak_memory_mb" in used else "", (n and f"{n:g} GB" for n in gigabytes)
        ),
        cell(f"{used['cores']:.1f}" if "cores" in used else "", [asked.get("cpus")]),
    ]


def shortened(names: Sequence[str], width: int, gap: str) -> list[str]:
    """Names cut to a width, with `gap` for what is left out. The cuts are where they leave the names most distinct."""
    room = width - len(gap)
    long = [name for name in names if len(name) > width]
    shared = min((sum(takewhile(bool, map(eq, name, long[0]))) for name in long), default=0)

    def cuts() -> Iterator[Callable[[str], str]]:
        yield lambda name: name[: room // 2] + gap + name[room // 2 - room :]
        yield lambda name: name[:room] + gap
        yield lambda name: gap + name[max(shared - 2, 0) :][: room - len(gap)] + gap

    best = max(cuts(), key=lambda cut: len(set(map(cut, long))))
    return [name if len(name) <= width else best(name) for name in names]
