"""A task as the runtime handles it. Each kind of step predicts what it must do, and does it."""

from __future__ import annotations

from ..outputs.output import is_missing
from ..state.records import Records
from ..state.reporting import report_failure
from ..units.decision import DAMAGED
from ..units.inputs import Inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping

    from horus_compile.ir import Task

    from ..outputs.output import Output
    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.queue import Entry, Listing, Queue
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..units.decision import Action, Decision

    # Says why the first task of a chain must run for the sake of a later one, given what is predicted so far.
    ChainCheck = Callable[[Task, Mapping[str, "Prediction"]], Decision | None]


class Prediction:
    """What the next run will do about a task or one of its slots. `record` is from the unit's last run."""

    __slots__ = ("action", "doubtful", "failed", "reason", "seconds", "slots")

    def __init__(self, action: Action, reason: str, record: Record | None = None) -> None:
        self.action, self.reason = action, reason
        self.seconds = record.get("seconds") if record else None
        self.failed = record is not None and record["state"] == "failed"
        self.slots: list[SlotPrediction] | None = None  # after a thorough scan of a map whose collection is known
        self.doubtful = False  # a condition that cannot be told yet may leave it out

    @property
    def pending(self) -> bool:
        return self.action in ("run", "maybe")


class SlotPrediction(Prediction):
    __slots__ = ("key", "label", "slot")

    def __init__(self, slot: str, key: str, label: str, decision: Decision, record: Record | None) -> None:
        super().__init__(*decision, record)
        self.slot, self.key, self.label = slot, key, label


class Step:
    def __init__(self, plan: Plan, task: Task, choices: Choices, check_chain: ChainCheck) -> None:
        self.plan, self.task, self.choices, self.check_chain = plan, task, choices, check_chain
        self.records = Records(plan.layout.units(task.id))
        self.inputs = Inputs(plan, task)

    def forced(self, *names: str) -> str | None:
        """Why the unit with these names (its slot, key and item) runs even if it is complete."""
        if self.task.always:
            return "skip_if_complete is false"
        return "forced" if self.choices.forces(self.task.id, *names) else None

    def pending_among(self, earlier: Mapping[str, Prediction]) -> Collection[str]:
        """The tasks that this one waits for, and that may run."""
        return {
            link.task for link in self.task.links if link.task and link.task in earlier and earlier[link.task].pending
        }

    def left_out_so_far(self, run: Run) -> dict[str, Prediction]:
        """What the first task of a chain knows of this run, when it predicts the others."""
        if not self.task.chain:
            return {}
        watched = [link.task for task_id in self.task.watch for link in self.plan.task(task_id).links if link.task]
        return {name: Prediction("left out", "") for name in watched if run.outcome(name) == "left out"}

    def lost_in(self, folder: Output, record: Record) -> str | None:
        """Why what a slot or a round wrote will no longer do."""
        if is_missing(folder.path, record["wrote"] or {".": ""}):
            return "output deleted"
        return self.damage(folder, record, record["wrote"])

    def damage(self, output: Output, record: Record, wrote: Mapping[str, str]) -> str | None:
        """Why an output cannot be trusted. Without cause for doubt, one that differs counts as edited by hand."""
        if "doubt" in record and not output.intact(wrote):
            return DAMAGED
        unsynced = self.plan.unsynced
        return "output lost when the machine went down" if unsynced and output.torn(wrote, unsynced) else None

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        """Writes nothing. Unless `thorough`, it may stop at the first unit that must run."""
        raise NotImplementedError

    def run(self, run: Run) -> Outcome:
        """Do the whole task in this job. It raises Failure, or reports a failure itself and returns `failed`."""
        raise NotImplementedError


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

    def report_shortfall(self, run: Run, failed: list[Record], undone: int, total: int) -> None:
        """Say why the map as a whole has failed."""
        counts = [f"{len(failed):,} of {total:,} slots failed"] if failed else []
        counts += [f"{undone:,} of {total:,} slots did not run"] if undone else []
        report_failure(run, self.task.id, ", and ".join(counts), summary=True)

    def close(self, run: Run, listing: Listing, dropped: Collection[str]) -> None:
        """Release the slots to the tasks after it."""
        raise NotImplementedError
