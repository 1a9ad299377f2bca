"""One item of a collection, and what its fields stand for in a body."""

from __future__ import annotations

import json
import os

from ..disk import looks
from ..disk.names import column_name
from . import values
from .bindings import Binding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from horus_compile.ir import Over, Task

    Ident = str | tuple[str | None, ...]  # a key as it is compared. None is a part of it that is not known

ATTRIBUTES = ("id", "name", "kind", "description", "key", "value")
NOTHING: Mapping[str, Any] = {}
row_text = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class Item(Binding):
    """An item's `kind` is `child` if it lies on disk, `json` for an element, `row` for a row, or `scalar`.

    The `value` of an element is its JSON text. `cells` has a row's cells, an element's fields, a child's captures, or
    under "" a scalar. `files` has the paths of a row's `file` and `folder` cells.
    """

    __slots__ = (
        "alias",
        "cells",
        "collection",
        "fields_first",
        "files",
        "flags",
        "ident",
        "key",
        "label",
        "slot",
        "tests",
    )

    def __init__(
        self,
        path: str,
        kind: str,
        value: str | None,
        key: str,
        label: str,
        cells: Mapping[str, Any] = NOTHING,
        files: Mapping[str, str] = NOTHING,
        slot: str = "",
        ident: Ident | None = None,
    ) -> None:
        self.path, self.kind, self.value, self.cells, self.files = path, kind, value, cells, files
        self.key, self.label, self.slot = key, label, slot
        self.ident: Ident = key if ident is None else ident if isinstance(ident, str) else tuple(ident)
        self.flags = 0
        self.tests: tuple[Any, ...] = ()

    def packed(self) -> list[Any]:
        """The arguments that make this item again, as JSON data."""
        return [self.path, self.kind, self.value, self.key, self.label, self.cells, self.files, self.slot, self.ident]

    def copy(self) -> Item:
        other = Item(*self.packed())
        other.flags, other.tests = self.flags, self.tests
        return other

    def text(self) -> str:
        """What its file holds."""
        return row_text(self.cells) if self.value is None else str(self.value)

    def named(self, over: Over, task: Task) -> Item:
        self.alias, self.collection = over.item, over.input
        # Documents written for the original expect `${item.name}` to be the attribute.
        self.fields_first = task.dialect.strict_fields or over.key not in (None, "value")
        return self

    def words(self, field: str) -> str | list[str] | None:
        if not field:
            return values.words_of(self.cells[""]) if self.kind == "scalar" else self.path
        if self.kind == "row" and (column := column_name(field)) in self.cells:
            return self.files.get(column) or values.words_of(self.cells[column])
        if self.kind == "json" and (self.fields_first or field not in (*ATTRIBUTES, "path") or field == "key"):
            found, inner = dig(self.cells, field)
            if found:
                return values.words_of(inner)
        if field == "value":
            return None if self.kind == "child" else values.words_of(json.loads(self.text()))
        if field in ATTRIBUTES:
            kind = "json" if self.kind != "child" else "folder" if looks.isdir(self.path) else "file"
            name = f"{self.collection}:{os.path.basename(self.path) if self.kind == 'child' else self.key}"
            return {"name": name, "kind": kind, "key": self.key, "description": ""}.get(field, self.alias)
        return super().words(field)

    def facts(self) -> dict[str, Any]:
        if self.kind == "child":
            return {"path": self.path, "kind": self.words("kind"), "value": None, "key": self.key}
        value = json.loads(self.text())
        return {
            "path": self.path,
            "kind": "json",
            "value": value | self.files if self.files else value,
            "key": self.key,
        }


class Listed:
    """A collection's items, the columns that a sheet or a list turned out to have, and what to tell the user."""

    def __init__(self, items: list[Item], header: list[str] | None = None, notes: Iterable[str] = ()) -> None:
        self.items, self.header, self.notes = items, header, list(notes)


def dig(data: Any, field: str) -> tuple[bool, Any]:
    for step in [field] if isinstance(data, dict) and field in data else field.split("."):
        if not isinstance(data, dict) or step not in data:
            return False, None
        data = data[step]
    return True, data
