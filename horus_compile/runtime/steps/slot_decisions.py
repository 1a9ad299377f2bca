"""Which slots of a map must run. Each record is decided as it is read, since together they would fill the memory."""

from __future__ import annotations

from functools import cached_property

from ..disk.failure import Failure, describe
from ..items.slots import item_digest
from ..units.decision import decide

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from ..items.slots import Slot
    from ..state.records import Record
    from ..units.decision import Decision, Parts
    from .slot_unit import MapShape
    from .step import Step


class SlotDecisions:
    def __init__(
        self,
        step: Step,
        shape: MapShape,
        slots: list[Slot],
        pending: Collection[str] = (),
        changing: Collection[str] = (),
        restart: str | None = None,
    ) -> None:
        """`changing` has the paths of items that a `pending` map may rewrite. `restart` is a reason to run them all."""
        self.step, self.shape, self.pending, self.changing, self.restart = step, shape, pending, changing, restart
        self.slots = {slot.name: slot for slot in slots}
        self.gone: dict[str, Record] = {}  # the records of slots that no longer exist
        self.sources = list(enumerate(zip(shape.part_names, shape.caches, strict=False)))

    def each(self) -> Iterator[tuple[Slot, Record | None, Decision]]:
        """Yields each slot with its record and decision, in no useful order."""
        step, folder, undecided = self.step, self.shape.folder, self.slots.copy()
        forcing = step.task.always or step.task.id in step.choices.force

        def parts() -> Parts:
            return self._parts(slot)

        def lost(record: Record) -> str | None:
            return None if folder.overtaken else step.lost_in(folder.output(slot.name), record)

        for record in step.records.each():
            if record["slot"] in undecided:
                slot = undecided.pop(record["slot"])
                forced = step.forced(slot.name, slot.key, slot.label) if forcing else None
                yield slot, record, decide(record, forced or self.restart, parts, lost)
            elif record["slot"] not in self.slots:
                self.gone[record["slot"]] = record
        for slot in undecided.values():
            yield slot, None, decide(None, None, parts, lost)

    def stale(self) -> list[tuple[Slot, Record | None, str]]:
        """The slots that must run, in their order, each with its reason."""
        found = {slot.name: (slot, record, why) for slot, record, (action, why) in self.each() if action == "run"}
        return [found[name] for name in self.slots if name in found]

    @cached_property
    def _shared(self) -> Parts:
        for digests in self.shape.caches:
            digests.load()
        return self.step.inputs.parts(self.pending)

    def _parts(self, slot: Slot) -> Parts:
        parts = {**self._shared}
        for number, (name, digests) in self.sources:
            item = slot.items[number]
            try:
                parts[name] = None if self.changing and item.path in self.changing else item_digest(item, digests, None)
            except (Failure, OSError) as error:  # this slot's trouble alone, which running it reports
                parts[name] = describe(error)
        return parts
