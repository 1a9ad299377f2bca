"""A whole workflow as one task of another."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Iterator
from typing import Any, ClassVar

from horus_compile.diagnostics import listed
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.errors import TaskExecutionError
from horus_compile.typed.graph.checks import Problem, refuse
from horus_compile.typed.graph.configuration import JobConfiguration, check_configuration
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.runner import Runner
from horus_compile.typed.task import AnyTask, EmptyConfig, Task


class WorkflowTaskError(TaskExecutionError):
    """A task inside a nested workflow failed."""

    def __init__(self, workflow_name: str, inner_job: Job[Any]) -> None:
        super().__init__(workflow_name, inner_job)
        self.workflow_name, self.inner_job = workflow_name, inner_job

    def __str__(self) -> str:
        job = self.inner_job
        return f"Inner workflow '{self.workflow_name}' failed at task '{job.failed_task}': {job.error}"


class WorkflowTask(Task[Any, Any]):
    workflow: ClassVar[Graph]
    configuration: ClassVar[JobConfiguration]

    def run(self, input: Any, ctx: ExecutionContext) -> Any:
        job = Runner().run(Job.checked_already(self.workflow, input, self.configuration), ctx)
        if job.exception is not None:
            raise WorkflowTaskError(self.workflow.name, job) from job.exception
        return job.result

    @classmethod
    def __reduce_class__(cls) -> Any:
        """Tells `pickling` how to make the class again, since it has no name to be imported by."""
        return is_wrapper(cls) and (wrap, (cls.workflow, cls.name, cls.configuration, cls.timeout_seconds))


def entrances(workflow: Graph) -> list[TaskNode]:
    return [node for node in workflow.nodes.values() if node.takes_job_input]


def check_entrances(workflow: Graph) -> Iterator[Problem]:
    if len(names := [node.name for node in entrances(workflow)]) > 1:
        message = f"workflow `{workflow.name}` cannot be nested: {listed(names, len(names))} all take its input"
        yield Problem(None, ("tasks",), message, "configure all but one of these root tasks")


def workflow_task(
    workflow: Graph, *, name: str | None = None, job_configuration: JobConfiguration | None = None
) -> type[AnyTask]:
    """A task that runs `workflow`. It takes what the one unconfigured root takes, and returns the result."""
    configuration = job_configuration or JobConfiguration({})
    workflow = workflow.settled(configuration)
    refuse(check_entrances(workflow))
    for node in workflow.nodes.values():
        refuse(check_configuration(node, configuration.get_config_for_task(node.name)))
    return wrap(workflow, name or workflow.name, configuration)


def wrap(workflow: Graph, name: str, configuration: JobConfiguration, timeout: float | None = None) -> type[AnyTask]:
    members = {
        "name": name,
        "timeout_seconds": timeout,
        "workflow": workflow,
        "configuration": configuration,
        "Inputs": next((node.input_type for node in entrances(workflow)), EmptyConfig),
        "Outputs": workflow.get_output_annotation(workflow.result_task_name),
        "__module__": __name__,
    }
    task: Any = ABCMeta(f"WorkflowTask_{name}", (WorkflowTask,), members)
    return task  # type: ignore[no-any-return]


def is_wrapper(task: type) -> bool:
    """Whether `wrap` made the class. A subclass of one is the user's own, and is imported like any other."""
    return task.__bases__ == (WorkflowTask,)


def inner_workflow(task: type) -> tuple[Graph, JobConfiguration] | None:
    return (task.workflow, task.configuration) if issubclass(task, WorkflowTask) else None
