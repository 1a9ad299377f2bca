"""Tasks that write one path in turn: what each left there, and whose turn came last."""

from __future__ import annotations

import os

from .outputs import FOLDER
from .records import Records
from .step import Outlook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Port, Task

    from .plan import Plan
    from .records import Record
    from .run import Run


def left_by(plan: Plan, task_id: str) -> Record | None:
    """A task's record. For a map, one like it: its slots, on top of what it took over."""
    records, task = Records(plan.units_folder(task_id)).load(), plan.task(task_id)
    if not task.map:
        return records.get("")
    port = task.outputs[0]
    before = left_by(plan, port.follows) if port.follows else None
    wrote = dict(before["wrote"]) if before else {}
    for slot, record in records.items():
        wrote |= {f"{port.path}/{slot}/{name}": digest for name, digest in record["wrote"].items()}
        while slot:
            wrote[f"{port.path}/{slot}"] = FOLDER
            slot = os.path.dirname(slot)
    serial = max([before["serial"] if before else 0, *(record["serial"] for record in records.values())])
    return {"serial": serial, "state": "complete", "wrote": wrote, "places": [port.path]}


def latest_at(plan: Plan, port: Port, own: Record | None) -> Record | None:
    """The record that tells what is at an output: its task's own, unless a follower has been there since."""
    latest = own
    for follower in port.followers:
        later = left_by(plan, follower)
        if later and port.path in later.get("places", ()) and (not latest or later["serial"] > latest["serial"]):
            latest = later
    return latest


def left_out_before(run: Run, task: Task) -> dict[str, Outlook]:
    """What the first writer of a chain knows of this run, when it foresees the others."""
    watched = [link.task for task_id in task.watch for link in run.plan.task(task_id).links if link.task]
    return {name: Outlook("left out", "") for name in watched if run.outcome(name) == "left out"}


def too_late(before: str) -> str:
    return f"it went stale during this run, and needs `{before}` to run afresh; run again"
