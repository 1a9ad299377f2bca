"""Running units: clear, note the start, run the body, look again, record."""

from __future__ import annotations

import os
import time

from . import files
from .attic import Attic
from .bindings import bind_ports
from .command import CommandLine
from .decision import spoken
from .failure import Failure, describe, printable
from .inputs import differences
from .named_files import NamedFiles
from .placement import Placement
from .pools import Share
from .processes import SIDE_VARIABLE
from .reporting import report_failure
from .scratch import Scratch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from .bindings import Binding
    from .inputs import Look
    from .records import Record
    from .run import Run
    from .step import Step

    class Unit(Protocol):
        """A task, a slot or a round, as far as they differ."""

        slot: str
        label: str
        suffix: str

        def bindings(self) -> dict[str, Binding]: ...
        def look(self) -> Look:
            """The parts of its fingerprint that it does not share."""

        def prepare(self, record: Record | None, attic: Attic) -> Record:
            """Clear the way. Returns what the start note adds."""

        def collect(self, note: Record) -> Record:
            """Returns what the record adds, with an `error` if an output is missing."""


class Worker:
    """Runs units of one task, one after another."""

    def __init__(self, run: Run, step: Step, look: Look | None = None) -> None:
        """A `look` that the step has just taken spares a second walk through large folders."""
        self.run, self.plan, self.task = run, run.plan, step.task
        self.inputs, self.records = step.inputs, step.records
        self.attic, self.scratch = Attic(run), Scratch(run, self.task)
        self.share = Share(run, self.task)
        self.placement = Placement(run, self.task)
        self.edited = {f"input {port.id}" for port in self.task.inputs if port.edited}
        self.shared = self.inputs.look(look)
        self.ports = bind_ports(self.plan, self.task)
        self.unchecked: list[Record] = []
        self.named_files = NamedFiles(self.plan, self.task)
        self.next_check = self.next_save = 0.0

    def perform(
        self, unit: Unit, record: Record | None, reason: str, droppable: bool = False, spoilt: Callable[[], bool] = bool
    ) -> Record:
        """The record's state says how it went. A failure has been reported. `spoilt` rules out another attempt."""
        task = self.task
        self.run.events.emit("start", task.id, unit.slot, item=unit.label, reason=reason)
        log = self.plan.log(task, unit.slot)
        for attempt in range(task.retries + 1):
            record = self._attempt(unit, record, log, attempt)
            if record["state"] != "failed":
                self.run.events.emit("complete", task.id, unit.slot, seconds=record["seconds"])
                return record
            if attempt < task.retries:
                if spoilt():
                    record["error"] += "; not tried again, since it had begun to change its output in place"
                    break
                self.run.say(printable(f"{task.id}{unit.suffix}: {record['error']}; trying again"))
        assert record is not None
        error, seconds = record["error"], record["seconds"]
        report_failure(self.run, task.id, error, unit.slot, unit.label, log, droppable, seconds=seconds)
        return record

    def _attempt(self, unit: Unit, previous: Record | None, log: str, attempt: int) -> Record:
        task, scratch = self.task, self.scratch
        note: Record = {"slot": unit.slot, "state": "started", "run": self.run.id, "parts": {}, "wrote": {}}
        if unit.label != unit.slot:
            note["label"] = unit.label
        descriptor = files.create(log, os.O_WRONLY | os.O_APPEND | (0 if attempt else os.O_TRUNC), self._log_mode())
        again = previous is not None and previous["state"] == "disturbed"
        try:
            if previous:
                scratch.discard(previous.get("scratch", ""))
                self.named_files.written.update(previous.get("changed", ()))
            note |= unit.prepare(previous, self.attic)
            scratch.open()
            previous = self.records.add({**note, "scratch": scratch.name}, previous)
            if attempt:
                files.write_all(descriptor, b"\n--- attempt %d ---\n" % (attempt + 1))
            seconds, before = 0.0, self.shared
            try:
                before = self.shared | unit.look()
                bindings = self.ports | unit.bindings()
                arguments = CommandLine(self.plan, task, bindings, unit.suffix, scratch.path).arguments()
                folder = self.plan.root if task.habits.start_in == "document" else f"{scratch.path}/work"
                environment = self.placement.environment
                environment[SIDE_VARIABLE], environment["PWD"] = f"{scratch.path}/side", folder
                arguments = self.placement.wrap(arguments, task.id + unit.suffix, bindings, scratch.path)
                with self.share:
                    started = time.monotonic()
                    error = self.placement.run(arguments, folder, descriptor)
                    seconds = time.monotonic() - started
            except (Failure, OSError) as problem:
                error = describe(problem)
        finally:
            os.close(descriptor)
        record = note | unit.collect(note)
        record.pop("found", None)
        record["seconds"] = round(seconds, 4)
        if kept := scratch.release():
            record["scratch"] = kept
        if error := error or record.get("error", ""):
            record["state"], record["error"] = "failed", error
        self._look_again(unit, before, record, again)
        self.records.add(record, previous)
        self._keep_up(record)
        return record

    def _log_mode(self) -> int:
        return 0o600 if self.task.secrets else 0o666

    def _look_again(self, unit: Unit, before: Look, record: Record, again: bool) -> None:
        """Give the record its fingerprint, and its state by whether the inputs held still.

        `again` tells that they did not in the attempt before.
        """
        earlier = self.shared
        try:
            self.shared = self.inputs.look(earlier)
            after = self.shared | unit.look()
        except (Failure, OSError):
            after = {}
        parts = {name: seen[0] for name, seen in before.items()}
        moved = []
        changed = differences(before, after)
        by_products = self.named_files.by_products(changed, before, after, again) if after else []
        for name in changed:
            if name in self.edited and name in after:
                parts[name] = after[name][0]
            elif name in by_products:
                parts.pop(name, None)
                record.setdefault("changed", []).append(name)
            else:
                moved.append(name)
        record["parts"] = parts
        if record["state"] != "failed":
            record["state"] = "disturbed" if moved else "complete"
        if moved and record["state"] != "failed":
            what = spoken(moved[0]) if after else "an input"
            self.run.say(
                printable(f"{what} changed while {self.task.id}{unit.suffix} ran; it will run again next time")
            )
        if moved and after:
            self.ports = bind_ports(self.plan, self.task)

    def _keep_up(self, record: Record) -> None:
        """The chores that would cost too much after every small body."""
        now = time.monotonic()
        if self.inputs.is_large(self.shared):
            self.unchecked.append(record)
            if now >= self.next_check:
                self._check_large_inputs()
                self.next_check = time.monotonic() + 10 * (time.monotonic() - now)
        if now >= self.next_save:
            self.plan.save_digests()
            self.next_save = now + 2

    def _check_large_inputs(self) -> None:
        before, suspects, self.unchecked = self.shared, self.unchecked, []
        try:
            self.shared = self.inputs.look()
            moved = [name for name in differences(before, self.shared) if name not in self.edited]
        except (Failure, OSError):
            moved = ["an-input"]
        if moved:
            self.run.say(printable(f"{spoken(moved[0])} changed while {self.task.id} ran; it will run again next time"))
        for record in suspects:
            if record["state"] == "complete" and (moved or self.edited):
                record["state"] = "disturbed" if moved else "complete"
                record["parts"] |= {name: self.shared[name][0] for name in self.edited & self.shared.keys()}
                self.records.add(record, record)

    def close(self) -> None:
        if self.unchecked:
            self._check_large_inputs()
        os.chdir(self.plan.root)
        self.records.close()
        self.scratch.close()
        self.plan.save_digests()
