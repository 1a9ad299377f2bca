"""The parts of a fingerprint that all units of a task share: its body, its inputs, and the files that it names."""

from __future__ import annotations

import os

from ..disk.failure import Failure
from ..disk.names import digest_of
from ..items import values
from ..state.records import Records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from horus_compile.ir import Port, Task

    from ..disk.digests import Digester, Stats
    from ..state.plan import Plan

    # Each part with the files that were seen in making it.
    Observation = dict[str, tuple[str, Stats]]


MANY_FILES = 50


class Inputs:
    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task = plan, task
        self.static = dict(task.fingerprint)
        self.versions: dict[str, str] = {}

    def _digesters(self) -> Iterator[tuple[str, Collection[str | None], Digester]]:
        """Each part that the disk decides, with the tasks that write what it reads."""
        plan, task = self.plan, self.task
        if before := [port.follows for port in task.outputs if port.follows]:
            yield "before", before, lambda _: " ".join(map(self._version, before))
        for port in task.inputs:
            if port.tracked and port.value is None:
                yield f"input {port.id}", [port.source, *port.writers], self._port_digester(port)
        for path in task.scripts:
            yield f"script {path}", (), self._file_digester(path, "script")
        if task.executor:
            from ..bodies.placement import executor_digesters

            yield from ((name, (), digest_now) for name, digest_now in executor_digesters(plan, task.executor))
        for path in task.words:
            if os.path.isfile(plan.path(path)):
                yield f"file {path}", (), self._file_digester(path, "file")
        for pattern in task.uses:
            yield f"uses {pattern}", (), self._glob_digester(pattern)

    def _version(self, task_id: str) -> str:
        if task_id not in self.versions:  # it has ended, so a map need not ask again for each slot
            serials = [record["serial"] for record in Records(self.plan.layout.units(task_id)).load().values()]
            self.versions[task_id] = f"{max(serials, default=0)}/{len(serials)}"
        return self.versions[task_id]

    def _port_digester(self, port: Port) -> Digester:
        def digest_now(seen: Stats | None) -> str:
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

        return digest_now

    def _file_digester(self, written: str, what: str) -> Digester:
        def digest_now(seen: Stats | None) -> str:
            if not os.path.exists(self.plan.path(written)):
                raise Failure(f"its {what} {written} does not exist")
            return self.plan.digests(written).load().content(self.plan.path(written), (), seen)

        return digest_now

    def _glob_digester(self, pattern: str) -> Digester:
        def digest_now(seen: Stats | None) -> str:
            from glob import glob

            names = sorted(glob(pattern, root_dir=self.plan.root, recursive=True))
            if not names:
                raise Failure(f"`uses {pattern}` matches no file")
            digests = self.plan.digests(".").load()
            paths = [path for name in names for path in _source_files(self.plan.path(name))]
            return digest_of("\0".join(f"{self.plan.shown(path)} {digests.content(path, (), seen)}" for path in paths))

        return digest_now

    def require(self, port: Port) -> str:
        path = self.plan.path(port.path)
        if port.value is None and not os.path.exists(path):
            raise Failure(f"its input `{port.id}` does not exist: {port.path}")
        if port.kind == "folder" and not os.path.isdir(path):
            raise Failure(f"its input `{port.id}` is not a folder: {port.path}")
        return path

    def check(self) -> None:
        """Raise Failure if an input is missing, or a value's file holds no such value."""
        for port in self.task.inputs:
            if port.value is None:
                path = self.require(port)
                if values.holds_value(port):
                    values.read_value(port, path)

    def parts(self, pending: Collection[str] = ()) -> dict[str, str | None]:
        """The parts as they are now. A part that one of the `pending` tasks may yet change is None."""
        parts: dict[str, str | None] = {**self.static}
        for name, writers, digest_now in self._digesters():
            parts[name] = None if any(writer in pending for writer in writers) else digest_now(None)
        return parts

    def observe(self, earlier: Observation | None = None) -> Observation:
        """The parts, with the stats that show a later change. Large folders are taken on trust from `earlier`."""
        observed: Observation = {name: (digest, []) for name, digest in self.static.items()}
        for name, _, digest_now in self._digesters():
            if earlier and name in earlier and len(earlier[name][1]) > MANY_FILES:
                observed[name] = earlier[name]
            else:
                stats: Stats = []
                observed[name] = digest_now(stats), stats
        return observed


def is_large(observed: Observation) -> bool:
    return any(len(stats) > MANY_FILES for _, stats in observed.values())


def _source_files(path: str) -> list[str]:
    """The files at or under a path, less the bytecode that running them leaves."""
    walked = sorted(f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    return [file for file in (walked if os.path.isdir(path) else [path]) if "/__pycache__/" not in file]
