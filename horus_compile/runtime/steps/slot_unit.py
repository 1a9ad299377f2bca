"""The slots of a map: its collections' items, zipped and crossed."""

from __future__ import annotations

import os
from itertools import islice, product

from ..disk import files
from ..disk.failure import Failure
from ..disk.names import digest_of
from ..items.bindings import Binding
from ..items.listing import Item, numbered
from ..outputs.map_folder import MapFolder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from horus_compile.ir import Map, Over, Task

    from ..disk.digests import Digests, Sightings
    from ..outputs.attic import Attic
    from ..outputs.output import Place
    from ..state.plan import Plan
    from ..state.records import Record
    from ..units.inputs import Look

MOST_SLOTS = 5_000_000


class Slot:
    __slots__ = ("items", "key", "label", "name")

    def __init__(self, name: str, key: str, label: str, items: Sequence[Item]) -> None:
        self.name, self.key, self.label, self.items = name, key, label, items

    def packed(self) -> list[Any]:
        """As JSON data, for a queue."""
        return [self.name, self.key, self.label, [item.packed() for item in self.items]]

    @classmethod
    def unpacked(cls, name: str, key: str, label: str, items: list[list[Any]]) -> Slot:
        return cls(name, key, label, [Item(*item) for item in items])


def combine(spec: Map, collections: list[list[Item]], limit: int | None = None) -> list[Slot]:
    """`collections` has the items of each of `spec.over`, then of each of `spec.cross`."""
    zipped, crossed = collections[: len(spec.over)], collections[len(spec.over) :]
    if limit is not None and len(zipped) > 1:
        # A map before this one was cut short too, so the keys that it lacks are no mistake.
        for over, items in zip(spec.over, list(zipped), strict=True):
            keys = {item.key for item in items}
            zipped = [[item for item in each if item.key in keys] for each in zipped] if over.chained else zipped
    size = len(zipped[0]) if zipped else spec.count or 0
    for items in crossed:
        size *= len(items)
    if size > MOST_SLOTS:
        raise Failure(f"it would have {size:,} slots, and the limit is {MOST_SLOTS:,}")
    if not zipped:
        return [Slot(name, name, name, ()) for name in numbered(size)[:limit]]
    if len(collections) == 1:
        return [Slot(item.slot, item.key, item.label, (item,)) for item in zipped[0][:limit]]
    slots = []
    for paired, others in islice(product(_zip(spec.over, zipped), product(*crossed)), limit):
        axes = [paired[0], *others]
        name, key = "/".join([item.slot for item in axes]), "/".join([item.key for item in axes])
        slots.append(Slot(name, key, "/".join([item.label for item in axes]), (*paired, *others)))
    return slots


def _zip(overs: Sequence[Over], collections: list[list[Item]]) -> list[tuple[Item, ...]]:
    by_key = [{item.key: item for item in items} for items in collections]
    unmatched = [
        f"the key `{key}` is in `{have.input}` and not in `{lack.input}`"
        for have, ours in zip(overs, by_key, strict=True)
        for lack, theirs in zip(overs, by_key, strict=True)
        for key in ours
        if key not in theirs
    ]
    if unmatched:
        raise Failure.listing(unmatched)
    return [tuple(items[key] for items in by_key) for key in by_key[0]]


def item_digest(item: Item, digests: Digests, seen: Sightings | None) -> str:
    if item.value is None:
        try:
            return f"{digests.content(item.path, (), seen)} {item.path.removeprefix(digests.top)[1:]}"
        except FileNotFoundError:
            raise Failure(f"its item does not exist, or is a link to nothing: {item.label}") from None
    text = item.value
    for column in sorted(item.files):
        text += digests.content(item.files[column], (), seen)
    return digest_of(text)


class Layout:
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

    def __init__(self, layout: Layout, slot: Slot) -> None:
        self.layout, self.items = layout, slot.items
        self.slot, self.label, self.suffix = slot.name, slot.label, f"[{slot.name}]"
        self.place = layout.folder.place(slot.name)
        self.output = f"{self.place.path}/{layout.spec.file}" if layout.spec.file else self.place.path

    def bindings(self) -> dict[str, Binding]:
        layout = self.layout
        bindings = {layout.folder.port.id: Binding(self.output, "file" if layout.spec.file else "folder")}
        for over, item in zip(layout.overs, self.items, strict=True):
            bindings[over.item] = item.named(over, layout.task)
        if layout.spec.index:
            if not self.slot.isdecimal():
                raise Failure(f"`{layout.spec.index}` holds an index, and this slot has a name instead")
            bindings[layout.spec.index] = index_binding(layout.plan, layout.task, layout.spec.index, int(self.slot))
        return bindings

    def look(self) -> Look:
        look: Look = {}
        for name, item, digests in zip(self.layout.part_names, self.items, self.layout.caches, strict=False):
            seen: Sightings = []
            look[name] = item_digest(item, digests, seen), seen
        return look

    def prepare(self, record: Record | None, attic: Attic) -> Record:
        make_slot(self.place, record, attic)
        return {}

    def collect(self, note: Record) -> Record:
        record: Record = {"wrote": slot_contents(self.place)}
        if not os.path.exists(self.output):
            record["error"] = f"it did not leave its output {self.layout.plan.shown(self.output)}"
        return record


def make_slot(place: Place, record: Record | None, attic: Attic) -> None:
    """An empty folder, whatever was there."""
    try:
        os.mkdir(place.path)
    except (FileExistsError, FileNotFoundError):
        place.clear(record, attic.take)
        os.makedirs(place.path, exist_ok=True)


def slot_contents(place: Place) -> dict[str, str]:
    """All that is there is the body's, since it began empty. The body may have removed the folder itself."""
    return place.written({}, {}) if os.path.isdir(place.path) else {}


def index_binding(plan: Plan, task: Task, name: str, index: int) -> Binding:
    """A file that holds the index, or a number if the task has a port of that name."""
    path = f"{plan.state}/indexes/{index}.json"
    if files.read(path) != b"%d" % index:
        files.replace(path, b"%d" % index)
    return Binding(path, "number", index) if any(port.id == name for port in task.inputs) else Binding(path)
