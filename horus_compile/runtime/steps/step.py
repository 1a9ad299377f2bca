"""A task as the runtime handles it. Each kind of step foresees what it must do, and does it."""

from __future__ import annotations

from ..state.records import Records
from ..units.decision import missing_output
from ..units.inputs import Inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from horus_compile.ir import Task

    from ..outputs.output import Place
    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.queue import Queue
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..units.decision import Action


class SlotOutlook:
    __slots__ = ("action", "key", "label", "reason", "seconds", "slot")

    def __init__(self, slot: str, key: str, label: str, action: Action, reason: str, seconds: float | None) -> None:
        self.slot, self.key, self.label = slot, key, label
        self.action, self.reason = action, reason
        self.seconds = seconds  # that it took last time


class Outlook:
    """What the next run will do about a task."""

    def __init__(self, action: Action, reason: str, seconds: float | None = None) -> None:
        self.action, self.reason, self.seconds = action, reason, seconds
        self.slots: list[SlotOutlook] | None = None  # of a thorough look at a map whose collection is known
        self.doubtful = False  # a condition that cannot be told yet may leave it out

    @property
    def pending(self) -> bool:
        return self.action in ("run", "maybe")


class Step:
    def __init__(self, plan: Plan, task: Task, choices: Choices) -> None:
        self.plan, self.task, self.choices = plan, task, choices
        self.records = Records(plan.units_folder(task.id))
        self.inputs = Inputs(plan, task)

    def forced(self, *names: str) -> str:
        """Why the unit with these names (its slot, key and item) runs even if it is complete, or ""."""
        if self.task.always:
            return "skip_if_complete is false"
        wanted = self.choices.force.get(self.task.id)
        return "forced" if wanted is not None and (not wanted or any(name in wanted for name in names)) else ""

    def pending_among(self, earlier: Mapping[str, Outlook]) -> Collection[str]:
        return {
            link.task for link in self.task.links if link.task and link.task in earlier and earlier[link.task].pending
        }

    def lost_in(self, slot: Place, record: Record) -> str:
        """Why what a slot or a round wrote will no longer do, or ""."""
        return missing_output(slot.path, record["wrote"] or {".": ""}) or self.damage(slot, record, record["wrote"])

    def damage(self, place: Place, record: Record, wrote: Mapping[str, str]) -> str:
        """An output that differs is taken for one edited by hand, and kept, unless there is cause for doubt."""
        if "doubt" in record and not place.intact(wrote):
            return "its record is damaged"
        unsynced = self.plan.unsynced
        return "output lost when the machine went down" if unsynced and place.torn(wrote, unsynced) else ""

    def foresee(self, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
        """Writes nothing. Unless `thorough`, it may stop at the first unit that must run."""
        raise NotImplementedError

    def run(self, run: Run) -> Outcome:
        """Do the whole task in this job. It raises Failure, or reports a failure itself and returns `failed`."""
        raise NotImplementedError


class FanOut(Step):
    """A step whose slots are spread over jobs."""

    def list_slots(self, run: Run, queue: Queue) -> None:
        """Publish the slots that must run."""
        raise NotImplementedError

    def work(self, run: Run, queue: Queue, batch: int | None) -> bool:
        """Run one batch, or with None all that it can claim. False if a failure must stop the run."""
        raise NotImplementedError

    def gather(self, run: Run, queue: Queue) -> Outcome:
        raise NotImplementedError


def step_of(plan: Plan, task: Task, choices: Choices) -> Step:
    if task.body.kind == "typed":
        from .typed_pipeline import typed_step

        return typed_step(plan, task, choices)
    if task.map:
        from .maps import MapStep

        return MapStep(plan, task, choices)
    if task.loop:
        from .loops import LoopStep

        return LoopStep(plan, task, choices)
    from .tasks import TaskStep

    return TaskStep(plan, task, choices)
