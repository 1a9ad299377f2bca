"""The tasks that share engine jobs. Every kind of map is listed, spread over lanes and gathered here."""

from __future__ import annotations

from ..disk.failure import Failure, describe
from ..state.fates import COMPLETE, publish_shortfall
from ..state.locks import Lock
from ..state.queue import Queue
from ..state.reporting import report_failure
from .step import FanOut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from horus_compile.ir import Task

    from ..state.queue import Entry, Listing
    from ..state.run import Outcome, Run
    from .map_listing import MapListing, Stale
    from .prediction import Prediction
    from .step import Step


MANY_SLOTS = 500


class Pipeline:
    """`task` is the one that a job names: any task of the pipeline, and for listing and for lanes the first."""

    def __init__(self, task: Task, step_of: Callable[[Task], Step]) -> None:
        self.task, self.step_of, self.step = task, step_of, step_of(task)

    @property
    def _map(self) -> FanOut:
        assert isinstance(self.step, FanOut)
        return self.step

    def is_stale(self) -> bool:
        return self.step.predict({}, False).pending

    def run(self, run: Run) -> Outcome:
        """Do a pipeline with no axis, in this one job."""
        return self.step.run(run)

    def list_slots(self, run: Run, admit: Callable[[Task], bool]) -> bool:
        """`admit` tells whether a map takes part. Returns False if a failure must stop the run."""
        if self.task.body.kind == "typed":
            if admit(self.task):
                entries, listing = self._map.list_slots(run)
                self._open(run, self.task, listing)
                Queue(run, self.task).publish(entries)
            return True
        from .map_listing import MapListing

        listings: list[MapListing] = []
        earlier: dict[str, Prediction] = {}
        members = run.plan.fused_with(self.task, run.todo())
        if any(task.neighbours for task in members):
            Lock(run.plan, "listing").take(float("inf"))  # until this job ends
        for task in members:
            try:
                if not admit(task):
                    continue
                one = MapListing(run, self.step if task is self.task else self.step_of(task), earlier)  # type: ignore[arg-type]
                earlier[task.id] = one.arrange()
                self._open(run, task, one.listing())
            except (Failure, OSError) as error:
                report_failure(run, task.id, describe(error))
                run.mark(task.id, "failed")
                if not run.keep_going:
                    return False
            else:
                listings.append(one)
        if any(one.task.reads_temps or set(one.task.takers) - set(self.task.fused) for one in listings):
            for one in listings:
                one.evaluation.sources.save_snapshots(run)
        run.plan.save_digests()
        Queue(run, self.task).publish(_rows(run, listings))
        return True

    def _open(self, run: Run, task: Task, listing: Listing) -> None:
        total, stale = len(listing["slots"]), len(listing["stale"])
        if stale and (task.executor or task.secrets):
            from ..bodies.placement import prepare

            prepare(run, task)  # here, or each lane would report the same failure
        if stale or not listing.get("unchanged"):
            stuck = [fate for slot, fate in listing.get("fates", {}).items() if slot]
            counts: dict[str, Any] = {
                "restored": listing.get("restored", 0),
                "held": stuck.count("held back"),
                "waiting": stuck.count("waiting"),
            }
            run.events.emit("start", task.id, slots=total, stale=stale, **counts)
        if stale > max(MANY_SLOTS, total / 2) and task.body.kind != "typed":
            run.flag("bulky")
        if stale:
            run.announce(task.id, f"{stale:,} of {total:,} slots")
        Queue(run, task).publish_listing(listing)

    def work(self, run: Run, batch: int | None) -> bool:
        """Run one batch, or as a lane all that can be claimed. Returns False if a failure must stop the run."""
        queue = Queue(run, self.task)
        if self.task.body.kind == "typed":
            return self._map.work(run, queue, batch)
        if not len(queue):
            return True
        from .lanes import Lane

        return Lane(run, self.task, self.step_of, batch).work()

    def gather(self, run: Run) -> Outcome:
        """Verify every slot: under the engine's `-k`, lanes that were stopped end as if all were well."""
        assert self.task.map
        queue, policy = Queue(run, self.task), self.task.map.on_item_failure
        if len(queue):
            self._map.tidy()  # before the listing takes its share of the memory
        listing = queue.listing()
        if listing is None:
            raise Failure("its slots were not listed")
        fates, failed = self._map.fates(run, listing)
        undone = [slot for slot in listing["stale"] if slot not in fates]
        short = {slot: fate for slot, fate in fates.items() if fate not in COMPLETE}
        short |= listing.get("fates", {}) | dict.fromkeys(undone, "held back")
        publish_shortfall(run, self.task.id, short)
        kinds, total = list(short.values()), len(listing["slots"])
        all_dropped = failed and len(failed) == total - kinds.count("left out")
        if undone or "failed" in kinds or all_dropped:
            self._map.report_shortfall(run, failed, len(undone), total)
            goes_on = self.task.body.kind != "typed" and (run.keep_going or (policy == "collect_all" and not undone))
            return "partial" if goes_on and (undone or "failed" in kinds) else "failed"
        if "held back" in kinds or ("waiting" in kinds and run.choices.where):
            run.events.emit("skip", self.task.id, reason="held back" if "held back" in kinds else "waiting")
            return "partial"
        self._map.close(run, listing, short.keys())
        if listing.get("unchanged"):
            return "skipped"
        run.events.emit("complete", self.task.id, dropped=len(failed))
        return "ran"


def _rows(run: Run, listings: list[MapListing]) -> Iterator[Entry]:
    """Each row with the units that it has to go through. Those that an earlier run took furthest go first."""
    stale = [{each[0].ident: each for each in one.stale} for one in listings[1:]]
    firsts = {each[0].ident for each in listings[0].stale} if stale else set()

    def rows_from(stage: int) -> Iterator[list[tuple[MapListing, Stale]]]:
        """Those whose first unit is of this stage."""
        for each in listings[stage].stale:
            ident = each[0].ident
            if not stage or not (ident in firsts or any(ident in earlier for earlier in stale[: stage - 1])):
                later = zip(listings[stage + 1 :], stale[stage:], strict=True)
                yield [(listings[stage], each), *((one, units[ident]) for one, units in later if ident in units)]

    here = {one.task.id: one for one in listings}
    live = {
        name: {slot.ident for slot in one.decisions.slots.values()}
        for name, one in here.items()
        if one.task.reads_temps
    }
    for members in (members for stage in reversed(range(len(listings))) for members in rows_from(stage)):
        units, ident = {one.task.id: one.entry(*each) for one, each in members}, members[0][1][0].ident
        first = next(iter(units.values()))
        row: Entry = {"slot": first["slot"], "label": first["label"], "units": units}
        if live and not run.choices.keep_temp:
            for name in units:
                ours = [
                    port.id
                    for port in here[name].task.outputs
                    if port.readers
                    and all(
                        reader in units or (reader in live and ident not in live[reader]) for reader in port.readers
                    )
                ]
                if ours:
                    row.setdefault("temps", {})[name] = ours
        yield row
