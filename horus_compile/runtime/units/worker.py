"""Running units: clear, note the start, run the body, look again, record."""

from __future__ import annotations

import os
import time
from errno import ENOSPC

from ..bodies.launch import Attempt, Launch
from ..disk.disks import is_full
from ..disk.failure import Failure, describe, printable
from ..items.bindings import bind_ports
from ..outputs.attic import Attic
from ..outputs.scratch import Scratch
from ..state.reporting import report_failure
from .input_watch import InputWatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..state.records import Record, Records
    from ..state.run import Run
    from .inputs import Inputs, Observation
    from .unit import Unit


SAVE_EVERY = 2.0  # seconds between saves of the digests, which a kill would lose


class Worker:
    """Runs units of one task, one after another."""

    def __init__(self, run: Run, inputs: Inputs, records: Records, observed: Observation | None = None) -> None:
        """Inputs that the step has just `observed` spare a second walk through large folders."""
        self.run, self.plan, self.task, self.records = run, run.plan, inputs.task, records
        self.attic, self.scratch = Attic(run), Scratch(run, self.task)
        self.launch = Launch(run, self.task)
        self.watch = InputWatch(run, inputs, records, observed)
        self.ports = bind_ports(self.plan, self.task)
        written = [self.task.loop.folder] if self.task.loop else [port.path for port in self.task.outputs]
        self.written = list(map(self.plan.path, written))
        self.next_save = 0.0

    def perform(
        self,
        unit: Unit,
        record: Record | None,
        reason: str,
        droppable: bool = False,
        spoilt: Callable[[], bool] | None = None,
    ) -> Record:
        """The record's state says how it went. A failure has been reported. `spoilt` rules out another attempt."""
        task = self.task
        self.run.events.emit("start", task.id, unit.slot, item=unit.label, reason=reason, first=record is None)
        log = self.plan.layout.log(task.id, unit.slot)
        for attempt in range(task.retries + 1):
            record = self._attempt(unit, record, attempt + 1)
            if record["state"] != "failed":
                self.run.events.emit("complete", task.id, unit.slot, seconds=record["seconds"])
                return record
            if attempt < task.retries:
                if spoilt and spoilt():
                    record["error"] += "; not tried again, since it had begun to change its output in place"
                    break
                self.run.say(printable(f"{task.id}{unit.suffix}: {record['error']}; trying again"))
        assert record is not None
        error, seconds = record["error"], record["seconds"]
        report_failure(self.run, task.id, error, unit.slot, unit.label, log, droppable, seconds=seconds)
        return record

    def _attempt(self, unit: Unit, previous: Record | None, number: int) -> Record:
        scratch, watch = self.scratch, self.watch
        note: Record = {"slot": unit.slot, "state": "started", "run": self.run.id, "parts": {}, "wrote": {}}
        if unit.label != unit.slot:
            note["label"] = unit.label
        again = previous is not None and previous["state"] == "disturbed"
        if previous:
            scratch.discard(previous.get("scratch", ""))
            watch.named_files.written.update(previous.get("changed", ()))
        note |= unit.prepare(previous, self.attic)
        scratch.open()
        previous = self.records.add({**note, "scratch": scratch.name}, previous)
        before = watch.shared
        try:
            before = watch.shared | unit.observe()
            parts, bindings = {name: seen[0] for name, seen in before.items()}, self.ports | unit.bindings()
            facts = self.launch.run(
                Attempt(unit.slot, unit.suffix, number, bindings, parts, self.written, scratch.path)
            )
        except (Failure, OSError) as problem:
            facts = {"error": describe(problem), "seconds": 0.0}
        if any(map(is_full, self.written)):
            facts["error"] = f"{facts.get('error', 'its output may be cut short')}: {os.strerror(ENOSPC)}"
        record = note | unit.collect(note) | facts
        record.pop("found", None)
        if kept := scratch.release():
            record["scratch"] = kept
        if "error" in record:
            record["state"] = "failed"
        if watch.conclude(unit, before, record, again):
            self.ports = bind_ports(self.plan, self.task)
        self.records.add(record, previous)
        watch.follow(record)
        if (now := time.monotonic()) >= self.next_save:
            self.plan.save_digests()
            self.next_save = now + SAVE_EVERY
        return record

    def close(self) -> None:
        self.watch.catch_up()
        self.launch.close()
        self.records.close()
        self.scratch.close()
        self.plan.save_digests()
