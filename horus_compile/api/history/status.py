"""Where a workflow stands: its last run, its tasks, its failures and its slowest units."""

from __future__ import annotations

import os
import time
from collections import Counter
from heapq import nlargest
from typing import TYPE_CHECKING, NamedTuple

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.roster import Roster
from horus_compile.api.history.last_plan import present_plan
from horus_compile.api.history.logs import failures_of
from horus_compile.api.history.progress import Tally, TaskTally
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.units.decision import UNFINISHED

if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.api.documents.document import PathLike
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.step import Outlook

SLOWEST = 5
STATES = {"run": "to run", "maybe": "may run", "skip": "complete", "left out": "left out"}


class TaskStatus(NamedTuple):
    id: str
    state: str  # `running`, `failed`, or one of STATES
    reason: str
    slots: dict[str, int] | None  # how many are in each state, if they are known
    seconds_left: float | None


class Timing(NamedTuple):
    seconds: float
    task: str
    slot: str
    item: str
    id: str


class Status:
    """`state` is `never ran`, or that of the last run that had work: see `Tally.state`."""

    def __init__(self, plan: Plan, now: float) -> None:
        self.plan, self.now = plan, now
        self.outdated = plan.changed_source()  # a document that the rest does not reflect
        run = Run.latest(plan)
        self.last_run = tally = Tally(run) if run else None
        self.roster = tally.roster if tally else Roster(plan)
        if tally:
            tally.add(list(tally.events.read("begin", "end")))
        self.state = tally.state if tally else "never ran"
        if tally and not tally.outcome:  # only then is every event worth reading
            tally.update()
        live = tally.tasks if tally and self.state == "running" else {}
        outlooks, self.chore = self.roster.survey(Choices())
        self.failures = failures_of(self.roster, [task for task, outlook in outlooks.items() if outlook.pending])
        failed = {failure.task for failure in self.failures}
        self.tasks = [self._task(task, outlook, live.get(task), task in failed) for task, outlook in outlooks.items()]
        for name in live.keys() & outlooks.keys():  # a slot is recorded a moment before its event says so
            for recorded in (slot for slot in outlooks[name].slots or () if slot.action == "skip"):
                live[name].active.pop(recorded.slot, None)
        self.running = [
            Timing(now - start["time"], task.task, slot, start.get("item", ""), self.roster.unit_id(task.task, slot))
            for task in live.values()
            for slot, start in task.active.items()
        ]
        self.slowest = [Timing(*one, self.roster.unit_id(*one[1:3])) for one in nlargest(SLOWEST, _timings(outlooks))]
        self.attic_files, self.attic_bytes = attic_size(plan)

    def _task(self, task: str, outlook: Outlook, live: TaskTally | None, failed: bool) -> TaskStatus:
        slots = None
        if outlook.slots is not None:
            slots = Counter[str]()
            for slot in outlook.slots:
                if slot.action == "skip":
                    slots["complete"] += 1
                elif live and slot.slot in live.active:
                    slots["running"] += 1
                else:
                    slots["failed" if slot.reason == UNFINISHED["failed"] else STATES[slot.action]] += 1
        if live and live.state == "running":
            return TaskStatus(task, "running", live.reason, slots, live.seconds_left(self.now))
        return TaskStatus(task, "failed" if failed else STATES[outlook.action], outlook.reason, slots, None)

    def as_json(self) -> dict[str, object]:
        tally = self.last_run
        run = tally and {"id": tally.run.id, "began": tally.began, "seconds": tally.seconds}
        settled = all(task.state in ("complete", "left out") for task in self.tasks)
        return {
            "document": self.plan.document,
            "state": self.state,
            "complete": settled and not (self.outdated or self.chore),
            "run": run,
            "tasks": [task._asdict() for task in self.tasks],
            "failures": [
                {"id": unit.id, "item": unit.item, "error": unit.error, "log": unit.path} for unit in self.failures
            ],
            "running": list(map(_timing_json, self.running)),
            "slowest": list(map(_timing_json, self.slowest)),
            "attic": {"files": self.attic_files, "bytes": self.attic_bytes},
        }


def _timing_json(timing: Timing) -> dict[str, object]:
    return {"id": timing.id, "item": timing.item, "seconds": round(timing.seconds, 4)}


def _timings(outlooks: dict[str, Outlook]) -> Iterator[tuple[float, str, str, str]]:
    for task, outlook in outlooks.items():
        if outlook.seconds and outlook.slots is None:
            yield outlook.seconds, task, "", ""
        yield from ((slot.seconds, task, slot.slot, slot.label) for slot in outlook.slots or () if slot.seconds)


def attic_size(plan: Plan) -> tuple[int, int]:
    """Its files, and their bytes."""
    walked = os.walk(f"{plan.state}/attic")
    sizes = [os.lstat(f"{folder}/{name}").st_size for folder, _, names in walked for name in names]
    return len(sizes), sum(sizes)


def workflow_status(document: Document | PathLike) -> Status:
    """Safe during a run, and after a bare engine's. Writes nothing."""
    return Status(present_plan(Document.of(document)), time.time())
