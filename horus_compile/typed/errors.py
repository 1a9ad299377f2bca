"""What can go wrong in defining, loading and running a typed workflow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class WorkflowRunnerError(Exception):
    """The base of every error in this library."""


class JobStateError(WorkflowRunnerError):
    """A job was run twice."""


class PluginLoadError(WorkflowRunnerError):
    """An entry point is missing, ambiguous, broken or of the wrong kind."""


class DefinitionError(WorkflowRunnerError):
    """A task or workflow cannot be described."""


class WorkflowDefinitionError(WorkflowRunnerError):
    """The tasks, edges or configuration do not fit together."""


class CycleDetectedError(WorkflowDefinitionError):
    """Tasks wait for each other."""


class IncompleteInputError(WorkflowDefinitionError):
    """A required input field has no source."""


class ConfigLoadError(WorkflowRunnerError):
    """A document or its input file was refused. The `Refused` with the diagnostics is its cause."""


class WorkflowLookupError(ConfigLoadError):
    """No usable workflow is registered under a name."""


class TaskExecutionError(WorkflowRunnerError):
    """A task failed."""


class TaskOutputTypeError(TaskExecutionError):
    """A task returned something other than its output type."""


class TaskTimeoutError(TaskExecutionError):
    """A task, an item or the job ran out of time."""


class MappedTaskExecutionError(TaskExecutionError):
    """Items of a map failed. `errors` holds each one's own exception, in item order."""

    def __init__(self, task_name: str, errors: Mapping[Any, Exception]) -> None:
        super().__init__(task_name, errors)
        self.task_name, self.errors = task_name, dict(errors)

    def __str__(self) -> str:
        failures = "; ".join(f"{key}: {error_text(error)}" for key, error in self.errors.items())
        return f"Mapped task '{self.task_name}' failed: {failures}"


class HookError(UserWarning):
    """A hook raised. The job goes on."""


def error_text(error: BaseException) -> str:
    try:
        return str(error) or type(error).__name__
    except Exception:  # from a `__str__` of the user's
        return type(error).__name__


def as_failure(error: BaseException) -> BaseException:
    """A task that calls `sys.exit`, or is cancelled, fails like any other. Only an interrupt ends the process."""
    if isinstance(error, Exception | KeyboardInterrupt):
        return error
    how = f"called sys.exit({error.code!r})" if isinstance(error, SystemExit) else f"raised {type(error).__name__}"
    return TaskExecutionError(f"it {how}")
