"""A typed workflow as its author handles it: built, run, nested and drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.graph.builder import GraphBuilder
from horus_compile.typed.graph.configuration import JobConfiguration
from horus_compile.typed.graph.edges import TaskReference
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.nested import workflow_task
from horus_compile.typed.running.events import Hook
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.runner import Runner
from horus_compile.typed.task import AnyTask


class WorkflowBuilder(GraphBuilder):
    def build(self) -> Workflow:
        return Workflow.of(self._name, *self._checked())


class Workflow(Graph):
    """`Workflow(name, tasks)` is a chain. `Workflow.builder(name)` makes any other graph."""

    def __init__(
        self, name: str, tasks: Sequence[type[AnyTask]] | None = None, *, result_task: TaskReference | None = None
    ) -> None:
        super().__init__(name)
        if tasks is not None:
            builder, previous = self.builder(name, result_task=result_task), None
            for task in tasks:
                previous = builder.task(task, depends_on=previous)
            vars(self).update(vars(builder.build()))

    @staticmethod
    def builder(name: str, *, result_task: TaskReference | None = None) -> WorkflowBuilder:
        return WorkflowBuilder(name, result_task=result_task)

    def run(
        self,
        input: BaseModel,
        *,
        task_config: JobConfiguration | Mapping[str, Mapping[str, Any]] | None = None,
        hooks: Sequence[Hook] | None = None,
        ctx: ExecutionContext | None = None,
        timeout_seconds: float | None = None,
    ) -> Job[Any]:
        return Runner(hooks).run(Job(self, input, job_configuration=task_config), ctx, timeout_seconds)

    def as_task(self, *, name: str | None = None, job_configuration: JobConfiguration | None = None) -> type[AnyTask]:
        return workflow_task(self, name=name, job_configuration=job_configuration)

    def to_mermaid(self, *, job_configuration: JobConfiguration | None = None) -> str:
        from horus_compile.typed.describe.picture import to_mermaid

        return to_mermaid(self, job_configuration=job_configuration)
