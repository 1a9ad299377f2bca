"""A task's results as rows, for people and for programs."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import tasks_named
from horus_compile.api.documents.predictions import look_at_task, made_of_failures
from horus_compile.api.documents.row_filters import filter_rows
from horus_compile.api.history.last_plan import present_plan
from horus_compile.runtime.disk.failure import Failure, Refusal, printable
from horus_compile.runtime.items.cells import typed
from horus_compile.runtime.items.made import Made, facts_of
from horus_compile.runtime.items.rows import ABSENT, PLACEHOLDER, Row
from horus_compile.runtime.items.selection import Selection
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.units.uses import row_uses

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from horus_compile.api.documents.document import PathLike
    from horus_compile.ir import Task
    from horus_compile.runtime.scan.scan import Scan
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.collections import Evaluation
    from horus_compile.runtime.steps.prediction import Prediction

    Where = Mapping[str, str | Sequence[str]]


class Table(NamedTuple):
    columns: list[str]
    types: list[str]
    cells: list[list[Any]]  # each row, as a task's CSV spells it
    missing: str = ""  # what is left out, in words

    def rows(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, map(typed, row, self.types), strict=True)) for row in self.cells]


def results(document: Document | PathLike, name: str, where: Where | None = None) -> list[dict[str, Any]]:
    """A map's complete rows, or a task's one, with typed values. Warns if some are stale, have failed or never ran."""
    table = results_table(document, name, where)
    if table.missing:
        warnings.warn(table.missing, stacklevel=2)
    return table.rows()


def results_table(document: Document | PathLike, name: str, where: Where | None = None) -> Table:
    plan = present_plan(Document.of(document))
    if tasks_named(plan, name) != [name]:
        raise Refusal(printable(f"`{name}` is a sub-workflow; name one of its tasks"))
    task, filters = plan.task(name), Choices()
    if where:
        if not task.map:
            raise Refusal(printable(f"`{name}` is not a map, so it has no rows for `--where`"))
        filter_rows(plan, filters, where)

    def chosen(evaluation: Evaluation, rows: list[Row]) -> list[Row]:
        """Only by the map's own items: its outputs are not known until its slots are decided."""
        if evaluation.task.id != name or any(port.id in filters.where for port in task.outputs):
            return rows
        return list(filter(Selection(evaluation.reader, evaluation.schema, filters.where).chooses, rows))

    scan = look_at_task(plan, name, chosen if where else None)
    prediction = scan.predictions[name]
    try:
        if task.body.kind == "typed":
            return _of_typed(plan, task, prediction)
        return _of_map(scan, task, prediction, filters.where) if task.map else _of_task(plan, task, prediction)
    except Failure as failure:
        raise Refusal(printable(f"the results of `{name}` cannot be read: {failure}")) from None


def _of_task(plan: Plan, task: Task, prediction: Prediction) -> Table:
    outputs = [Made(plan, task, port) for port in task.outputs if not port.temp]
    columns, records = [made.port.id for made in outputs], plan.records(task).load()
    # A task that runs every time is as complete as its last run left it.
    ended_well = bool(records) and all(record["state"] == "complete" for record in records.values())
    if prediction.action != "skip" and not (ended_well and prediction.reason == "skip_if_complete is false"):
        return Table(columns, [], [], printable(f"`{task.id}` has no result: {prediction.reason}"))
    row = Row("", "", "", "", ())
    row.facts = facts_of(records.get(""))
    return Table(columns, ["any"] * len(columns), [[made.cell(row) for made in outputs]])


def _of_map(scan: Scan, task: Task, prediction: Prediction, where: dict[str, list[str]]) -> Table:
    if prediction.rows is None or prediction.slots is None:
        return Table([], [], [], printable(f"the rows of `{task.id}` are not known: {prediction.reason}"))
    collections = scan.steps.collections()
    schema, reader = collections.schemas.of_map(task), collections.reader
    found = list(row_uses("", schema, ""))
    getters = [(reader.getter(column, lenient=True), reader.made_of(column)) for _, column in found]
    slots, chosen = {slot.slot: slot for slot in prediction.slots}, Selection(reader, schema, where)
    if len(chosen.tests) < len(where):
        raise Refusal(printable(f"the rows of `{task.id}` lack a column that `--where` names"))
    assert task.map
    dropped = made_of_failures(scan.plan, scan.predictions, dropped=True)[task.id]
    if task.map.on_item_failure == "drop":
        dropped |= {slot.slot for slot in prediction.slots if slot.failed}
    cells, left_out, unlisted = [], [], False
    for row in prediction.rows:
        if row.flags & ABSENT or (where and not chosen.chooses(row)) or row.name in dropped:
            continue
        if row.flags & PLACEHOLDER:
            unlisted = True
        elif row.name in slots and slots[row.name].action == "skip":
            cells.append([made.cell(cell) if made and cell else cell for get, made in getters for cell in [get(row)]])
        else:
            left_out.append(row.label)
    missing = [f"`{task.id}` may have more rows, which are not known yet"] if unlisted else []
    if left_out:
        count, named = f"{len(left_out):,} of the rows of `{task.id}`", ", ".join(left_out[:5])
        more = ", ..." if len(left_out) > 5 else ""
        missing.insert(0, f"left out {count}, which are stale, have failed or never ran: {named}{more}")
    return Table([use.name for use, _ in found], [use.type for use, _ in found], cells, printable("; ".join(missing)))


def _of_typed(plan: Plan, task: Task, prediction: Prediction) -> Table:
    from horus_compile.host.stored_rows import typed_rows

    slots = prediction.slots
    units = {"": prediction.action} if slots is None else {slot.slot: slot.action for slot in slots}
    complete = [slot for slot, action in units.items() if action == "skip"]
    rows = typed_rows(plan, task.id, complete) if complete else []
    columns = list({name: None for row in rows for name in row})
    missing = f"left out {len(units) - len(complete):,} of the results of `{task.id}`: {prediction.reason}"
    cells = [[row.get(name) for name in columns] for row in rows]
    return Table(columns, ["any"] * len(columns), cells, printable(missing) if len(complete) < len(units) else "")
