"""The tasks that share engine jobs. Every kind of map is listed, spread over lanes and gathered here."""

from __future__ import annotations

from ..disk.failure import Failure
from ..state.queue import Queue
from .step import FanOut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.run import Outcome, Run
    from .step import Step


class Pipeline:
    """`step` is that of its last task, whose job also runs the others."""

    def __init__(self, step: Step) -> None:
        self.step, self.task = step, step.task

    @property
    def _map(self) -> FanOut:
        assert isinstance(self.step, FanOut)
        return self.step

    def is_stale(self) -> bool:
        return self.step.predict({}, False).pending

    def run(self, run: Run) -> Outcome:
        """Do a pipeline with no axis, in this one job."""
        return self.step.run(run)

    def list_slots(self, run: Run) -> None:
        entries, listing = self._map.list_slots(run)
        total, stale = len(listing["slots"]), len(listing["stale"])
        if stale or not listing.get("unchanged"):
            run.events.emit("start", self.task.id, slots=total, stale=stale)
            run.announce(self.task.id, f"{stale:,} of {total:,} slots")
        if stale and (self.task.executor or self.task.secrets):
            from ..bodies.placement import prepare

            prepare(run, self.task)  # here, or each lane would report the same failure
        Queue(run, self.task).publish(entries, listing)

    def work(self, run: Run, batch: int | None) -> bool:
        """Run one batch, or as a lane all that can be claimed. Returns False if a failure must stop the run."""
        return self._map.work(run, Queue(run, self.task), batch)

    def gather(self, run: Run) -> Outcome:
        """Verify every slot: under the engine's `-k`, lanes that were stopped end as if all were well."""
        assert self.task.map
        listing = Queue(run, self.task).listing()
        if listing is None:
            raise Failure("its slots were not listed")
        latest, total = self._map.latest_records() if listing["stale"] else {}, len(listing["slots"])
        ran = [record for slot in listing["stale"] if (record := latest.get(slot)) and record.get("run") == run.id]
        failed = [record for record in ran if record["state"] == "failed"]
        undone = len(listing["stale"]) - sum(record["state"] != "started" for record in ran)
        if undone or (failed and (self.task.map.on_item_failure != "drop" or len(failed) == total)):
            self._map.report_shortfall(run, failed, undone, total)
            return "failed"
        self._map.close(run, listing, {record["slot"] for record in failed})
        if listing.get("unchanged"):
            return "skipped"
        run.events.emit("complete", self.task.id, dropped=len(failed))
        return "ran"
