"""Finding the header and the rows in a sheet, as spreadsheets and people save them."""

from __future__ import annotations

import csv
import io
import re

from ..disk import looks
from ..disk.failure import Failure
from ..disk.names import column_name as fold

Lines = list[tuple[int, list[str]]]  # each with its number, as a spreadsheet shows it

DELIMITERS = ",\t;|"
SECTION = re.compile(r"\[[\w -]+\]")
HEADER_WITHIN = 50  # rows


def read_text(path: str, name: str) -> str:
    try:
        with open(looks.before_reading(path), encoding="utf-8-sig") as file:
            text = file.read()
    except UnicodeDecodeError:
        raise Failure(f"{name} is not UTF-8 text; save it as CSV UTF-8") from None
    if "\0" in text:
        raise Failure(f"{name} is not UTF-8 text (it holds NUL bytes); save it as CSV UTF-8")
    return text


def read_sheet(path: str, name: str, wanted: list[str], header_only: bool = False) -> Lines:
    """The header, and the rows below it that hold data. `wanted` columns help to tell the header from a title."""
    return _split(read_text(path, name), wanted, name, header_only)


def _split(text: str, wanted: list[str], name: str, header_only: bool) -> Lines:
    """By the separator under which the header makes most sense."""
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
            if number < start or not (joined := "".join(cells).strip()):
                continue
            if lines and (header_only or (joined[0] == "[" and filled(cells) == 1 and SECTION.fullmatch(joined))):
                break
            if not lines or cells[0].lstrip()[:1] != "#":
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


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _header(sample: Lines, wanted: list[str]) -> tuple[int, list[str]]:
    """The first row with the most wanted names. Without any, the first that is not a title: a lone cell above more."""
    named = max(sample, key=lambda line: (len(set(map(fold, line[1])).intersection(wanted)), filled(line[1])))
    if set(map(fold, named[1])).intersection(wanted):
        return named
    several = [line for line in sample if filled(line[1]) > 1 and line[1][0][:1] != "#"]
    return several[0] if 2 * len(several) > len(sample) else sample[0]
