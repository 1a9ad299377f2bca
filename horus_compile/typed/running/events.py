"""The events of a job, and the methods by which a hook hears of them."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, Protocol, runtime_checkable

from horus_compile.typed.running.job import Job
from horus_compile.typed.task import AnyTask


class Event(StrEnum):
    JOB_START = "job_start"
    JOB_COMPLETE = "job_complete"
    JOB_FAIL = "job_fail"
    TASK_START = "task_start"
    TASK_COMPLETE = "task_complete"
    TASK_FAIL = "task_fail"
    MAP_ITEM_START = "map_item_start"
    MAP_ITEM_COMPLETE = "map_item_complete"
    MAP_ITEM_FAIL = "map_item_fail"


@runtime_checkable
class Hook(Protocol):
    def on_job_start(self, job: Job[Any]) -> None: ...
    def on_job_complete(self, job: Job[Any]) -> None: ...
    def on_job_fail(self, job: Job[Any]) -> None: ...
    def on_task_start(self, job: Job[Any], task: AnyTask) -> None: ...
    def on_task_complete(self, job: Job[Any], task: AnyTask, output: Any) -> None: ...
    def on_task_fail(self, job: Job[Any], task: AnyTask, error: Exception) -> None: ...
    def on_map_item_start(self, job: Job[Any], task: AnyTask, key: Any) -> None: ...
    def on_map_item_complete(self, job: Job[Any], task: AnyTask, key: Any, output: Any) -> None: ...
    def on_map_item_fail(self, job: Job[Any], task: AnyTask, key: Any, error: Exception) -> None: ...


def has_own_handler(hook: object, event: Event) -> bool:
    """Whether the user's code handles the event, for a hook or its class."""
    handler = getattr(hook, f"on_{event}", None)
    return handler is not None and not (getattr(handler, "__module__", None) or "").startswith("horus_compile.")


class BaseHook:
    """Ignores every event. Override the ones that you want."""

    def on_job_start(self, job: Job[Any]) -> None:
        pass

    def on_job_complete(self, job: Job[Any]) -> None:
        pass

    def on_job_fail(self, job: Job[Any]) -> None:
        pass

    def on_task_start(self, job: Job[Any], task: AnyTask) -> None:
        pass

    def on_task_complete(self, job: Job[Any], task: AnyTask, output: Any) -> None:
        pass

    def on_task_fail(self, job: Job[Any], task: AnyTask, error: Exception) -> None:
        pass

    def on_map_item_start(self, job: Job[Any], task: AnyTask, key: Any) -> None:
        pass

    def on_map_item_complete(self, job: Job[Any], task: AnyTask, key: Any, output: Any) -> None:
        pass

    def on_map_item_fail(self, job: Job[Any], task: AnyTask, key: Any, error: Exception) -> None:
        pass
