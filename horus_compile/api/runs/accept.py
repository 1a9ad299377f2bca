"""`horus accept`: recording that an edit, or a task's new name, was harmless."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import several, tasks_named, unknown
from horus_compile.api.documents.plans import current_plan
from horus_compile.api.runs.choices import units_named
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal, printable
from horus_compile.runtime.disk.names import task_file
from horus_compile.runtime.engines.accepting import Acceptance, accept
from horus_compile.runtime.outputs.output import within
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.claims import CLAIM, claim_in, claim_of, key_of
from horus_compile.runtime.state.plan import Plan
from horus_compile.runtime.state.records import Records

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from horus_compile.api.documents.document import PathLike
    from horus_compile.ir import Task


def accept_workflow(document: Document | PathLike, units: Sequence[str] = (), was: str | None = None) -> Acceptance:
    """Make these units, or all, complete as they are, if their outputs are intact. Runs no body.

    With `was`, the one task named takes over the results of that former name, and its consumers are accepted too.
    """
    document, units = Document.of(document), several(units)
    plan, before = current_plan(document), Plan(document.state)
    # Results that were made with another value would pass for those of the document's own.
    if before.read("plan.json") and (options := before.outline.options[:-1]) and not plan.outline.options:
        raise Refusal(printable(f"{plan.document} last ran with `{' '.join(options)}`; give those options here too"))
    if was is None:
        return accept(plan, Choices(accept=units_named(plan, units) or {name: [] for name in plan.outline.tasks}))
    if len(units) != 1 or tasks_named(plan, units[0]) != [units[0]]:
        raise Refusal("`--was` needs exactly one task, by its new name")
    task, takers = plan.task(units[0]), {units[0]}
    for other in map(plan.task, plan.outline.tasks):  # a map's outputs are columns of the maps after it
        if any(name in takers for name in other.rows_from) or any(link.task == task.id for link in other.links):
            takers.add(other.id)
    return accept(plan, Choices(accept={name: [] for name in takers}), lambda: _take_over(plan, task, was))


def _take_over(plan: Plan, task: Task, was: str) -> None:
    if was in plan.own_tasks:
        raise Refusal(printable(f"`{was}` is still a task of {plan.document}, so `{task.id}` cannot have its results"))
    old, new = (f"{plan.layout.all_units}/{task_file(name)}" for name in (was, task.id))
    if not any(Records(old).each()):
        if any(Records(new).each()):  # its paths stayed, and a run has already found its records
            return
        raise unknown(f"no task `{was}` has run in {plan.document}", was, files.names_in(plan.layout.all_units))
    if any(Records(new).each()):
        raise Refusal(printable(f"`{task.id}` has results of its own; remove them first with `horus clean`"))
    moves = _default_paths(task, was)
    claim = claim_in(old)
    for before, after in moves.items():
        if files.sizes_in(plan.path(after)):
            raise Refusal(printable(f"{after} is in the way of {before}; move it, or remove it"))
    for before, after in moves.items():
        if os.path.lexists(plan.path(before)):
            files.remove(plan.path(after))
            os.renames(plan.path(before), plan.path(after))
    if task.body.kind != "typed":
        slots_in = plan.records(task).slots_in
        records = Records(old, next((before for before, after in moves.items() if after == slots_in), slots_in))
        records.settle({slot: _renamed(record, moves) for slot, record in records.load().items()})
    files.remove(f"{old}/{CLAIM}")
    files.remove(new)
    os.rename(old, new)
    if claim and os.path.isdir(shelf := f"{plan.layout.kept}/{key_of(claim)}") and moves:
        from horus_compile.runtime.outputs.kept import Shelf

        index, target = Records(shelf), Shelf(plan, key_of(claim_of(plan, task)))
        moves[plan.shown(shelf)] = plan.shown(target.folder)
        if not os.path.exists(target.folder):
            entries = {name: _renamed(entry, moves) for name, entry in index.load().items()}
            for entry in entries.values():
                entry["result"]["parts"]["outputs"] = dict(task.fingerprint)["outputs"]
            index.settle(entries)
            os.rename(shelf, target.folder)


def _default_paths(task: Task, was: str) -> dict[str, str]:
    """Where each output that is named after the task lay, with where it belongs."""
    if task.loop:
        return {task.loop.folder.removesuffix(f"{task.id}.iter") + f"{was}.iter": task.loop.folder}
    paths = {}
    for port in task.outputs:
        ours, theirs = (f"horus-out/{name.rpartition('/')[2]}/" for name in (task.id, was))
        before = theirs.join(port.path.rsplit(ours, 1)) if port.default else port.path
        if before.endswith(f"{task.id}.gathered"):
            before = before.removesuffix(f"{task.id}.gathered") + f"{was}.gathered"
        if before != port.path:
            for end in ("", *(() if port.file else port.companions)):
                paths[before + end] = port.path + end
    return paths


def _renamed(data: Any, moves: dict[str, str]) -> Any:
    """A record with its paths as they are after the moves."""
    if isinstance(data, str):
        return next((after + data[len(before) :] for before, after in moves.items() if within(data, before)), data)
    if isinstance(data, dict):
        return {_renamed(name, moves): _renamed(value, moves) for name, value in data.items()}
    return [_renamed(value, moves) for value in data] if isinstance(data, list) else data
