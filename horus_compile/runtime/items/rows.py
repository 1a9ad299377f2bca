"""Rows that are made of other rows: a map's slots, pairs, and groups. They copy no cell, and know where each lies."""

from __future__ import annotations

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .item import Ident, Item

# A row's flags.
PENDING = 1  # its unit may run, so its outputs are not known
HELD = 2  # it, or a row that it needs, has failed
WAITING = 4  # it, or a row that it needs, is stale and is not asked for in this run
ABSENT = 8  # a `where` or a `drop` has removed it. It travels on, so that a `zip` can tell that from a mistake
DROPPED = 16
UNSURE = 32  # whether it exists, or with which members, depends on a unit that may run
PLACEHOLDER = 64  # it stands for any number of rows that cannot be listed
OUTSIDE = 128  # it lies past `--limit`
STUCK = HELD | WAITING
UNMADE = PENDING | STUCK | ABSENT | PLACEHOLDER  # nothing can be said of its outputs
INHERITED = ~PENDING


class Unknown(Exception):
    """A cell that cannot be told yet, or not in this run."""


class Row:
    """`items` has a row of each collection, or a group's members.

    As a map's slot it also has its unit's `name`, which no later `by` changes, the `paths` that name its items, and
    `facts` from its record. `tests` are those of a `where` that wait for a value.
    """

    __slots__ = ("_facts", "flags", "ident", "items", "key", "label", "name", "paths", "slot", "tests")

    def __init__(self, key: str, ident: Ident, slot: str, label: str, items: Sequence[Any], flags: int = 0) -> None:
        self.key, self.ident, self.slot, self.name, self.label = key, ident, slot, slot, label
        self.items, self.flags = items, flags
        self.tests: tuple[Any, ...] = ()
        self.paths: Sequence[str] = ()
        self._facts = b""

    @property
    def facts(self) -> dict[str, Any] | None:
        return marshal.loads(self._facts) if self._facts else None

    @facts.setter
    def facts(self, facts: dict[str, Any] | None) -> None:
        self._facts = marshal.dumps(facts) if facts else b""  # as dicts they would be a third of a map's memory

    def copy(self) -> Row:
        other = Row(self.key, self.ident, self.slot, self.label, self.items, self.flags)
        other.name, other.tests, other.paths, other._facts = self.name, self.tests, self.paths, self._facts
        return other


class Unlisted(Row):
    """Stands in for rows that cannot be listed. Asking it for a cell raises Unknown."""

    def __init__(self, flags: int, parts: int = 0) -> None:
        self.key = self.slot = self.label = "?"
        self.ident, self.flags, self.tests = (None,) * parts, flags | PLACEHOLDER, ()

    def __getattr__(self, name: str) -> Any:
        raise Unknown

    def copy(self) -> Row:
        return Unlisted(self.flags, len(self.ident))


if TYPE_CHECKING:
    AnyRow = Row | Item


def flagged(row: AnyRow, flags: int) -> AnyRow:
    """A copy with more flags, since other maps may take the same row."""
    row = row.copy()
    row.flags |= flags
    return row


def parts_of(ident: Ident) -> tuple[str | None, ...]:
    return (ident,) if isinstance(ident, str) else ident


def why_unknown(row: AnyRow) -> int:
    """The flags of a row that had to be derived from cells of this one which are not known."""
    return row.flags & (STUCK | ABSENT | DROPPED) or UNSURE
