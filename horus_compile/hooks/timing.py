"""A hook that measures the job, its tasks and their items, in seconds."""

from __future__ import annotations

import time
from typing import Any

from horus_compile.hooks.base import BaseHook
from horus_compile.typed.running.job import Job
from horus_compile.typed.task import AnyTask


class TimingHook(BaseHook):
    def __init__(self) -> None:
        self.job_duration: float | None = None
        self.task_timings: dict[str, float] = {}
        self.mapped_item_timings: dict[str, dict[Any, float]] = {}
        self._began: dict[tuple[Any, ...], float] = {}

    def _since(self, *unit: Any) -> float:
        now = time.monotonic()
        return now - self._began.pop(unit, now)

    def on_job_start(self, job: Job[Any]) -> None:
        self._began[()] = time.monotonic()

    def on_job_complete(self, job: Job[Any]) -> None:
        self.job_duration = self._since()

    def on_job_fail(self, job: Job[Any]) -> None:
        self.job_duration = self._since()

    def on_task_start(self, job: Job[Any], task: AnyTask) -> None:
        self._began[(task.name,)] = time.monotonic()

    def on_task_complete(self, job: Job[Any], task: AnyTask, output: Any) -> None:
        self.task_timings[task.name] = self._since(task.name)

    def on_task_fail(self, job: Job[Any], task: AnyTask, error: Exception) -> None:
        self.task_timings[task.name] = self._since(task.name)

    def on_map_item_start(self, job: Job[Any], task: AnyTask, key: Any) -> None:
        self._began[task.name, key] = time.monotonic()

    def on_map_item_complete(self, job: Job[Any], task: AnyTask, key: Any, output: Any) -> None:
        self.mapped_item_timings.setdefault(task.name, {})[key] = self._since(task.name, key)

    def on_map_item_fail(self, job: Job[Any], task: AnyTask, key: Any, error: Exception) -> None:
        self.mapped_item_timings.setdefault(task.name, {})[key] = self._since(task.name, key)
