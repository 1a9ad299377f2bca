"""The dry run: what the next run will do, why, and how long it may take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Unpack

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import unit_noun
from horus_compile.api.documents.plans import current_plan
from horus_compile.api.documents.predictions import predict_tasks
from horus_compile.api.runs.choices import choose
from horus_compile.runtime.state.pools import bodies_at_once, pool_sizes
from horus_compile.runtime.state.records import Records

if TYPE_CHECKING:
    from horus_compile.api.documents.document import PathLike
    from horus_compile.api.runs.choices import Work
    from horus_compile.runtime.state.choices import Choices
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.prediction import Prediction, UnitPrediction


class Estimate(NamedTuple):
    seconds: float  # for what will run
    longest: float  # if all that may run does
    untimed: list[str]  # tasks that it leaves out, for want of an earlier timing


class Forecast:
    """`predictions` has each task that the run would visit, in running order, with the slots that are known."""

    def __init__(self, plan: Plan, choices: Choices) -> None:
        self.plan, self.choices = plan, choices
        self.predictions, self.chore = predict_tasks(self.plan, choices)

    def units(self) -> Iterator[dict[str, str]]:
        """Each unit with its action and reason. A map stands for its slots while its collection is not known."""
        for task, prediction in self.predictions.items():
            if prediction.slots is None:
                action = "skip" if prediction.action in ("left out", "wait") else prediction.action
                yield {"id": task, "task": task, "action": action, "reason": prediction.reason}
            for slot in prediction.slots or ():
                name = self.plan.unit_id(task, slot.slot)
                unit = {"id": name, "task": task, "action": slot.action, "reason": slot.reason}
                yield unit | {"item": slot.label} if slot.label != slot.slot else unit

    def counts(self, task: str) -> Counter[str]:
        """A task's units, by action."""
        prediction = self.predictions[task]
        return Counter([prediction.action] if prediction.slots is None else [slot.action for slot in prediction.slots])

    @cached_property
    def estimate(self) -> Estimate | None:
        """How long the run may take, or None if nothing that is to run has been timed."""
        timings = {
            task: self._timings(task, prediction) for task, prediction in self.predictions.items() if prediction.pending
        }
        timed = {task: units for task, units in timings.items() if units is not None}
        if not any(timed.values()):
            return None
        untimed = [task for task in timings if task not in timed]
        return Estimate(self._span(timed, ("run",)), self._span(timed, ("run", "maybe")), untimed)

    def _timings(self, task: str, prediction: Prediction) -> list[tuple[str, float]] | None:
        """Each pending unit's action and seconds. One that has not finished before counts as its siblings' mean."""
        if prediction.action in ("restore", "left out"):
            return []
        listed: Sequence[UnitPrediction] = prediction.slots or [prediction]
        # How soon a body failed says nothing of how long it takes.
        units = [(unit.action, None if unit.failed else unit.seconds) for unit in listed]
        if prediction.slots is None and unit_noun(self.plan, task):
            records = list(Records(self.plan.layout.units(task)).load().values())[: self.choices.limit]
            units = [(prediction.action, record.get("seconds")) for record in records if record["state"] == "complete"]
        known = [seconds for _, seconds in units if seconds is not None]
        if not known:
            return [] if prediction.slots == [] else None
        mean = sum(known) / len(known)
        return [(action, mean if seconds is None else seconds) for action, seconds in units if action != "skip"]

    def _span(self, timings: dict[str, list[tuple[str, float]]], actions: tuple[str, ...]) -> float:
        """The longest chain of tasks, or all the work spread over the cores, whichever takes longer."""
        if self.plan.in_one_process:
            return sum(seconds for units in timings.values() for action, seconds in units if action in actions)
        jobs, pools = self.choices.jobs, pool_sizes(self.plan, self.choices, timings)
        ends: dict[str | None, float] = {}
        work = 0.0
        for task in map(self.plan.task, self.predictions):
            seconds = [seconds for action, seconds in timings.get(task.id, ()) if action in actions]
            lanes = bodies_at_once(task, jobs, pools) if task.map else 1
            start = max((ends.get(link.task, 0.0) for link in task.links), default=0.0)
            ends[task.id] = start + max([sum(seconds) / lanes, *seconds])
            work += 0 if task.slurm else sum(seconds) * min(task.resources.cpus or 1, jobs)
        return max(work / min(jobs, self.plan.outline.max_concurrency or jobs), *ends.values())

    def as_json(self) -> dict[str, object]:
        estimate = self.estimate
        tasks = [
            {"id": task, "action": prediction.action, "reason": prediction.reason}
            | ({"set_aside": prediction.leaving} if prediction.leaving else {})
            | ({} if prediction.slots is None else {"slots": len(prediction.slots)})
            for task, prediction in self.predictions.items()
        ]
        return {"units": list(self.units()), "tasks": tasks, "estimate": estimate and estimate._asdict()}


def plan_workflow(document: Document | PathLike, **work: Unpack[Work]) -> Forecast:
    """What `run_workflow` would do with the same keywords. Runs no body, and writes nothing."""
    plan = current_plan(Document.of(document))
    return Forecast(plan, choose(plan, **work))
