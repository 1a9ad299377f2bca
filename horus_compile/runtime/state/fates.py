"""What became of each listed slot of one map in one run, from the jobs that had them to those that come after."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from ..disk import files
from ..disk.json_lines import encode, line_of, parsed, whole_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from horus_compile.ir import Task

    from .queue import Fate
    from .run import Run

    Facts = dict[str, Any]  # what later maps need of a slot's record

COMPLETE = ("ran", "skipped", "restored")


class Fates:
    """Each batch, or each lane, appends to a file of its own."""

    def __init__(self, run: Run, task: Task) -> None:
        self.folder = f"{run.layout.queues}/{task.file}.fates"
        self._descriptor: int | None = None

    def open(self, batch: int | None) -> bool:
        """Returns whether another job has had this batch before, as when a cluster has requeued it."""
        path = f"{self.folder}/{files.WRITER if batch is None else batch}"
        again = batch is not None and os.path.exists(path)
        self._descriptor = files.append_to(path)
        return again

    def add(self, slot: str, fate: Fate, facts: Facts | None) -> None:
        assert self._descriptor is not None
        files.write_all(self._descriptor, line_of([slot, fate, facts]))

    def each(self, batch: int | None = None) -> Iterator[tuple[str, Fate, Facts | None]]:
        """A slot that comes twice has the later fate."""
        for name in files.names_in(self.folder) if batch is None else [str(batch)]:
            with suppress(FileNotFoundError), open(f"{self.folder}/{name}", "rb") as file:
                for lines in whole_lines(file):
                    yield from filter(None, parsed(lines))

    def of_batch(self, batch: int | None) -> dict[str, tuple[Fate, Facts | None]]:
        return {slot: (fate, facts) for slot, fate, facts in self.each(batch)}


def publish_shortfall(run: Run, task_id: str, fates: dict[str, Fate]) -> None:
    if fates:
        files.replace(run.layout.shortfall(task_id), encode(fates).encode())


def shortfall(run: Run, task_id: str) -> dict[str, Fate]:
    """The slots that a map has left incomplete. All others are complete, also if the run never visited it."""
    return json.loads(files.read(run.layout.shortfall(task_id)) or b"{}")  # type: ignore[no-any-return]
