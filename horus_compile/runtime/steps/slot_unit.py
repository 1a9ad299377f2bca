"""A slot as a unit: what its body is given, and what it writes."""

from __future__ import annotations

import os

from ..disk import files
from ..disk.failure import Failure
from ..items.bindings import Binding
from ..items.slots import item_digest
from ..outputs.map_folder import MapFolder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Map, Task

    from ..disk.digests import Stats
    from ..items.slots import Slot
    from ..outputs.attic import Attic
    from ..outputs.output import Output
    from ..state.plan import Plan
    from ..state.records import Record
    from ..units.inputs import Observation


class MapShape:
    """What all the slots of one map share."""

    def __init__(self, plan: Plan, task: Task, spec: Map) -> None:
        self.plan, self.task, self.spec = plan, task, spec
        self.folder = MapFolder(plan, task)
        self.overs = [*spec.over, *spec.cross]
        ports = {port.id: port for port in task.inputs}
        self.ports = [ports[over.input] for over in self.overs]
        self.caches = [plan.digests(port.path) for port in self.ports]
        self.part_names = ["item", *(f"item {over.item}" for over in self.overs[1:])]


class SlotUnit:
    """A slot, as a worker sees it."""

    def __init__(self, shape: MapShape, slot: Slot) -> None:
        self.shape, self.items = shape, slot.items
        self.slot, self.label, self.suffix = slot.name, slot.label, f"[{slot.name}]"
        self.output = shape.folder.output(slot.name)
        self.path = f"{self.output.path}/{shape.spec.file}" if shape.spec.file else self.output.path

    def bindings(self) -> dict[str, Binding]:
        shape = self.shape
        bindings = {shape.folder.port.id: Binding(self.path, "file" if shape.spec.file else "folder")}
        for over, item in zip(shape.overs, self.items, strict=True):
            bindings[over.item] = item.named(over, shape.task)
        if shape.spec.index:
            if not self.slot.isdecimal():
                raise Failure(f"`{shape.spec.index}` holds an index, and this slot has a name instead")
            bindings[shape.spec.index] = index_binding(shape.plan, shape.task, shape.spec.index, int(self.slot))
        return bindings

    def observe(self) -> Observation:
        observed: Observation = {}
        for name, item, digests in zip(self.shape.part_names, self.items, self.shape.caches, strict=False):
            seen: Stats = []
            observed[name] = item_digest(item, digests, seen), seen
        return observed

    def prepare(self, record: Record | None, attic: Attic) -> Record:
        make_slot(self.output, record, attic)
        return {}

    def collect(self, note: Record) -> Record:
        record: Record = {"wrote": slot_contents(self.output)}
        if not os.path.exists(self.path):
            record["error"] = f"it did not leave its output {self.shape.plan.shown(self.path)}"
        return record


def make_slot(output: Output, record: Record | None, attic: Attic) -> None:
    """Make a slot's folder empty, whatever was there."""
    try:
        os.mkdir(output.path)
    except (FileExistsError, FileNotFoundError):
        output.clear(record, attic.take)
        os.makedirs(output.path, exist_ok=True)


def slot_contents(output: Output) -> dict[str, str]:
    """What a body wrote in a folder that began empty. It may have removed the folder itself."""
    return output.written({}, {}) if os.path.isdir(output.path) else {}


def index_binding(plan: Plan, task: Task, name: str, index: int) -> Binding:
    """A file that holds the index, or a number if the task has a port of that name."""
    path = plan.layout.index(index)
    if files.read(path) != b"%d" % index:
        files.replace(path, b"%d" % index)
    return Binding(path, "number", index) if any(port.id == name for port in task.inputs) else Binding(path)
