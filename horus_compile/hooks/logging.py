"""A hook that logs each event."""

from __future__ import annotations

import logging
from typing import Any

from horus_compile.hooks.base import BaseHook
from horus_compile.typed.running.job import Job
from horus_compile.typed.task import AnyTask


class LoggingHook(BaseHook):
    def __init__(self, level: int | str = logging.INFO) -> None:
        self.level = logging.getLevelNamesMapping()[level.upper()] if isinstance(level, str) else level

    def _log(self, message: str, *facts: object) -> None:
        logging.getLogger(__name__).log(self.level, message, *facts, stacklevel=2)

    def on_job_start(self, job: Job[Any]) -> None:
        self._log("Job started: workflow=%s", job.workflow.name)

    def on_job_complete(self, job: Job[Any]) -> None:
        self._log("Job completed: workflow=%s", job.workflow.name)

    def on_job_fail(self, job: Job[Any]) -> None:
        self._log("Job failed: workflow=%s, failed_task=%s, error=%s", job.workflow.name, job.failed_task, job.error)

    def on_task_start(self, job: Job[Any], task: AnyTask) -> None:
        self._log("Task started: %s", task.name)

    def on_task_complete(self, job: Job[Any], task: AnyTask, output: Any) -> None:
        self._log("Task completed: %s", task.name)

    def on_task_fail(self, job: Job[Any], task: AnyTask, error: Exception) -> None:
        self._log("Task failed: %s, error=%s", task.name, error)

    def on_map_item_start(self, job: Job[Any], task: AnyTask, key: Any) -> None:
        self._log("Map item started: %s[%s]", task.name, key)

    def on_map_item_complete(self, job: Job[Any], task: AnyTask, key: Any, output: Any) -> None:
        self._log("Map item completed: %s[%s]", task.name, key)

    def on_map_item_fail(self, job: Job[Any], task: AnyTask, key: Any, error: Exception) -> None:
        self._log("Map item failed: %s[%s], error=%s", task.name, key, error)
