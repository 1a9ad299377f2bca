"""Tasks that write one path in turn: what each left there, and whose turn came last."""

from __future__ import annotations

import os
from types import SimpleNamespace

from ..state.records import Records
from .output import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.ir import Port, Task

    from ..state.plan import Plan
    from ..state.records import Record


def left_by(plan: Plan, task_id: str) -> Record | None:
    """A task's record. For a map, one like it: its slots, on top of what it took over."""
    records, task = Records(plan.layout.units(task_id)).load(), plan.task(task_id)
    if not task.map:
        return records.get("")
    port = task.outputs[0]
    return as_one(records, port, left_by(plan, port.follows) if port.follows else None)


def as_one(records: dict[str, Record], port: Port, before: Record | None = None) -> Record:
    wrote = dict(before["wrote"]) if before else {}
    for slot, record in records.items():
        wrote |= {f"{port.path}/{slot}/{name}": digest for name, digest in record["wrote"].items()}
        while slot:
            wrote[f"{port.path}/{slot}"] = FOLDER
            slot = os.path.dirname(slot)
    serial = max([before["serial"] if before else 0, *(record["serial"] for record in records.values())])
    return {"serial": serial, "state": "complete", "wrote": wrote, "places": [port.path]}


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
