"""The step for each task of a plan, and predictions that take conditions and chains into account."""

from __future__ import annotations

from ..disk.failure import Failure, describe
from ..outputs.chains import left_by
from ..state.secrets import masked
from ..steps.prediction import Prediction
from ..units.decision import COMPLETE
from .conditions import takes_part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.run import Run
    from ..steps.collections import Collections, Narrow
    from ..steps.step import Step
    from ..typed_steps.pipeline import TypedPipeline
    from ..units.decision import Action, Decision
    from .proofs import Proofs


class Steps:
    def __init__(self, plan: Plan, choices: Choices, run: Run | None = None, narrow: Narrow | None = None) -> None:
        self.plan, self.choices, self.run, self.narrow = plan, choices, run, narrow
        self._collections: Collections | None = None
        self._typed: TypedPipeline | None = None  # the latest, which the next task may share

    def collections(self) -> Collections:
        from ..steps.collections import Collections

        self._collections = self._collections or Collections(self.plan, self.choices, self.run, self.narrow)
        return self._collections

    def of(self, task: Task) -> Step:
        """Each kind is imported only by the jobs that need it."""
        given = self.plan, task, self.choices, self._check_chain
        if task.body.kind == "typed":
            from ..typed_steps.pipeline import TypedPipeline
            from ..typed_steps.steps import TypedMap, TypedStep

            if not self._typed or self._typed.task.id != task.pipeline:
                self._typed = TypedPipeline(self.plan, self.plan.task(task.pipeline), self.choices)
            return (TypedMap if task.map else TypedStep)(self._typed, *given)
        if task.map:
            from ..steps.maps import MapStep

            return MapStep(self.collections(), *given)
        if task.loop:
            from ..steps.loops import LoopStep

            return LoopStep(*given)
        from ..steps.tasks import TaskStep

        return TaskStep(self.collections, *given)

    def predict(
        self, task: Task, earlier: Mapping[str, Prediction], thorough: bool, proofs: Proofs | None = None
    ) -> Prediction:
        def afresh() -> Prediction:
            return self.of(task).predict(earlier, thorough)

        def present(name: str) -> bool | None:
            return name not in earlier or (None if earlier[name].doubtful else earlier[name].action != "left out")

        def pending(name: str | None) -> bool:
            return name is not None and name in earlier and earlier[name].pending

        taking_part: bool | None = True
        try:
            taking_part = takes_part(self.plan, task, present, pending)
            if taking_part is False:
                prediction = Prediction("left out", "a condition leaves it out")
                prediction.withdraws = task.seen and self.of(task).has_results()
                return prediction
            if any(self._leaves_waiting(task, link.task, earlier) for link in task.links):
                return Prediction("wait", "it needs rows that are not asked for")
            prediction = proofs.predict(task, earlier, afresh) if proofs else afresh()
        except (Failure, OSError) as error:
            # Its job meets the same trouble and reports it, unless a task before it mends it first.
            prediction = Prediction(
                "maybe" if any(pending(link.task) for link in task.links) else "run", masked(self.plan, describe(error))
            )
        if taking_part is None:
            prediction.doubtful = True
            for unit in (prediction, *(prediction.slots or ())):
                if unit.action in ("run", "restore"):
                    unit.action, unit.reason = "maybe", f"{unit.reason}, if its condition holds"
        return prediction

    def _leaves_waiting(self, task: Task, name: str | None, earlier: Mapping[str, Prediction]) -> bool:
        if not self.choices.where or not name or name not in earlier:
            return False
        return earlier[name].action == "wait" or bool(earlier[name].fates and name not in task.rows_from)

    def _check_chain(self, first: Task, earlier: Mapping[str, Prediction]) -> Decision | None:
        """Why the first writer of a path must run for the sake of a later one, which needs the path as it was."""
        # No task is predicted twice, since two chains may each have a task in the other.
        predictions = {**earlier, first.id: Prediction(*COMPLETE)}
        for task_id in first.watch:
            if task_id not in predictions:
                predictions[task_id] = self.predict(self.plan.task(task_id), predictions, False)
        for actions in (("run", "restore"), ("maybe",)):
            for task_id in first.chain:
                if predictions[task_id].action in actions:
                    return actions[0], f"`{task_id}`, which needs its output as it first was, is stale"
        unsure = [name for name in first.chain if predictions[name].action == "left out" or predictions[name].doubtful]
        own = left_by(self.plan, first.id) if unsure else None
        for task_id in unsure:
            shared = any(port.follows and not port.edited for port in self.plan.task(task_id).outputs)
            if own and shared and (later := left_by(self.plan, task_id)) and later["serial"] > own["serial"]:
                action: Action = "maybe" if predictions[task_id].doubtful else "run"
                leaves = "may leave" if action == "maybe" else "leaves"
                return action, f"`{task_id}` has changed its output, and a condition {leaves} that out"
        return None
