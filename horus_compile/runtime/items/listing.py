"""The items of one collection."""

from __future__ import annotations

import json
import os

from ..disk import files
from ..disk.digests import BOOKKEEPING
from ..disk.failure import Failure
from ..disk.names import column_name, slot_names
from . import values
from .bindings import Binding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from horus_compile.ir import Over, Port, Task

    from ..state.plan import Plan

ATTRIBUTES = ("id", "name", "kind", "description", "key", "value")
NO_FILES: Mapping[str, str] = {}


class Item(Binding):
    """`kind` is `child` for something that lies on disk, `json` for an element, and `row` for a row.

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

    def packed(self) -> list[Any]:
        return [self.path, self.kind, self.value, self.key, self.label, self.files, self.slot]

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
            found, inner = _dig(data, field)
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


def _dig(data: Any, field: str) -> tuple[bool, Any]:
    for step in [field] if isinstance(data, dict) and field in data else field.split("."):
        if not isinstance(data, dict) or step not in data:
            return False, None
        data = data[step]
    return True, data


def numbered(count: int) -> list[str]:
    width = len(str(max(count - 1, 0)))
    return [str(index).zfill(width) for index in range(count)]


def index_path(plan: Plan, task_id: str) -> str:
    """Where a gathered map lists its slots, each with its key."""
    return f"{plan.units_folder(task_id)}/slots.json"


def list_items(plan: Plan, over: Over, port: Port, path: str) -> list[Item]:
    if over.chained and port.source:
        try:
            index = json.loads(files.read(index_path(plan, port.source)) or b"")
        except ValueError:
            raise Failure(f"the map `{port.source}` before it has not been gathered") from None
        return chained_items(over, path, index)
    keyed = over.key is not None
    if port.kind == "folder":
        skip = {plan.path(other) for other in port.skip}
        names = sorted(name for name in os.listdir(path) if name not in BOOKKEEPING)
        names = [name for name in names if not _only_holds(f"{path}/{name}", skip)] if skip else names
        items = [Item(f"{path}/{name}", "child", None, key_of(over, name), name) for name in matching(over, names)]
    elif port.kind == "json":
        data = values.read_json(path, f"its collection `{port.id}` ({port.path})") if port.value is None else port.value
        keyed |= isinstance(data, dict)
        items = _elements(over, port, data)
    elif port.kind == "table":
        from .tables import row_items

        items = row_items(over, port, path)
    else:
        from ..bodies.custom_items import custom_items

        items = custom_items(plan, over, port, path)
    if keyed:
        _check_distinct(items, port)
    folder = plan.path(over.items_folder)
    for item, slot in zip(items, slot_names([i.key for i in items]) if keyed else numbered(len(items)), strict=True):
        item.slot = slot
        item.key = item.key if keyed else slot
        item.path = item.path or f"{folder}/{slot}.json"
    return items


def _only_holds(path: str, skip: set[str]) -> bool:
    """Whether a child is somebody else's output, or a folder with nothing else in it."""
    if path in skip:
        return True
    leads_there = any(other.startswith(path + "/") for other in skip)
    return leads_there and all(_only_holds(f"{path}/{name}", skip) for name in files.names_in(path))


def chained_items(over: Over, path: str, index: list[list[str]]) -> list[Item]:
    """The slots of another map, under the names that they have there."""
    kept = set(matching(over, [key for _, key in index]))
    items = [
        Item(f"{path}/{slot}", "child", None, key_of(over, key), key, slot=slot) for slot, key in index if key in kept
    ]
    if over.key == "stem":
        _check_distinct(items, None)
        for item, slot in zip(items, slot_names([item.key for item in items]), strict=True):
            item.slot = slot
    return items


def matching(over: Over, names: list[str]) -> list[str]:
    if over.glob is None:
        return names
    from fnmatch import filter

    return filter(names, over.glob)


def key_of(over: Over, name: str) -> str:
    return os.path.splitext(name)[0] if over.key == "stem" else name


def _elements(over: Over, port: Port, data: Any) -> list[Item]:
    what = f"its collection `{port.id}` ({port.path})"
    if not isinstance(data, list | dict):
        raise Failure(f"{what} must hold a JSON list or object, not {values.text_of(data)[:60]}")
    entries = data.items() if isinstance(data, dict) else (("", element) for element in data)
    items = []
    for number, (key, element) in enumerate(entries):
        text = json.dumps(element)
        if over.key is not None and not (isinstance(data, dict) and over.key in ("name", "key")):
            found, value = (
                (True, element) if over.key == "value" and not isinstance(element, dict) else _dig(element, over.key)
            )
            if not found or isinstance(value, list | dict | None):
                raise Failure(f"element {number} of {what} has no `{over.key}` that could be its key: {text[:80]}")
            key = values.text_of(value)
        items.append(Item("", "json", text, key, key or text[:60]))
    return items


def _check_distinct(items: list[Item], port: Port | None) -> None:
    first: dict[str, int] = {}
    repeats = []
    for number, item in enumerate(items):
        if (earlier := first.setdefault(item.key, number)) != number:
            on_disk = item.kind == "child"
            both = f"{items[earlier].label} and {item.label}" if on_disk else f"elements {earlier} and {number}"
            repeats.append(f"the key `{item.key}` stands twice{f' in {port.path}' if port else ''}: {both}")
    if repeats:
        raise Failure.listing(repeats)
