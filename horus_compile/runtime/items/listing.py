"""Listing the items of one collection, and naming their slots."""

from __future__ import annotations

import json
import os

from ..disk import files
from ..disk.digests import BOOKKEEPING
from ..disk.failure import Failure
from ..disk.names import slot_names
from . import values
from .item import Item, dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.ir import Over, Port

    from ..state.plan import Plan


def numbered(count: int) -> list[str]:
    width = len(str(max(count - 1, 0)))
    return [str(index).zfill(width) for index in range(count)]


def list_items(plan: Plan, over: Over, port: Port, path: str) -> list[Item]:
    if over.chained and port.source:
        try:
            index = json.loads(files.read(plan.layout.slot_index(port.source)) or b"")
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
    else:
        from .tables import row_items

        items = row_items(over, port, path)
    return with_slots(plan, over, port, items, keyed)


def with_slots(plan: Plan, over: Over, port: Port, items: list[Item], keyed: bool) -> list[Item]:
    """Give each item its slot: one named after its key, or else a number."""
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
                (True, element) if over.key == "value" and not isinstance(element, dict) else dig(element, over.key)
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
