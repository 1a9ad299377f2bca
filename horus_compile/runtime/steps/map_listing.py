"""Listing one map for a run: checking its rows, setting aside and restoring its slots, and finding those to run."""

from __future__ import annotations

import os
from itertools import product

from ..disk import files, looks
from ..disk.failure import Failure, printable
from ..disk.fences import Fence
from ..items.bindings import holes_of
from ..items.made import facts_of
from ..items.rows import PENDING, STUCK, WAITING, Unknown
from ..outputs.attic import Attic
from ..outputs.chains import too_late
from ..units.decider import Ruling
from ..units.item_bindings import check_agreement
from ..units.item_inputs import item_file, overs_of, pack_slot
from .collections import Evaluation
from .maps import RESTART
from .prediction import Prediction
from .shared_paths import SharedPaths
from .step import store_amended

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..items.rows import Row
    from ..state.queue import Entry, Listing
    from ..state.records import Record
    from ..state.run import Run
    from .maps import MapStep
    from .slot_decisions import SlotDecisions

    Stale = tuple[Row, Record | None, Ruling]


class MapListing:
    """Making one checks the rows, and touches nothing. `earlier` has the maps before it in its pipeline."""

    def __init__(self, run: Run, step: MapStep, earlier: Mapping[str, Prediction]) -> None:
        self.run, self.step, self.plan, self.task, self.attic = run, step, step.plan, step.task, Attic(run)
        step.inputs.check()
        self.evaluation = Evaluation(step.collections, self.task, earlier)
        self.rows = self.evaluation.slots()
        self.decisions = step.decisions(self.evaluation, self.rows)
        self.shape = self.decisions.shape
        self.stale: list[Stale] = []
        self.restored = self.set_aside = 0
        self._check_cells()
        self._check_places()
        self.shared = (
            SharedPaths(run, self.evaluation, self.rows) if any(port.pattern for port in self.task.outputs) else None
        )
        if self.shared:
            self.shared.check()

    def _check_cells(self) -> None:
        items, slots, holes = self.shape.items, self.decisions.slots.values(), holes_of(self.task)
        if any(use.many for use in items.uses):
            for slot in slots:
                check_agreement(items, items.cells(slot), holes, slot.items[0].key)
        for number, over in enumerate(overs_of(self.task)):
            fields = [hole.field for hole in holes if hole.name == over.item and hole.field]
            if fields and self.task.dialect.strict_fields and self.evaluation.item_schemas[number].listed:
                elements = {id(item): item for slot in slots if (item := slot.items[number]).kind == "json"}
                for item, field in product(elements.values(), fields):
                    if item.named(over, self.task).words(field) is None:
                        raise Failure(f"`{over.item}` has no field `{field}` in the item {item.label}")

    def _check_places(self) -> None:
        plan, slots = self.plan, self.decisions.slots
        for folder in self.step.folders:
            if others := self.step.places.fences(folder.port)[0].paths:
                for name in slots:
                    if (path := f"{folder.path}/{name}") in others:
                        raise Failure(f"the slot of {slots[name].label} would take the place of {plan.shown(path)}")

    def arrange(self) -> Prediction:
        """Do all that needs no body. Returns what the maps after it in its pipeline need to know."""
        step, decisions, results = self.step, self.decisions, self.step.results
        for note in dict.fromkeys(self.evaluation.notes):
            self.run.say(printable(f"{self.task.id}: {note}"))
        if self._restart_chain():
            decisions = self.decisions = step.decisions(self.evaluation, self.rows)
            decisions.restart = RESTART
        for folder in step.folders:
            folder.take_over(self.attic.take)
        if self.shared:
            self.shared.take_over(self.attic)
            self.shared = None
        self._write_items()
        files.remove(step.index)
        found = {one[0].name: one for one in decisions.each() if one[2].action != "skip"}
        if decisions.decider.amended:
            store_amended(self.plan, self.task, decisions.decider.amended)
        self._clear_others(decisions)
        self._free_paths(found)
        changing = [self._make_way(found.pop(name)) for name in decisions.slots if name in found]
        for one in changing:
            slot, record, ruling = one
            if ruling.kept:
                record, ruling = self._restore(slot, record, ruling)
            if ruling.action in ("run", "maybe"):
                if ruling.mode == "forced":
                    results.discard(slot.name, self.attic)
                elif ruling.action == "run":
                    results.outdate(results.kept(slot.name), self.attic)
                self.stale.append((slot, record, ruling) if one[2].kept else one)
        self._conclude()
        prediction = Prediction("maybe" if self.stale else "skip", "")
        prediction.rows = self.rows
        return prediction

    def _restart_chain(self) -> bool:
        """Take the folders back from the tasks that changed them, if any of the chain is stale."""
        step = self.step
        if not step.is_overtaken or not step.predict(step.left_out_so_far(self.run), False).pending:
            return False
        for folder in step.folders:
            if folder.overtaken and folder.port.follows:
                raise Failure(too_late(folder.port.follows))
            folder.take_back(self.attic.take)
        return True

    def _write_items(self) -> None:
        for number, over in enumerate(overs_of(self.task)):
            if over.items_folder and number in self.evaluation.listed:
                items = [item for item in self.evaluation.listed[number].items if not item.path]
                if items or looks.isdir(self.plan.path(over.items_folder)):
                    from ..outputs.owned import Owned

                    wanted = {item_file(over, item.slot): item.text().encode() for item in items}
                    Owned(self.plan, over.items_folder, self.attic).write(wanted, prune=True)

    def _leave(self, record: Record) -> None:
        self.set_aside += self.step.results.leave(record, self.attic)
        if "/" in record["slot"]:
            for folder in self.step.folders:
                folder.prune_above(record["slot"])

    def _clear_others(self, decisions: SlotDecisions) -> None:
        """It cannot wait for the gather: an old `a` is in the way of a new `a/1`."""
        whole = self.step.sets_aside(decisions)
        above = {
            name[:at] for name in decisions.slots if "/" in name for at, letter in enumerate(name) if letter == "/"
        }
        for name, record in decisions.gone.items():
            if whole or name in above or name.partition("/")[0] in decisions.slots:
                self._leave(record)
        for folder in self.step.folders:
            if looks.lexists(folder.path) and not looks.isdir(folder.path):
                self.attic.take(folder.path, "a folder belongs here")
            os.makedirs(folder.path, exist_ok=True)
            if whole and (strays := list(folder.strays(decisions.slots))):
                items = self.shape.items
                read = {path for slot in decisions.slots.values() for path in items.paths(items.cells(slot))}
                spared = Fence(map(os.path.normpath, read))
                strays = [name for name in strays if f"{folder.path}/{name}" not in spared.paths | spared.above]
                self.step.places.clear([f"{folder.port.path}/{name}" for name in strays], None, self.attic.take)

    def _free_paths(self, found: dict[str, Stale]) -> None:
        """Set aside a result that would otherwise stay, if its path has passed to a slot that does not wait."""
        waiting = {name: record for name, (_, record, ruling) in found.items() if record and ruling.action == "wait"}
        staying = waiting if self.step.sets_aside(self.decisions) else waiting | self.decisions.gone
        if not staying or not any(port.pattern for port in self.task.outputs):
            return
        going = (slot for slot, _, ruling in found.values() if slot.paths and ruling.action != "wait")
        wanted = {place for slot in going for place in self.shape.places_of(slot)}
        for name, record in staying.items():
            if not wanted.isdisjoint(record.get("places", ())):
                self._leave(record)
                if name in found:
                    found[name] = found[name][0], None, found[name][2]

    def _make_way(self, stale: Stale) -> Stale:
        """Set aside a result that lies past the limit, or whose path has changed. Another slot may need that path."""
        slot, record, ruling = stale
        if record is None:
            return stale
        if ruling.action == "wait":
            leaves = slot.flags & STUCK == WAITING and not self.step.choices.where
        else:
            leaves = bool(slot.paths) and not set(record.get("places", ())) <= set(self.shape.places_of(slot))
        if leaves:
            self._leave(record)
        return slot, None if leaves else record, ruling

    def _restore(self, slot: Row, record: Record | None, ruling: Ruling) -> tuple[Record | None, Ruling]:
        assert ruling.kept
        places = [*self.shape.places_of(slot), *(record or {}).get("places", ())]
        restored = self.step.results.restore(
            ruling.kept, record, lambda: self.step.places.clear(places, record, self.attic.take), self.attic
        )
        if not restored:
            slot.flags, slot.facts = slot.flags | PENDING, None
            return record, Ruling(("run", "its kept result was damaged"))
        self.restored += 1
        slot.facts = {**(facts_of(restored) or {}), "remaking": True} if ruling.mode else facts_of(restored)
        return restored, ruling

    def _conclude(self) -> None:
        step = self.step
        if self.set_aside or self.decisions.gone or step.records.untidy():
            step.records.settle(step.records.load())
        step.records.close()
        step.results.shelf.tidy()
        if self.stale:
            step.make_room(self.run)
            step.inputs.observe()  # hashed here once, and not by each lane
        moves = [
            f"{what} {count:,} slot{'s' * (count > 1)}"
            for what, count in (("set aside", self.set_aside), ("restored", self.restored))
            if count
        ]
        if moves:
            self.run.say(printable(f"{self.task.id}: {', and '.join(moves)}"))

    def listing(self) -> Listing:
        return {
            "slots": [(slot.name, slot.key) for slot in self.decisions.slots.values()],
            "stale": [slot.name for slot, _, _ in self.stale],
            "restored": self.restored,
            "fates": self.step.stuck(self.decisions),
            "uses": list(map(vars, self.shape.items.uses)),
            "unchanged": self.step.is_overtaken,
        }

    def entry(self, slot: Row, record: Record | None, ruling: Ruling) -> Entry:
        items = self.shape.items
        cells = items.cells(slot)
        if any(cell is Unknown for cell in cells):
            raise Failure(f"the cells of {slot.label} changed while it was listed; run again")
        entry: Entry = {
            "slot": slot.name,
            "key": slot.key,
            "label": slot.label,
            "record": record,
            "reason": ruling.reason,
        }
        entry["cells"] = items.packed(cells)
        if slot.paths:
            entry["paths"] = list(slot.paths)
        if ruling.mode:
            entry["mode"] = ruling.mode
        if ruling.action == "maybe":
            entry["unsure"], entry["kept"] = True, list(self.step.results.kept(slot.name))
        if slot.tests:
            entry["tests"] = [
                [op, name, *([made.task.id, made.port.id, pack_slot(held)] if made else [held] for made, held in sides)]
                for op, name, *sides in slot.tests
            ]
        return entry
