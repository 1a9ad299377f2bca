"""The rows that a map or a task takes, listed for a look at them and not for a run."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.items.rows import ABSENT, PLACEHOLDER, Unknown
from horus_compile.runtime.items.selection import Selection
from horus_compile.runtime.items.values import text_of
from horus_compile.runtime.outputs.places import Places
from horus_compile.runtime.steps.collections import Evaluation
from horus_compile.runtime.steps.slot_unit import MapShape
from horus_compile.runtime.units.item_bindings import plain_cell
from horus_compile.runtime.units.item_inputs import ItemInputs

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from horus_compile.ir import Task
    from horus_compile.runtime.items.cells import Getter
    from horus_compile.runtime.items.made import Made
    from horus_compile.runtime.scan.scan import Scan


def task_rows(scan: Scan, task: Task) -> TaskRows | None:
    """From the files as they are; or, if some are missing, as far as the scan could tell. None if it takes no rows."""
    if task.body.kind != "typed" and (task.map or task.gathers):
        for earlier in ({}, scan.predictions):
            with suppress(Failure, OSError):
                return TaskRows(Evaluation(scan.steps.collections(), task, earlier))
    return None


class TaskRows:
    """A task that is no map has one row, under the slot ""."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.plan, self.task, self.reader = evaluation.plan, evaluation.task, evaluation.reader
        rows = evaluation.slots() if self.task.map else [evaluation.gathered()]
        self.by_slot = {row.name: row for row in rows if not row.flags & (ABSENT | PLACEHOLDER)}
        self.schema = evaluation.schema
        self.items = ItemInputs.listing(self.plan, self.task, evaluation.item_schemas, self.plan.fence(None))
        self.shape = MapShape(Places(self.plan, self.task), self.items)

    @cached_property
    def columns(self) -> dict[str, tuple[Getter, Made | None]]:
        """Those that hold values, and not paths."""
        found = ((column, self.reader.made_of(column)) for column in self.schema.columns())
        return {
            column.name: (self.reader.getter(column, one=True, lenient=True), made)
            for column, made in found
            if (made.holds_value if made else column.leaf not in ("file", "path"))
        }

    def cells(self, slot: str) -> dict[str, str]:
        cells = {}
        if slot in self.by_slot:
            for name, (get, made) in self.columns.items():
                with suppress(Failure, OSError, Unknown):
                    if (cell := get(self.by_slot[slot])) is not None:
                        cells[name] = text_of(made.cell(cell) if made else cell)
        return cells

    def chosen(self, where: Mapping[str, Sequence[str]]) -> set[str]:
        """The slots that `--where` means: none, if the rows have none of its columns."""
        selection = Selection(self.reader, self.schema, where)
        return {slot for slot, row in self.by_slot.items() if selection.tests and selection.chooses(row)}

    def reads(self, slot: str) -> Iterator[tuple[str, list[str], Any, tuple[str, list[str]] | None]]:
        """The fields of a `Read` for each cell that counts in the unit's fingerprint, or that its body names."""
        items, shown, told = self.items, self.plan.shown, set()
        for use, made, cell in zip(items.uses, items.made, items.cells(self.by_slot[slot]), strict=True):
            name = ".".join(filter(None, [use.item, use.name]))
            if cell is Unknown or not (use.part or use.fields) or name in told:
                continue
            told.add(name)
            each = [one for one in (cell if use.many else [cell]) if one]
            if made:
                value = None
                with suppress(Failure, OSError, Unknown):
                    value = plain_cell(use, made, cell) if made.holds_value else None
                paths = [shown(made.path(one)) for one in each if not made.port.inline]
                if made.port.optional:
                    paths = [path for path in paths if os.path.exists(self.plan.path(path))]
                yield name, paths, value, (made.task.id, [one.name for one in each])
            elif use.kind == "item":
                paths = [cell.path] if cell.kind == "child" else cell.files.values()
                yield name, list(map(shown, paths)), None if cell.kind == "child" else cell.text(), None
            else:
                yield (
                    name,
                    list(map(shown, each)) if use.kind == "path" else [],
                    None if use.kind == "path" else cell,
                    None,
                )
