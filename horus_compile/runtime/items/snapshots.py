"""A collection as one job listed it. Later jobs must find the same rows, whatever has become of their source."""

from __future__ import annotations

import json
from itertools import chain

from ..disk import files, looks
from ..disk.json_lines import line_of
from .item import NOTHING, Item, Listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

CHUNK = 1000  # items in a line


def save(path: str, listed: Listed) -> None:
    starts = range(0, len(listed.items), CHUNK)
    chunks = ([item.packed() for item in listed.items[start : start + CHUNK]] for start in starts)
    files.replace_in_pieces(path, (line_of(line) for line in chain([listed.header], chunks)))


def load(path: str) -> Listed | None:
    if not looks.exists(path):
        return None
    with open(path, "rb") as file:
        header = json.loads(file.readline())
        return Listed([item for chunk in file for item in _unpacked(json.loads(chunk))], header)


def _unpacked(packed: list[list[Any]]) -> Iterator[Item]:
    """Items that share their equal texts again, which saves a third of their memory."""
    shared = {}.setdefault  # type: ignore[var-annotated]
    for fields in packed:
        item = Item(*[shared(field, field) if type(field) is str else field for field in fields])
        item.files = item.files or NOTHING
        yield item
