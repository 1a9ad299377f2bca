"""Listing the items of a folder, a list or a file, and naming their slots."""

from __future__ import annotations

import json
import os
import re

from ..disk import files, looks
from ..disk.failure import Failure
from ..disk.names import slot_names
from . import values
from .clauses import check_distinct, ident_of, name_slots
from .columns import CAPTURE
from .item import NOTHING, Item, Listed, dig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from horus_compile.ir import Over, Port

    from ..disk.fences import Fence

BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def numbered(count: int) -> list[str]:
    width = len(str(max(count - 1, 0)))
    return [str(index).zfill(width) for index in range(count)]


def list_items(over: Over, port: Port | None, path: str, shown: str, fence: Fence) -> Listed:
    """With no port, `path` is a folder."""
    if port is None or port.kind == "folder":
        return Listed(_children(over, path, shown, fence))
    if port.kind == "json":
        what = f"its collection `{port.id}` ({shown})"
        return _elements(over, what, values.read_json(path, what) if port.value is None else port.value, shown)
    from .tables import line_items, row_items

    listed = line_items(path, shown) if port.kind == "lines" else row_items(over, port, path, shown)
    with_slots(listed.items, port.kind == "lines" or over.key is not None, shown)
    return listed


def scalar_items(elements: Iterable[Any], keyed: bool) -> list[Item]:
    texts = ((element, values.text_of(element)) for element in elements)
    items = [Item("", "scalar", json.dumps(one), text, text[:60], {"": one}) for one, text in texts]
    return with_slots(items, keyed, "")


def with_slots(items: list[Item], keyed: bool, shown: str) -> list[Item]:
    """Give each item its slot: one named after its key, or else a number."""
    if keyed and len({item.key for item in items}) < len(items):
        for number, item in enumerate(items):
            item.label = (
                f"element {number}" if item.kind in ("json", "scalar") and item.label == item.key else item.label
            )
        check_distinct(items, f" in {shown}" if shown else "")
    for item, slot in zip(items, slot_names([i.key for i in items]) if keyed else numbered(len(items)), strict=True):
        item.slot = slot
        item.ident = item.key = item.key if keyed else slot
        item.label = item.key if keyed and item.kind != "child" else item.label
    return items


def _names_in(folder: str, fence: Fence) -> list[str]:
    return [name for name in sorted(looks.listdir(folder)) if not _only_holds(f"{folder}/{name}", name, fence)]


def _only_holds(path: str, name: str, fence: Fence) -> bool:
    """Whether a child is none of the collection's business, or is a folder that leads only to such."""
    if fence.hides(path, name):
        return True
    return path in fence.above and all(_only_holds(f"{path}/{inner}", inner, fence) for inner in files.names_in(path))


def _children(over: Over, path: str, shown: str, fence: Fence) -> list[Item]:
    names = _names_in(path, fence)
    if over.match is None:
        items = [
            Item(f"{path}/{name}", "child", None, key_of(over, name), name) for name in matching(over, names, shown)
        ]
        return with_slots(items, over.key is not None or over.source == "column", shown)
    items, captures = [], CAPTURE.findall(over.match)
    for name, cells in _matches(path, names, list(map(_segment, over.match.strip("/").split("/"))), fence):
        by_name = over.key in ("name", "stem") and over.key not in cells
        parts = [key_of(over, os.path.basename(name))] if by_name else [cells[over.key]] if over.key in cells else None
        ident = ident_of(parts or [cells[capture] for capture in captures] or [name])
        items.append(Item(f"{path}/{name}", "child", None, "", name, cells, ident=ident))
    if names and not items:
        raise _fits_nothing("match", over.match, names, shown)
    name_slots(items)
    return items


def _segment(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{\w+\}|\*+)", pattern)
    wild = (".*" if piece[0] == "*" else f"(?P<c{piece[1:-1]}>.+)" for piece in pieces[1::2])
    return re.compile("".join(re.escape(text) + next(wild, "") for text in pieces[::2]), re.DOTALL)


def _matches(
    folder: str, names: list[str], segments: list[re.Pattern[str]], fence: Fence
) -> Iterator[tuple[str, dict[str, str]]]:
    for name in names:
        if found := segments[0].fullmatch(name):
            cells, path = {group[1:]: text for group, text in found.groupdict().items()}, f"{folder}/{name}"
            if len(segments) == 1:
                yield name, cells
            elif looks.isdir(path):
                for inner, more in _matches(path, _names_in(path, fence), segments[1:], fence):
                    yield f"{name}/{inner}", cells | more


def _fits_nothing(word: str, pattern: str, names: list[str], shown: str) -> Failure:
    return Failure(
        f"`{word} {pattern}` fits nothing in {shown}, which holds {len(names):,}, such as {', '.join(names[:3])}"
    )


def _alternatives(glob: str) -> list[str]:
    found = BRACES.search(glob)
    if not found:
        return [glob]
    return [
        each for one in found[1].split(",") for each in _alternatives(glob[: found.start()] + one + glob[found.end() :])
    ]


def matching(over: Over, names: list[str], shown: str = "its collection") -> list[str]:
    if over.glob is None:
        return names
    from fnmatch import filter

    fitting = {name for glob in _alternatives(over.glob) for name in filter(names, glob)}
    if names and not fitting and over.source != "column":
        raise _fits_nothing("glob", over.glob, names, shown)
    return [name for name in names if name in fitting]


def key_of(over: Over, name: str) -> str:
    return os.path.splitext(name)[0] if over.key == "stem" else name


def _elements(over: Over, what: str, data: Any, shown: str) -> Listed:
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
        items.append(Item("", "json", text, key, key or text[:60], element if isinstance(element, dict) else NOTHING))
    header = list({name: None for item in items for name in item.cells}) if items else None
    return Listed(with_slots(items, over.key is not None or isinstance(data, dict), shown), header)
