"""The processes that a typed call leaves behind, in a host that goes on to other calls."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection

from horus_compile.runtime.bodies.process_table import has_children, helpers_of, living_children
from horus_compile.runtime.bodies.processes import await_leftovers, end_processes


class Leftovers:
    """They are children of the process that made the call, or orphans, which the job that started the host adopts."""

    def __init__(self) -> None:
        self.job, self.host = os.getppid(), os.getpid()
        self.earlier: set[int] = set()

    def _own(self) -> set[int]:
        return helpers_of(os.getpid()) - self.earlier if has_children() else set()

    def living(self) -> set[int]:
        return self._own() | (living_children(self.job, but=self.host) - self.earlier)

    def begin(self) -> None:
        """Before a call."""
        self.earlier = set()
        self.earlier = self.living()

    def wait(self, outputs: Collection[str], say: Callable[[str], None]) -> None:
        await_leftovers(self.living, outputs, say)

    def end(self) -> None:
        """After a failure. Where items overlap in forks, an orphan may be another item's, and is left alone."""
        living = self.living if os.getpid() == self.host else self._own
        if living():
            end_processes(more=living)
