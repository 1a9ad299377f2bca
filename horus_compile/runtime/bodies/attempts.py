"""Counting a unit's attempts, which on a cluster may take several jobs."""

from __future__ import annotations

import os

from ..disk import files
from ..disk.names import digest_of
from ..state.resources import for_attempt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.ir import Task

    from ..state.run import Run


class NeedsAnotherJob(Exception):
    """The next attempt asks for more than this job has."""

    def __init__(self, attempt: int) -> None:
        self.attempt = attempt


class Attempts:
    def __init__(self, run: Run, task: Task) -> None:
        self.task, self.note = task, ""
        self.folder = f"{run.layout.queues}/{task.file}.attempts" if run.choices.cluster and task.retries else ""
        self.sending = int(os.environ.get("HORUS_SENDING", 1))  # the attempt whose resources this job asked for

    def of(self, slot: str) -> Iterator[int]:
        """A requeued job makes the same attempt again, and one that was sent again makes the next."""
        first, last = 1, self.task.retries + 1
        if self.folder:
            self.note = f"{self.folder}/{digest_of(slot)}"
            if noted := files.read(self.note):
                number, sending = map(int, noted.split())
                first = min(number + (sending != self.sending), last)
        for number in range(first, last + 1):
            if self.folder:
                if number > self.sending and self._asks(number) != self._asks(self.sending):
                    raise NeedsAnotherJob(number)
                files.replace(self.note, b"%d %d" % (number, self.sending))
            yield number

    def _asks(self, attempt: int) -> list[object]:
        target = self.task.slurm
        fixed = {"memory_gb": target and target.mem, "walltime": target and target.time_limit}
        return [value or for_attempt(self.task, name, attempt) for name, value in fixed.items()]

    def forget(self) -> None:
        if self.note:
            files.remove(self.note)
