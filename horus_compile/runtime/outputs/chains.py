"""Tasks that write one path in turn: what each left there, and whose turn came last."""

from __future__ import annotations

import os
from types import SimpleNamespace

from .output import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.ir import Port, Task

    from ..state.plan import Plan
    from ..state.records import Record


def left_by(plan: Plan, task_id: str) -> Record | None:
    """A task's record. For a map, one like it: its slots, on top of what it took over."""
    task = plan.task(task_id)
    records = plan.records(task).load()
    if not task.map:
        return records.get("")
    before = next((port.follows for port in task.outputs if port.follows), None)
    return _as_one(records, task, latest_before(plan, task) if before else None)


def _as_one(records: dict[str, Record], task: Task, before: Record | None) -> Record:
    wrote, every = dict(before["wrote"]) if before else {}, [*filter(None, [before]), *records.values()]
    folders = [port.path for port in task.outputs if not port.pattern]
    for slot, record in records.items():
        wrote |= record["wrote"]
        while slot:
            wrote |= {f"{folder}/{slot}": FOLDER for folder in folders}
            slot = os.path.dirname(slot)
    serial = max((record["serial"] for record in every), default=0)
    consumed = any(record.get("consumed") for record in every)
    return {"serial": serial, "state": "complete", "wrote": wrote, "places": folders, "consumed": consumed}


def earlier_writers(plan: Plan, port: Port) -> list[str]:
    """The tasks that write an output before its own, the last of them first."""
    names = []
    while port.follows:
        names.append(port.follows)
        port = next((other for other in plan.task(port.follows).outputs if other.path == port.path), port)
        if port.follows == names[-1]:
            break
    return names


def latest_before(plan: Plan, task: Task, port: Port | None = None) -> Record | None:
    """The record of what a task takes over. A condition may have left out the writer just before it."""
    names = [name for each in ([port] if port else task.outputs) for name in earlier_writers(plan, each)]
    return max(filter(None, (left_by(plan, name) for name in names)), key=lambda record: record["serial"], default=None)


def latest_at(plan: Plan, port: Port, own: Record | None, *others: str) -> Record | None:
    """The record that tells what is at an output: `own`, unless a follower or one of the `others` came since."""
    latest = own
    for follower in (*others, *port.followers):
        later = left_by(plan, follower)
        if later and port.path in later.get("places", ()) and (not latest or later["serial"] > latest["serial"]):
            latest = later
    return latest


def places(plan: Plan, task_id: str) -> list[str]:
    """The outputs, its own and others', that a task's last finished attempt wrote."""
    record = left_by(plan, task_id)
    return record.get("places", []) if record and record["state"] != "started" else []


def inner_outputs(plan: Plan, task: Task) -> list[tuple[str, Port]]:
    """The outputs of later tasks that lie inside this one's, each with its task."""
    return [(name, port) for name in task.watch for port in plan.task(name).outputs if task.id in port.writers]


def with_inner_chains(plan: Plan, task: Task) -> Task:
    """The task, with the chains that only a run reveals.

    If a body writes a file inside its folder that a later task declares as an output, that task changes it in place.
    """
    if not task.watch and not any(port.writers for port in task.outputs):
        return task

    def changed(node: Any, **fields: object) -> Any:
        return SimpleNamespace(**vars(node) | fields)

    makers = {port.path: name for port in task.outputs for name in port.writers if port.path in places(plan, name)}
    inner = set(places(plan, task.id) if task.watch else ()).difference(port.path for port in task.outputs)
    chain = [*task.chain, *(name for name, port in (inner_outputs(plan, task) if inner else ()) if port.path in inner)]
    return changed(  # type: ignore[no-any-return]
        task,
        chain=chain,
        outputs=[changed(p, follows=makers[p.path], edited=False) if p.path in makers else p for p in task.outputs],
        inputs=[
            changed(p, source=makers[p.path], overwritten=True, edited=False) if p.path in makers else p
            for p in task.inputs
        ],
    )


def too_late(before: str) -> str:
    return f"it went stale during this run, and needs `{before}` to run afresh; run again"
