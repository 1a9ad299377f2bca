"""One item of a collection, and what its fields stand for in a body."""

from __future__ import annotations

import json
import os

from ..disk.names import column_name
from . import values
from .bindings import Binding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from horus_compile.ir import Over, Task

ATTRIBUTES = ("id", "name", "kind", "description", "key", "value")
NO_FILES: Mapping[str, str] = {}


class Item(Binding):
    """An item's `kind` is `child` if it lies on disk, `json` for an element of a list, and `row` for a row.

    The `value` of an element or a row is JSON text, which is also what its file holds.
    """

    __slots__ = ("alias", "collection", "fields_first", "files", "key", "label", "slot")

    def __init__(
        self,
        path: str,
        kind: str,
        value: str | None,
        key: str,
        label: str,
        files: Mapping[str, str] = NO_FILES,
        slot: str = "",
    ) -> None:
        self.path, self.kind, self.value = path, kind, value
        self.key, self.label, self.files, self.slot = key, label, files, slot

    def packed(self) -> dict[str, Any]:
        """The arguments that make this item again, as JSON data for a queue."""
        return {name: getattr(self, name) for name in ("path", "kind", "value", "key", "label", "files", "slot")}

    def file_bytes(self) -> bytes:
        return str(self.value).encode()

    def named(self, over: Over, task: Task) -> Item:
        self.alias, self.collection = over.item, over.input
        # Documents written for the original expect `${item.name}` to be the attribute.
        self.fields_first = self.kind == "row" or task.dialect.strict_fields or over.key not in (None, "value")
        return self

    def words(self, field: str) -> str | list[str] | None:
        if not field:
            return self.path
        data: Any = None if self.value is None else json.loads(self.value)
        if self.kind == "row" and (column := column_name(field)) in data:
            return self.files.get(column) or str(data[column])
        if self.kind == "json" and (self.fields_first or field not in (*ATTRIBUTES, "path")):
            found, inner = dig(data, field)
            if found and field != "key":
                return values.words_of(inner)
        if field == "value":
            return None if self.value is None else values.words_of(data)
        if field in ATTRIBUTES:
            kind = "json" if self.value is not None else "folder" if os.path.isdir(self.path) else "file"
            name = f"{self.collection}:{os.path.basename(self.path) if self.value is None else self.key}"
            return {"name": name, "kind": kind, "key": self.key, "description": ""}.get(field, self.alias)
        return super().words(field)

    def facts(self) -> dict[str, Any]:
        if self.value is None:
            return {"path": self.path, "kind": self.words("kind"), "value": None, "key": self.key}
        value = json.loads(self.value)
        return {
            "path": self.path,
            "kind": "json",
            "value": value | self.files if self.files else value,
            "key": self.key,
        }


def dig(data: Any, field: str) -> tuple[bool, Any]:
    for step in [field] if isinstance(data, dict) and field in data else field.split("."):
        if not isinstance(data, dict) or step not in data:
            return False, None
        data = data[step]
    return True, data
