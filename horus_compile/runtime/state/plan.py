"""A compiled plan on disk, and where everything lies in its state folder."""

from __future__ import annotations

import json
import os
from functools import cached_property
from types import SimpleNamespace

from ..disk import files
from ..disk.digests import Digests
from ..disk.disks import unsynced_times
from ..disk.failure import Refusal
from ..disk.names import digest_of, hashed_name, task_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.ir import Port, Resources, Task

    class Outline:
        """The part of a plan that is about the whole workflow."""

        id: str
        compiler: str
        name: str
        options: list[str]
        sources: list[tuple[str, str]]  # each document, with its digest
        code: list[tuple[str, str]]  # likewise, the Python files that were checked
        work: str | None  # the working folder of a typed workflow, from the document's
        tasks: list[str]
        values: list[Port]
        keep_going: bool
        max_concurrency: int | None
        capacity: list[tuple[str, Resources]]


def state_folder(document: str) -> str:
    folder, name = os.path.split(document)
    return os.path.join(os.path.realpath(folder), ".horus", name)


class Plan:
    def __init__(self, state: str) -> None:
        above, self.document = os.path.split(os.path.abspath(state))
        # `.horus` itself may be a link to a larger disk.
        self.root = os.path.realpath(os.path.dirname(above))
        self.state = os.path.join(self.root, ".horus", self.document)
        self._tasks: dict[str, Task] = {}
        self._digests: dict[str, Digests] = {}

    def read(self, name: str) -> bytes | None:
        """A file of the plan proper. A plan that was never written out overrides this."""
        return files.read(f"{self.state}/plan/{name}")

    def _load(self, name: str) -> Any:
        try:
            return json.loads(self.read(name) or b"", object_hook=lambda fields: SimpleNamespace(**fields))
        except ValueError:
            raise Refusal(f"the plan of {self.document} is missing or damaged; compile it again") from None

    @cached_property
    def outline(self) -> Outline:
        return self._load("plan.json")  # type: ignore[no-any-return]

    @cached_property
    def unsynced(self) -> list[range]:
        return unsynced_times(f"{self.state}/runs")

    def task(self, task_id: str) -> Task:
        return self.task_in(task_file(task_id))

    def task_in(self, file: str) -> Task:
        if file not in self._tasks:
            self._tasks[file] = self._load(f"tasks/{file}.json")
        return self._tasks[file]

    def path(self, written: str) -> str:
        return os.path.normpath(os.path.join(self.root, written))

    def shown(self, path: str) -> str:
        """A path as the user knows it: from the document's folder."""
        return path.removeprefix(self.root + "/")

    def units_folder(self, task_id: str) -> str:
        return f"{self.state}/units/{task_file(task_id)}"

    def log(self, task: Task, slot: str = "") -> str:
        name = slot.replace("/", "~") if len(os.fsencode(slot)) < 250 else hashed_name(slot)
        return f"{self.state}/units/{task.file}/" + (f"logs/{name}.log" if slot else "task.log")

    def digests(self, written: str) -> Digests:
        """The digests of what lies at a declared path. Each has its own cache, so no job reads them all."""
        if written not in self._digests:
            self._digests[written] = Digests(self.path(written), f"{self.state}/digests/{digest_of(written)}.jsonl")
        return self._digests[written]

    def save_digests(self) -> None:
        for digests in self._digests.values():
            digests.save()

    def unload_digests(self, task: Task) -> None:
        """Once a scan has passed this task, so that a chain of maps needs no more memory than one."""
        for port in (*task.inputs, *task.outputs):
            if port.path in self._digests:
                self._digests[port.path].unload()

    def put_digests_away(self) -> None:
        """Between tasks, so that a job of many does not grow."""
        self.save_digests()
        self._digests.clear()

    def unsaved_bytes(self) -> int:
        return sum(digests.unsaved_bytes for digests in self._digests.values())

    def changed_source(self) -> str | None:
        """A document that is no longer as it was compiled."""
        for name, digest in self.outline.sources:
            if digest_of(files.read(self.path(name)) or b"") != digest:
                return name
        return None
