"""A slot as a unit: what its body is given, and what it writes."""

from __future__ import annotations

import os

from ..disk import files, looks
from ..disk.failure import Failure
from ..items.bindings import Binding
from ..items.made import Made
from ..units.item_bindings import bind_items

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from horus_compile.ir import Task

    from ..items.rows import Row
    from ..outputs.attic import Attic
    from ..outputs.places import Places
    from ..state.plan import Plan
    from ..state.records import Record
    from ..units.inputs import Observation
    from ..units.item_inputs import ItemInputs


class MapShape:
    """What all the slots of one map share."""

    def __init__(self, places: Places, items: ItemInputs) -> None:
        self.plan, self.task, self.places, self.items = places.plan, places.task, places, items
        places.note_columns(items.typed_columns())
        self.outputs = [Made(self.plan, self.task, port) for port in self.task.outputs]

    def places_of(self, slot: Row) -> list[str]:
        return [place for made in self.outputs for place in made.places(slot)]


class SlotUnit:
    """A slot, as a worker sees it."""

    def __init__(self, shape: MapShape, row: Row, cells: Sequence[Any]) -> None:
        self.shape, self.row, self.cells = shape, row, cells
        self.slot, self.label, self.suffix = row.name, row.label, f"[{row.name}]"
        self.places = shape.places_of(row)

    def bindings(self) -> dict[str, Binding]:
        shape, spec = self.shape, self.shape.task.map
        assert spec
        bindings = bind_items(shape.items, self.cells, self.slot)
        for made in shape.outputs:
            bindings[made.port.id] = Binding(self._path(made), "file" if spec.file else made.port.kind, made.port.value)
        if spec.index:
            if not self.slot.isdecimal():
                raise Failure(f"`{spec.index}` holds an index, and this slot has a name instead")
            bindings[spec.index] = index_binding(shape.plan, shape.task, spec.index, int(self.slot))
        return bindings

    def _path(self, made: Made) -> str:
        """In the older `map:` block, a body may write a file where its consumers get the slot's folder."""
        file = self.shape.task.map and self.shape.task.map.file
        return f"{made.path(self.row)}/{file}" if file else made.path(self.row)

    def observe(self) -> Observation:
        return self.shape.items.sparing(self.row, self.cells).observe(self.cells)

    def clear(self, record: Record | None, attic: Attic) -> None:
        self.shape.places.clear(dict.fromkeys([*self.places, *(record or {}).get("places", ())]), record, attic.take)

    def prepare(self, record: Record | None, attic: Attic) -> Record:
        if record:
            self.clear(record, attic)
        for made in self.shape.outputs:
            places = made.places(self.row)
            if made.port.inline:
                continue
            if made.ending or (made.port.kind == "folder" and not (made.port.optional and made.port.pattern)):
                make_folder(self.shape.places, places[0], record, attic)
                places = places[1:]
            if places and not record:
                self.shape.places.clear(places, None, attic.take)
            if places and not looks.isdir(above := os.path.dirname(self.shape.plan.path(places[0]))):
                os.makedirs(above, exist_ok=True)
        return {"places": self.places}

    def collect(self, note: Record, values: dict[str, object]) -> Record:
        shape = self.shape
        written = [made for made in shape.outputs if made.port.id not in values]
        for made in written:
            if made.port.optional and made.port.kind == "folder":
                files.remove_if_empty(made.path(self.row))
        outputs = [shape.places.output(place, port=made.port) for made in written for place in made.places(self.row)]
        record: Record = {"wrote": {}, "places": [output.name for output in outputs]}
        for output in outputs:
            record["wrote"] |= output.written({}, {})
        record |= shape.places.links_of(outputs)
        try:
            for made in written:
                self._check(made, self._path(made), made.place(self.row) + made.ending in record["wrote"])
        except Failure as error:
            record["error"] = str(error)
        return record

    def _check(self, made: Made, path: str, written: bool) -> None:
        port, shown = made.port, self.shape.plan.shown
        if port.optional and not written:
            return
        for each in (path, *(path + end for end in port.companions)):
            if not looks.exists(each):
                raise Failure(f"it did not leave its output {shown(each)}")
        if port.pattern and port.kind == "folder" and not looks.isdir(path):
            raise Failure(f"its output `{port.id}` is not a folder: {shown(path)}")
        if made.holds_value:
            from ..items.values import read_value

            read_value(port, path, shown(path))


def make_folder(places: Places, place: str, record: Record | None, attic: Attic) -> None:
    """Make a slot's folder empty, whatever was there."""
    path = places.plan.path(place)
    try:
        os.mkdir(path)
    except (FileExistsError, FileNotFoundError):
        places.clear([place], record, attic.take)
        os.makedirs(path, exist_ok=True)


def index_binding(plan: Plan, task: Task, name: str, index: int) -> Binding:
    """A file that holds the index, or a number if the task has a port of that name."""
    path = plan.layout.index(index)
    if files.read(path) != b"%d" % index:
        files.replace(path, b"%d" % index)
    return Binding(path, "number", index) if any(port.id == name for port in task.inputs) else Binding(path)
