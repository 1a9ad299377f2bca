"""Writing the records of one task's calls as they start and end."""

from __future__ import annotations

import os
import resource
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from horus_compile.host.memo.alterations import Changes, Watch
from horus_compile.host.memo.file_watch import CallFiles, Findings, TaskFiles, Trust
from horus_compile.host.memo.packing import LARGEST_INLINE, Unreadable, pack, unpack
from horus_compile.runtime.bodies.processes import RSS_PER_MB, SIDE_VARIABLE
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import printable
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.typed_steps.records import data_of, holds_live, slot_of
from horus_compile.runtime.typed_steps.tasks import LIVE_NEEDED, Known, TypedTask
from horus_compile.runtime.units.decision import DAMAGED, spoken
from horus_compile.typed.errors import TaskExecutionError
from horus_compile.typed.graph.inputs import Key
from horus_compile.typed.running.store import Attempt

if TYPE_CHECKING:
    from horus_compile.runtime.state.records import CallData
    from horus_compile.runtime.typed_steps.data import TypedItem


class StartAgain(BaseException):
    """A call changed a reused copy of a value that other calls take. Only a new process has clean values."""


class Recording:
    """Records one task or map while it runs. `configured` is as for `Watch.begin`."""

    def __init__(self, task: TypedTask, known: Known, watch: Watch, configured: Any, run: Run, reason: str) -> None:
        self.task, self.records, self.pipeline, self.watch = task, task.records, watch.pipeline, watch
        self.known, self.run, self.reason = known, run, reason
        self.files = TaskFiles(task.files, task.node["named"])
        task.code.note_start()
        self.parts = task.parts(known)
        self.changes = Changes()
        self.waiting: dict[Key, tuple[TypedItem, str]] = {}  # the items that may run, and why
        self.registered: dict[str, Any] = {}  # the services that its calls have added
        self._given = watch.begin(task.node, known, configured)
        self._services_seen = dict(watch.services)
        self._trusted: dict[Trust, list[str]] = {}  # the slots whose calls took each large folder on trust
        self._ran = self.restored = 0
        self._unlooked = False  # a call has ended since the last look for changes
        self._lane = {"lane": os.path.basename(os.environ.get(SIDE_VARIABLE, ""))}  # tells whom a crash cut short

    def reuse_items(self, items: list[TypedItem]) -> dict[Key, Any]:
        """Open the map. Returns the outputs of the items that need not run."""
        decided = list(self.task.decide_items(self.parts, items))
        outputs: dict[Key, Any] = {}
        self.task.open_map(self.run, self.parts, self.known, decided)
        for item, _, (action, reason) in decided:
            self.restored += action == "restore"
            if action in ("skip", "restore"):
                reason = self._reuse(item[0], outputs)
            self.waiting[item[0]] = item, reason
        return outputs

    def _reuse(self, key: Key, outputs: dict[Key, Any]) -> str:
        """Adds a complete item's output, if it can be loaded. Returns the reason to give if the item runs anyway."""
        record = self.records.items[slot_of(key)]
        if holds_live(data_of(record)):
            return LIVE_NEEDED
        try:
            stored = unpack(self.records, record)
        except Unreadable:
            return DAMAGED
        outputs[key] = stored.output
        self._add_services(stored.services, data_of(record))
        self.watch.reused.add(self.task.name)
        return "an item before it changed what they share"

    def items_still_hold(self) -> bool:
        if self._unlooked and self.watch.can_afford_a_look():
            self.look_for_changes()
        return not self.changes.shared

    def _write(self, attempt: Attempt, state: str, parts: Any = None, **facts: Any) -> None:
        if attempt.key is not None:
            self.records.write(slot_of(attempt.key), state, parts, run=self.run.id, label=str(attempt.key), **facts)
        elif not attempt.node.task_map:  # whose own record is written as it opens and closes
            self.records.write("", state, parts, run=self.run.id, **facts)

    def started(self, attempt: Attempt) -> tuple[str, bool]:
        """Write the start note. Returns why the unit runs, and whether for the first time."""
        first, made = self.records.get(slot_of(attempt.key)) is None, self._made_before(attempt)
        self._write(attempt, "started", data=self._lane | ({"made": made} if made else {}))
        return self.reason if attempt.key is None else self.waiting[attempt.key][1], first

    def _made_before(self, attempt: Attempt) -> dict[str, str]:
        """The paths that the unit wrote when it last succeeded."""
        return data_of(self.records.get(slot_of(attempt.key))).get("made", {})

    def failed(self, attempt: Attempt, error: str) -> None:
        if attempt.key is None and attempt.node.task_map:
            self.check_large_folders()
            with suppress(TaskExecutionError):
                self.look_for_changes()
        self._write(attempt, "failed", error=error, data={"made": self._made_before(attempt)})

    @contextmanager
    def watching_files(self, attempt: Attempt) -> Iterator[None]:
        own = None if attempt.key is None else self.waiting[attempt.key][0][2]
        began = time.process_time()
        with CallFiles(self.files, own, self._made_before(attempt)) as self.call_files:
            yield
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_MB
        cost = {"cpu_seconds": round(time.process_time() - began, 3), "peak_memory_mb": round(peak, 1)}
        attempt.facts = self.call_files.finish(attempt.output), cost

    def close_map(self, keys: list[Key]) -> CallData:
        """Records a map whose items are all complete. Returns the record's data."""
        self.check_large_folders()
        self.look_for_changes()
        return data_of(self.task.close_map(keys, self.run.id, self.changes.as_data()))

    def commit(self, attempt: Attempt) -> CallData:
        """Record a call that has succeeded. Returns the record's data."""
        key, slot, seen = attempt.key, slot_of(attempt.key), self._services_seen
        found: Findings
        found, cost = attempt.facts
        parts = self.parts | found.parts
        if key is not None:
            parts["item"] = self.waiting[key][0][1]
        services = {
            name: each for name, each in self.watch.services.items() if name not in seen or seen[name] is not each
        }
        if replaces := key is not None and not self.changes.shared and not seen.keys().isdisjoint(services):
            self.changes.shared.append("a service")  # by registering it anew, for the items after it
        self._unlooked = True
        # A look costs as much as the shared values are large, so a map looks after items 1, 2, 4, ... and the last.
        if replaces or (self._ran + 1).bit_count() == 1:
            self.look_for_changes(services)
        path = self.records.value_file(slot)
        data = pack(attempt.output, services, self._given, path, self.run.plan.root, by_field=key is None)
        if not self.pipeline.data["one_process"] and (services or holds_live(data)):
            raise _needs_one_process("it registers a service" if services else "its output does not pickle")
        self._add_services(services, data)
        data |= self.changes.as_data() | self._result_text(attempt)
        if self.changes.shared:
            data["alters"] = True
        if found.made:
            data["made"] = found.made
        if found.disturbed:
            data["disturbed"] = found.disturbed
            self._say_disturbed(found.disturbed, attempt.name)
        if "file" not in data and key is None:
            files.remove(path)
        self._write(attempt, "complete", parts, seconds=round(attempt.seconds, 4), data=data, host=files.HOST, **cost)
        self._ran += 1
        for trust in found.on_trust:
            self._trusted.setdefault(trust, []).append(slot)
        if self._ran.bit_count() == 1:
            self.check_large_folders()
        return data

    def check_large_folders(self) -> None:
        """Makes the calls run again that took a large folder on trust, if it has changed since it was last walked."""
        trusted, self._trusted = self._trusted, {}
        for part, mark in self.files.outdated(trusted):
            self._say_disturbed(part, self.task.name)
            for slot in trusted[part, mark]:
                record = self.records.get(slot)
                data_of(record)["disturbed"] = part
                self.records.put(record)

    def _say_disturbed(self, part: str, unit: str) -> None:
        what = f"{spoken(part)} changed while {unit} ran; it will run again next time"
        self.run.say(printable(f"{what}. If the task itself changes it, name it in `ignores`"))

    def _result_text(self, attempt: Attempt) -> CallData:
        """The call's share of the result's JSON. It spares the job that writes the result from starting Python."""
        if not self.pipeline.data["one_process"] and self.task.name == self.pipeline.data["result"][0]:
            key, output = attempt.key, attempt.output
            with suppress(Exception):  # that job reports it
                whole = output if key is None else attempt.node.output_type.model_construct({key: output})
                if len(text := whole.model_dump_json(indent=2)) <= LARGEST_INLINE:
                    return {"json": text}
        return {}

    def _add_services(self, services: dict[str, Any], data: CallData) -> None:
        if services:
            for holder in (self.watch.services, self._services_seen, self.registered):
                holder.update(services)
            self.watch.add_services(services, data["services"])

    def look_for_changes(self, replaced: Iterable[str] = ()) -> None:
        """If the task has changed what others take, none of its calls is remembered: the change must be made again."""
        changes, self._unlooked = self.changes, False
        self.watch.look(changes, replaced)
        if not changes.shared:
            return
        self.records.disown()
        if not self.pipeline.data["one_process"]:
            raise _needs_one_process(f"it changes {changes.shared[0]} in place, which other calls also take")
        # The tasks that handed the value on must hand on the very same one next time.
        for name in changes.handed_on_by:
            self.pipeline.tasks[name].records.disown()
        if changes.handed_on_by & self.watch.reused:
            raise StartAgain


def _needs_one_process(because: str) -> TaskExecutionError:
    return TaskExecutionError(f"{because}, so the tasks must share a process: set `runner: {{one_process: true}}`")
