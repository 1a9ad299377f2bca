"""Taking rows through fused maps: for each map in turn, decide again, and perform."""

from __future__ import annotations

import json
import os
from functools import cached_property

from ..disk import files
from ..disk.failure import Failure, describe
from ..disk.fences import Fence
from ..disk.json_lines import line_of
from ..items.clauses import text_for_key
from ..items.comparisons import passes
from ..items.made import facts_of
from ..items.rows import Row
from ..outputs.attic import Attic
from ..state.fates import COMPLETE, Fates
from ..state.queue import Queue
from ..state.reporting import report_failure
from ..units.decider import Decider, Question
from ..units.item_inputs import ItemInputs, unpack_slot
from ..units.uses import Use
from ..units.worker import Worker
from .slot_unit import MapShape, SlotUnit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from horus_compile.ir import Task

    from ..state.queue import Entry, Fate
    from ..state.records import Record
    from ..state.run import Run
    from .step import Step

    Done = dict[str, tuple[Fate, Record | None]]  # of one row, by task


class Stage:
    """One map of a lane."""

    def __init__(self, run: Run, step: Step, batch: int | None) -> None:
        assert step.task.map
        self.run, self.step, self.task, self.policy = run, step, step.task, step.task.map.on_item_failure
        uses = list(map(Use.of, Queue(run, self.task).uses()))
        self.shape = MapShape(step.places, ItemInputs(step.plan, self.task, uses, step.inputs.fence))
        self.fates, self.attic = Fates(run, self.task), Attic(run)
        again = self.fates.open(batch)
        self.tried, self.told = (step.records.recent(), self.fates.of_batch(batch)) if again else ({}, {})
        self.worker: Worker | None = None
        self.saw: dict[str, Any] | None = None  # the column and the value for which its `where` left the last row out
        self.stops = False  # a failure of its own has halted the run

    @cached_property
    def decider(self) -> Decider:
        return Decider(self.step.inputs, self.step.places, self.run.choices)

    def do(self, entry: Entry, done: Done) -> tuple[Fate, Record | None]:
        if (told := self.told.get(entry["slot"])) and told[0] in ("failed", "dropped"):  # it has had its attempts
            return told[0], None
        try:
            fate, record = self._do(entry, done)
        except (Failure, OSError) as error:  # before its body could start
            report_failure(self.run, self.task.id, describe(error), entry["slot"], entry["label"])
            fate, record = "failed", None
        if fate == "failed" and self.policy == "fail" and not self.run.keep_going:
            self.run.flag("halted")
            self.stops = True
        elif fate not in ("ran", "failed", "dropped"):
            self.run.events.emit("skip", self.task.id, entry["slot"], reason=fate)
        self.fates.add(
            entry["slot"], fate, self.saw if fate == "left out" else facts_of(record) if self.task.takers else None
        )
        return fate, record

    def _do(self, entry: Entry, done: Done) -> tuple[Fate, Record | None]:
        record, results, items = entry["record"], self.step.results, self.shape.items
        if (tried := self.tried.get(entry["slot"])) and (not record or tried["serial"] > record["serial"]):
            record = None if tried["state"] == "gone" else tried
            if record and record["state"] in ("complete", "disturbed"):
                return "ran", record
        before = {done[name][0] for name in self.task.rows_from if name in done}
        if "failed" in before or "held back" in before:
            return "held back", None
        fresh = {name: facts_of(latest) for name, (_, latest) in done.items()}
        self.saw = None
        if not before.issubset(COMPLETE) or not self._passes(entry, fresh):
            if record:
                results.leave(record, self.attic)
            return "left out", None
        row = Row(str(entry["key"]), str(entry["key"]), entry["slot"], entry["label"], ())
        row.paths = entry.get("paths", ())
        unit = SlotUnit(self.shape, row, items.unpacked(entry["cells"], fresh))
        reason, mode = entry["reason"], entry.get("mode", "")
        if entry.get("unsure"):
            kept: Any = entry["kept"]
            question = Question(
                (row.name, row.key, row.label), record, lambda former: items.parts_for(row, unit.cells, former), kept
            )
            ruling = self.decider.decide(question)
            reason, mode, present = ruling.reason, ruling.mode, record
            if ruling.action == "skip":
                return "skipped", record
            if ruling.kept and (
                restored := results.restore(ruling.kept, record, lambda: unit.clear(present, self.attic), self.attic)
            ):
                if not mode:
                    return "restored", restored
                record = restored
            else:
                mode = "" if ruling.kept else mode
                results.outdate((other for other in kept if other is not ruling.kept), self.attic)
        if not self.worker:
            self.worker = Worker(self.run, self.step.inputs, results)
            self.worker.watch.of_rows = items.large
        record = self.worker.perform(unit, record, reason, mode, droppable=self.policy == "drop")
        if record["state"] != "failed":
            return "ran", record
        if self.policy == "drop":
            unit.clear(record, self.attic)
        return "dropped" if self.policy == "drop" else "failed", record

    def _passes(self, entry: Entry, fresh: dict[str, Any]) -> bool:
        """The tests of its `where` that had to wait for a value."""
        reader = self.shape.items.reader
        for op, name, *sides in entry.get("tests", ()):
            cell, operand = (
                reader.made(*side[:2]).cell(unpack_slot(side[2], side[0], fresh)) if len(side) > 1 else side[0]
                for side in sides
            )
            if not passes(cell, op, operand, name, entry["label"]):
                self.saw = {name: text_for_key(cell)[:60]}
                return False
        return True

    def close(self) -> None:
        if self.worker:
            self.worker.close()
        self.step.records.close()


class Lane:
    """Runs all that it can claim, or one batch of one map."""

    def __init__(self, run: Run, task: Task, step_of: Callable[[Task], Step], batch: int | None) -> None:
        self.run, self.plan, self.task, self.step_of, self.batch = run, run.plan, task, step_of, batch
        self.queue = Queue(run, task)
        self.stages: dict[str, Stage] = {}
        self.stops = False

    def _stage(self, name: str) -> Stage:
        if name not in self.stages:
            self.stages[name] = Stage(self.run, self.step_of(self.plan.task(name)), self.batch)
        return self.stages[name]

    def work(self) -> bool:
        """Returns False if a failure must stop the run."""
        try:
            if self.batch is None and self.task.process == "reused":
                from .bursts import Bursts, may_burst

                if may_burst(self.task):
                    Bursts(self._stage(self.task.id), self._through).work(self.queue.entries(None))
            if self.batch is None:
                for row in self.queue.entries(None):
                    self._through(row)
            else:
                self._one_map(self.batch)
        finally:
            for stage in self.stages.values():
                stage.close()
        return not (self.stops or any(stage.stops for stage in self.stages.values()))

    def _one_map(self, batch: int) -> None:
        """Other jobs have done the maps before it."""
        fates: dict[str, dict[str, Any]] = {}
        for task, number in self.queue.batches_before(batch):
            fates.setdefault(task.id, {}).update(Fates(self.run, task).of_batch(number))
        for row in self.queue.entries(batch):
            units = row["units"]
            if self.task.id in units:
                done = {
                    name: fates[name].get(units[name]["slot"], ("held back", None)) for name in units if name in fates
                }
                self._stage(self.task.id).do(units[self.task.id], done)

    def _through(self, row: Entry) -> None:
        waiting = dict(row["units"])
        done: Done = {}
        children: dict[int, tuple[int, str]] = {}  # by the pipe that each answers on
        spreads = self.task.branches and len(waiting) > 1 and self.queue.nearly_drained()
        while waiting or children:
            if done and self.run.flagged("halted"):
                waiting.clear()
            unfinished = {*waiting, *(name for _, name in children.values())} if spreads else ()
            ready = [
                name
                for name in waiting
                if not spreads or not any(above in unfinished for above in self.plan.task(name).rows_from)
            ]
            if ready and not children and (len(ready) == 1 or not spreads):
                done[ready[0]] = self._stage(ready[0]).do(waiting.pop(ready[0]), done)
            elif ready or children:
                for name in ready:
                    pid, pipe = self._fork(name, waiting.pop(name), done)
                    children[pipe] = pid, name
                self._await(children, done)
            if row.get("temps"):
                self._delete_temporaries(row, done)

    def _fork(self, name: str, entry: Entry, done: Done) -> tuple[int, int]:
        """There are too few rows left for the cores, so maps that need not wait for each other run side by side."""
        reading, writing = os.pipe()
        if pid := os.fork():
            os.close(writing)
            return pid, reading
        try:
            stage = Stage(self.run, self.step_of(self.plan.task(name)), None)
            answer = stage.do(entry, done)
            stage.close()
            files.write_all(writing, line_of([*answer, stage.stops]))
        finally:
            os._exit(0)

    def _await(self, children: dict[int, tuple[int, str]], done: Done) -> None:
        from select import select

        pipe = select(list(children), [], [])[0][0]
        pid, name = children.pop(pipe)
        with open(pipe, "rb") as answer:
            fate, record, stops = json.loads(answer.readline() or b'["held back", null, false]')
        os.waitpid(pid, 0)
        done[name], self.stops = (fate, record), self.stops or stops

    def _delete_temporaries(self, row: Entry, done: Done) -> None:
        from .temporaries import delete_temporary

        for name, ports in row["temps"].items():
            record = done[name][1] if name in done and done[name][0] in COMPLETE else None
            for port in (port for port in self.plan.task(name).outputs if record and port.id in ports):
                readers = [done.get(reader, ("held back", None)) for reader in port.readers if reader in row["units"]]
                if record and all(fate in (*COMPLETE, "left out") for fate, _ in readers):
                    targets = [path for _, each in (*readers, done[name]) for path in (each or {}).get("targets", ())]
                    delete_temporary(self._stage(name).step.places, port, record, Fence(targets))
                    ports.remove(port.id)
