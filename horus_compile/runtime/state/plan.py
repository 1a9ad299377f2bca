"""A compiled plan on disk."""

from __future__ import annotations

import json
import os
from functools import cached_property
from types import SimpleNamespace

from ..disk import files, looks
from ..disk.digests import Digests
from ..disk.failure import Refusal
from ..disk.fences import OPEN, Fence, Ignores
from ..disk.large_files import LargeFiles
from ..disk.names import digest_of, task_file
from .layout import Layout
from .records import Records
from .restarts import unsynced_times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from horus_compile.ir import Port, Resources, Task

    Rival = tuple[str, Any]  # a folder of records, and its claim

    class Outline:
        """The part of a plan that is about the whole workflow."""

        id: str
        compiler: str
        name: str
        options: list[str]
        sources: list[tuple[str, str]]  # each document, with its digest
        code: list[tuple[str, str]]  # likewise, the Python files that were checked
        work: str | None  # the working folder of a typed workflow, from the document's
        tasks: list[str]  # in running order
        result: str | None  # the task that we add to a typed workflow, to write its result
        values: list[Port]
        keep_going: bool
        keep_gb: float
        max_concurrency: int | None
        capacity: list[tuple[str, Resources]]


class Plan:
    def __init__(self, state: str) -> None:
        above, self.document = os.path.split(os.path.abspath(state))
        # `.horus` itself may be a link to a larger disk.
        self.root = os.path.realpath(os.path.dirname(above))
        self.layout = Layout(self.root, self.document)
        self.state = self.layout.state
        self.rivals: dict[str, list[Rival]] = {}  # by task; a scan finds them, and a run tells its jobs
        self._tasks: dict[str, Task] = {}
        self._digests: dict[str, Digests] = {}

    def read(self, name: str) -> bytes | None:
        """A file of the plan proper. A plan that was never written out overrides this."""
        return looks.unnoted(files.read, f"{self.layout.plan}/{name}")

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
        return unsynced_times(self.layout.runs)

    @cached_property
    def own_tasks(self) -> list[str]:
        """The tasks that the user wrote, in running order."""
        return [task_id for task_id in self.outline.tasks if task_id != self.outline.result]

    def needed(self, goals: Collection[str]) -> list[str]:
        """The goals and all that they wait for, in running order. No goal stands for all tasks."""
        if not goals:
            return self.outline.tasks
        wanted: set[str | None] = set(goals)
        for task_id in reversed(self.outline.tasks):
            if task_id in wanted:
                wanted.update(link.task for link in self.task(task_id).links)
        return [task_id for task_id in self.outline.tasks if task_id in wanted]

    def rules_of(self, task_ids: Collection[str]) -> list[Task]:
        """The last task of each pipeline that these tasks are in. That one names the engine's rule."""
        return [self.task(last) for last in dict.fromkeys(self.task(task_id).pipeline for task_id in task_ids)]

    def fused_with(self, task: Task, todo: Collection[str]) -> list[Task]:
        """The maps of a task's pipeline that a run visits, in order."""
        return [self.task(name) for name in task.fused if name in todo]

    @property
    def in_one_process(self) -> bool:
        """Whether this is a typed workflow whose tasks are all one pipeline."""
        return self.outline.result is not None and self.task(self.outline.tasks[0]).pipeline == self.outline.result

    def unit_id(self, task_id: str, slot: str = "") -> str:
        """`dock`, `dock[aspirin]` or, for a loop's round, `refine#2`."""
        return task_id if not slot else f"{task_id}#{slot}" if self.task(task_id).loop else f"{task_id}[{slot}]"

    def task(self, task_id: str) -> Task:
        return self.task_in(task_file(task_id))

    def task_in(self, file: str) -> Task:
        if file not in self._tasks:
            self._tasks[file] = self._load(f"tasks/{file}.json")
        return self._tasks[file]

    def path(self, written: str) -> str:
        joined = f"{self.root}/{written}/"
        if "./" not in joined and "//" not in joined:  # plain already, as nearly all are
            return joined[:-1]
        return os.path.normpath(os.path.join(self.root, written))

    def shown(self, path: str) -> str:
        """A path as the user knows it: from the document's folder."""
        return path.removeprefix(self.root + "/")

    def records(self, task: Task) -> Records:
        slots_in = task.loop.folder if task.loop else task.outputs[0].path if task.map and task.outputs else ""
        return Records(self.layout.units(task.id), slots_in)

    def fence(self, port: Port | None, ignores: Collection[str] = ()) -> Fence:
        """What lies in a port's folder and is none of its business."""
        paths = list(port.skip) if port else []
        if port:
            for name in port.skip_maps:
                paths += [
                    place for record in self.records(self.task(name)).each() for place in record.get("places", ())
                ]
        return Fence(map(self.path, paths), Ignores(self.root, ignores)) if paths or ignores else OPEN

    def digests(self, written: str) -> Digests:
        """The digests of what lies at a declared path. Each has its own cache, so no job reads them all."""
        if written not in self._digests:
            # The files of a path that names its items lie in the folder before the first such name.
            top = self.path(os.path.dirname(written.partition("${")[0]) if "${" in written else written)
            large = LargeFiles(self.layout.large_files)
            self._digests[written] = Digests(top, self.layout.digest_cache(written), large)
        return self._digests[written]

    def save_digests(self) -> None:
        for digests in self._digests.values():
            digests.save()

    def unload_digests(self, task: Task) -> None:
        """Free a task's caches once the scan has passed it, so that a chain of maps needs no more memory than one."""
        for port in (*task.inputs, *task.outputs):
            if port.path in self._digests:
                self._digests[port.path].unload()

    def forget_walks(self) -> None:
        """Make the next task look for itself into the large folders that links lead to."""
        for digests in self._digests.values():
            digests.linked.clear()

    def put_digests_away(self) -> None:
        """Save and drop all caches, so that a job of many tasks does not grow."""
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
