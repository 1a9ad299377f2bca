"""A map over files, lists or sheets: its slots, and its folder."""

from __future__ import annotations

import os
from itertools import product

from ..disk import files
from ..disk.failure import Failure
from ..items.item import Item
from ..items.listing import chained_items, list_items
from ..items.slots import Slot, combine
from ..outputs.attic import Attic
from ..outputs.chains import too_late
from ..outputs.scratch import Scratch
from ..state.records import encode
from ..units.decision import COMPLETE
from .slot_decisions import SlotDecisions
from .slot_unit import MapShape, SlotUnit
from .step import FanOut, Prediction, SlotPrediction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping

    from horus_compile.ir import Over, Port, Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.queue import Entry, Listing, Queue
    from ..state.records import Record
    from ..state.run import Run
    from .step import ChainCheck

RESTART = "the tasks that change its folder in place start afresh"


class MapStep(FanOut):
    def __init__(self, plan: Plan, task: Task, choices: Choices, check_chain: ChainCheck) -> None:
        super().__init__(plan, task, choices, check_chain)
        assert task.map
        self.spec, self.shape = task.map, MapShape(plan, task, task.map)
        self.folder, self.index = self.shape.folder, plan.layout.slot_index(task.id)

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        prediction = self._predict_slots(earlier, thorough)
        if prediction.action != "run" and self.task.chain:
            decision = self.check_chain(self.task, earlier)
            prediction.action, prediction.reason = decision or (prediction.action, prediction.reason)
        if prediction.pending and self.folder.overtaken:
            for slot in prediction.slots or ():
                if slot.action == "skip":
                    slot.action, slot.reason = prediction.action, RESTART
        return prediction

    def _predict_slots(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        if not thorough and not files.names_in(self.records.folder):
            return Prediction("run", "never ran")
        pending, collections, changing = self.pending_among(earlier), [], set()
        for over, port in zip(self.shape.overs, self.shape.ports, strict=True):
            before = earlier[port.source].slots if over.chained and port.source in pending and port.source else None
            if before is not None:
                path = self.plan.path(port.path)
                collections.append(chained_items(over, path, [[slot.slot, slot.key] for slot in before]))
                changing |= {f"{path}/{slot.slot}" for slot in before if slot.action != "skip"}
            elif any(writer in pending for writer in (port.source, *port.writers)):
                has_run = any(self.records.each())
                return (
                    Prediction("maybe", f"input `{port.id}` may change") if has_run else Prediction("run", "never ran")
                )
            else:
                collections.append(self._items(over, port))
        slots = combine(self.spec, collections, self.choices.limit)
        decisions = SlotDecisions(self, self.shape, slots, pending, changing)
        predicted: dict[str, SlotPrediction] = {}
        for slot, record, decision in decisions.each():
            if decision[0] == "run" and not thorough:
                return Prediction(*decision)
            if thorough or decision[0] != "skip":
                predicted[slot.name] = SlotPrediction(slot.name, slot.key, slot.label, decision, record)
        in_order = [predicted[slot.name] for slot in slots if slot.name in predicted] if predicted else []
        if first := max(in_order, key=lambda slot: (slot.action == "run", slot.pending), default=None):
            prediction = Prediction(first.action, first.reason)
        if not first or not first.pending:
            reason = self._ungathered(decisions)
            prediction = Prediction("run", reason) if reason else Prediction(*COMPLETE)
        prediction.slots = in_order if thorough else []
        return prediction

    def _items(self, over: Over, port: Port) -> list[Item]:
        path = self.inputs.require(port)
        if port.kind == "custom" and not over.chained:
            from ..bodies.custom_items import custom_items

            return custom_items(self.plan, over, port, path)
        return list_items(self.plan, over, port, path)

    def _ungathered(self, decisions: SlotDecisions) -> str | None:
        """Why a map whose slots are all complete must still be visited."""
        if self.choices.limit is None and (decisions.gone or any(self.folder.strays(decisions.slots))):
            return "it has slots to clear away"
        if not os.path.isdir(self.folder.path):
            return "output deleted"
        index = encode([(slot.name, slot.key) for slot in decisions.slots.values()]).encode()
        return None if files.read(self.index) == index else "its slots are not gathered"

    def list_slots(self, run: Run) -> tuple[Iterable[Entry], Listing]:
        folder, attic = self.folder, Attic(run)
        self.inputs.check()
        collections = list(map(self._items, self.shape.overs, self.shape.ports))
        slots = combine(self.spec, collections, self.choices.limit)
        self._check_fields(collections)
        for slot in slots:
            if folder.skip and (path := f"{folder.path}/{slot.name}") in folder.skip:
                raise Failure(f"the slot of {slot.label} would take the place of {self.plan.shown(path)}")
        restart = self._restart_chain(run, attic)
        self._write_items(collections, attic)
        files.remove(self.index)
        decisions = SlotDecisions(self, self.shape, slots, restart=restart)
        stale = decisions.stale()
        if self._clear_others(decisions, attic):
            stale = decisions.stale()  # an old slot may have lain inside one that stays
        if stale:
            self.inputs.observe()  # hashed here once, and not by each lane
        self.plan.save_digests()
        return (slot.entry(record, reason) for slot, record, reason in stale), {
            "slots": [(slot.name, slot.key) for slot in slots],
            "stale": [slot.name for slot, _, _ in stale],
            "unchanged": bool(folder.overtaken),
        }

    def _check_fields(self, collections: list[list[Item]]) -> None:
        for over, items in zip(self.shape.overs, collections, strict=True):
            if not (over.columns and self.task.dialect.strict_fields):
                continue
            for item, field in product((item for item in items if item.kind == "json"), over.columns):
                if item.named(over, self.task).words(field) is None:
                    raise Failure(f"`{over.item}` has no field `{field}` in the item {item.label}")

    def _restart_chain(self, run: Run, attic: Attic) -> str | None:
        """Take the folder back from the tasks that changed it, if any of the chain is stale. Returns the reason."""
        if not self.folder.overtaken or not self.predict(self.left_out_so_far(run), False).pending:
            return None
        if self.folder.port.follows:
            raise Failure(too_late(self.folder.port.follows))
        self.folder.take_back(attic.take)
        return RESTART

    def _write_items(self, collections: list[list[Item]], attic: Attic) -> None:
        for over, items in zip(self.shape.overs, collections, strict=True):
            if over.items_folder:
                from ..outputs.owned import Owned

                wanted = {f"{over.items_folder}/{item.slot}.json": item.file_bytes() for item in items}
                Owned(self.plan, over.items_folder, attic).write(wanted, prune=True)

    def _clear_others(self, decisions: SlotDecisions, attic: Attic) -> bool:
        """Returns whether any slot has gone. It cannot wait for the gather: an old `a` is in the way of a new `a/1`."""
        folder, whole = self.folder, self.choices.limit is None
        gone = decisions.gone if whole else {}
        for name, record in gone.items():
            folder.output(name).clear(record, attic.take)
            folder.prune_above(name)
            files.remove(self.plan.layout.log(self.task.id, name))
            Scratch(attic.run, self.task).discard(record.get("scratch", ""))
        if os.path.lexists(folder.path) and not os.path.isdir(folder.path):
            attic.take(folder.path, "a folder belongs here")
        os.makedirs(folder.path, exist_ok=True)
        if whole:
            for name in list(folder.strays(decisions.slots)):
                folder.output(name).clear(None, attic.take)
        if gone or self.records.untidy():
            self.records.settle({name: record for name, record in self.records.load().items() if name not in gone})
        return bool(gone)

    def work(self, run: Run, queue: Queue, batch: int | None) -> bool:
        policy = self.spec.on_item_failure
        worker = None
        stopped = False
        for entry in queue.entries(batch):
            if worker is None:
                from ..units.worker import Worker

                worker = Worker(run, self.inputs, self.records)
            unit = SlotUnit(self.shape, Slot.of(entry))
            record = worker.perform(unit, entry["record"], entry["reason"], droppable=policy == "drop")
            if record["state"] == "failed" and policy == "drop":
                unit.output.clear(record, worker.attic.take)
            elif record["state"] == "failed" and policy == "fail" and not run.keep_going:
                run.flag("halted")
                stopped = True
        if worker:
            worker.close()
        return not stopped

    def latest_records(self) -> Mapping[str, Record]:
        if not self.records.untidy():
            return self.records.recent()
        self.records.settle(records := self.records.load())
        return records

    def close(self, run: Run, listing: Listing, dropped: Collection[str]) -> None:
        for name in dropped:  # not sooner: another lane may be making a slot beside it
            self.folder.prune_above(name)
        files.replace(self.index, encode([entry for entry in listing["slots"] if entry[0] not in dropped]).encode())
