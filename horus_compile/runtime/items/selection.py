"""`--where`: which rows the user has asked for."""

from __future__ import annotations

import re

from ..disk.failure import Failure
from . import values
from .rows import Unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from .cells import Reader
    from .columns import Column, Schema
    from .rows import Row

    Test = Callable[[Any], bool]  # of a row

FEW_MEMBERS = 8


def matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """Whether a text is one of the patterns, in which `*` stands for any text."""
    return re.compile("|".join(".*".join(map(re.escape, one.split("*"))) for one in patterns), re.DOTALL).fullmatch


class Selection:
    """A row is chosen if each column that it has fits. A group is if a member is, and a key may be that of a part."""

    def __init__(self, reader: Reader, schema: Schema, where: Mapping[str, Sequence[str]]) -> None:
        self.reader = reader
        found = {name: schema.candidates(name) for name in where}
        # For each name, a test of every column that it could mean.
        self.tests: list[list[Test]] = []
        for name, columns in found.items():
            fits = matcher(where[name])
            if columns:
                self.tests.append([self._test(column, fits) for column in columns])
            elif name == "key":
                self.tests.append([_key_test(fits)])

    def chooses(self, row: Row) -> bool:
        try:
            return all(any(test(row) for test in tests) for tests in self.tests)
        except (Unknown, Failure):
            return False

    def _test(self, column: Column, fits: Callable[[str], object]) -> Test:
        get, made = self.reader.getter(column.changed(route=())), self.reader.made_of(column)
        shown = self.reader.plan.shown

        def of_cell(row: Any) -> bool:
            cell = made.cell(get(row)) if made else get(row)
            text = "" if cell is None else values.text_of(cell)
            return bool(fits(text) or fits(shown(text)))

        test: Test = of_cell
        for step in reversed(column.route):
            test = _of_any_item(test) if step < 0 else _of_item(test, step)
        return test


def _of_item(test: Test, number: int) -> Test:
    return lambda row: test(row.items[number])


def _of_any_item(test: Test) -> Test:
    known: dict[int, tuple[Any, bool]] = {}  # each of the many rows that are joined to a large group asks again

    def of_group(group: Any) -> bool:
        if len(group.items) <= FEW_MEMBERS:
            return any(map(test, group.items))
        if id(group) not in known:
            known[id(group)] = group, any(map(test, group.items))
        return known[id(group)][1]

    return of_group


def _key_test(fits: Callable[[str], object]) -> Test:
    def of_part(inner: Any) -> bool:
        if hasattr(inner, "name"):
            return of_row(inner)
        return not inner.key.isdecimal() and bool(fits(inner.key))  # a listed item's key may be only its number

    def of_row(row: Any) -> bool:
        return bool(fits(row.key)) or (hasattr(row, "items") and of_parts(row))

    of_parts = _of_any_item(of_part)
    return of_row
