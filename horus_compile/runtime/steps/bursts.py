"""Sending a reused worker many calls at once, where handing each over would take longer than the call.

A burst ends early with a call that fails, prints or takes long. Its last call is then recorded as any unit is. Those
before it wrote no file and no log, so each needs only its record.
"""

from __future__ import annotations

from itertools import islice

from ..bodies.calls import call_of
from ..bodies.launch import Attempt
from ..disk import files
from ..disk.failure import Failure
from ..items.made import facts_of
from ..items.rows import Row
from ..units.input_watch import differences
from .slot_unit import SlotUnit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, Protocol

    from horus_compile.ir import Task

    from ..state.fates import Fates
    from ..state.queue import Entry
    from ..state.records import Record
    from ..state.run import Run
    from ..units.inputs import Observation
    from ..units.worker import Worker
    from .slot_unit import MapShape

    class Stage(Protocol):
        run: Run
        task: Task
        shape: MapShape
        fates: Fates
        worker: Worker | None


LARGEST = 128  # calls in a burst, which no other lane can take meanwhile
QUICK = 0.002  # seconds. After a call that took longer, the next goes alone


def may_burst(task: Task) -> bool:
    patient = task.timeout is None or task.timeout >= 1  # the timeout runs from the start of the burst
    return task.process == "reused" and len(task.fused) == 1 and patient and all(port.inline for port in task.outputs)


def _has_changed(unit: SlotUnit, before: Observation) -> bool:
    try:
        return any(stats for _, stats in before.values()) and bool(differences(before, unit.observe()))
    except (Failure, OSError):
        return True


class Bursts:
    """`alone` takes one row through in the usual way."""

    def __init__(self, stage: Stage, alone: Callable[[Entry], None]) -> None:
        self.stage, self.alone, self.run, self.task = stage, alone, stage.run, stage.task

    def work(self, rows: Iterator[Entry]) -> None:
        waiting: list[Entry] = []
        size = 1
        while (waiting := waiting + list(islice(rows, max(0, size - len(waiting))))) and not self.run.flagged("halted"):
            done = self._burst(waiting[:size])
            del waiting[:done]
            worker = self.stage.worker
            quick = (
                worker
                and worker.launch.spent.get("seconds", 1) < QUICK * done
                and not worker.launch.placement.spellings
            )
            size = min(2 * done, LARGEST) if quick else 1

    def _burst(self, rows: list[Entry]) -> int:
        """Returns how many of the rows it has dealt with."""
        worker, calls = self.stage.worker, []
        if worker and len(rows) > 1:
            calls = list(self._calls(worker, rows))
        if not worker or len(calls) < 2:
            self.alone(rows[0])
            return 1
        shared, launch = worker.watch.shared, worker.launch
        worker.scratch.open()
        parts = {name: seen[0] for name, seen in shared.items()}
        first = calls[0]
        attempt = Attempt(f".burst-{files.WRITER}", first[1].suffix, 1, first[3], parts, [], worker.scratch.path)
        requests = [call_of(self.run.plan, self.task, bindings, unit.suffix)[1] for _, unit, _, bindings in calls[1:]]
        earlier = launch.run_ahead(attempt, requests)
        try:
            now = worker.watch.inputs.observe(shared)
        except (Failure, OSError):
            now = {}
        common: Record = {"state": "disturbed" if differences(shared, now) else "complete", "run": self.run.id}
        for (entry, unit, own, _), facts in zip(calls, earlier, strict=False):
            record = {
                "slot": unit.slot,
                **common,
                "parts": parts | {name: seen[0] for name, seen in own.items()},
                **facts,
            }
            self._record(worker, entry, unit, own, record)
        if _has_changed(*calls[len(earlier)][1:3]):
            launch.forget_ahead()  # its record would have the files as they are now, so it is called again
        self.alone(rows[len(earlier)])
        launch.forget_ahead()
        return len(earlier) + 1

    def _calls(self, worker: Worker, rows: list[Entry]) -> Iterator[tuple[Entry, SlotUnit, Observation, Any]]:
        """Of the first rows, up to one that needs a decision or has a fault."""
        shape = self.stage.shape
        for row in rows:
            entry = row["units"][self.task.id]
            if entry.get("unsure") or entry.get("tests") or entry.get("mode") == "remake" or row.get("temps"):
                return
            try:
                key = str(entry["key"])
                unit = SlotUnit(
                    shape, Row(key, key, entry["slot"], entry["label"], ()), shape.items.unpacked(entry["cells"], {})
                )
                own, bindings = unit.observe(), unit.bindings()
                for binding in bindings.values():
                    binding.write_files()
            except (Failure, OSError):
                return
            yield entry, unit, own, worker.ports | bindings

    def _record(self, worker: Worker, entry: Entry, unit: SlotUnit, own: Observation, record: Any) -> None:
        task, events, previous, slot = self.task, self.run.events, entry["record"], unit.slot
        events.emit("start", task.id, slot, item=unit.label, reason=entry["reason"], first=previous is None)
        if previous:
            if not entry.get("mode"):
                worker.results.replace(previous, worker.attic)
            worker.results.discard_scratch(previous, worker.attic)
            unit.clear(previous, worker.attic)
            files.remove(self.run.plan.layout.log(task.id, slot))
        if unit.label != slot:
            record["label"] = unit.label
        if _has_changed(unit, own):
            record["state"] = "disturbed"
        record["wrote"], record["places"], record["types"] = {}, [], worker.results.places.types
        worker.watch.follow(worker.records.add(record, previous))
        events.emit("complete", task.id, slot, seconds=record["seconds"])
        self.stage.fates.add(slot, "ran", facts_of(record) if task.takers else None)
