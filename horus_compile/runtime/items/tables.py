"""A table's rows, checked against its columns."""

from __future__ import annotations

import json
import os
import re
from itertools import zip_longest

from ..disk import looks
from ..disk.failure import Failure
from ..disk.names import column_name as fold
from .item import NOTHING, Item, Listed
from .sheets import filled, read_sheet, read_text
from .values import text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping
    from typing import Any

    from horus_compile.ir import Over, Port

    from .sheets import Lines


CELL_TYPES = {
    "int": (r"[-+]?[0-9]+(\.0*)?", "a whole number"),
    "float": (r"(?i)[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", "a number such as 1.5"),
    "bool": (r"(?i)true|false|yes|no|1|0", "true or false"),
}


class Row:
    __slots__ = ("cells", "files", "number", "text")

    def __init__(self, number: int, cells: dict[str, Any]) -> None:
        self.text: str | None = None  # a line of JSON, as it was written
        self.number = number  # as a spreadsheet shows it
        self.cells = cells  # by folded column name
        self.files: Mapping[str, str] = NOTHING  # the paths of its `file` and `folder` cells


def read_table(port: Port, path: str, needed: Collection[str] = (), key: str | None = None) -> list[Row]:
    """All rows, or a Failure that lists what is wrong with them."""
    return _read(port, path, port.path, needed, key)[1]


def _wanted(port: Port, others: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(fold(name) for name in (*(c.name for c in port.columns or ()), *others) if name))


def _is_json_lines(path: str) -> bool:
    return path.lower().endswith((".jsonl", ".ndjson"))


def read_header(port: Port, path: str, needed: Collection[str], key: str | None) -> list[str] | None:
    """Raises Failure if it lacks a declared column, or the key."""
    if _is_json_lines(path):  # any line may bring a field
        return None
    ((number, header),) = read_sheet(path, port.path, _wanted(port, [*needed, key]), header_only=True)
    _column_names(header, number, _wanted(port, [key]), port.path)
    return [name.strip() for name in header if name.strip()]


def _json_lines(path: str, sheet: str, wanted: list[str]) -> tuple[Lines, dict[int, tuple[str, dict[str, Any]]]]:
    """As a sheet whose header has every field, with each line's own text and object."""
    objects = {}
    for number, line in enumerate(read_text(path, sheet).split("\n"), 1):
        try:
            if line.strip() and line.lstrip()[0] != "#":
                objects[number] = line.strip(), dict(json.loads(line).items())
        except (ValueError, AttributeError, RecursionError):
            raise Failure(f"{sheet}, line {number}: each line must hold one JSON object") from None
    header = list({name: None for _, fields in objects.values() for name in fields}) if objects else wanted
    cells = (["" if one.get(name) is None else text_of(one[name]) for name in header] for _, one in objects.values())
    return [(1, header), *zip(objects, cells, strict=True)], objects


def _read(
    port: Port, path: str, sheet: str, needed: Collection[str], key: str | None
) -> tuple[tuple[int, list[str]], list[Row]]:
    types = {fold(column.name): column.type for column in port.columns or ()}
    optional = {fold(column.name) for column in port.columns or () if column.optional}
    wanted = _wanted(port, [*needed, key])
    every, objects = _json_lines(path, sheet, wanted) if _is_json_lines(path) else (read_sheet(path, sheet, wanted), {})
    every.reverse()  # so that each line is freed as its row is made
    header_number, header = every.pop()
    names = _column_names(
        header, header_number, [n for n in _wanted(port, [key]) if not objects or n not in optional], sheet
    )
    rows, problems = [], []
    keys: dict[str, int] = {}
    folder, key_column = os.path.dirname(path), fold(key or "")
    checked = [(name, kind) for name, kind in types.items() if kind != "str"]
    while every:
        number, cells = every.pop()
        rows.append(row := Row(number, dict(zip_longest(names, cells[: len(names)], fillvalue=""))))
        row.cells.pop("", None)
        if objects:
            row.text, fields = objects[number]
            row.cells = dict.fromkeys(optional, "") | row.cells
        elif (len(cells) != len(names) or cells == header) and (problem := _misshapen(cells, header)):
            problems.append((number, problem))
            continue
        for name, kind in checked:
            if name in optional and not row.cells[name].strip():
                row.cells[name] = ""
            elif problem := _check_cell(row, name, kind, folder):
                problems.append((number, problem))
        if key and not (cell := row.cells[key_column]).strip():
            problems.append((number, f"its key `{key}` is empty"))
        elif key and keys.setdefault(cell, number) != number:
            problems.append((number, f"the key `{cell}` is also in row {keys[cell]}"))
        if objects:  # what is not declared keeps the type that JSON gives it
            row.cells = {fold(name): value for name, value in fields.items()} | {
                name: row.cells[name] for name in types
            }
    if problems:
        raise Failure.listing([f"{sheet}, row {number}: {problem}" for number, problem in problems])
    return (header_number, header), rows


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
        cell = cell.strip()
        row.cells[name] = cell.partition(".")[0] if kind == "int" else cell
        return "" if re.fullmatch(pattern, cell) else f"`{name}` must be {wanted}, not `{cell}`"
    if not cell.strip():
        return f"`{name}` is empty, and must name a {kind}"
    for spelling in (cell, cell.strip()):
        path = spelling if spelling[0] == "/" else f"{folder}/{spelling.removeprefix('./')}"
        if looks.isdir(path) if kind == "folder" else looks.isfile(path):
            row.cells[name], row.files = spelling, {**row.files, name: path.rstrip("/")}
            return ""
    return f"the {kind} `{cell}` in column `{name}` does not exist (paths start at the sheet's folder)"


def row_items(over: Over, port: Port, path: str, sheet: str) -> Listed:
    (number, header), rows = _read(port, path, sheet, named_columns(over), over.key)
    key_column, columns = fold(over.key or ""), [name.strip() for name in header if name.strip()]
    items = []
    rows.reverse()
    while rows:
        row = rows.pop()
        key = text_of(row.cells[key_column]) if over.key else ""
        items.append(Item("", "row", row.text, key, key or f"row {row.number}", row.cells, row.files))
    # Nothing in the document shows that this line is the header, and a list that has none would lose its first item.
    guessed = not (
        port.columns
        or over.key
        or _is_json_lines(path)
        or set(map(fold, columns)) & set(map(fold, named_columns(over)))
    )
    return Listed(
        items, columns, [f"line {number} of {sheet} was taken for its header: {', '.join(columns)}"] * guessed
    )


def named_columns(over: Over) -> list[str]:
    return [*filter(None, over.columns), *(name for clause in over.clauses for name in clause.columns)]


def line_items(path: str, shown: str) -> Listed:
    lines = enumerate(map(str.strip, read_text(path, shown).split("\n")), 1)
    kept = ((number, line) for number, line in lines if line and line[0] != "#")
    return Listed([Item("", "scalar", json.dumps(line), line, f"line {number}", {"": line}) for number, line in kept])
