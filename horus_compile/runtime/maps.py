"""A map's three steps: list the stale slots, run them, and gather."""

from __future__ import annotations

import os
from functools import cached_property

from . import files
from .attic import Attic
from .chains import latest_at, left_by, left_out_before, too_late
from .decision import COMPLETE, decide, missing_output
from .digests import BOOKKEEPING
from .failure import Failure, describe
from .items import Item, chained_items, index_path, list_items
from .records import encode
from .slots import Layout, Slot, SlotUnit, combine, item_digest
from .step import FanOut, Outlook, SlotOutlook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Mapping

    from .decision import Parts, Verdict
    from .outputs import Keeper
    from .queue import Queue
    from .records import Record
    from .run import Outcome, Run

RESTART = "the tasks that change its folder in place start afresh"


class MapStep(FanOut):
    @cached_property
    def layout(self) -> Layout:
        assert self.task.map
        return Layout(self.plan, self.task, self.task.map)

    @cached_property
    def overtaken(self) -> Record | None:
        """The record of a later task that has changed the folder in place since. It answers for what is there."""
        if not self.layout.output.followers:
            return None
        own = left_by(self.plan, self.task.id)
        latest = latest_at(self.plan, self.layout.output, own)
        return None if latest is own else latest

    def foresee(self, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
        outlook = self._foresee_slots(earlier, thorough)
        if outlook.action != "run" and self.task.chain:
            from .survey import stale_in_chain

            if verdict := stale_in_chain(self.plan, self.choices, self.task, earlier):
                outlook.action, outlook.reason = verdict
        for slot in (outlook.slots or ()) if outlook.pending and self.overtaken else ():
            if slot.action == "skip":
                slot.action, slot.reason = outlook.action, RESTART
        return outlook

    def _restart_chain(self, run: Run, attic: Attic) -> str:
        """Take the folder back from the tasks that changed it, if any of the chain is stale. Returns the reason."""
        layout = self.layout
        if not self.overtaken or not self.foresee(left_out_before(run, self.task), False).pending:
            return ""
        if layout.output.follows:
            raise Failure(too_late(layout.output.follows))
        self.take_back(attic.take)
        self.overtaken = None
        return RESTART

    def take_back(self, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        """Clear the folder, if later tasks have changed it."""
        if self.overtaken:
            self.layout.whole.clear(self.overtaken, keep, delete)

    def _foresee_slots(self, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
        layout, pending = self.layout, self.pending_among(earlier)
        records = self.records.load()
        if not records and not thorough and not os.path.exists(index_path(self.plan, self.task.id)):
            return Outlook("run", "never ran")
        collections, changing = [], set()
        for over, port in zip(layout.overs, layout.ports, strict=True):
            before = earlier[port.source].slots if over.chained and port.source in pending and port.source else None
            if before is not None:
                path = self.plan.path(port.path)
                collections.append(chained_items(over, path, [[slot.slot, slot.key] for slot in before]))
                changing |= {f"{path}/{slot.slot}" for slot in before if slot.action != "skip"}
            elif any(writer in pending for writer in (port.source, *port.writers)):
                return Outlook("maybe", f"input `{port.id}` may change") if records else Outlook("run", "never ran")
            else:
                collections.append(self._items(len(collections)))
        slots = combine(layout.spec, collections, self.choices.limit)
        outlook = Outlook(*COMPLETE)
        outlook.slots = []
        for slot, record, (action, reason) in self._judge(slots, records, pending, changing):
            if action != "skip" and outlook.action != "run":
                outlook.action, outlook.reason = action, reason
            if thorough:
                seconds = record.get("seconds") if record else None
                outlook.slots.append(SlotOutlook(slot.name, slot.key, slot.label, action, reason, seconds))
            elif action == "run":
                break
        if not outlook.pending and (reason := self._ungathered(slots, records)):
            outlook.action, outlook.reason = "run", reason
        return outlook

    def _items(self, number: int) -> list[Item]:
        over, port = self.layout.overs[number], self.layout.ports[number]
        return list_items(self.plan, over, port, self.inputs.require(port))

    def _judge(
        self,
        slots: list[Slot],
        records: dict[str, Record],
        pending: Collection[str] = (),
        changing: Collection[str] = (),
        restart: str = "",
    ) -> Iterator[tuple[Slot, Record | None, Verdict]]:
        layout = self.layout
        shared: list[Parts] = []
        forcing = self.task.always or self.task.id in self.choices.force

        def parts() -> Parts:
            if not shared:
                shared.append(self.inputs.parts(pending))
                for digests in layout.caches:
                    digests.load()
            parts = {**shared[0]}
            for name, item, digests in zip(layout.part_names, slot.items, layout.caches, strict=False):
                try:
                    parts[name] = None if item.path in changing else item_digest(item, digests, None)
                except (Failure, OSError) as error:  # this slot's trouble alone, which running it reports
                    parts[name] = describe(error)
            return parts

        def lost(record: Record) -> str:
            reason = missing_output(f"{layout.folder}/{slot.name}", record["wrote"] or {".": ""})
            if not reason and record.get("doubt") and not layout.place(slot.name).intact(record["wrote"]):
                return "its record is damaged"
            return reason

        check = None if self.overtaken else lost
        for slot in slots:
            record = records.get(slot.name)
            forced = self.forced(slot.name, slot.key, slot.label) if forcing else ""
            yield slot, record, decide(record, forced or restart, parts, check)

    def _ungathered(self, slots: list[Slot], records: dict[str, Record]) -> str:
        if self.choices.limit is None and (len(records) != len(slots) or any(self._strays(slots))):
            return "it has slots to clear away"
        if not os.path.isdir(self.layout.folder):
            return "output deleted"
        index = encode([(slot.name, slot.key) for slot in slots]).encode()
        return "" if files.read(index_path(self.plan, self.task.id)) == index else "its slots are not gathered"

    def _strays(self, slots: list[Slot]) -> Iterator[str]:
        """Folders in the output that are no slots. A consumer would take them for some."""
        layout = self.layout
        if self.overtaken:
            return
        before = left_by(self.plan, layout.output.follows) if layout.output.follows else None
        prepared = before["wrote"] if before else {}
        names = {slot.name for slot in slots}
        above = {name[:at] for name in names if "/" in name for at, letter in enumerate(name) if letter == "/"}
        for parent in ["", *(f"{name}/" for name in above)]:
            for child in files.names_in(f"{layout.folder}/{parent}"):
                name = parent + child
                if name not in names and name not in above and child not in BOOKKEEPING:
                    path = f"{layout.folder}/{name}"
                    theirs = any((other + "/").startswith(path + "/") for other in layout.skip)
                    if not theirs and f"{layout.output.path}/{name}" not in prepared and os.path.isdir(path):
                        yield name

    def list_slots(self, run: Run, queue: Queue) -> None:
        layout, attic = self.layout, Attic(run)
        self.inputs.check()
        collections = [self._items(number) for number in range(len(layout.overs))]
        slots = combine(layout.spec, collections, self.choices.limit)
        self._check_fields(collections)
        for slot in slots if layout.skip else ():
            if (path := f"{layout.folder}/{slot.name}") in layout.skip:
                raise Failure(f"the slot of {slot.label} would take the place of {self.plan.shown(path)}")
        restart = self._restart_chain(run, attic)
        self._write_items(collections, attic)
        records = self.records.load()
        files.remove(index_path(self.plan, self.task.id))
        # Cleared now, not at the gather: an old slot `a` may be in the way of a new `a/1`, or of `A`.
        gone = set() if self.choices.limit is not None else records.keys() - {slot.name for slot in slots}
        for name in gone:
            self.remove_slot(name, records.pop(name), attic)
        if os.path.lexists(layout.folder) and not os.path.isdir(layout.folder):
            attic.take(layout.folder, "a folder belongs here")
        os.makedirs(layout.folder, exist_ok=True)
        for name in list(self._strays(slots)) if self.choices.limit is None else ():
            layout.place(name).clear(None, attic.take)
        if gone or self.records.untidy():
            self.records.settle(records)
        judged = self._judge(slots, records, restart=restart)
        stale = [(slot, record, reason) for slot, record, (action, reason) in judged if action == "run"]
        if stale:
            self.inputs.look()  # hashed here once, and not by each lane
        self.plan.save_digests()
        entries = (
            [s.name, s.key, s.label, [item.packed() for item in s.items], record, why] for s, record, why in stale
        )
        summary = {"slots": [(slot.name, slot.key) for slot in slots], "stale": [s.name for s, _, _ in stale]}
        queue.publish(entries, {**summary, "overtaken": bool(self.overtaken)})
        run.announce_map(self.task.id, len(slots), len(stale))

    def _check_fields(self, collections: list[list[Item]]) -> None:
        for over, items in zip(self.layout.overs, collections, strict=True):
            for item in items if over.columns and self.task.habits.strict_fields else ():
                for field in over.columns if item.kind == "json" else ():
                    if item.named(over, self.task).words(field) is None:
                        raise Failure(f"`{over.item}` has no field `{field}` in the item {item.label}")

    def _write_items(self, collections: list[list[Item]], attic: Attic) -> None:
        for over, items in zip(self.layout.overs, collections, strict=True):
            if over.items_folder:
                from .owned import Owned

                wanted = {f"{over.items_folder}/{item.slot}.json": item.file_bytes() for item in items}
                Owned(self.plan, over.items_folder, attic).write(wanted, prune=True)

    def remove_slot(self, name: str, record: Record, attic: Attic) -> None:
        from .scratch import Scratch

        (self.layout.place(name) if name else self.layout.whole).clear(record, attic.take)  # no name: it was no map
        files.remove(self.plan.log(self.task, name))
        Scratch(attic.run, self.task).discard(record.get("scratch", ""))
        self._prune_above(name)

    def _prune_above(self, name: str) -> None:
        while (name := os.path.dirname(name)) and files.remove_if_empty(f"{self.layout.folder}/{name}"):
            continue

    def work(self, run: Run, queue: Queue, batch: int | None) -> bool:
        policy = self.layout.spec.on_item_failure
        worker = None
        stopped = False
        for name, key, label, items, record, reason in queue.entries(batch):
            if worker is None:
                from .worker import Worker

                worker = Worker(run, self)
            unit = SlotUnit(self.layout, Slot(name, key, label, [Item(*item) for item in items]))
            record = worker.perform(unit, record, reason, droppable=policy == "drop")
            if record["state"] == "failed" and policy == "drop":
                unit.place.clear(record, worker.attic.take)
            elif record["state"] == "failed" and policy == "fail" and not run.keep_going:
                run.flag("halted")
                stopped = True
        if worker:
            worker.close()
        return not stopped

    def gather(self, run: Run, queue: Queue) -> Outcome:
        summary = queue.summary()
        if summary is None:
            raise Failure("its slots were not listed")
        recent = self.records.recent()
        states = {name: r["state"] for name in summary["stale"] if (r := recent.get(name)) and r.get("run") == run.id}
        del recent
        if self.records.untidy():
            self.records.settle(self.records.load())
        failed = {name for name, state in states.items() if state == "failed"}
        undone = len(summary["stale"]) - sum(state != "started" for state in states.values())
        total = len(summary["slots"])
        if undone or (failed and (self.layout.spec.on_item_failure != "drop" or len(failed) == total)):
            from .reporting import report_failure

            counts = [f"{len(failed):,} of {total:,} slots failed"] if failed else []
            counts += [f"{undone:,} of {total:,} slots did not run"] if undone else []
            report_failure(run, self.task.id, ", and ".join(counts), summary=True)
            return "failed"
        index = [entry for entry in summary["slots"] if entry[0] not in failed]
        for name in failed:  # not sooner: another lane may be making a slot beside it
            self._prune_above(name)
        files.replace(index_path(self.plan, self.task.id), encode(index).encode())
        if summary["overtaken"]:
            return "skipped"
        run.events.emit("complete", self.task.id, dropped=len(failed))
        return "ran"
