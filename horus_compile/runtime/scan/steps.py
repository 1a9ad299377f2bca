"""The step for each task of a plan, and predictions that take conditions and chains into account."""

from __future__ import annotations

from ..disk.failure import Failure, describe
from ..steps.step import Prediction
from ..units.decision import COMPLETE
from .conditions import takes_part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..steps.step import Step
    from ..steps.typed_pipeline import TypedPipeline
    from ..units.decision import Decision


class Steps:
    def __init__(self, plan: Plan, choices: Choices) -> None:
        self.plan, self.choices = plan, choices
        self._typed: TypedPipeline | None = None  # the latest, which the next task may share

    def of(self, task: Task) -> Step:
        """Each kind is imported only by the jobs that need it."""
        given = self.plan, task, self.choices, self._check_chain
        if task.body.kind == "typed":
            from ..steps.typed_pipeline import TypedPipeline
            from ..steps.typed_steps import TypedMap, TypedStep

            if not self._typed or self._typed.task.id != task.pipeline:
                self._typed = TypedPipeline(self.plan, self.plan.task(task.pipeline), self.choices)
            return (TypedMap if task.map else TypedStep)(self._typed, *given)
        if task.map:
            from ..steps.maps import MapStep

            return MapStep(*given)
        if task.loop:
            from ..steps.loops import LoopStep

            return LoopStep(*given)
        from ..steps.tasks import TaskStep

        return TaskStep(*given)

    def predict(self, task: Task, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        def present(name: str) -> bool | None:
            return name not in earlier or (None if earlier[name].doubtful else earlier[name].action != "left out")

        def pending(name: str | None) -> bool:
            return name is not None and name in earlier and earlier[name].pending

        taking_part: bool | None = True
        try:
            taking_part = takes_part(self.plan, task, present, pending)
            if taking_part is False:
                return Prediction("left out", "a condition leaves it out")
            prediction = self.of(task).predict(earlier, thorough)
        except (Failure, OSError) as error:
            # Its job meets the same trouble and reports it, unless a task before it mends it first.
            prediction = Prediction(
                "maybe" if any(pending(link.task) for link in task.links) else "run", describe(error)
            )
        if taking_part is None:
            prediction.doubtful = True
            for unit in (prediction, *(prediction.slots or ())):
                if unit.action == "run":
                    unit.action, unit.reason = "maybe", f"{unit.reason}, if its condition holds"
        return prediction

    def _check_chain(self, first: Task, earlier: Mapping[str, Prediction]) -> Decision | None:
        """Why the first writer of a path must run for the sake of a later one, which needs the path as it was."""
        # No task is predicted twice, since two chains may each have a task in the other.
        predictions = {**earlier, first.id: Prediction(*COMPLETE)}
        for task_id in first.watch:
            if task_id not in predictions:
                predictions[task_id] = self.predict(self.plan.task(task_id), predictions, False)
        for action in ("run", "maybe"):
            for task_id in first.chain:
                if predictions[task_id].action == action:
                    return predictions[task_id].action, f"`{task_id}`, which needs its output as it first was, is stale"
        return None
