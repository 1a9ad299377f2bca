"""Where a file came from: the units that made it, and theirs before them, back to the raw data."""

from __future__ import annotations

import os
from bisect import bisect_left
from pathlib import Path
from typing import TYPE_CHECKING, Any

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import waits_for
from horus_compile.api.history.last_plan import compiled_in, present_plan
from horus_compile.api.history.units import TaskUnits, Unit, look_at, masked_data, typed_paths
from horus_compile.runtime.code.packages import versions_at
from horus_compile.runtime.disk.failure import Refusal, printable
from horus_compile.runtime.outputs.places import Places
from horus_compile.runtime.typed_steps.result import RESULT

if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.api.documents.document import PathLike
    from horus_compile.runtime.state.plan import Plan


def trace_file(path: PathLike, document: Document | PathLike | None = None) -> dict[str, Any]:
    """What `horus why --json` prints. With no `document`, those above the file and in the working folder are asked."""
    file = Path(path)
    # The file itself may be a link that a body made, or the user's link to an output.
    spellings = [str(file.absolute().parent.resolve() / file.name), str(file.resolve())]
    folders = dict.fromkeys([*Path(os.path.abspath(file)).parents, *file.resolve().parents, Path.cwd()])
    documents = [document] if document else [folder / name for folder in folders for name in compiled_in(str(folder))]
    traces = [Trace(present_plan(Document.of(each))) for each in documents]
    for spelling in spellings:
        times = {trace: [unit.record["serial"] for unit in trace.makers(spelling) if unit.record] for trace in traces}
        if any(times.values()):
            return max(traces, key=lambda trace: max(times[trace], default=0)).of(spelling)
    if not os.path.lexists(file):
        raise Refusal(printable(f"{path} does not exist, and no unit has a record of it"))
    if not traces:
        raise Refusal(printable(f"no workflow has run above {path}, or in this folder; name its document first"))
    return {"path": os.fspath(path), "document": None, "made_by": [], "current": False, "reason": "", "steps": []}


class Trace:
    def __init__(self, plan: Plan) -> None:
        self.plan, scan = plan, look_at(plan)
        self.tasks = {task: TaskUnits(scan, task) for task in plan.own_tasks}
        self.result = scan.predictions.get(plan.outline.result or "")
        self.written = sorted(
            (plan.path(name), task, slot)
            for task, units in self.tasks.items()
            for slot, record in units.records.items()
            for name in (*record["wrote"], *typed_paths(record))
        )

    def makers(self, path: str) -> list[Unit]:
        """The units that wrote the path, or inside it. That of a typed workflow's result is its last task."""
        plan = self.plan
        if plan.outline.result and path == plan.path(f"{plan.outline.work}/{RESULT}"):
            last = (waits_for(plan, plan.outline.result) or plan.own_tasks)[-1]
            return [Unit(self.tasks[last], slot) for slot in self.tasks[last].records]
        spans = ((path,), (path + "\0",)), ((path + "/",), (path + "0",))
        found = (
            self.written[bisect_left(self.written, start) : bisect_left(self.written, end)] for start, end in spans
        )
        return [Unit(self.tasks[task], slot) for task, slot in dict.fromkeys(e[1:] for span in found for e in span)]

    def of(self, path: str) -> dict[str, Any]:
        plan, makers = self.plan, self.makers(path)
        order = {task: number for number, task in enumerate(plan.own_tasks)}
        last = max((unit.task.id for unit in makers), key=order.__getitem__)
        reason = self._trouble(path, [unit for unit in makers if unit.task.id == last], makers)
        reached: dict[str, dict[str, None]] = {}
        for unit in makers:
            reached.setdefault(unit.task.id, {})[unit.slot] = None
        steps = [self._step(task, reached, order) for task in reversed(plan.own_tasks) if task in reached]
        facts = {"path": plan.shown(path), "document": plan.document, "made_by": [unit.id for unit in makers]}
        return masked_data(plan, facts | {"current": not reason, "reason": reason, "steps": steps})  # type: ignore[no-any-return]

    def _trouble(self, path: str, latest: list[Unit], makers: list[Unit]) -> str:
        """Why the file is not current, if it is not."""
        plan = self.plan
        if edited := plan.changed_source():
            return f"{edited} has changed since it was compiled"
        for unit in makers:
            if unit.prediction.action != "skip":
                return f"{unit.title}: {unit.prediction.reason}"
        if not os.path.lexists(path):
            return "it is a temporary output, and has been deleted"
        if self.result and self.result.pending:
            return self.result.reason if path.endswith(RESULT) else ""
        name = plan.shown(path)
        for unit, record in ((unit, unit.record) for unit in latest if unit.record):
            wrote = {key: digest for key, digest in record["wrote"].items() if f"{key}/".startswith(f"{name}/")}
            tops = [key for key in wrote if os.path.dirname(key) not in wrote]
            if not all(Places(plan, unit.task).output(top, unit.record).intact(wrote) for top in tops):
                return f"it was edited after {unit.title} wrote it"
        return ""

    def _step(self, task: str, reached: dict[str, dict[str, None]], order: dict[str, int]) -> dict[str, Any]:
        """The units of one task that the file comes from, as one. Adds the units that they come from to `reached`."""
        of = self.tasks[task]
        if of.task.loop:  # each round can read the one before
            reached[task] = dict.fromkeys(map(str, range(1, max(map(int, reached[task])) + 1)))
        units = [Unit(of, slot) for slot in reached[task]]
        inputs: dict[str, dict[str, dict[Any, Any]]] = {}
        for read in (read for unit in units for read in unit.reads()):
            entry = inputs.setdefault(read.name, {"paths": {}, "values": {}, "from": {}, "raw": {}})
            entry["values"] |= {} if read.value is None else {repr(read.value): read.value}
            sources = [(read.slots[0], slot) for slot in read.slots[1]] if read.slots else []
            for path in (path for path in read.paths if path not in entry["paths"]):
                entry["paths"][path] = path
                if not read.slots:
                    found = list(self._sources(path, order[task] + bool(of.task.loop), order))
                    entry["raw"] |= {} if found else {path: path}
                    sources += found
            for source, slot in sources:
                entry["from"][source] = source
                reached.setdefault(source, {})[slot] = None
        if of.task.body.kind == "typed":
            for before in waits_for(self.plan, task):
                inputs[before] = {"paths": {}, "values": {}, "from": {before: before}, "raw": {}}
                reached.setdefault(before, {}).update(dict.fromkeys(self.tasks[before].records))
        records = [unit.record for unit in units if unit.record]
        versions = versions_at(self.plan.layout.units(task), [record["serial"] for record in records])
        return {
            "task": task,
            "units": [
                {"id": unit.id, "state": unit.state, "reason": unit.prediction.reason}
                | {field: (unit.record or {}).get(field) for field in ("run", "host")}
                for unit in units
            ],
            "inputs": [
                {"name": name, **{key: list(found.values()) for key, found in entry.items()}}
                for name, entry in inputs.items()
            ],
            "packages": versions,
        }

    def _sources(self, name: str, before: int, order: dict[str, int]) -> Iterator[tuple[str, str]]:
        path = self.plan.path(name)
        for unit in self.makers(path) or self.makers(os.path.realpath(path)):
            if order[unit.task.id] < before:
                yield unit.task.id, unit.slot
