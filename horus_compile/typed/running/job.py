"""One run of a workflow: its input, and what became of each task."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Generic

from horus_compile.typed.graph.checks import Problem, refuse
from horus_compile.typed.graph.configuration import JobConfiguration, check_configuration, check_job_input
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.task import Input


class JobStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"


class TaskStatus(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"


@dataclass
class TaskResult:
    task_name: str
    status: TaskStatus
    output: Any
    started_at: datetime
    duration_seconds: float
    error: str | None = None


class Job(Generic[Input]):
    """Raises WorkflowDefinitionError if the input or the configuration does not fit the workflow."""

    def __init__(
        self,
        workflow: Graph,
        config: Input,
        *,
        job_configuration: JobConfiguration | Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        if isinstance(job_configuration, Mapping):
            job_configuration = JobConfiguration(job_configuration)
        self._prepare(workflow.settled(job_configuration), config, job_configuration)
        refuse(self._problems())

    @classmethod
    def checked_already(cls, workflow: Graph, config: Input, configuration: JobConfiguration | None) -> Job[Input]:
        job = cls.__new__(cls)
        job._prepare(workflow, config, configuration)
        return job

    def _prepare(self, workflow: Graph, config: Input, configuration: JobConfiguration | None) -> None:
        self.workflow, self.config, self.job_configuration = workflow, config, configuration
        self.status = JobStatus.PENDING
        self.result: Any = None
        self.error: str | None = None
        self.exception: Exception | None = None
        self.failed_task: str | None = None
        self.started_at: datetime | None = None
        self.completed_at: datetime | None = None
        self.task_results: list[TaskResult] = []
        self.mapped_item_results: dict[str, list[TaskResult]] = {}

    def values_for(self, task_name: str) -> dict[str, Any]:
        return self.job_configuration.get_config_for_task(task_name) if self.job_configuration else {}

    def _problems(self) -> Iterator[Problem]:
        if not self.workflow.nodes:
            yield Problem(None, (), f"workflow `{self.workflow.name}` has no tasks")
        for name, node in self.workflow.nodes.items():
            yield from check_job_input(node, self.config)
            yield from check_configuration(node, self.values_for(name))
