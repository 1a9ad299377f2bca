"""Where a workflow stands: its last run, its tasks, its failures and its slowest units."""

from __future__ import annotations

import os
import time
from collections import Counter
from heapq import nlargest
from typing import TYPE_CHECKING, Any, NamedTuple

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.predictions import STATES, made_of_failures, predict_tasks
from horus_compile.api.history.last_plan import present_plan
from horus_compile.api.history.logs import failures_of
from horus_compile.api.history.progress import Progress, TaskProgress
from horus_compile.api.history.usage import asked_for, largest_use
from horus_compile.runtime.disk import files
from horus_compile.runtime.outputs.kept import kept_size
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.units.code_parts import changed_packages

if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.api.documents.document import PathLike
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.step import Prediction

SLOWEST = 5


class TaskStatus(NamedTuple):
    id: str
    state: str  # `running`, `failed`, or one of STATES
    reason: str
    slots: dict[str, int] | None  # how many are in each state, if they are known
    seconds_left: float | None
    largest: dict[str, float]  # see `largest_use`
    asked: dict[str, Any]


class Timing(NamedTuple):
    seconds: float
    task: str
    slot: str
    item: str
    id: str


class Status:
    """`state` is `never ran`, or that of the last run that had work: see `Progress.state`."""

    def __init__(self, plan: Plan, now: float) -> None:
        self.plan, self.now = plan, now
        self.outdated = plan.changed_source()  # a document that the rest does not reflect
        run = Run.latest(plan)
        self.last_run = progress = Progress(run) if run else None
        if progress:
            progress.add(list(progress.events.read("begin", "end")))
        self.state = progress.state if progress else "never ran"
        if progress and not progress.outcome:  # only then is every event worth reading
            progress.update()
        live = progress.tasks if progress and self.state == "running" else {}
        predictions, self.chore = predict_tasks(self.plan, Choices())
        self.failures = failures_of(self.plan, [task for task, prediction in predictions.items() if prediction.pending])
        self.pending = any(prediction.pending for prediction in predictions.values())
        failed = {failure.task for failure in self.failures}
        self._held = made_of_failures(plan, predictions) if failed else {}
        self.tasks = [
            self._task(task, prediction, live.get(task), task in failed) for task, prediction in predictions.items()
        ]
        for name in live.keys() & predictions.keys():  # a slot is recorded a moment before its event says so
            for recorded in (slot for slot in predictions[name].slots or () if slot.action == "skip"):
                live[name].active.pop(recorded.slot, None)
        self.running = [
            Timing(now - start["time"], task.task, slot, start.get("item", ""), self.plan.unit_id(task.task, slot))
            for task in live.values()
            for slot, start in task.active.items()
        ]
        self.slowest = [Timing(*one, self.plan.unit_id(*one[1:3])) for one in nlargest(SLOWEST, _timings(predictions))]
        in_attic = files.sizes_in(os.path.realpath(plan.layout.attic))
        self.attic_files, self.attic_bytes = len(in_attic), sum(in_attic)
        self.kept_files, self.kept_bytes = kept_size(plan)
        self.notes = [note for task in predictions for note in changed_packages(plan, task)]

    def _task(self, task: str, prediction: Prediction, live: TaskProgress | None, failed: bool) -> TaskStatus:
        slots = None
        if prediction.slots is not None:
            slots = Counter[str]()
            for slot in prediction.slots:
                if slot.action == "skip":
                    slots["complete"] += 1
                elif live and slot.slot in live.active:
                    slots["running"] += 1
                elif slot.slot in self._held.get(task, ()) and not slot.failed:
                    slots["held back"] += 1
                else:
                    slots["failed" if slot.failed else STATES[slot.action]] += 1
        usage = largest_use(self.plan.records(self.plan.task(task)).each()), asked_for(self.plan.task(task))
        if live and live.state == "running":
            return TaskStatus(task, "running", live.reason, slots, live.seconds_left(self.now), *usage)
        state = "failed" if failed else STATES[prediction.action]
        return TaskStatus(task, state, prediction.reason, slots, None, *usage)

    def as_json(self) -> dict[str, object]:
        progress = self.last_run
        run = progress and {"id": progress.run.id, "began": progress.began, "seconds": progress.seconds}
        return {
            "document": self.plan.document,
            "state": self.state,
            "complete": not (self.pending or self.outdated or self.chore),
            "run": run,
            "tasks": [task._asdict() for task in self.tasks],
            "failures": [
                {"id": unit.id, "item": unit.item, "error": unit.error, "log": unit.path} for unit in self.failures
            ],
            "running": list(map(_timing_json, self.running)),
            "slowest": list(map(_timing_json, self.slowest)),
            "attic": {"files": self.attic_files, "bytes": self.attic_bytes},
            "kept": {"files": self.kept_files, "bytes": self.kept_bytes},
            "notes": self.notes,
        }


def _timing_json(timing: Timing) -> dict[str, object]:
    return {"id": timing.id, "item": timing.item, "seconds": round(timing.seconds, 4)}


def _timings(predictions: dict[str, Prediction]) -> Iterator[tuple[float, str, str, str]]:
    for task, prediction in predictions.items():
        if prediction.seconds and prediction.slots is None:
            yield prediction.seconds, task, "", ""
        yield from ((slot.seconds, task, slot.slot, slot.label) for slot in prediction.slots or () if slot.seconds)


def workflow_status(document: Document | PathLike) -> Status:
    """Safe during a run, and after a bare engine's. Writes nothing."""
    return Status(present_plan(Document.of(document)), time.time())
