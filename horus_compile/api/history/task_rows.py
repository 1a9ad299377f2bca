"""The rows that a map or a task takes, listed for a look at them and not for a run."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from horus_compile.api.documents.predictions import look_at_task
from horus_compile.api.documents.row_filters import filter_rows
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.items.columns import Schema
from horus_compile.runtime.items.rows import ABSENT, PLACEHOLDER, Unknown
from horus_compile.runtime.items.selection import Selection
from horus_compile.runtime.items.values import text_of
from horus_compile.runtime.outputs.places import Places
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.steps.collections import Collections, Evaluation
from horus_compile.runtime.steps.slot_unit import MapShape
from horus_compile.runtime.units.item_bindings import plain_cell
from horus_compile.runtime.units.item_inputs import ItemInputs

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence

    from horus_compile.ir import Task
    from horus_compile.runtime.items.cells import Getter
    from horus_compile.runtime.items.made import Made
    from horus_compile.runtime.scan.scan import Scan
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.prediction import Prediction

UNTOLD = (Failure, OSError, Unknown)  # what is raised for a thing that cannot be told yet


class Read(NamedTuple):
    """Something that a unit takes: files, from the document's folder, or a value, or both."""

    name: str
    paths: list[str]
    value: Any = None
    slots: tuple[str, list[str]] | None = None  # the map and its slots, if it is a column that they write


def task_rows(scan: Scan, task: Task) -> TaskRows | None:
    """From the files as they are; or, if some are missing, as far as the scan could tell. None if it takes no rows."""
    if task.body.kind == "typed" or not (task.map or task.gathers):
        return None
    before = [scan.predictions[name] for name in scan.plan.needed([task.id]) if name != task.id]
    # If nothing before it will change, the scan has seen the files as they are, and listing them again is a waste.
    settled = all(each.action == "skip" and not each.fates for each in before)
    for predictions in (scan.predictions, {}) if settled else ({}, scan.predictions):
        with suppress(Failure, OSError):
            return TaskRows(scan.steps.collections(), task, predictions)
    return None


def slots_where(plan: Plan, maps: Iterable[str], where: Mapping[str, str | Sequence[str]]) -> dict[str, set[str]]:
    """Each map's slots that `--where` means: none, if its rows have none of the columns."""
    filter_rows(plan, choices := Choices(), where)
    collections, found = Collections(plan, Choices()), {}
    for task in (task for task in map(plan.task, maps) if task.map):
        try:
            rows: TaskRows | None = TaskRows(collections, task, {})
        except (Failure, OSError):
            rows = task_rows(look_at_task(plan, task.id), task)
        if rows and (selection := Selection(rows.reader, rows.schema, choices.where)).tests:
            found[task.id] = {slot for slot, row in rows.by_slot.items() if selection.chooses(row)}
    return found


class TaskRows:
    """A task that is no map has one row, under the slot "". A task that has none of the `predictions` has ended."""

    def __init__(self, collections: Collections, task: Task, predictions: Mapping[str, Prediction]) -> None:
        self.plan, self.task, self.reader = collections.plan, task, collections.reader
        evaluation = Evaluation(collections, task, predictions)
        if task.map:
            rows = (predictions[task.id].rows or evaluation.slots()) if predictions else collections.ended(task)
            self.schema = collections.schemas.of_items(task, task.map)
            schemas = [schema for _, _, schema in self.schema.parents]
        else:
            rows, self.schema, schemas = [evaluation.gathered()], Schema(), evaluation.item_schemas
        self.by_slot = {row.name: row for row in rows if not row.flags & (ABSENT | PLACEHOLDER)}
        self.items = ItemInputs.listing(self.plan, task, schemas, self.plan.fence(None))
        self.shape = MapShape(Places(self.plan, task), self.items)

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
                with suppress(*UNTOLD):
                    if (cell := get(self.by_slot[slot])) is not None:
                        cells[name] = text_of(made.cell(cell) if made else cell)
        return cells

    def reads(self, slot: str) -> Iterator[Read]:
        """Each cell that counts in the unit's fingerprint, or that its body names."""
        if slot not in self.by_slot:
            return
        items, shown, told = self.items, self.plan.shown, set()
        for use, made, cell in zip(items.uses, items.made, items.cells(self.by_slot[slot]), strict=True):
            name = f"{use.item}.{use.name}" if use.name else use.item
            if cell is Unknown or not (use.part or use.fields) or name in told:
                continue
            told.add(name)
            each = [one for one in (cell if use.many else [cell]) if one]
            if made:
                value = None
                with suppress(*UNTOLD):
                    value = plain_cell(use, made, cell) if made.holds_value else None
                paths = [shown(made.path(one)) for one in each if not made.port.inline]
                if made.port.optional:
                    paths = [path for path in paths if os.path.exists(self.plan.path(path))]
                yield Read(name, paths, value, (made.task.id, [one.name for one in each]))
            elif use.kind == "item" and cell.kind != "child":
                yield Read(name, list(map(shown, cell.files.values())), cell.text())
            elif use.kind == "item":
                yield Read(name, [shown(cell.path)])
            else:
                yield Read(name, list(map(shown, each))) if use.kind == "path" else Read(name, [], cell)
