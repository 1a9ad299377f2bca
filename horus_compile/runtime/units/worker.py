"""Running units: clear, note the start, run the body, look again, record."""

from __future__ import annotations

import os
import time
from errno import ENOSPC

from ..bodies.launch import Attempt, Launch
from ..disk.disks import is_full
from ..disk.failure import Failure, describe, printable
from ..items.bindings import bind_ports
from ..items.made import Made
from ..items.rows import Row
from ..outputs.attic import Attic
from ..outputs.scratch import Scratch
from ..state.reporting import report_failure
from ..state.secrets import masked
from . import code_parts
from .input_watch import InputWatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..outputs.results import Results
    from ..state.records import Record
    from ..state.run import Run
    from .inputs import Inputs, Observation
    from .unit import Unit

SAVE_EVERY = 2.0  # seconds between saves of the digests, which a kill would lose


class Worker:
    """Runs units of one task, one after another."""

    def __init__(self, run: Run, inputs: Inputs, results: Results, observed: Observation | None = None) -> None:
        """Inputs that the step has just `observed` spare a second walk through large folders."""
        self.run, self.plan, self.task, self.results, self.records = (
            run,
            run.plan,
            inputs.task,
            results,
            results.records,
        )
        inputs.check_temporaries()
        self.attic, self.scratch = Attic(run), Scratch(run, self.task)
        self.launch = Launch(run, self.task)
        code_parts.note_packages(self.plan, self.task)
        self.watch = InputWatch(run, inputs, self.records, observed)
        self.ports = bind_ports(self.plan, self.task)
        self.temporaries = [Made(self.plan, self.task, port) for port in self.task.outputs if port.temp]
        self.next_save = 0.0

    def perform(
        self,
        unit: Unit,
        record: Record | None,
        reason: str,
        mode: str = "",
        droppable: bool = False,
        spoilt: Callable[[], bool] | None = None,
    ) -> Record:
        """The record's state says how it went. A failure has been reported. `spoilt` rules out another attempt."""
        task = self.task
        self.run.events.emit("start", task.id, unit.slot, item=unit.label, reason=reason, first=record is None)
        if not mode:
            self.results.replace(record, self.attic)
        stands = record.get("stands", {}) if record and mode == "remake" else {}
        for attempt in self.launch.attempts.of(unit.slot):
            record = self._attempt(unit, record, attempt, stands)
            if record["state"] != "failed":
                self.launch.succeeded()
                self.run.events.emit("complete", task.id, unit.slot, seconds=record["seconds"])
                return record
            if attempt <= task.retries:
                if spoilt and spoilt():
                    record["error"] += "; not tried again, since it had begun to change its output in place"
                    break
                self.run.say(printable(f"{task.id}{unit.suffix}: {record['error']}; trying again"))
        assert record is not None
        error, seconds, log = record["error"], record["seconds"], self.plan.layout.log(task.id, unit.slot)
        report_failure(self.run, task.id, error, unit.slot, unit.label, log, droppable, seconds=seconds)
        return record

    def _attempt(self, unit: Unit, previous: Record | None, number: int, stands: dict[str, str]) -> Record:
        scratch, watch = self.scratch, self.watch
        note: Record = {"slot": unit.slot, "state": "started", "run": self.run.id, "parts": {}, "wrote": {}}
        if unit.label != unit.slot:
            note["label"] = unit.label
        if previous:
            self.results.discard_scratch(previous, self.attic)
            watch.made.update(() if "format" in previous else previous.get("changed", ()))
        note |= unit.prepare(previous, self.attic)
        scratch.open()
        started = self.records.add({**note, "scratch": scratch.name}, previous)
        before, outputs = watch.shared, list(map(self.plan.path, note["places"]))
        try:
            before = watch.shared | unit.observe()
            parts, own = {name: seen[0] for name, seen in before.items()}, unit.bindings()
            for binding in own.values():
                binding.write_files()
            facts = self.launch.run(
                Attempt(unit.slot, unit.suffix, number, self.ports | own, parts, outputs, scratch.path)
            )
        except (Failure, OSError) as problem:
            facts = {"error": describe(problem), "seconds": 0.0}
        if any(map(is_full, outputs)):
            facts["error"] = f"{facts.get('error', 'its output may be cut short')}: {os.strerror(ENOSPC)}"
        record = note | unit.collect(note, facts.get("values", {})) | facts
        record.pop("found", None)
        if self.results.places.types:
            record["types"] = self.results.places.types
        if kept := scratch.release():
            record["scratch"] = kept
        if "error" in record:
            record["state"], record["error"] = "failed", masked(self.plan, record["error"])
        elif self.temporaries:
            record |= standing_in(self.temporaries, unit.row, stands)
        if watch.conclude(unit, before, record, started):
            self.ports = bind_ports(self.plan, self.task)
        self.records.add(record, started)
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


def standing_in(temporaries: list[Made], slot: Row, stands: dict[str, str]) -> Record:
    """The digests that stand in for a unit's temporary outputs. One that is made again keeps its earlier one."""
    bare = Row(slot.key, slot.ident, slot.name, slot.label, ())
    bare.paths = slot.paths
    digests = {made.port.id: digest for made in temporaries if (digest := made.digest(bare))}
    record: Record = {"stands": {port: stands.get(port, digest) for port, digest in digests.items()}}
    record["temps"] = {made.port.id: made.places(bare) for made in temporaries if made.port.id in digests}
    if remade := {port: digest for port, digest in digests.items() if stands.get(port, digest) != digest}:
        record["remade"] = remade
    return record
