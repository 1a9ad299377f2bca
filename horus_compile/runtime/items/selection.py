"""`--where`: which rows the user has asked for."""

from __future__ import annotations

import re

from ..disk.failure import Failure
from . import values
from .rows import Unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any

    from .cells import Reader
    from .columns import Column, Schema
    from .rows import Row


def matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """Whether a text is one of the patterns, in which `*` stands for any text."""
    return re.compile("|".join(".*".join(map(re.escape, one.split("*"))) for one in patterns), re.DOTALL).fullmatch


class Selection:
    """A row is chosen if each column that it has fits. A group is if a member is, and a key may be that of a part."""

    def __init__(self, reader: Reader, schema: Schema, where: Mapping[str, Sequence[str]]) -> None:
        self.reader = reader
        found = {name: schema.candidates(name) for name in where}
        self.tests = [(found[name], matcher(where[name])) for name in where if found[name] or name == "key"]

    def chooses(self, row: Row) -> bool:
        try:
            return all(
                any(
                    map(
                        fits,
                        (text for column in columns for text in self._texts(row, column, 0)) if columns else _keys(row),
                    )
                )
                for columns, fits in self.tests
            )
        except (Unknown, Failure):
            return False

    def _texts(self, row: Any, column: Column, depth: int) -> Iterator[str]:
        if depth < len(column.route):
            step = column.route[depth]
            for inner in row.items if step < 0 else [row.items[step]]:
                yield from self._texts(inner, column, depth + 1)
            return
        cell, made = self.reader.getter(column.changed(route=()))(row), self.reader.made_of(column)
        cell = made.cell(cell) if made else cell
        text = "" if cell is None else values.text_of(cell)
        yield from (text, self.reader.plan.shown(text))


def _keys(row: Any) -> Iterator[str]:
    yield row.key
    for inner in getattr(row, "items", ()):
        if hasattr(inner, "name"):  # a listed item's key may be only its number
            yield from _keys(inner)
        elif not inner.key.isdecimal():
            yield inner.key
