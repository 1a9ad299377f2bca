"""The read-only scan that tells which tasks a run must visit."""

from __future__ import annotations

from .steps import Steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..steps.step import Prediction


class Scan:
    """`todo` is the stale tasks and all that comes after them. Each of their jobs decides again for itself.

    A `thorough` scan also predicts the tasks after stale ones, and every slot.
    """

    def __init__(self, plan: Plan, choices: Choices, thorough: bool = False) -> None:
        self.predictions: dict[str, Prediction] = {}
        steps, tasks = Steps(plan, choices), list(map(plan.task, plan.needed(choices.goals)))
        stale: set[str | None] = set()
        for task in tasks:
            waits = any(link.task in stale for link in task.links)
            if thorough or not waits:
                self.predictions[task.id] = steps.predict(task, self.predictions, thorough)
                plan.unload_digests(task)
            if waits or self.predictions[task.id].pending:
                stale |= {task.id, task.pipeline}
        self.todo = [task.id for task in tasks if task.pipeline in stale]
        self.left_out = [name for name, prediction in self.predictions.items() if prediction.action == "left out"]
