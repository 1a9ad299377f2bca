"""The read-only scan that tells which tasks a run must visit."""

from __future__ import annotations

from ..disk.failure import Failure, describe
from ..steps.step import Outlook, step_of
from ..units.decision import COMPLETE
from .conditions import takes_part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.run import Run
    from ..units.decision import Verdict


class Survey:
    """`todo` is the stale tasks and all that comes after them. Each of their jobs decides again for itself.

    A `thorough` survey also looks at the tasks after stale ones, and at every slot.
    """

    def __init__(self, plan: Plan, choices: Choices, thorough: bool = False) -> None:
        self.outlooks: dict[str, Outlook] = {}
        todo: dict[str, None] = {}
        for task in map(plan.task, needed(plan, choices.goals)):
            waits = any(link.task in todo for link in task.links)
            if thorough or not waits:
                self.outlooks[task.id] = foresee(plan, task, choices, self.outlooks, thorough)
                plan.unload_digests(task)
            if waits or self.outlooks[task.id].pending:
                todo[task.id] = None
        self.todo = list(todo)
        self.left_out = [name for name, outlook in self.outlooks.items() if outlook.action == "left out"]


def needed(plan: Plan, goals: list[str]) -> list[str]:
    """The goals and all that they wait for, in running order."""
    if not goals:
        return plan.outline.tasks
    wanted: set[str | None] = set(goals)
    for task_id in reversed(plan.outline.tasks):
        if task_id in wanted:
            wanted.update(link.task for link in plan.task(task_id).links)
    return [task_id for task_id in plan.outline.tasks if task_id in wanted]


def foresee(plan: Plan, task: Task, choices: Choices, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
    def present(name: str) -> bool | None:
        return name not in earlier or (None if earlier[name].doubtful else earlier[name].action != "left out")

    taking_part: bool | None = True
    try:
        taking_part = takes_part(plan, task, present, lambda name: name in earlier and earlier[name].pending)
        if taking_part is False:
            return Outlook("left out", "a condition leaves it out")
        outlook = step_of(plan, task, choices).foresee(earlier, thorough)
    except (Failure, OSError) as error:
        # Its job meets the same trouble and reports it, unless a task before it mends it first.
        mendable = any(link.task in earlier and earlier[link.task].pending for link in task.links if link.task)
        outlook = Outlook("maybe" if mendable else "run", describe(error))
    if taking_part is None:
        outlook.doubtful = True
        for unit in (outlook, *(outlook.slots or ())):
            if unit.action == "run":
                unit.action, unit.reason = "maybe", f"{unit.reason}, if its condition holds"
    return outlook


def stale_in_chain(plan: Plan, choices: Choices, first: Task, earlier: Mapping[str, Outlook]) -> Verdict | None:
    """Why the first writer of a path must run for the sake of a later one, which needs the path as it was."""
    # No task is foreseen twice, since two chains may each have a task in the other.
    outlooks = {**earlier, first.id: Outlook(*COMPLETE)}
    for task_id in first.watch:
        if task_id not in outlooks:
            outlooks[task_id] = foresee(plan, plan.task(task_id), choices, outlooks, False)
    for action in ("run", "maybe"):
        for task_id in first.chain:
            if outlooks[task_id].action == action:
                return outlooks[task_id].action, f"`{task_id}`, which needs its output as it first was, is stale"
    return None


def left_out_before(run: Run, task: Task) -> dict[str, Outlook]:
    """What the first writer of a chain knows of this run, when it foresees the others."""
    watch = task.watch if task.chain else ()
    watched = [link.task for task_id in watch for link in run.plan.task(task_id).links if link.task]
    return {name: Outlook("left out", "") for name in watched if run.outcome(name) == "left out"}
