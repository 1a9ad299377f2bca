"""What became of each unit in one run: from the run's events, and for the others from records and a scan."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

from horus_compile.api.documents.predictions import predict_tasks
from horus_compile.api.history.progress import Progress
from horus_compile.api.history.usage import USAGE
from horus_compile.runtime.state.records import Records

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.runtime.state.events import Event
    from horus_compile.runtime.state.records import Record
    from horus_compile.runtime.state.run import Run
    from horus_compile.runtime.steps.step import Prediction

    Unit = dict[str, Any]

SKIPS = {
    "skipped": {"state": "skipped", "reason": "its inputs came out the same"},
    "blocked": {"state": "not run", "reason": "a task before it failed"},
    "left out": {"state": "left out", "reason": "a condition leaves it out"},
}
COMPLETE = {"state": "skipped", "reason": "complete"}
UNREACHED = {"state": "not run", "reason": "the run did not get this far"}


class RunUnits:
    """`tasks` has the units of each task that the run was asked for, by slot."""

    def __init__(self, run: Run) -> None:
        self.run, self.plan = run, run.plan
        self.progress = progress = Progress(run)
        self.tasks: dict[str, dict[str, Unit]] = {task: {} for task in self.plan.own_tasks}
        self.notices: list[str] = []
        for events in progress.events.news():
            progress.add(events)
            for event in events:
                self._note(event)
        if progress.state != "running":
            for unit in (unit for unit in self if unit["state"] == "running"):
                unit["state"] = "interrupted"
        choices = copy(run.choices)
        choices.goals, choices.force = [goal for goal in choices.goals if goal in self.plan.outline.tasks], {}
        self.predictions = predict_tasks(self.plan, choices)[0]
        for task, prediction in self.predictions.items():
            records = Records(self.plan.layout.units(task)).load()
            self._add_untouched(task, prediction, records)
            for slot, unit in self.tasks[task].items():
                record: Mapping[str, Any] = records.get(slot, {})
                if unit["state"] in ("skipped", "restored") or record.get("run") == run.id:
                    unit |= {name: record[name] for name in USAGE if name in record}

    def __iter__(self) -> Iterator[Unit]:
        return (unit for units in self.tasks.values() for _, unit in sorted(units.items()))

    def _note(self, event: Event) -> None:
        kind, task, slot, progress = event["event"], event["task"], event["slot"], self.progress
        if kind == "notice":
            self.notices.append(event["message"])
        of_a_whole_map = task in progress.tasks and progress.tasks[task].has_slots and not slot
        known = task in self.tasks or task in progress.tasks
        if not known or kind not in ("start", "skip", "complete", "fail"):
            return
        if event.get("summary") or (of_a_whole_map and kind != "fail"):
            return
        unit = self.tasks.setdefault(task, {}).setdefault(slot, {"task": task, "slot": slot})
        time = round(event["time"] - progress.began, 4)
        if kind == "start":
            unit |= {"state": "running", "item": event.get("item"), "reason": event.get("reason"), "start": time}
        elif kind == "skip":
            unit |= SKIPS.get(event["reason"]) or {"state": "skipped", "reason": event["reason"]}
        else:
            state = "ran" if kind == "complete" else "dropped" if event.get("dropped") else "failed"
            unit |= {"state": state, "end": time} | {key: event.get(key) for key in ("seconds", "error", "log")}

    def _add_untouched(self, task: str, prediction: Prediction, records: Mapping[str, Record]) -> None:
        """In a task that the run finished or had no need of, these were complete. Elsewhere the scan must say so."""
        units, seen = self.tasks[task], self.progress.tasks.get(task)
        whole = {"task": task, "slot": ""}
        if self.run.outcome(task) == "left out":
            units[""] = whole | SKIPS["left out"]
            return
        finished = seen is None or seen.state in ("ran", "skipped")
        if prediction.slots is not None:
            forces = self.run.choices.forces
            slots = {
                each.slot: (each.label, each.action == "skip" and not forces(task, each.slot, each.key, each.label))
                for each in prediction.slots
            }
        else:
            slots = {slot: (record.get("label", slot), False) for slot, record in records.items() if slot}
        if slots and units.get("", {}).get("state") == "skipped":
            del units[""]  # its slots stand for it
        if "" in units:
            return
        for slot, (item, complete) in slots.items():
            if slot not in units:
                complete |= finished and slot in records and records[slot]["state"] == "complete"
                units[slot] = {"task": task, "slot": slot, "item": item} | (COMPLETE if complete else UNREACHED)
        if not units and not (seen and seen.state == "ran"):
            units[""] = whole | (COMPLETE if finished else UNREACHED)

    def state_of(self, task: str) -> str:
        """The state of its unit that most needs looking at."""
        states = {unit["state"] for unit in self.tasks[task].values()}
        if task in self.progress.tasks:
            states.add(self.progress.tasks[task].state)
        order = ("failed", "running", "interrupted", "dropped", "not run", "ran", "skipped", "left out")
        if self.progress.state != "running" and "running" in states:
            states = states - {"running"} | {"interrupted"}
        return next((state for state in order if state in states), "")
