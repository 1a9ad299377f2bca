"""Finding units' logs, and the units that have failed."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import no_such_slot, slots_named, split_unit, tasks_named, unit_title, unknown
from horus_compile.api.history.last_plan import last_plan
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
    if name is None:
        units = _failed(plan, plan.own_tasks) if failed else _units(plan, plan.own_tasks)
    else:
        units = [unit for unit in _named(plan, name) if not failed or unit.state == "failed"]
    if where:
        from horus_compile.api.history.task_rows import slots_where

        slots = slots_where(plan, {unit.task for unit in units if unit.slot}, where)
        units = [unit for unit in units if unit.slot in slots.get(unit.task, ())]
    return [_with_log(plan, unit) for unit in units]


def unreadable(error: OSError) -> str:
    """Why a log cannot be shown. That of a task with secrets is private to whoever ran it."""
    return "its log is private" if isinstance(error, PermissionError) else f"its log cannot be read: {error.strerror}"


def failures_of(plan: Plan, tasks: Collection[str]) -> list[UnitLog]:
    return [_with_log(plan, unit) for unit in _failed(plan, tasks)]


def _failed(plan: Plan, tasks: Collection[str]) -> list[UnitLog]:
    """Writing a typed workflow's result can fail too."""
    result = [plan.outline.result] if plan.outline.result and tasks else []
    unwritten = [unit for unit in _units(plan, result) if unit.path is None]
    return unwritten + [unit for unit in _units(plan, tasks, mentioning="failed") if unit.state == "failed"]


def _units(plan: Plan, tasks: Collection[str], mentioning: str = "") -> list[UnitLog]:
    """The units that have a record, and those that the last run could not even start.

    Records that do not hold the text `mentioning` may be left out.
    """
    run = Run.latest(plan) if tasks else None
    failures = run.events.read("fail") if run and run.flagged("troubled") else ()
    unstarted = {it["task"]: it["error"] for it in failures if not (it["slot"] or it["log"] or it.get("summary"))}
    units = []
    for task in tasks:
        found = {
            (slot := it["slot"]): UnitLog(task, slot, it.get("label", slot), it["state"], it.get("error", ""), "")
            for it in plan.records(plan.task(task)).mentioning(mentioning)
        }
        if task in unstarted and not ("" in found and found[""].state == "failed"):
            found[""] = UnitLog(task, "", "", "failed", unstarted[task], None)
        units += [found[slot] for slot in sorted(found, key=lambda slot: (slot.isdecimal() * len(slot), slot))]
    return units


def _with_log(plan: Plan, unit: UnitLog) -> UnitLog:
    path = plan.layout.log(unit.task, unit.slot)
    exists = unit.path is not None and os.path.exists(path)
    return unit._replace(path=path if exists else None, id=plan.unit_id(unit.task, unit.slot))


def _named(plan: Plan, written: str) -> list[UnitLog]:
    task, name = split_unit(plan, written)
    if name is not None:
        if not (found := _matching(plan, task, name)) and (units := _units(plan, [task])):
            raise no_such_slot(task, name, _names(units), "that has run")
        return found
    if any(other == task or other.startswith(f"{task}/") for other in plan.own_tasks):
        return _units(plan, tasks_named(plan, task))
    if found := [unit for other in plan.own_tasks for unit in _matching(plan, other, written)]:
        return found
    if written.endswith("]"):
        tasks_named(plan, written)
    items = [unit.item for unit in _units(plan, plan.own_tasks) if unit.slot]
    raise unknown(f"{plan.document} has no task or item `{written}`", written, [*plan.own_tasks, *items])


def _names(units: Iterable[UnitLog]) -> list[tuple[str, str]]:
    return [(unit.slot, unit.item) for unit in units if unit.slot]


def _matching(plan: Plan, task: str, name: str) -> list[UnitLog]:
    units = _units(plan, [task], mentioning=name)
    slots = set(slots_named([name], _names(units))[name])
    return [unit for unit in units if unit.slot in slots]
