"""Finding units' logs, and the units that have failed."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import no_such_slot, slots_named, split_unit, tasks_named, unit_title, unknown
from horus_compile.api.history.last_plan import last_plan
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.claims import Claims
from horus_compile.runtime.state.run import Run

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping, Sequence

    from horus_compile.api.documents.document import PathLike
    from horus_compile.runtime.state.plan import Plan


class UnitLog(NamedTuple):
    task: str
    slot: str
    item: str
    state: str  # of its record: `started`, `complete`, `failed`, `disturbed` or `cleaned`
    error: str
    path: str | None  # None if there is no log, as when it failed before its body could start
    id: str = ""

    @property
    def title(self) -> str:
        return unit_title(self.id, self.slot, self.item)


def find_logs(
    document: Document | PathLike,
    name: str | None = None,
    failed: bool = False,
    where: Mapping[str, str | Sequence[str]] | None = None,
) -> list[UnitLog]:
    """The latest log of each unit that `name` stands for: a task, `task[slot]`, `task[item]`, or an item in any map."""
    plan = last_plan(Document.of(document))
    Claims(plan)  # which finds the records that lie under another name or document
    units = units_of(plan, plan.own_tasks, failed) if name is None else _named(plan, name)
    if where:
        units = _chosen(plan, units, where)
    return [_with_log(plan, unit) for unit in units if not failed or unit.state == "failed"]


def _chosen(plan: Plan, units: list[UnitLog], where: Mapping[str, str | Sequence[str]]) -> list[UnitLog]:
    from horus_compile.api.documents.row_filters import filter_rows
    from horus_compile.api.history.task_rows import task_rows
    from horus_compile.api.history.units import look_at

    filter_rows(plan, filters := Choices(), where)
    scan, tasks = look_at(plan), {unit.task for unit in units if unit.slot}
    slots = {task: rows.chosen(filters.where) for task in tasks if (rows := task_rows(scan, plan.task(task)))}
    return [unit for unit in units if unit.slot in slots.get(unit.task, ())]


def unreadable(error: OSError) -> str:
    """Why a log cannot be shown. That of a task with secrets is private to whoever ran it."""
    return "its log is private" if isinstance(error, PermissionError) else f"its log cannot be read: {error.strerror}"


def failures_of(plan: Plan, tasks: Collection[str]) -> list[UnitLog]:
    return [_with_log(plan, unit) for unit in units_of(plan, tasks, True)]


def units_of(plan: Plan, tasks: Collection[str], only_failed: bool = False) -> list[UnitLog]:
    """The units that have a record, and those that the last run could not even start."""
    run = Run.latest(plan) if tasks else None
    unstarted = {}
    if run and run.flagged("troubled"):
        for event in run.events.read("fail"):
            if not (event["slot"] or event["log"] or event.get("summary")):
                unstarted[event["task"]] = event["error"]
    own = unstarted.get(result := plan.outline.result or "")
    units = [UnitLog(result, "", "", "failed", own, None)] if own and only_failed else []
    for task in tasks:
        records = plan.records(plan.task(task)).load()
        if task in unstarted and records.get("", {}).get("state") != "failed":
            records.pop("", None)
            units.append(UnitLog(task, "", "", "failed", unstarted[task], None))
        units += [
            UnitLog(task, slot, record.get("label", slot), record["state"], record.get("error", ""), "")
            for slot, record in sorted(
                records.items(), key=lambda entry: (entry[0].isdecimal() * len(entry[0]), entry[0])
            )
            if not only_failed or record["state"] == "failed"
        ]
    return units


def _with_log(plan: Plan, unit: UnitLog) -> UnitLog:
    path = plan.layout.log(unit.task, unit.slot)
    exists = unit.path is not None and os.path.exists(path)
    return unit._replace(path=path if exists else None, id=plan.unit_id(unit.task, unit.slot))


def _named(plan: Plan, written: str) -> list[UnitLog]:
    task, name = split_unit(plan, written)
    if name is not None:
        units = units_of(plan, [task])
        if not (found := _matching(name, units)) and units:
            raise no_such_slot(task, name, _names(units), "that has run")
        return found
    if any(other == task or other.startswith(f"{task}/") for other in plan.own_tasks):
        return units_of(plan, tasks_named(plan, task))
    by_task = [units_of(plan, [other]) for other in plan.own_tasks]
    if found := [unit for units in by_task for unit in _matching(written, units)]:
        return found
    if written.endswith("]"):
        tasks_named(plan, written)
    items = [unit.item for units in by_task for unit in units if unit.slot]
    raise unknown(f"{plan.document} has no task or item `{written}`", written, [*plan.own_tasks, *items])


def _names(units: Iterable[UnitLog]) -> list[tuple[str, str]]:
    return [(unit.slot, unit.item) for unit in units if unit.slot]


def _matching(name: str, units: list[UnitLog]) -> list[UnitLog]:
    slots = set(slots_named(name, _names(units)))
    return [unit for unit in units if unit.slot in slots]
