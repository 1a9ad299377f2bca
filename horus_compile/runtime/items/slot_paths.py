"""The paths of outputs that name a slot's items."""

from __future__ import annotations

import os
import re

from ..disk.failure import Failure
from ..disk.fences import BOOKKEEPING
from . import values
from .bindings import Binding
from .rows import ABSENT, Unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Sequence
    from typing import Any

    from horus_compile.ir import Hole, Port, Task

    from .cells import Reader
    from .columns import Schema
    from .rows import Row

LONGEST_NAME = 255  # bytes
RESERVED = (".git", *BOOKKEEPING)
PLAIN_NAME = re.compile(r"[^/\0.][^/\0]{0,40}").fullmatch  # a cell that needs no further check


def _filler(reader: Reader, schema: Schema, hole: Hole) -> Callable[[Row], Any]:
    if hole.constant is not None:
        return lambda _: hole.constant
    number, item = next((step, parent) for step, name, parent in schema.parents if name == hole.name)
    own = item.itself if not hole.field or (hole.field.startswith("path") and not item.candidates("path")) else None
    column, rest = (own, hole.field) if own else item.find(hole.field)
    column = column.changed(route=(number, *column.route))
    get, made = reader.getter(column, one=rest != "commas"), reader.made_of(column)

    def one(cell: Any) -> Any:
        cell = (made.path(cell) if rest.startswith("path") else made.cell(cell)) if made else cell
        return Binding(cell).words(rest) if cell is not None and rest.startswith("path") else cell

    if rest == "commas":
        return lambda row: ",".join(values.text_of(cell) for cell in map(one, get(row)) if cell is not None)
    return (lambda row: one(get(row))) if made or rest else get


def fill_paths(reader: Reader, task: Task, schema: Schema, rows: Iterable[Row]) -> None:
    """A row whose cells cannot be told yet gets no paths."""
    patterns = [_Pattern(reader, schema, port) for port in task.outputs if port.pattern]
    if not patterns:
        return
    problems = []
    for row in rows:
        try:
            row.paths = [pattern.filled(row) for pattern in patterns]
        except Unknown:
            continue
        except Failure as problem:
            problems += [] if row.flags & ABSENT else [f"{row.label}: {problem}"]
    if problems:
        raise Failure.listing(problems)


class _Pattern:
    def __init__(self, reader: Reader, schema: Schema, port: Port) -> None:
        self.holes = [part for part in port.pattern if not isinstance(part, str)]
        self.fillers = [_filler(reader, schema, hole) for hole in self.holes]
        self.template = "".join(part.replace("%", "%%") if isinstance(part, str) else "%s" for part in port.pattern)

    def filled(self, row: Row) -> str:
        cells = tuple([fill(row) for fill in self.fillers])
        for cell in cells:
            if cell.__class__ is not str or not PLAIN_NAME(cell):
                return self._checked(cells, row)
        return self.template % cells

    def _checked(self, cells: Sequence[Any], row: Row) -> str:
        texts = tuple("" if cell is None else values.text_of(cell) for cell in cells)
        for hole, text in zip(self.holes, texts, strict=True):
            if any("/" in name or "\0" in name or name in (".", "..") for name in _key_parts(hole, row, text)):
                raise Failure(
                    f"`{hole.name}.{hole.field or hole.name}` is `{text}`, which cannot be part of a file's name"
                )
        path, fixed = self.template % texts, self.template % tuple(re.sub("[^/]+|^$", "x", text) for text in texts)
        names = path.split("/")
        if any(name != was and name in ("", ".", "..") for name, was in zip(names, fixed.split("/"), strict=True)):
            raise Failure(f"its cells leave a name in the path `{path}` empty, or only dots")
        if any(name != was and name in RESERVED for name, was in zip(names, fixed.split("/"), strict=True)):
            raise Failure(f"its path `{path}` has a name that belongs to git or to the state of runs")
        if any(len(os.fsencode(name)) > LONGEST_NAME for name in names):
            raise Failure(f"a name in the path `{path[:80]}...` is longer than {LONGEST_NAME} bytes")
        return path


def _key_parts(hole: Hole, row: Row, text: str) -> Sequence[str]:
    """The parts of a key are folders, as they are in its slot's name."""
    if hole.field == "key":
        for item in row.items:
            if item.key == text and not isinstance(item.ident, str):
                return item.ident  # type: ignore[no-any-return]
    return [text]


def check_clashes(
    writers: Iterable[tuple[str, str]], inputs: Collection[str], ours: Collection[str], shown: Callable[[str], str]
) -> None:
    """`writers` has paths with the units that write them. Only what concerns one of `ours` is a problem."""
    first: dict[str, str] = {}
    problems = []
    for path, unit in writers:
        if path in first and path in ours:
            problems.append(f"{first[path]} and {unit} would both write {shown(path)}")
        first[path] = unit
    for path in ours:
        above = path
        while above := above.rpartition("/")[0]:
            if above in ours:
                problems.append(f"{first[path]} would write {shown(path)}, inside the output of {first[above]}")
        if path in inputs:
            problems.append(f"{first[path]} would write {shown(path)}, which is an input")
    if problems:
        raise Failure.listing(problems)
