"""A checked graph of typed tasks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from horus_compile.typed.errors import WorkflowDefinitionError
from horus_compile.typed.graph import checks
from horus_compile.typed.graph.edges import Collect, Ref, TaskMap, TaskReference
from horus_compile.typed.graph.step import Step
from horus_compile.typed.task import AnyTask

if TYPE_CHECKING:
    from pydantic import BaseModel

    from horus_compile.typed.context import ExecutionContext
    from horus_compile.typed.graph.builder import WorkflowBuilder
    from horus_compile.typed.graph.configuration import JobConfiguration
    from horus_compile.typed.running.events import Hook
    from horus_compile.typed.running.job import Job


class Workflow:
    """`Workflow(name, tasks)` is a chain. `Workflow.builder(name)` makes any other graph."""

    name: str
    steps: dict[str, Step]  # in running order
    _result: str | None

    def __init__(
        self, name: str, tasks: Sequence[type[AnyTask]] | None = None, *, result_task: TaskReference | None = None
    ) -> None:
        self.name, self.steps, self._result = name, {}, None
        if tasks is not None:
            builder, previous = self.builder(name, result_task=result_task), None
            for task in tasks:
                previous = builder.task(task, depends_on=previous)
            vars(self).update(vars(builder.build()))

    @staticmethod
    def builder(name: str, *, result_task: TaskReference | None = None) -> WorkflowBuilder:
        from horus_compile.typed.graph.builder import WorkflowBuilder

        return WorkflowBuilder(name, result_task=result_task)

    @classmethod
    def of(cls, name: str, steps: Iterable[Step], result: str | None) -> Workflow:
        """From steps that have passed the checks."""
        from horus_compile.ir.graph import in_order

        workflow, by_name = cls(name), {step.name: step for step in steps}
        order = in_order({name: step.upstream for name, step in by_name.items()}, sorted(by_name))
        workflow.steps = {name: checks.routed(by_name[name], by_name) for name in order}
        workflow._result = checks.sinks(by_name)[0] if result is None else result
        return workflow

    def settled(self, configuration: JobConfiguration | None) -> Workflow:
        """The workflow in which a configured key wins over a task of the same name, as what a map runs over."""
        changed = {
            name: replace(step, over=None)
            for name, step in self.steps.items()
            if configuration and step.over and step.task_map and isinstance(step.task_map.over, str)
            if step.task_map.over in configuration.config_fields_for_task(name)
        }
        return Workflow.of(self.name, (self.steps | changed).values(), self._result) if changed else self

    def only(self, names: Iterable[str]) -> Workflow:
        """The part that one job of a plan runs. Its edges may come from steps that it lacks."""
        part = Workflow(self.name)
        part.steps, part._result = {name: self.steps[name] for name in names}, self._result
        return part

    @property
    def result_task_name(self) -> str:
        if self._result is None:
            raise WorkflowDefinitionError(f"workflow `{self.name}` has no tasks")
        return self._result

    @property
    def result_task(self) -> type[AnyTask]:
        return self.steps[self.result_task_name].task

    def topological_order(self) -> list[tuple[str, type[AnyTask]]]:
        return [(name, step.task) for name, step in self.steps.items()]

    def get_dependencies(self, task_name: str) -> Any:
        """None, a task's name, `(name, field)`, or a dict of these and collections by input field."""

        def plain(edge: Ref | Collect[Ref] | None) -> Any:
            return edge if not isinstance(edge, Ref) else edge.task if edge.field is None else (edge.task, edge.field)

        edges = self.steps[task_name].edges
        return {name: plain(edge) for name, edge in edges.items()} if isinstance(edges, dict) else plain(edges)

    def get_config_fields(self, task_name: str) -> set[str]:
        return set(self.steps[task_name].config_fields) if task_name in self.steps else set()

    def get_task_map(self, task_name: str) -> TaskMap | None:
        return self.steps[task_name].task_map if task_name in self.steps else None

    def is_mapped_task(self, task_name: str) -> bool:
        return self.get_task_map(task_name) is not None

    def get_output_annotation(self, task_name: str) -> Any:
        return self.steps[task_name].output_type

    def run(
        self,
        input: BaseModel,
        *,
        task_config: JobConfiguration | Mapping[str, Mapping[str, Any]] | None = None,
        hooks: Sequence[Hook] | None = None,
        ctx: ExecutionContext | None = None,
        timeout_seconds: float | None = None,
    ) -> Job[Any]:
        from horus_compile.typed.running.job import Job
        from horus_compile.typed.running.runner import Runner

        return Runner(hooks).run(Job(self, input, job_configuration=task_config), ctx, timeout_seconds)

    def as_task(self, *, name: str | None = None, job_configuration: JobConfiguration | None = None) -> type[AnyTask]:
        from horus_compile.typed.nested import workflow_task

        return workflow_task(self, name=name, job_configuration=job_configuration)

    def to_mermaid(self, *, job_configuration: JobConfiguration | None = None) -> str:
        from horus_compile.typed.describe.picture import to_mermaid

        return to_mermaid(self, job_configuration=job_configuration)


def check_steps(steps: checks.Steps, result: str | None) -> Iterator[checks.Problem]:
    yield from checks.check_graph(steps, result)
    for step in steps.values():
        yield from checks.check_step(checks.routed(step, steps), steps)
