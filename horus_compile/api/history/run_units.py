"""What became of each unit in one run: from the run's events, and for the others from records and a scan."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

from horus_compile.api.documents.predictions import look_at, made_of_failures
from horus_compile.api.history.progress import Progress
from horus_compile.api.history.units import TaskUnits
from horus_compile.api.history.usage import USAGE

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.runtime.state.events import Event
    from horus_compile.runtime.state.run import Run
    from horus_compile.runtime.steps.prediction import Prediction

    Unit = dict[str, Any]

SKIPS = {
    "skipped": {"state": "skipped", "reason": "its inputs came out the same"},
    "blocked": {"state": "not run", "reason": "a task before it did not complete"},
    "left out": {"state": "left out", "reason": "a condition leaves it out"},
    "restored": {"state": "restored", "reason": "a kept result fits"},
    "held back": {"state": "held back", "reason": "a row that it needs has failed"},
    "waiting": {"state": "waiting", "reason": "it is not among the rows asked for, or needs one that is not"},
}
COMPLETE = {"state": "skipped", "reason": "complete"}
UNREACHED = {"state": "not run", "reason": "the run did not get this far"}
# From the state that most needs looking at.
URGENCY = (
    "failed", "running", "interrupted", "dropped", "held back", "not run", "ran", "restored", "waiting", "skipped",
    "left out",
)  # fmt: skip
KEPT_OF_RECORDS = ("label", "state", "serial", "run", *USAGE)  # whole, they would be a third of the memory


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
        scan = look_at(self.plan, choices)
        self.held = made_of_failures(self.plan, scan.predictions)
        self.present = {task: TaskUnits(scan, task) for task in self.plan.own_tasks if task in scan.predictions}
        for task, present in self.present.items():
            each: Iterator[Mapping[str, Any]] = self.plan.records(present.task).each()
            records = {it["slot"]: {name: it[name] for name in KEPT_OF_RECORDS if name in it} for it in each}
            self._add_untouched(task, present.prediction, records)
            for slot, unit in self.tasks[task].items():
                record = records.get(slot, {})
                if unit["state"] in ("skipped", "restored") or record.get("run") == run.id:
                    unit |= {name: record[name] for name in USAGE if name in record}
                unit["stale"] = bool(record) and present.slots.get(slot, present.prediction).action != "skip"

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
        elif kind == "skip" and slot and event["reason"] == "left out":
            unit |= {"state": "left out", "reason": "its row does not pass a `where`, or was dropped"}
        elif kind == "skip":
            unit |= SKIPS.get(event["reason"]) or {"state": "skipped", "reason": event["reason"]}
        else:
            state = "ran" if kind == "complete" else "dropped" if event.get("dropped") else "failed"
            unit |= {"state": state, "end": time} | {key: event.get(key) for key in ("seconds", "error", "log")}

    def _add_untouched(self, task: str, prediction: Prediction, records: Mapping[str, Any]) -> None:
        """In a task that the run finished or had no need of, these were complete. Elsewhere the scan must say so."""
        units, seen = self.tasks[task], self.progress.tasks.get(task)
        whole = {"task": task, "slot": ""}
        if self.run.outcome(task) == "left out":
            units[""] = whole | SKIPS["left out"]
            return
        if prediction.action == "wait" and not any("start" in unit for unit in units.values()):
            units[""] = whole | SKIPS["waiting"]
        for slot in filter(None, prediction.fates or ()):
            units.setdefault(slot, {"task": task, "slot": slot} | SKIPS["waiting"])
        finished = seen is None or seen.state in ("ran", "skipped")
        reached_all = finished or bool(seen and seen.slots is not None and not seen.slots_left)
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
        restores = bool(seen and seen.tally["restored"])
        for slot, (item, complete) in slots.items():
            if slot in units:
                continue
            held = slot in self.held[task] and not finished
            if complete or (reached_all and not held and slot in records and records[slot]["state"] == "complete"):
                # A record that is younger than the run, and is of no body in it, has come back from the store.
                restored = restores and records[slot]["serial"] > self.progress.began * 1e6
                fate = SKIPS["restored"] if restored else COMPLETE
            else:
                fate = SKIPS["held back"] if held else UNREACHED
            units[slot] = {"task": task, "slot": slot, "item": item} | fate
        if not units and not (seen and seen.state == "ran"):
            units[""] = whole | (COMPLETE if finished else UNREACHED)

    def state_of(self, task: str) -> str:
        """The state of its unit that most needs looking at."""
        states = {unit["state"] for unit in self.tasks[task].values()}
        if task in self.progress.tasks and self.progress.tasks[task].started:
            states.add(self.progress.tasks[task].state)
        if self.progress.state != "running" and "running" in states:
            states = states - {"running"} | {"interrupted"}
        return next((state for state in URGENCY if state in states), "")
