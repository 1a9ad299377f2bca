"""The parts of a fingerprint that all units of a task share: its body, its inputs, and the files that it names."""

from __future__ import annotations

import os

from ..disk.failure import Failure
from ..disk.names import digest_of
from ..items import values
from ..state.records import Records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator

    from horus_compile.ir import Port, Task

    from ..disk.digests import Sightings
    from ..state.plan import Plan

    # Each part with the files that were seen in making it.
    Look = dict[str, tuple[str, Sightings]]
    Measure = Callable[[Sightings | None], str]

MANY_FILES = 50


class Inputs:
    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task = plan, task
        self.static = dict(task.fingerprint)
        self.versions: dict[str, str] = {}

    def _measures(self) -> Iterator[tuple[str, Collection[str | None], Measure]]:
        """Each part that the disk decides, with the tasks that write what it reads."""
        plan, task = self.plan, self.task
        if before := [port.follows for port in task.outputs if port.follows]:
            yield "before", before, lambda _: " ".join(map(self._version, before))
        for port in task.inputs:
            if port.tracked and port.value is None:
                yield f"input {port.id}", [port.source, *port.writers], self._port_measure(port)
        for path in task.scripts:
            yield f"script {path}", (), self._file_measure(path, "script")
        if task.executor:
            from ..bodies.placement import executor_measures

            yield from ((name, (), measure) for name, measure in executor_measures(plan, task.executor))
        for path in task.words:
            if os.path.isfile(plan.path(path)):
                yield f"file {path}", (), self._file_measure(path, "file")
        for pattern in task.uses:
            yield f"uses {pattern}", (), self._glob_measure(pattern)

    def _version(self, task_id: str) -> str:
        if task_id not in self.versions:  # it has ended, so a map need not ask again for each slot
            serials = [record["serial"] for record in Records(self.plan.units_folder(task_id)).load().values()]
            self.versions[task_id] = f"{max(serials, default=0)}/{len(serials)}"
        return self.versions[task_id]

    def _port_measure(self, port: Port) -> Measure:
        def measure(seen: Sightings | None) -> str:
            if port.overwritten and port.source:
                return " ".join(map(self._version, [port.source, *port.writers]))
            path = self.require(port)
            digests = self.plan.digests(port.path).load()
            digest = digests.content(path, {self.plan.path(other) for other in port.skip}, seen)
            if port.columns:
                from ..items.tables import read_table

                cells = [cell for row in read_table(port, path) for cell in row.files.values()]
                digest += "".join(digests.content(cell, (), seen) for cell in cells)
            return digest_of(f"{port.path}\0{digest}")

        return measure

    def _file_measure(self, written: str, what: str) -> Measure:
        def measure(seen: Sightings | None) -> str:
            if not os.path.exists(self.plan.path(written)):
                raise Failure(f"its {what} {written} does not exist")
            return self.plan.digests(written).load().content(self.plan.path(written), (), seen)

        return measure

    def _glob_measure(self, pattern: str) -> Measure:
        def measure(seen: Sightings | None) -> str:
            from glob import glob

            names = sorted(glob(pattern, root_dir=self.plan.root, recursive=True))
            if not names:
                raise Failure(f"`uses {pattern}` matches no file")
            digests = self.plan.digests(".").load()
            paths = [path for name in names for path in _source_files(self.plan.path(name))]
            return digest_of("\0".join(f"{self.plan.shown(path)} {digests.content(path, (), seen)}" for path in paths))

        return measure

    def require(self, port: Port) -> str:
        path = self.plan.path(port.path)
        if port.value is None and not os.path.exists(path):
            raise Failure(f"its input `{port.id}` does not exist: {port.path}")
        if port.kind == "folder" and not os.path.isdir(path):
            raise Failure(f"its input `{port.id}` is not a folder: {port.path}")
        return path

    def check(self) -> None:
        """Before any body starts: every input is there, and every value is one."""
        for port in self.task.inputs:
            if port.value is None:
                path = self.require(port)
                if values.holds_value(port):
                    values.read_value(port, path)

    def parts(self, pending: Collection[str] = ()) -> dict[str, str | None]:
        """For deciding. A part that one of the `pending` tasks may yet change is None."""
        parts: dict[str, str | None] = {**self.static}
        for name, writers, measure in self._measures():
            parts[name] = None if any(writer in pending for writer in writers) else measure(None)
        return parts

    def look(self, earlier: Look | None = None) -> Look:
        """For running. Given an `earlier` look, large folders are taken on trust from it."""
        look: Look = {name: (digest, []) for name, digest in self.static.items()}
        for name, _, measure in self._measures():
            if earlier and name in earlier and len(earlier[name][1]) > MANY_FILES:
                look[name] = earlier[name]
            else:
                seen: Sightings = []
                look[name] = measure(seen), seen
        return look


def is_large(look: Look) -> bool:
    return any(len(seen) > MANY_FILES for _, seen in look.values())


def _source_files(path: str) -> list[str]:
    """The files at or under a path, less the bytecode that running them leaves."""
    walked = sorted(f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return [file for file in (walked if os.path.isdir(path) else [path]) if "/__pycache__/" not in file]
