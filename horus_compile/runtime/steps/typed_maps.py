"""A typed map with a rule of its own: list the stale items, run them in lanes, and gather."""

from __future__ import annotations

import json
import os
from functools import cached_property

from ..disk import files
from ..disk.failure import Failure
from ..units.decision import COMPLETE
from .step import FanOut
from .typed_pipeline import TypedStep, marker
from .typed_records import slot_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ..state.queue import Queue
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from .typed_tasks import Units

FAILURES_SHOWN = 20


class TypedMap(TypedStep, FanOut):
    @cached_property
    def map(self) -> Units:
        return next(iter(self.units.values()))

    def list_slots(self, run: Run, queue: Queue) -> None:
        units, known = self.map, self.known()
        parts = units.parts(known)
        items = units.items(known)
        if items is None:
            if self.in_python(run, "list", f"{queue.base}.items") == "failed":
                raise Failure("its items could not be listed")
            items = json.loads(files.read(f"{queue.base}.items") or b"")
        stale = [(item, record, why) for item, record, (action, why) in units.judge(parts, items) if action == "run"]
        if not stale and units.own_verdict(parts, known) == COMPLETE:
            queue.publish((), "skipped")
            return
        before = units.open_map(parts, known, items, run.id)
        ran = [slot_of(item[0]) for item, _, _ in stale]
        # Without the texts in each item, which may be secrets: the queue is not private.
        entries = ([*item[:2], record["serial"] if record else 0, why] for item, record, why in stale)
        queue.publish(entries, {"keys": [item[0] for item in items], "ran": ran, "before": before})
        run.announce_map(self.task.id, len(items), len(stale))

    def work(self, run: Run, queue: Queue, batch: int | None) -> bool:
        # Claimed here, so that a lane with nothing to do starts no interpreter.
        for first in queue.claim() if batch is None else [batch]:
            try:
                succeeded = self.in_python(run, "lane" if batch is None else "batch", str(first)) == "ran"
            except Failure as crash:
                self._blame_item(run, crash)
                succeeded = not self.map.node["fail_fast"]
            if not succeeded:
                self._report_items(run, self.map.records.recent_items())
                return False
        return True

    def _blame_item(self, run: Run, crash: Failure) -> None:
        """Fail the item during which this lane's process ended."""
        from ..state.reporting import report_failure

        lane = {"lane": os.path.basename(marker(run))}
        cut = next((record for record in self.map.records.recent_items() if record.get("data") == lane), None)
        if cut is None:
            raise crash
        slot, label = cut["slot"], cut.get("label", "")
        self.map.records.items = {slot: cut}
        self.map.records.write(slot, "failed", run=run.id, label=label, error=str(crash))
        report_failure(run, self.task.id, str(crash), slot, label, self.plan.log(self.task, slot))

    def gather(self, run: Run, queue: Queue) -> Outcome:
        units, summary = self.map, queue.summary()
        if summary is None or summary == "skipped":
            return "skipped" if summary else "failed"
        records = [record for slot in summary["ran"] if (record := units.records.items.get(slot))]
        states = [record["state"] for record in records if record.get("run") == run.id]
        if states.count("complete") < len(summary["ran"]):
            self._report_items(run, records, len(summary["ran"]) - states.count("complete") - states.count("failed"))
            return "failed"
        units.close_map(summary["keys"], summary["ran"], summary["before"], run.id)
        run.events.emit("complete", self.task.id, dropped=0)
        return "ran"

    def _report_items(self, run: Run, records: Iterable[Record], undone: int = 0) -> None:
        from ..state.reporting import report_failure

        failed = [record for record in records if record["state"] == "failed" and record.get("run") == run.id]
        causes = [f"{record.get('label', '')}: {record['error']}" for record in failed[:FAILURES_SHOWN]]
        causes += [f"and {len(failed) - FAILURES_SHOWN:,} more"] if len(failed) > FAILURES_SHOWN else []
        causes += [f"{undone:,} items did not run"] if undone else []
        if causes:
            kind = "MappedTaskExecutionError"
            report_failure(run, self.task.id, f"{kind}: {'; '.join(causes)}", summary=True, type=kind)
