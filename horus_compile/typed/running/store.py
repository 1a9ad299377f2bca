"""The interface by which a runner stores and reuses outputs, and the plain store that reuses none."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any

from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.graph.inputs import Key
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.task import AnyTask

NO_CONTEXT = nullcontext()
INPUT_WATCHERS: list[Callable[[Any], None]] = []  # each is shown the input of every call, in nested workflows too


class Restart(BaseException):
    """A task needs a live value that an earlier process made: the walk begins again, and runs its producer."""


class Attempt:
    """One run of an item, or of a whole task if `key` is None, from its start event to its end event."""

    __slots__ = ("began", "error", "facts", "key", "name", "node", "output", "seconds", "started_at", "task")
    task: AnyTask
    seconds: float

    def __init__(self, node: TaskNode, key: Key | None = None) -> None:
        self.node, self.key = node, key
        self.name = node.name if key is None else f"{node.name}[{key}]"
        self.started_at, self.began = datetime.now(), time.monotonic()
        self.output: Any = None
        self.error: Exception | None = None
        self.facts: Any = None  # what the store has noted around the call

    def build(self) -> None:
        """Make the task's instance."""
        try:
            self.task = self.node.task()
        except Exception:
            self.task = _Unbuilt()
            self.task.name = self.node.name
            raise
        self.task.name = self.node.name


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
        """Called when a walk through the tasks begins, or begins again."""

    def reuse(self, node: TaskNode) -> Mapping[Key, Any] | None:
        """Loads a task's stored output into `outputs` and returns those of its items. None if the task must run."""
        return None

    def reuse_items(self, node: TaskNode, items: Mapping[Key, Any]) -> Mapping[Key, Any]:
        """The outputs of those items of a running map that need not run."""
        return {}

    def still_reusable(self) -> bool:
        """Whether a loaded item's output still holds at its turn. An earlier item may have changed its input."""
        return True

    def starting(self, attempt: Attempt) -> None:
        """Called before a unit runs."""

    def around_call(self, attempt: Attempt) -> AbstractContextManager[None]:
        """A context around the call of a task, entered in the process that makes the call."""
        return NO_CONTEXT

    def call(self, attempt: Attempt, given: Any, ctx: ExecutionContext) -> Any:
        """Calls the task, inside that context and within its time limit."""
        return attempt.task.run(given, ctx)

    def tries_again(self, attempt: Attempt, given: Any, error: BaseException, tries: int) -> bool:
        """Whether a call that has just failed, after so many tries, is made once more."""
        return False

    def keep(self, attempt: Attempt) -> None:
        """Stores a unit's output. An exception raised here fails the unit."""
        if attempt.key is None:
            self.outputs[attempt.node.name] = attempt.output

    def around_hooks(self, attempt: Attempt) -> AbstractContextManager[None]:
        """A context around the hooks that are shown a stored output."""
        return NO_CONTEXT

    def failed(self, attempt: Attempt) -> None:
        """Called when a unit has failed."""

    def result(self, name: str) -> Any:
        return self.outputs[name]
