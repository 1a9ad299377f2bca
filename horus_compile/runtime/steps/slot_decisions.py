"""Which slots of a map must run. Records are judged as they are read: together they would be most of our memory."""

from __future__ import annotations

from functools import cached_property

from ..disk.failure import Failure, describe
from ..units.decision import decide
from .slot_unit import item_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from ..state.records import Record
    from ..units.decision import Parts, Verdict
    from .maps import MapStep
    from .slot_unit import Slot


class SlotJudge:
    def __init__(
        self,
        step: MapStep,
        slots: list[Slot],
        pending: Collection[str] = (),
        changing: Collection[str] = (),
        restart: str = "",
    ) -> None:
        """`changing` has the paths of items that a `pending` map may rewrite. `restart` is a reason to run them all."""
        self.step, self.pending, self.changing, self.restart = step, pending, changing, restart
        self.slots = {slot.name: slot for slot in slots}
        self.gone: dict[str, Record] = {}  # the records of slots that no longer exist
        self.sources = list(enumerate(zip(step.layout.part_names, step.layout.caches, strict=False)))

    def verdicts(self) -> Iterator[tuple[Slot, Record | None, Verdict]]:
        """One for each slot, in no useful order."""
        step, folder, unjudged = self.step, self.step.folder, self.slots.copy()
        forcing = step.task.always or step.task.id in step.choices.force

        def parts() -> Parts:
            return self._parts(slot)

        def lost(record: Record) -> str:
            return "" if folder.overtaken else step.lost_in(folder.place(slot.name), record)

        for record in step.records.each():
            if record["slot"] in unjudged:
                slot = unjudged.pop(record["slot"])
                forced = step.forced(slot.name, slot.key, slot.label) if forcing else ""
                yield slot, record, decide(record, forced or self.restart, parts, lost)
            elif record["slot"] not in self.slots:
                self.gone[record["slot"]] = record
        for slot in unjudged.values():
            yield slot, None, decide(None, "", parts)

    def stale(self) -> list[tuple[Slot, Record | None, str]]:
        """The slots that must run, in their order, each with its reason."""
        found = {slot.name: (slot, record, why) for slot, record, (action, why) in self.verdicts() if action == "run"}
        return [found[name] for name in self.slots if name in found]

    @cached_property
    def _shared(self) -> Parts:
        for digests in self.step.layout.caches:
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
