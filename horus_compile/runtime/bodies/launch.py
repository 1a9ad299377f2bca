"""Starting one task's bodies: the command line, the variables, the share of the pools, and how each ended."""

from __future__ import annotations

import os
import time

from ..disk import files
from ..state.pools import Share
from .command import CommandLine
from .placement import Placement
from .processes import SIDE_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Task

    from ..items.bindings import Binding
    from ..state.records import Record
    from ..state.run import Run


class Attempt:
    """One try of one unit. `suffix` is what its id adds to the task's, and `outputs` are the paths that it writes."""

    def __init__(
        self,
        slot: str,
        suffix: str,
        number: int,
        bindings: Mapping[str, Binding],
        parts: Mapping[str, str],
        outputs: list[str],
        scratch: str,
    ) -> None:
        self.slot, self.suffix, self.number = slot, suffix, number  # the number counts from 1
        self.bindings, self.parts, self.outputs, self.scratch = bindings, parts, outputs, scratch


class Launch:
    """A worker makes one, before its first body."""

    def __init__(self, run: Run, task: Task) -> None:
        self.plan, self.task = run.plan, task
        self.share = Share(run, task)
        self.placement = Placement(run, task)

    def run(self, attempt: Attempt) -> Record:
        """Returns what the unit's record gains: its `seconds`, and an `error` if it failed. May raise Failure."""
        flags = os.O_WRONLY | os.O_APPEND | (os.O_TRUNC if attempt.number == 1 else 0)
        log = files.create(
            self.plan.layout.log(self.task.id, attempt.slot), flags, 0o600 if self.task.secrets else 0o666
        )
        try:
            if attempt.number > 1:
                files.write_all(log, b"\n--- attempt %d ---\n" % attempt.number)
            return self._run(attempt, log)
        finally:
            os.close(log)

    def _run(self, attempt: Attempt, log: int) -> Record:
        scratch = attempt.scratch
        arguments = CommandLine(self.plan, self.task, attempt.bindings, attempt.suffix, scratch).arguments()
        folder = self.plan.root if self.task.dialect.start_in == "document" else f"{scratch}/work"
        environment = self.placement.environment
        environment[SIDE_VARIABLE], environment["PWD"] = f"{scratch}/side", folder
        arguments = self.placement.wrap(arguments, attempt.bindings, scratch)
        with self.share:
            started = time.monotonic()
            ending = self.placement.run(arguments, folder, log)
            facts: Record = {"seconds": round(time.monotonic() - started, 4)}
        if ending.failed:
            facts["error"] = str(ending)
        return facts

    def close(self) -> None:
        os.chdir(self.plan.root)
