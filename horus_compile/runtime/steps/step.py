"""A task as the runtime handles it. Each kind of step predicts what it must do, and does it."""

from __future__ import annotations

from ..outputs.attic import Attic
from ..outputs.places import Places
from ..outputs.results import Results
from ..state.reporting import report_failure
from ..units.inputs import Inputs
from .prediction import Prediction as Prediction
from .prediction import SlotPrediction as SlotPrediction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

    from horus_compile.ir import Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.queue import Entry, Fate, Listing, Queue
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..units.decision import Decision
    from .prediction import Need

    # Says why the first task of a chain must run for the sake of a later one, given what is predicted so far.
    ChainCheck = Callable[[Task, Mapping[str, Prediction]], Decision | None]


class Step:
    def __init__(self, plan: Plan, task: Task, choices: Choices, check_chain: ChainCheck) -> None:
        self.plan, self.task, self.choices, self.check_chain = plan, task, choices, check_chain
        self.records, self.inputs, self.places = plan.records(task), Inputs(plan, task), Places(plan, task)
        self.results = Results(self.places, self.records)

    def pending_among(self, earlier: Mapping[str, Prediction]) -> Collection[str]:
        """The tasks that this one waits for, and that may change what it reads."""
        pending = {
            link.task for link in self.task.links if link.task and link.task in earlier and earlier[link.task].pending
        }
        lasting = {port.source for port in self.task.inputs if not port.temp}
        return {name for name in pending if name in lasting or not earlier[name].remaking}

    def left_out_so_far(self, run: Run) -> dict[str, Prediction]:
        """What the first task of a chain knows of this run, when it predicts the others."""
        if not self.task.chain:
            return {}
        watched = [link.task for task_id in self.task.watch for link in self.plan.task(task_id).links if link.task]
        return {name: Prediction("left out", "") for name in watched if run.outcome(name) == "left out"}

    def shared_needs(self) -> Iterator[Need]:
        """The temporary outputs that each of its units takes whole."""
        for port in self.task.inputs:
            if port.temp and port.tracked and port.source:
                outputs = self.plan.task(port.source).outputs
                yield from ((port.source, output.id, None) for output in outputs if output.path == port.path)

    def has_results(self) -> bool:
        return any(record["wrote"] or record["state"] == "started" for record in self.records.each())

    def withdraw(self, run: Run) -> None:
        """Set aside all that it wrote, since a condition leaves it out."""
        attic = Attic(run)
        if count := sum(self.results.leave(record, attic) for record in self.records.load().values()):
            run.say(
                f"{self.task.id} is left out, so {count:,} of its results {'is' if count == 1 else 'are'} set aside"
            )
        self.records.settle({})

    def make_room(self, run: Run) -> None:
        """Set aside what later tasks have put in its folders, which it would not see in a fresh copy."""
        todo = run.todo() if self.task.inner else []
        for later in (self.plan.task(name) for name in self.task.inner if name in todo):
            results, attic = Results(Places(self.plan, later), self.plan.records(later)), Attic(run)
            for record in results.records.load().values():
                if results.set_aside(record, "in the way", attic):
                    results.records.forget(record)
            results.records.close()
            results.shelf.index.close()

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        """Writes nothing. Unless `thorough`, it may stop at the first unit that must run."""
        raise NotImplementedError

    def run(self, run: Run) -> Outcome:
        """Do the whole task in this job. It raises Failure, or reports a failure itself and returns `failed`."""
        raise NotImplementedError


def store_amended(plan: Plan, task: Task, amended: Iterable[Record]) -> None:
    """Rewrite records in place. They keep their serials, which the tasks that change their outputs know them by."""
    records = plan.records(task)
    records.settle(records.load() | {record["slot"]: record for record in amended})


class FanOut(Step):
    """A step with an axis. Its pipeline spreads its slots over jobs."""

    def list_slots(self, run: Run) -> tuple[Iterable[Entry], Listing]:
        """The slots that must run, and what gathering needs to know."""
        raise NotImplementedError

    def work(self, run: Run, queue: Queue, batch: int | None) -> bool:
        """Run one batch, or with None all that it can claim. Returns False if a failure must stop the run."""
        raise NotImplementedError

    def latest_records(self) -> Mapping[str, Record]:
        """At least the records that this run wrote. No lane is at work any more."""
        raise NotImplementedError

    def tidy(self) -> None:
        """Settle what the lanes have recorded."""

    def fates(self, run: Run, listing: Listing) -> tuple[dict[str, Fate], list[Record]]:
        """What became of the stale slots, and the records of those that failed."""
        latest = self.latest_records() if listing["stale"] else {}
        ran = [record for slot in listing["stale"] if (record := latest.get(slot)) and record.get("run") == run.id]
        fates: dict[str, Fate] = {
            r["slot"]: "failed" if r["state"] == "failed" else "ran" for r in ran if r["state"] != "started"
        }
        return fates, [record for record in ran if record["state"] == "failed"]

    def report_shortfall(self, run: Run, failed: list[Record], undone: int, total: int) -> None:
        """Say why the map as a whole has failed."""
        counts = [f"{len(failed):,} of {total:,} slots failed"] if failed else []
        counts += [f"{undone:,} of {total:,} slots did not run"] if undone else []
        report_failure(run, self.task.id, ", and ".join(counts), summary=True)

    def close(self, run: Run, listing: Listing, dropped: Collection[str]) -> None:
        """Release the slots to the tasks after it."""
        raise NotImplementedError
