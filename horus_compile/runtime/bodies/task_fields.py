"""The fields of `task` that only a run can tell: the attempt, its resources, and the unit's checkpoints."""

from __future__ import annotations

import json
import os

from ..disk import files
from ..disk.names import digest_of
from ..items.bindings import Binding, holes_of
from ..state.resources import cpus_of, for_attempt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Task

    from ..state.run import Run


def fields_named(task: Task) -> set[str]:
    """Some may turn out to be those of a port or an item called `task`."""
    return {hole.field for hole in holes_of(task) if hole.name == "task" and hole.constant is None}


class TaskBinding(Binding):
    """Its path is the folder of the checkpoints, so that a container mounts that."""

    __slots__ = ("fields",)

    def __init__(self, run: Run, task: Task, attempt: int, checkpoints: str) -> None:
        super().__init__(checkpoints, "task")
        declared = vars(task.resources) | {name: for_attempt(task, name, attempt) for name in ("memory_gb", "walltime")}
        declared |= {"cpus": cpus_of(run, task) or 1, "gpus": task.resources.gpus or 0}
        self.fields = {"attempt": attempt, "checkpoints": checkpoints}
        self.fields |= {f"resources.{name}": value for name, value in declared.items()}

    def words(self, field: str) -> str | None:
        return str(self.fields[field]) if field in self.fields else None


class Checkpoints:
    """A folder that a unit keeps until it succeeds, is forced, or has another fingerprint."""

    def __init__(self, run: Run, task: Task, slot: str) -> None:
        self.run, self.forced = run, run.choices.forces(task.id, slot)
        self.home = f"{run.plan.layout.units(task.id)}/checkpoints/{digest_of(slot)}"
        self.path = f"{self.home}/files"

    def open(self, parts: Mapping[str, str]) -> None:
        """A forced unit starts afresh once in a run: its retries and requeues go on from what that left."""
        fingerprint, note = digest_of(json.dumps(sorted(parts.items()))), f"{self.home}/of"
        known, _, run_id = (files.read(note) or b"").decode(errors="replace").partition(" ")
        if known != fingerprint or (self.forced and run_id != self.run.id):
            self.discard()
            files.replace(note, f"{fingerprint} {self.run.id}".encode())
        os.makedirs(self.path, exist_ok=True)

    def discard(self) -> None:
        files.remove(f"{self.home}/of")  # first, so that a folder half emptied belongs to no fingerprint
        files.remove(self.home)
