"""Where a file came from: the units that made it, and theirs before them, back to the raw data."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import waits_for
from horus_compile.api.documents.predictions import look_at, look_at_slots
from horus_compile.api.history.last_plan import compiled_in, present_plan
from horus_compile.api.history.units import TaskUnits, Unit, masked_data, typed_paths
from horus_compile.runtime.code.packages import versions_at
from horus_compile.runtime.disk.failure import Refusal, printable
from horus_compile.runtime.outputs.places import Places
from horus_compile.runtime.state.claims import Claims
from horus_compile.runtime.typed_steps.result import RESULT

if TYPE_CHECKING:
    from collections.abc import Collection, Container, Iterable

    from horus_compile.api.documents.document import PathLike
    from horus_compile.runtime.scan.scan import Scan
    from horus_compile.runtime.state.plan import Plan


def trace_file(path: PathLike, document: Document | PathLike | None = None) -> dict[str, Any]:
    """What `horus why --json` prints. With no `document`, those above the file and in the working folder are asked."""
    file = Path(path)
    # The file itself may be a link that a body made, or the user's link to an output.
    spellings = [str(file.absolute().parent.resolve() / file.name), str(file.resolve())]
    folders = dict.fromkeys([*Path(os.path.abspath(file)).parents, *file.resolve().parents, Path.cwd()])
    documents = [document] if document else [folder / name for folder in folders for name in compiled_in(str(folder))]
    plans = [present_plan(Document.of(each)) for each in documents]
    for spelling in dict.fromkeys(spellings):
        if traces := [trace for plan in plans if (trace := Trace(plan, spelling)).makers]:
            return max(traces, key=Trace.written_at).facts()
    if not os.path.lexists(file):
        raise Refusal(printable(f"{path} does not exist, and no unit has a record of it"))
    if not plans:
        raise Refusal(printable(f"no workflow has run above {path}, or in this folder; name its document first"))
    return {"path": os.fspath(path), "document": None, "made_by": [], "current": False, "reason": "", "steps": []}


class Writers:
    """Which units wrote a path, or inside it. Records that do not hold the text `mentioning` may be left out."""

    def __init__(self, plan: Plan, mentioning: str = "") -> None:
        self.plan, self.mentioning = plan, mentioning
        tasks = list(map(plan.task, plan.own_tasks))
        # A map may have many records, so those wait until a path lies among its outputs.
        self.unread = {
            task.id: [plan.path(os.path.dirname(f"{port.path}/".partition("${")[0])) + "/" for port in task.outputs]
            for task in tasks
            if task.map and task.body.kind != "typed"
        }
        self.written: list[tuple[str, str, str]] = []  # each path with its task and slot, in order
        self._read([task.id for task in tasks if task.id not in self.unread])

    def _read(self, tasks: list[str]) -> None:
        for task in tasks:
            self.unread.pop(task, None)
            for record in self.plan.records(self.plan.task(task)).mentioning(self.mentioning):
                names = *record["wrote"], *typed_paths(record)
                self.written += [(self.plan.path(name), task, record["slot"]) for name in names]
        self.written.sort()

    def of(self, path: str, among: Container[str]) -> list[tuple[str, str]]:
        """Each unit as its task, which is one of `among`, and its slot."""
        inside, written = path.rstrip("/") + "/", self.written
        near = [
            task
            for task, folders in self.unread.items()
            if task in among and any(inside.startswith(folder) or folder.startswith(inside) for folder in folders)
        ]
        if near:
            self._read(near)
        spans = (path, path + "\0"), (path + "/", path + "0")
        found = (written[bisect_left(written, (start,)) : bisect_left(written, (end,))] for start, end in spans)
        return list({(task, slot): None for span in found for _, task, slot in span if task in among})


@dataclass
class Origin:
    """One input of some units of a task. The dicts keep order, and drop repeats."""

    paths: dict[str, bool] = field(default_factory=dict)  # each with whether it is raw data
    values: dict[str, Any] = field(default_factory=dict)  # by their `repr`
    makers: dict[str, dict[str, None]] = field(default_factory=dict)  # each task that made it, with its slots

    def add(self, task: str, slots: Iterable[str]) -> None:
        self.makers.setdefault(task, {}).update(dict.fromkeys(slots))

    def as_json(self) -> dict[str, list[Any]]:
        return {
            "paths": list(self.paths),
            "values": list(self.values.values()),
            "from": list(self.makers),
            "raw": [path for path, is_raw in self.paths.items() if is_raw],
        }


def _covers(scan: Scan, task: str, slots: Iterable[str]) -> bool:
    if not (prediction := scan.predictions.get(task)):
        return False
    return not prediction.is_narrowed or {slot.slot for slot in prediction.slots or ()}.issuperset(slots)


class Trace:
    """`makers` has the task and slot of each unit that wrote the path. A typed workflow's result is its last task's."""

    def __init__(self, plan: Plan, path: str) -> None:
        self.plan, self.path = plan, path
        Claims(plan)  # which finds the records that lie under another name or document
        if plan.outline.result and path == plan.path(f"{plan.outline.work}/{RESULT}"):
            last = (waits_for(plan, plan.outline.result) or plan.own_tasks)[-1]
            self.makers = [(last, slot) for slot in plan.records(plan.task(last)).load()]
        else:
            # Records spell paths from the document's folder, so they do not name the folders above it.
            name = "" if f"{plan.root}/".startswith(path.rstrip("/") + "/") else os.path.basename(path)
            self.makers = Writers(plan, name).of(path, set(plan.own_tasks))
        self._scan: Scan | None = None
        self._tasks: dict[str, TaskUnits] = {}
        self._real_folder = cache(os.path.realpath)

    @cached_property
    def _writers(self) -> Writers:
        return Writers(self.plan)

    def _units(self, task: str, slots: Collection[str]) -> list[Unit]:
        """The first scan is of these units and what they wait for. One of the whole workflow follows only if needed."""
        if self._scan is None and not self.plan.outline.result:
            self._scan = look_at_slots(self.plan, task, list(slots))
        if self._scan is None or not _covers(self._scan, task, slots):
            self._scan, self._tasks = look_at(self.plan), {}
        if task not in self._tasks:
            self._tasks[task] = TaskUnits(self._scan, task)
        return [Unit(self._tasks[task], slot) for slot in slots]

    @cached_property
    def _made_by(self) -> dict[str, list[Unit]]:
        """The makers by task, from the last."""
        slots: dict[str, list[str]] = {}
        for task, slot in self.makers:
            slots.setdefault(task, []).append(slot)
        return {task: self._units(task, slots[task]) for task in reversed(self.plan.own_tasks) if task in slots}

    def written_at(self) -> int:
        records = (unit.record for units in self._made_by.values() for unit in units)
        return max((record["serial"] for record in records if record), default=0)

    def facts(self) -> dict[str, Any]:
        plan, reason = self.plan, self._trouble()
        reached = {task: {unit.slot: None for unit in units} for task, units in self._made_by.items()}
        steps = [self._step(task, reached) for task in reversed(plan.own_tasks) if task in reached]
        made_by = [plan.unit_id(task, slot) for task, slot in self.makers]
        facts = {"path": plan.shown(self.path), "document": plan.document, "made_by": made_by}
        return masked_data(plan, facts | {"current": not reason, "reason": reason, "steps": steps})  # type: ignore[no-any-return]

    def _trouble(self) -> str:
        """Why the file is not current, if it is not."""
        plan, path, made_by = self.plan, self.path, list(self._made_by.values())
        if edited := plan.changed_source():
            return f"{edited} has changed since it was compiled"
        for unit in (unit for units in reversed(made_by) for unit in units):
            if unit.prediction.action != "skip":
                return f"{unit.title}: {unit.prediction.reason}"
        if not os.path.lexists(path):
            return "it is a temporary output, and has been deleted"
        if self._scan and (result := self._scan.predictions.get(plan.outline.result or "")) and result.pending:
            return result.reason if path.endswith(RESULT) else ""
        name, places = plan.shown(path), Places(plan, made_by[0][0].task)
        for unit, record in ((unit, unit.record) for unit in made_by[0] if unit.record):
            wrote = {key: digest for key, digest in record["wrote"].items() if f"{key}/".startswith(f"{name}/")}
            tops = [key for key in wrote if os.path.dirname(key) not in wrote]
            if not all(places.output(top, record).intact(wrote) for top in tops):
                return f"it was edited after {unit.title} wrote it"
        return ""

    def _step(self, task: str, reached: dict[str, dict[str, None]]) -> dict[str, Any]:
        """The units of one task that the file comes from, as one. Adds the units that they come from to `reached`."""
        plan, spec = self.plan, self.plan.task(task)
        if spec.loop:  # each round can read the one before
            reached[task] = dict.fromkeys(map(str, range(1, max(map(int, reached[task])) + 1)))
        earlier = set(plan.own_tasks[: plan.own_tasks.index(task) + bool(spec.loop)])
        units, inputs = self._units(task, reached[task]), defaultdict[str, Origin](Origin)
        for read in (read for unit in units for read in unit.reads()):
            origin = inputs[read.name]
            if read.value is not None:
                origin.values[repr(read.value)] = read.value
            if read.slots and read.slots[1]:
                origin.add(*read.slots)
            for path in (path for path in read.paths if path not in origin.paths):
                sources = [] if read.slots else self._sources(plan.path(path), earlier)
                origin.paths[path] = not (read.slots or sources)
                for source, slot in sources:
                    origin.add(source, [slot])
        for before in waits_for(plan, task) if spec.body.kind == "typed" else ():
            inputs[before] = Origin(makers={before: dict.fromkeys(plan.records(plan.task(before)).load())})
        for source, slots in (maker for origin in inputs.values() for maker in origin.makers.items()):
            reached.setdefault(source, {}).update(slots)
        records = [unit.record for unit in units if unit.record]
        versions = versions_at(plan.layout.units(task), [record["serial"] for record in records])
        return {
            "task": task,
            "units": [
                {"id": unit.id, "state": unit.state, "reason": unit.prediction.reason}
                | {name: (unit.record or {}).get(name) for name in ("run", "host")}
                for unit in units
            ],
            "inputs": [{"name": name, **origin.as_json()} for name, origin in inputs.items()],
            "packages": versions,
        }

    def _sources(self, path: str, among: Container[str]) -> list[tuple[str, str]]:
        """The units that wrote an input, or what it links to."""
        if found := self._writers.of(path, among):
            return found
        folder, name = os.path.split(path)
        real = os.path.realpath(path) if os.path.islink(path) else os.path.join(self._real_folder(folder), name)
        return [] if real == path else self._writers.of(real, among)
