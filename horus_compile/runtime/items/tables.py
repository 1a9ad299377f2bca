"""A table's rows, checked against its columns."""

from __future__ import annotations

import json
import os
import re
from itertools import zip_longest

from ..disk.failure import Failure
from ..disk.names import column_name as fold
from .item import Item
from .sheets import filled, read_sheet

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from horus_compile.ir import Over, Port


CELL_TYPES = {
    "int": (r"[-+]?[0-9]+", "a whole number"),
    "float": (r"(?i)[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", "a number such as 1.5"),
    "bool": (r"(?i)true|false|yes|no|1|0", "true or false"),
}


class Row:
    __slots__ = ("cells", "files", "number")

    def __init__(self, number: int, cells: dict[str, str]) -> None:
        self.number = number  # as a spreadsheet shows it
        self.cells = cells  # by folded column name
        self.files: dict[str, str] = {}  # the paths of its `file` and `folder` cells


def read_table(port: Port, path: str, needed: Collection[str] = (), key: str | None = None) -> list[Row]:
    """All rows, or a Failure that lists what is wrong with them."""
    types = {fold(column.name): column.type for column in port.columns or ()}
    wanted = list(dict.fromkeys(map(fold, [*types, *needed, *([key] if key else [])])))
    (header_number, header), *lines = read_sheet(path, port.path, wanted)
    names = _column_names(header, header_number, wanted, port.path)
    rows, problems = [], []
    keys: dict[str, int] = {}
    folder, key_column = os.path.dirname(path), fold(key or "")
    checked = [(name, kind) for name, kind in types.items() if kind != "str"]
    for number, cells in lines:
        rows.append(row := Row(number, dict(zip_longest(names, cells[: len(names)], fillvalue=""))))
        row.cells.pop("", None)
        if (len(cells) != len(names) or cells == header) and (problem := _misshapen(cells, header)):
            problems.append((number, problem))
            continue
        for name, kind in checked:
            if problem := _check_cell(row, name, kind, folder):
                problems.append((number, problem))
        if key and not (cell := row.cells[key_column]).strip():
            problems.append((number, f"its key `{key}` is empty"))
        elif key and keys.setdefault(cell, number) != number:
            problems.append((number, f"the key `{cell}` is also in row {keys[cell]}"))
    if problems:
        raise Failure.listing([f"{port.path}, row {number}: {problem}" for number, problem in problems])
    return rows


def _column_names(header: list[str], number: int, wanted: list[str], sheet: str) -> list[str]:
    names = [fold(name) for name in header]
    if missing := [name for name in wanted if name not in names]:
        columns = ", ".join(f"`{name.strip()}`" for name in header if name.strip())
        raise Failure(f"{sheet} has no column `{'`, `'.join(missing)}`; its header (row {number}) has {columns}")
    if twice := [name for index, name in enumerate(names) if name and name in names[:index]]:
        raise Failure(f"{sheet}, row {number}: the column `{twice[0]}` stands twice")
    return names


def _misshapen(cells: list[str], header: list[str]) -> str:
    if filled(cells[len(header) :]):
        return f"it has {len(cells)} cells, and the header {len(header)}; quote cells that hold the separator"
    if len(cells) == 1 < filled(header):
        return f"`{cells[0][:40]}` stands alone; remove it if it is a note, or add the separators of its empty cells"
    return "it repeats the header" if cells == header else ""


def _check_cell(row: Row, name: str, kind: str, folder: str) -> str:
    cell = row.cells[name]
    if kind in CELL_TYPES:
        pattern, wanted = CELL_TYPES[kind]
        row.cells[name] = cell = cell.strip()
        return "" if re.fullmatch(pattern, cell) else f"`{name}` must be {wanted}, not `{cell}`"
    if not cell.strip():
        return f"`{name}` is empty, and must name a {kind}"
    for spelling in (cell, cell.strip()):
        path = spelling if spelling[0] == "/" else f"{folder}/{spelling.removeprefix('./')}"
        if os.path.isdir(path) if kind == "folder" else os.path.isfile(path):
            row.cells[name], row.files[name] = spelling, path.rstrip("/")
            return ""
    return f"the {kind} `{cell}` in column `{name}` does not exist (paths start at the sheet's folder)"


def row_items(over: Over, port: Port, path: str) -> list[Item]:
    # Where columns are declared, a body can see the others only in the row's file.
    visible = [fold(column.name) for column in port.columns or ()] if not over.items_folder else []
    key_column, as_json = fold(over.key or ""), json.JSONEncoder(sort_keys=True, check_circular=False).encode
    items = []
    for row in read_table(port, path, over.columns, over.key):
        key = row.cells[key_column] if over.key else ""
        text = as_json({name: row.cells[name] for name in visible} or row.cells)
        items.append(Item("", "row", text, key, key or f"row {row.number}", row.files))
    return items
