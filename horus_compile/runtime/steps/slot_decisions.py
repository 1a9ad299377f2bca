"""Which slots of a map must run. Each record is decided as it is read, since together they would fill the memory."""

from __future__ import annotations

from ..disk import looks
from ..items.made import facts_of, has_facts
from ..items.rows import ABSENT, HELD, OUTSIDE, PENDING, PLACEHOLDER, STUCK, UNSURE, WAITING, Unknown
from ..units.decider import SKIP, Question, Ruling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from ..items.rows import Row
    from ..outputs.results import Results
    from ..state.records import Record
    from ..units.decider import Decider
    from ..units.item_inputs import ItemInputs
    from .prediction import Need
    from .slot_unit import MapShape

NEVER_RAN = Ruling(("run", "never ran"))
HELD_BACK = Ruling(("wait", "a row that it needs has failed"))
LEFT_WAITING = Ruling(("wait", "it is not among the rows asked for, or needs one that is not"))


class SlotDecisions:
    """Deciding a slot sets its flags and facts, for the maps that take it."""

    def __init__(self, shape: MapShape, decider: Decider, results: Results, rows: Sequence[Row]) -> None:
        self.shape, self.decider, self.results, self.items = shape, decider, results, shape.items
        self.slots = {row.name: row for row in rows if not row.flags & (ABSENT | PLACEHOLDER)}
        self.unlisted = [row for row in rows if row.flags & (ABSENT | PLACEHOLDER) == PLACEHOLDER]
        self.chosen: Callable[[Row], bool] | None = None  # under `--where`
        self.restart: str | None = None  # a reason to run them all
        self.gone: dict[str, Record] = {}  # the records of slots that no longer exist
        self.needs: set[Need] = set()
        self.has_spare_temporaries = False
        self._temporaries = [
            (at, made)
            for at, made in enumerate(self.items.made)
            if made and made.port.temp and self.items.uses[at].part
        ]

    def each(self, narrowed: bool = False) -> Iterator[tuple[Row, Record | None, Ruling]]:
        """Yields each slot with its record and ruling, in no useful order. If `narrowed`, the map has other slots."""
        undecided, decider, items = self.slots.copy(), self.decider, self.items
        quick, forced = decider.is_plain and not self.restart, decider.forced
        with_facts = has_facts(self.shape.task)
        loaded, lost = narrowed, decider.lost  # a few small files are read sooner than the digests of all
        for record in self.results.records.each(self.slots if narrowed else None):
            slot = undecided.pop(record["slot"], None)
            if slot is None:
                if record["slot"] not in self.slots:
                    self.gone[record["slot"]] = record
                continue
            if not loaded:
                items.load_digests()
                loaded = True
            # Nearly every slot of a large map is complete, so that is found first and with the least work.
            plain = quick and record["state"] == "complete" and not slot.flags and "format" not in record
            plain = plain and "temps" not in record and not (forced and forced & {slot.name, slot.key, slot.label})
            if plain and record["parts"] == {**decider.shared, **items.parts_of(slot)} and not lost(record):
                slot.facts = facts_of(record) if with_facts else None
                yield slot, record, SKIP
                continue
            yield slot, record, self._decide(slot, record)
        quick = quick and not (forced or self.chosen or self._temporaries or self.results.shelf.by_slot)
        for slot in undecided.values():
            if quick and not slot.flags:
                slot.flags = PENDING
                yield slot, None, NEVER_RAN
            else:
                yield slot, None, self._decide(slot, None)
        for row in self.unlisted:
            if not row.flags & STUCK:
                self._note_needs(row, self.items.cells(row), certain=True)

    def _decide(self, slot: Row, record: Record | None) -> Ruling:
        slot.facts = facts_of(record)
        if slot.flags & STUCK:
            return HELD_BACK if slot.flags & HELD else LEFT_WAITING
        cells, asked = self.items.cells(slot), not slot.flags & OUTSIDE and (self.chosen is None or self.chosen(slot))
        names, kept = (slot.name, slot.key, slot.label), self.results.kept(slot.name)
        question = Question(names, record, lambda former: self.items.parts_for(slot, cells, former), kept)
        question.places = self.shape.places_of(slot) if slot.paths and self.decider.choices.accept else ()
        ruling = self.decider.decide(question, self.restart, may_force=asked)
        if slot.flags & UNSURE and (ruling.action != "run" or slot.tests):
            why = "" if ruling.action != "run" else f"{ruling.reason}, if "
            ruling = Ruling(("maybe", f"{why}it passes its `where`" if why else "its rows may change"), ruling.mode)
        if ruling.action == "skip":
            if record and "temps" in record and not self.has_spare_temporaries:
                places = self.shape.places.temporaries(record)
                self.has_spare_temporaries = any(looks.lexists(self.shape.plan.path(place)) for place in places)
            return ruling
        if not asked and ruling.mode != "remake":
            slot.flags |= WAITING
            return LEFT_WAITING
        if ruling.kept:
            slot.facts = {**(facts_of(ruling.kept["result"]) or {}), "kept": ruling.kept["roots"]}
        if ruling.mode == "remake":
            slot.facts = {**(slot.facts or {}), "remaking": True}
        if ruling.action != "restore":
            slot.flags |= PENDING
            certain = ruling.action == "run" or bool(slot.flags & UNSURE or self.decider.is_wanted(slot.name))
            self._note_needs(slot, cells, certain)
        return ruling

    def _note_needs(self, slot: Row, cells: Sequence[object], certain: bool) -> None:
        if self._temporaries:
            self.needs.update(needs_of(self.items, cells, certain or None in self.decider.shared.values()))


def needs_of(items: ItemInputs, cells: Sequence[Any], certain: bool) -> Iterator[Need]:
    """The temporary outputs that a unit which may run takes from its items.

    Unless that is `certain`, a temporary is not needed if it is itself the only cause for doubt: then either it is
    made anew, or the unit turns out complete.
    """
    doubts: set[tuple[str, str] | None] = set()
    taken: list[Need] = []
    for use, made, cell in zip(items.uses, items.made, cells, strict=True):
        if cell is Unknown:
            doubts.add(None)
            taken += [(made.task.id, made.port.id, None)] if made and made.port.temp and use.part else []
        elif made and use.part:
            for slot in filter(None, cell if use.many else [cell]):
                if slot.flags & PENDING:
                    doubts.add((made.task.id, slot.name))
                taken += [(made.task.id, made.port.id, slot.name)] if made.port.temp else []
    yield from (need for need in taken if certain or doubts != {(need[0], need[2])})
