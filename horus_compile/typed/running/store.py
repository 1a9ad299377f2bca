"""What a runner asks of the place where it keeps outputs, and the store that remembers nothing."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any

from horus_compile.typed.graph.inputs import Key
from horus_compile.typed.graph.step import Step
from horus_compile.typed.task import AnyTask

NO_CONTEXT = nullcontext()


class Restart(BaseException):
    """A task needs a live value that an earlier process made: the walk begins again, and runs its producer."""


class Attempt:
    """An item, or with no `key` a whole task, from its start event to its end event."""

    __slots__ = ("began", "disturbed", "error", "key", "name", "output", "seconds", "started_at", "step", "task")
    task: AnyTask
    seconds: float

    def __init__(self, step: Step, key: Key | None = None) -> None:
        self.step, self.key = step, key
        self.name = step.name if key is None else f"{step.name}[{key}]"
        self.started_at, self.began = datetime.now(), time.monotonic()
        self.output: Any = None
        self.error: Exception | None = None
        self.disturbed = False  # somebody else changed a file that the call had read

    def build(self) -> None:
        """Make the task's instance."""
        try:
            self.task = self.step.task()
        except Exception:
            self.task = _Unbuilt()
            self.task.name = self.step.name
            raise
        self.task.name = self.step.name


Stage = Callable[[Attempt], None]


class _Unbuilt(AnyTask):
    """What hooks are shown of a task whose constructor raised."""

    def run(self, input: Any, ctx: Any) -> Any:
        raise TypeError(f"task '{self.name}' could not be built")


class Store:
    """Holds outputs for the length of a job."""

    def __init__(self) -> None:
        self.outputs: dict[str, Any] = {}
        self.limit: int | None = None  # of the items that each map runs

    def begin(self) -> None:
        """A walk through the tasks begins, or begins again."""

    def recall(self, step: Step) -> Mapping[Key, Any] | None:
        """None if the step must run. Otherwise its output is in `outputs`, and these are its items' outputs."""
        return None

    def recall_items(self, step: Step, items: Mapping[Key, Any]) -> Mapping[Key, Any]:
        """The outputs of those items of a running map that need not run."""
        return {}

    def still_recalled(self) -> bool:
        """Asked at a recalled item's turn. An item before it may have changed what it gets."""
        return True

    def starting(self, attempt: Attempt) -> None:
        """The unit is about to run."""

    def around_call(self, attempt: Attempt) -> AbstractContextManager[None]:
        """Entered in the process that makes the call."""
        return NO_CONTEXT

    def keep(self, attempt: Attempt) -> None:
        """The unit has an output. What this raises fails it."""
        if attempt.key is None:
            self.outputs[attempt.step.name] = attempt.output

    def around_hooks(self, attempt: Attempt) -> AbstractContextManager[None]:
        """Entered while hooks are shown an output that has been kept."""
        return NO_CONTEXT

    def failed(self, attempt: Attempt) -> None:
        """The unit has an error."""

    def result(self, name: str) -> Any:
        return self.outputs[name]
