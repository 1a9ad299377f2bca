"""A map's three steps: list the stale slots, run them, and gather."""

from __future__ import annotations

import os

from ..disk import files
from ..disk.failure import Failure
from ..items.listing import Item, chained_items, index_path, list_items
from ..outputs.attic import Attic
from ..outputs.chains import too_late
from ..outputs.scratch import Scratch
from ..scan.scan import left_out_before, stale_in_chain
from ..state.records import encode
from ..state.reporting import report_failure
from ..units.decision import COMPLETE
from .slot_decisions import SlotJudge
from .slot_unit import Layout, Slot, SlotUnit, combine
from .step import FanOut, Outlook, SlotOutlook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Over, Port, Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.queue import Queue
    from ..state.run import Outcome, Run
    from ..units.decision import Verdict

RESTART = "the tasks that change its folder in place start afresh"


class MapStep(FanOut):
    def __init__(self, plan: Plan, task: Task, choices: Choices) -> None:
        super().__init__(plan, task, choices)
        assert task.map
        self.spec, self.layout = task.map, Layout(plan, task, task.map)
        self.folder, self.index = self.layout.folder, index_path(plan, task.id)

    def foresee(self, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
        outlook = self._foresee_slots(earlier, thorough)
        if outlook.action != "run" and self.task.chain:
            verdict = stale_in_chain(self.plan, self.choices, self.task, earlier)
            outlook.action, outlook.reason = verdict or (outlook.action, outlook.reason)
        if outlook.pending and self.folder.overtaken:
            for slot in outlook.slots or ():
                if slot.action == "skip":
                    slot.action, slot.reason = outlook.action, RESTART
        return outlook

    def _foresee_slots(self, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
        if not thorough and not files.names_in(self.records.folder):
            return Outlook("run", "never ran")
        pending, collections, changing = self.pending_among(earlier), [], set()
        for over, port in zip(self.layout.overs, self.layout.ports, strict=True):
            before = earlier[port.source].slots if over.chained and port.source in pending and port.source else None
            if before is not None:
                path = self.plan.path(port.path)
                collections.append(chained_items(over, path, [[slot.slot, slot.key] for slot in before]))
                changing |= {f"{path}/{slot.slot}" for slot in before if slot.action != "skip"}
            elif any(writer in pending for writer in (port.source, *port.writers)):
                has_run = any(self.records.each())
                return Outlook("maybe", f"input `{port.id}` may change") if has_run else Outlook("run", "never ran")
            else:
                collections.append(self._items(over, port))
        slots = combine(self.spec, collections, self.choices.limit)
        judge = SlotJudge(self, slots, pending, changing)
        verdicts: dict[str, Verdict] = {}
        seconds = {}
        for slot, record, (action, reason) in judge.verdicts():
            if action == "run" and not thorough:
                return Outlook(action, reason)
            if action != "skip":
                verdicts[slot.name] = action, reason
            if thorough and record:
                seconds[slot.name] = record.get("seconds")
        in_order = [verdicts[slot.name] for slot in slots if slot.name in verdicts] if verdicts else []
        if not in_order and (reason := self._ungathered(judge)):
            in_order = [("run", reason)]
        outlook = Outlook(*max(in_order, key=lambda verdict: verdict[0] == "run", default=COMPLETE))
        outlook.slots = [
            SlotOutlook(slot.name, slot.key, slot.label, *verdicts.get(slot.name, COMPLETE), seconds.get(slot.name))
            for slot in (slots if thorough else ())
        ]
        return outlook

    def _items(self, over: Over, port: Port) -> list[Item]:
        return list_items(self.plan, over, port, self.inputs.require(port))

    def _ungathered(self, judge: SlotJudge) -> str:
        """Why a map whose slots are all complete must still be visited, or ""."""
        if self.choices.limit is None and (judge.gone or any(self.folder.strays(judge.slots))):
            return "it has slots to clear away"
        if not os.path.isdir(self.folder.path):
            return "output deleted"
        index = encode([(slot.name, slot.key) for slot in judge.slots.values()]).encode()
        return "" if files.read(self.index) == index else "its slots are not gathered"

    def list_slots(self, run: Run, queue: Queue) -> None:
        folder, attic = self.folder, Attic(run)
        self.inputs.check()
        collections = list(map(self._items, self.layout.overs, self.layout.ports))
        slots = combine(self.spec, collections, self.choices.limit)
        self._check_fields(collections)
        for slot in slots if folder.skip else ():
            if (path := f"{folder.path}/{slot.name}") in folder.skip:
                raise Failure(f"the slot of {slot.label} would take the place of {self.plan.shown(path)}")
        restart = self._restart_chain(run, attic)
        self._write_items(collections, attic)
        files.remove(self.index)
        judge = SlotJudge(self, slots, restart=restart)
        stale = judge.stale()
        if self._clear_others(judge, attic):
            stale = judge.stale()  # an old slot may have lain inside one that stays
        if stale:
            self.inputs.look()  # hashed here once, and not by each lane
        self.plan.save_digests()
        entries = ([slot.packed(), record, reason] for slot, record, reason in stale)
        summary = {"slots": [(slot.name, slot.key) for slot in slots], "stale": [slot.name for slot, _, _ in stale]}
        queue.publish(entries, {**summary, "overtaken": bool(folder.overtaken)})
        run.announce_map(self.task.id, len(slots), len(stale))

    def _check_fields(self, collections: list[list[Item]]) -> None:
        for over, items in zip(self.layout.overs, collections, strict=True):
            for item in items if over.columns and self.task.dialect.strict_fields else ():
                for field in over.columns if item.kind == "json" else ():
                    if item.named(over, self.task).words(field) is None:
                        raise Failure(f"`{over.item}` has no field `{field}` in the item {item.label}")

    def _restart_chain(self, run: Run, attic: Attic) -> str:
        """Take the folder back from the tasks that changed it, if any of the chain is stale. Returns the reason."""
        if not self.folder.overtaken or not self.foresee(left_out_before(run, self.task), False).pending:
            return ""
        if self.folder.port.follows:
            raise Failure(too_late(self.folder.port.follows))
        self.folder.take_back(attic.take)
        return RESTART

    def _write_items(self, collections: list[list[Item]], attic: Attic) -> None:
        for over, items in zip(self.layout.overs, collections, strict=True):
            if over.items_folder:
                from ..outputs.owned import Owned

                wanted = {f"{over.items_folder}/{item.slot}.json": item.file_bytes() for item in items}
                Owned(self.plan, over.items_folder, attic).write(wanted, prune=True)

    def _clear_others(self, judge: SlotJudge, attic: Attic) -> bool:
        """Returns whether any slot has gone. It cannot wait for the gather: an old `a` is in the way of a new `a/1`."""
        folder, whole = self.folder, self.choices.limit is None
        gone = judge.gone if whole else {}
        for name, record in gone.items():
            folder.place(name).clear(record, attic.take)
            folder.prune_above(name)
            files.remove(self.plan.log(self.task, name))
            Scratch(attic.run, self.task).discard(record.get("scratch", ""))
        if os.path.lexists(folder.path) and not os.path.isdir(folder.path):
            attic.take(folder.path, "a folder belongs here")
        os.makedirs(folder.path, exist_ok=True)
        for name in list(folder.strays(judge.slots)) if whole else ():
            folder.place(name).clear(None, attic.take)
        if gone or self.records.untidy():
            self.records.settle({name: record for name, record in self.records.load().items() if name not in gone})
        return bool(gone)

    def work(self, run: Run, queue: Queue, batch: int | None) -> bool:
        policy = self.spec.on_item_failure
        worker = None
        stopped = False
        for packed, record, reason in queue.entries(batch):
            if worker is None:
                from ..units.worker import Worker

                worker = Worker(run, self)
            unit = SlotUnit(self.layout, Slot.unpacked(*packed))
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
        states = self._states_in(run, summary["stale"])
        failed = {name for name, state in states.items() if state == "failed"}
        undone = len(summary["stale"]) - sum(state != "started" for state in states.values())
        total = len(summary["slots"])
        if undone or (failed and (self.spec.on_item_failure != "drop" or len(failed) == total)):
            counts = [f"{len(failed):,} of {total:,} slots failed"] if failed else []
            counts += [f"{undone:,} of {total:,} slots did not run"] if undone else []
            report_failure(run, self.task.id, ", and ".join(counts), summary=True)
            return "failed"
        for name in failed:  # not sooner: another lane may be making a slot beside it
            self.folder.prune_above(name)
        files.replace(self.index, encode([entry for entry in summary["slots"] if entry[0] not in failed]).encode())
        if summary["overtaken"]:
            return "skipped"
        run.events.emit("complete", self.task.id, dropped=len(failed))
        return "ran"

    def _states_in(self, run: Run, slots: list[str]) -> dict[str, str]:
        """Of those slots that this run got to. The lanes have ended, so their journals can be settled."""
        if self.records.untidy():
            self.records.settle(records := self.records.load())
        else:
            records = self.records.recent()
        return {name: record["state"] for name in slots if (record := records.get(name, {})).get("run") == run.id}
