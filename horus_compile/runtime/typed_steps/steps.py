"""The steps of a typed workflow. They start the user's Python only to list a collection and to make calls."""

from __future__ import annotations

import json
import os

from ..disk import files
from ..disk.failure import Failure
from ..state.reporting import report_failure
from ..steps.step import FanOut, Prediction, Step
from ..units.decision import COMPLETE
from .pipeline import marker
from .records import data_of, slot_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping

    from horus_compile.ir import Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.queue import Entry, Listing, Queue
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..steps.step import ChainCheck
    from .pipeline import TypedPipeline
    from .tasks import TypedTask

FAILURES_SHOWN = 20


class TypedStep(Step):
    def __init__(
        self, pipeline: TypedPipeline, plan: Plan, task: Task, choices: Choices, check_chain: ChainCheck
    ) -> None:
        super().__init__(plan, task, choices, check_chain)
        self.pipeline = pipeline

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        predictions = self.pipeline.predict(self.pending_among(earlier), thorough)
        return predictions.get(self.task.id) or Prediction("maybe", "a task before it may run")

    def run(self, run: Run) -> Outcome:
        pipeline, known = self.pipeline, self.pipeline.known()
        if not self.predict({}, False).pending:
            return "skipped"
        if not pipeline.tasks and (text := pipeline.result.remembered_text()) is not None:
            pipeline.result.write(run, known, text)
            return "ran"
        return pipeline.in_host(run, "task")


class TypedMap(TypedStep, FanOut):
    @property
    def map(self) -> TypedTask:
        return self.pipeline.tasks[self.task.id]

    def list_slots(self, run: Run) -> tuple[Iterable[Entry], Listing]:
        task, known = self.map, self.pipeline.known()
        parts = task.parts(known)
        items = task.items(known)
        if items is None:
            answer = f"{run.layout.queues}/{self.task.file}.items"
            if self.pipeline.in_host(run, "list", answer) == "failed":
                raise Failure("its items could not be listed")
            items = json.loads(files.read(answer) or b"")
        decided = list(task.decide_items(parts, items))
        pending = [each for each in decided if each[2] != COMPLETE]
        if not pending and task.decide_own(parts, known) == COMPLETE:
            return (), {"slots": [], "stale": [], "unchanged": True}
        task.open_map(run, parts, known, decided)
        # Without the texts in each item, which may be secrets: the queue is not private.
        entries: list[Entry] = [
            {
                "slot": slot_of(key),
                "key": key,
                "digest": digest,
                "record": record and {"serial": record["serial"], "data": {"made": data_of(record).get("made", {})}},
                "reason": reason,
            }
            for (key, digest, _), record, (action, reason) in pending
            if action == "run"
        ]
        slots, stale = [(slot_of(key), key) for key, _, _ in items], [entry["slot"] for entry in entries]
        return entries, {"slots": slots, "stale": stale, "restored": len(pending) - len(stale)}

    def work(self, run: Run, queue: Queue, batch: int | None) -> bool:
        # The first is claimed here, so that a lane with nothing to do starts no interpreter.
        for first in queue.claim() if batch is None else [batch]:
            try:
                succeeded = self.pipeline.in_host(run, "lane" if batch is None else "batch", str(first)) == "ran"
            except Failure as crash:
                self._blame_item(run, crash)
                succeeded = not self.map.node["fail_fast"]
            if not succeeded:
                recent = (record for record in self.map.records.recent_items() if record.get("run") == run.id)
                self.report_shortfall(run, [record for record in recent if record["state"] == "failed"], 0, 0)
                return False
        return True

    def _blame_item(self, run: Run, crash: Failure) -> None:
        """Fail the item during which this lane's process ended."""
        lane = os.path.basename(marker(run))
        cut = next((record for record in self.map.records.recent_items() if data_of(record).get("lane") == lane), None)
        if cut is None:
            raise crash
        slot, label = cut["slot"], cut.get("label", "")
        self.map.records.items = {slot: cut}
        self.map.records.write(slot, "failed", run=run.id, label=label, error=str(crash))
        report_failure(run, self.task.id, str(crash), slot, label, self.plan.layout.log(self.task.id, slot))

    def latest_records(self) -> Mapping[str, Record]:
        return self.map.records.items

    def report_shortfall(self, run: Run, failed: list[Record], undone: int, total: int) -> None:
        causes = [f"{record.get('label', '')}: {record['error']}" for record in failed[:FAILURES_SHOWN]]
        causes += [f"and {len(failed) - FAILURES_SHOWN:,} more"] if len(failed) > FAILURES_SHOWN else []
        causes += [f"{undone:,} items did not run"] if undone else []
        if causes:
            kind = "MappedTaskExecutionError"
            report_failure(run, self.task.id, f"{kind}: {'; '.join(causes)}", summary=True, type=kind)

    def close(self, run: Run, listing: Listing, dropped: Collection[str]) -> None:
        if not listing.get("unchanged"):
            self.map.close_map([key for _, key in listing["slots"]], run.id, {})
