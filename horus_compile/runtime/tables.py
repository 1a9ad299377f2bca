"""Sample sheets, as spreadsheets and people save them."""

from __future__ import annotations

import csv
import io
import json
import os
import re

from .failure import Failure
from .names import column_name as fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from horus_compile.ir import Over, Port

    from .items import Item

    Lines = list[tuple[int, list[str]]]

DELIMITERS = ",\t;|"
HEADER_WITHIN = 50  # rows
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
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError:
        raise Failure(f"{port.path} is not UTF-8 text; save it as CSV UTF-8") from None
    if "\0" in text:
        raise Failure(f"{port.path} is not UTF-8 text (it holds NUL bytes); save it as CSV UTF-8")
    types = {fold(column.name): column.type for column in port.columns or ()}
    wanted = list(dict.fromkeys(map(fold, [*types, *needed, *([key] if key else [])])))
    (header_number, header), *lines = _split(text, wanted, port.path)
    names = [fold(name) for name in header]
    if missing := [name for name in wanted if name not in names]:
        columns = ", ".join(f"`{name.strip()}`" for name in header if name.strip())
        raise Failure(
            f"{port.path} has no column `{'`, `'.join(missing)}`; its header (row {header_number}) has {columns}"
        )
    if twice := [name for index, name in enumerate(names) if name and name in names[:index]]:
        raise Failure(f"{port.path}, row {header_number}: the column `{twice[0]}` stands twice")

    rows, problems = [], []
    keys: dict[str, int] = {}
    folder, key_column = os.path.dirname(path), fold(key or "")
    checked = [(name, kind) for name, kind in types.items() if kind != "str"]
    for number, cells in lines:
        row = Row(number, {name: cell for name, cell in zip(names, cells + [""] * len(names), strict=False) if name})
        found = [_check_cell(row, name, kind, folder) for name, kind in checked]
        if len(cells) > len(names) and any(map(str.strip, cells[len(names) :])):
            found = [f"it has {len(cells)} cells, and the header {len(names)}; quote cells that hold the separator"]
        elif len(cells) == 1 < _filled(header):
            found = [
                f"`{cells[0][:40]}` stands alone; remove it if it is a note, or add the separators of its empty cells"
            ]
        elif cells == header:
            found = ["it repeats the header"]
        elif key and not (cell := row.cells[key_column]).strip():
            found.append(f"its key `{key}` is empty")
        elif key and keys.setdefault(cell, number) != number:
            found.append(f"the key `{cell}` is also in row {keys[cell]}")
        if any(found):
            problems += [f"{port.path}, row {number}: {problem}" for problem in found if problem]
        rows.append(row)
    if problems:
        raise Failure.listing(problems)
    return rows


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


def _split(text: str, wanted: list[str], name: str) -> Lines:
    """The header and the rows that are not blank, by the separator under which the header makes most sense."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    stated = re.match(r'"?sep=(.)"?\n', text)
    first = 2 if stated else 1
    body = text[stated.end() :] if stated else text
    best: tuple[tuple[int, ...], str, int, bool] | None = None
    preferred = "\t" * name.lower().endswith((".tsv", ".tab"))
    for delimiter in stated[1] if stated else preferred + DELIMITERS:
        sample = _rows(body, delimiter, first, HEADER_WITHIN)
        if sample:
            number, cells = _header(sample, wanted)
            even = sum(len(row) == len(cells) for at, row in sample if at > number) if len(cells) > 1 else 0
            score = (len(set(map(fold, cells)).intersection(wanted)), even, len(cells))
            if best is None or score > best[0]:
                best = score, delimiter, number, len(cells) > 1 and all(cell[:1] == " " for cell in cells[1:])
    if best is None:
        raise Failure(f"{name} is empty, and needs at least a header")
    _, delimiter, start, spaced = best
    reader = csv.reader(io.StringIO(body), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    lines: Lines = []
    number = first - 1
    try:
        for number, cells in enumerate(reader, first):
            if number >= start and any(map(str.strip, cells)):
                lines.append((number, cells))
    except csv.Error as error:
        raise Failure(f"{name}, row {number + 1}: a quote is misplaced or never closed ({error})") from None
    return lines


def _rows(text: str, delimiter: str, first: int, most: int) -> Lines:
    rows: Lines = []
    for number, cells in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter), first):
        if any(cell.strip(DELIMITERS + " ") for cell in cells):
            rows.append((number, cells))
        if len(rows) == most:
            break
    return rows


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header(sample: Lines, wanted: list[str]) -> tuple[int, list[str]]:
    """The first row with the most wanted names. Without any, the first that is not a title: a lone cell above more."""
    named = max(sample, key=lambda line: (len(set(map(fold, line[1])).intersection(wanted)), _filled(line[1])))
    if set(map(fold, named[1])).intersection(wanted):
        return named
    filled = [line for line in sample if _filled(line[1]) > 1 and line[1][0][:1] != "#"]
    return filled[0] if 2 * len(filled) > len(sample) else sample[0]


def row_items(over: Over, port: Port, path: str) -> list[Item]:
    from .items import Item

    # Where columns are declared, a body can see the others only in the row's file.
    visible = [fold(column.name) for column in port.columns or ()] if not over.items_folder else []
    key_column, as_json = fold(over.key or ""), json.JSONEncoder(sort_keys=True, check_circular=False).encode
    items = []
    for row in read_table(port, path, over.columns, over.key):
        key = row.cells[key_column] if over.key else ""
        text = as_json({name: row.cells[name] for name in visible} or row.cells)
        items.append(Item("", "row", text, key, key or f"row {row.number}", row.files))
    return items
