"""Where a runner keeps what its calls return."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from horus_compile.typed.inputs import Key
from horus_compile.typed.step import Step

NO_CAPTURE = nullcontext()


class Restart(BaseException):
    """A task needs a live value that an earlier process made: the walk begins again, and runs its producer."""


class Store:
    """This one holds outputs for the length of a job, and remembers nothing. A `key` of None is the whole task."""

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

    def still_recalled(self, step: Step, key: Key) -> bool:
        """At a recalled item's turn. An item before it may have changed what it gets."""
        return True

    def starting(self, step: Step, key: Key | None) -> None:
        """The unit is about to run."""

    def capturing(self, step: Step, key: Key | None) -> AbstractContextManager[None]:
        """Around the call itself, in the process that makes it."""
        return NO_CAPTURE

    def keep(self, step: Step, key: Key | None, output: Any, seconds: float) -> None:
        """What this raises fails the unit."""
        if key is None:
            self.outputs[step.name] = output

    def failed(self, step: Step, key: Key | None, error: Exception, seconds: float) -> None:
        """The unit has no output."""

    def result(self, name: str) -> Any:
        return self.outputs[name]
