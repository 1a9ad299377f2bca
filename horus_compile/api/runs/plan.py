"""The dry run: what the next run will do, why, and how long it may take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Unpack

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.plans import current_plan
from horus_compile.api.documents.roster import Roster
from horus_compile.api.runs.choices import choose
from horus_compile.runtime.engines.supervision import lanes_for
from horus_compile.runtime.state.pools import pool_sizes
from horus_compile.runtime.state.records import Records
from horus_compile.runtime.units.decision import UNFINISHED

if TYPE_CHECKING:
    from horus_compile.api.documents.document import PathLike
    from horus_compile.api.runs.choices import Work
    from horus_compile.runtime.state.choices import Choices
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.step import Outlook, SlotOutlook


class Estimate(NamedTuple):
    seconds: float  # for what will run
    longest: float  # if all that may run does
    untimed: list[str]  # tasks that it leaves out, for want of an earlier timing


class Forecast:
    """`outlooks` has each task that the run would visit, in running order, with the slots that are known."""

    def __init__(self, plan: Plan, choices: Choices) -> None:
        self.plan, self.choices, self.roster = plan, choices, Roster(plan)
        self.outlooks, self.chore = self.roster.survey(choices)

    def units(self) -> Iterator[dict[str, str]]:
        """A map stands for itself only while its collection is not known."""
        for task, outlook in self.outlooks.items():
            if outlook.slots is None:
                action = "skip" if outlook.action == "left out" else outlook.action
                yield {"id": task, "task": task, "action": action, "reason": outlook.reason}
            for slot in outlook.slots or ():
                name = self.roster.unit_id(task, slot.slot)
                unit = {"id": name, "task": task, "action": slot.action, "reason": slot.reason}
                yield unit | {"item": slot.label} if slot.label != slot.slot else unit

    def counts(self, task: str) -> Counter[str]:
        """A task's units, by action."""
        outlook = self.outlooks[task]
        return Counter([outlook.action] if outlook.slots is None else [slot.action for slot in outlook.slots])

    @cached_property
    def estimate(self) -> Estimate | None:
        """None if nothing that is to run has been timed."""
        timings = {task: self._timings(task, outlook) for task, outlook in self.outlooks.items() if outlook.pending}
        timed = {task: units for task, units in timings.items() if units is not None}
        if not any(timed.values()):
            return None
        untimed = [task for task in timings if task not in timed]
        return Estimate(self._span(timed, ("run",)), self._span(timed, ("run", "maybe")), untimed)

    def _timings(self, task: str, outlook: Outlook) -> list[tuple[str, float]] | None:
        """Each pending unit's action and seconds. One that has not finished before counts as its siblings' mean."""
        listed: Sequence[Outlook | SlotOutlook] = outlook.slots or [outlook]
        units = [(unit.action, _to_finish(unit.reason, unit.seconds)) for unit in listed]
        if outlook.slots is None and self.roster.parts_of(task):
            records = list(Records(self.plan.units_folder(task)).load().values())[: self.choices.limit]
            units = [(outlook.action, record.get("seconds")) for record in records if record["state"] == "complete"]
        known = [seconds for _, seconds in units if seconds is not None]
        if not known:
            return [] if outlook.slots == [] else None
        mean = sum(known) / len(known)
        return [(action, mean if seconds is None else seconds) for action, seconds in units if action != "skip"]

    def _span(self, timings: dict[str, list[tuple[str, float]]], actions: tuple[str, ...]) -> float:
        """The longest chain of tasks, or all the work spread over the cores, whichever takes longer."""
        if self.roster.inner:
            return sum(seconds for units in timings.values() for action, seconds in units if action in actions)
        jobs, pools = self.choices.jobs, pool_sizes(self.plan, self.choices, timings)
        ends: dict[str | None, float] = {}
        work = 0.0
        for task in map(self.plan.task, self.outlooks):
            seconds = [seconds for action, seconds in timings.get(task.id, ()) if action in actions]
            lanes = lanes_for(task, jobs, pools) if task.map else 1
            if task.map and task.slurm:  # as if the cluster had room for all
                lanes = task.map.max_concurrency or task.slurm.max_parallel or len(seconds) or 1
            start = max((ends.get(link.task, 0.0) for link in task.links), default=0.0)
            ends[task.id] = start + max([sum(seconds) / lanes, *seconds])
            work += 0 if task.slurm else sum(seconds) * min(task.resources.cpus or 1, jobs)
        return max(work / min(jobs, self.plan.outline.max_concurrency or jobs), *ends.values())

    def as_json(self) -> dict[str, object]:
        estimate = self.estimate
        tasks = [
            {"id": task, "action": outlook.action, "reason": outlook.reason}
            | ({} if outlook.slots is None else {"slots": len(outlook.slots)})
            for task, outlook in self.outlooks.items()
        ]
        return {"units": list(self.units()), "tasks": tasks, "estimate": estimate and estimate._asdict()}


def _to_finish(reason: str, seconds: float | None) -> float | None:
    """How soon a body failed says nothing of how long it takes."""
    return None if reason.startswith(UNFINISHED["failed"]) else seconds


def plan_workflow(document: Document | PathLike, **work: Unpack[Work]) -> Forecast:
    """What `run_workflow` would do with the same keywords. Runs no body, and writes nothing."""
    plan = current_plan(Document.of(document))
    return Forecast(plan, choose(plan, **work))
