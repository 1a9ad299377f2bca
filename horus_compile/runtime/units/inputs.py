"""The parts of a fingerprint that all units of a task share: its body, its inputs, and the files that it names."""

from __future__ import annotations

import os

from ..disk import looks
from ..disk.failure import Failure
from ..disk.fences import Fence, is_litter
from ..disk.folders import MANY_FILES
from ..disk.names import digest_of
from ..items import values
from ..items.made import Made, content_with, facts_of
from ..items.rows import Row
from . import code_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from horus_compile.ir import Port, Task

    from ..disk.digests import Digester
    from ..disk.stats import Stats
    from ..state.plan import Plan
    from ..state.records import Record

    # Each part with the files that were seen in making it.
    Observation = dict[str, tuple[str, Stats]]


class Inputs:
    """With `former`, the parts are those of format 1."""

    def __init__(self, plan: Plan, task: Task, former: bool = False) -> None:
        self.plan, self.task, self.former = plan, task, former
        self.static = dict(task.former if former else task.fingerprint)
        self.fence = self._fence(None)
        self.versions: dict[str, str] = {}
        self._fences: dict[str, Fence] = {}
        self._cells: dict[str, tuple[str, list[str]]] = {}  # of each sheet: its digest, and the files that it names
        self._culprits: dict[str, str] = {}

    def _fence(self, port: Port | None) -> Fence:
        if self.former:
            return Fence(map(self.plan.path, port.skip if port else ()), litter=True)
        return self.plan.fence(port, self.task.ignores)

    def fence_of(self, port: Port) -> Fence:
        if port.id not in self._fences:
            self._fences[port.id] = self._fence(port)
        return self._fences[port.id]

    def _counts(self, written: str) -> bool:
        return not self.fence.ignores or not self.fence.ignored(self.plan.path(written))

    def _digesters(self) -> Iterator[tuple[str, Collection[str | None], Digester]]:
        """Each part that the disk decides, with the tasks that write what it reads."""
        plan, task = self.plan, self.task
        if before := [port.follows for port in task.outputs if port.follows]:
            yield "before", before, lambda _: " ".join(map(self._version, before))
        for port in task.inputs:
            if port.tracked and port.value is None and self._counts(port.path):
                yield f"input {port.id}", [port.source, *port.writers], self._port_digester(port)
        for path in filter(self._counts, task.scripts):
            yield f"script {path}", (), self._file_digester(path, "script")
        if task.executor:
            from ..bodies.placement import executor_digesters

            yield from ((name, (), digest_now) for name, digest_now in executor_digesters(plan, task.executor))
        for path in task.words:
            if looks.isfile(plan.path(path)) and self._counts(path):
                yield f"file {path}", (), self._file_digester(path, "file")
        for pattern in task.uses:
            yield f"uses {pattern}", (), self._glob_digester(pattern)
        if not self.former:
            if task.body.kind == "call":
                for path in task.body.paths:
                    if looks.exists(plan.path(path)) and self._counts(path):
                        yield f"file {path}", (), self._file_digester(path, "file")
            for name, digest_now in code_parts.digesters(plan, task):
                if not name.startswith("module ") or self._counts(name.removeprefix("module ")):
                    yield name, (), digest_now

    def _version(self, task_id: str) -> str:
        if task_id not in self.versions:  # it has ended, so a map need not ask again for each slot
            serials = [record["serial"] for record in self.plan.records(self.plan.task(task_id)).each()]
            self.versions[task_id] = f"{max(serials, default=0)}/{len(serials)}"
        return self.versions[task_id]

    def _port_digester(self, port: Port) -> Digester:
        def digest_now(seen: Stats | None) -> str:
            if port.overwritten and port.source:
                return " ".join(map(self._version, [port.source, *port.writers]))
            if port.temp and port.source:
                return digest_of(f"{port.path}\0{self._temporary(port, port.source)}")
            if port.optional and not looks.exists(self.plan.path(port.path)):
                return "not written"
            path, digests = self.require(port), self.plan.digests(port.path).load()
            digests.linked.clear()
            digest = content_with(digests, path, port, self.fence_of(port), seen)
            if port.columns:
                cells = self._files_named(port, path, digest)
                digest += "".join(digests.content(cell, self.fence, seen) for cell in cells)
            # A loop's outputs lie in the state folder, which is named after the document.
            shown = port.path if self.former else port.path.removeprefix(self.plan.shown(self.plan.state))
            return digest_of(f"{shown}\0{digest}")

        return digest_now

    def _files_named(self, port: Port, path: str, digest: str) -> list[str]:
        if port.id not in self._cells or self._cells[port.id][0] != digest:
            from ..items.tables import read_table

            cells = [cell for row in read_table(port, path) for cell in row.files.values() if self._counts(cell)]
            self.plan.digests(port.path).warm(cells)
            self._cells[port.id] = digest, cells
        return self._cells[port.id][1]

    def _slots_of(self, port: Port, source: str) -> tuple[Made, list[Row]]:
        task, slots = self.plan.task(source), []
        for name, record in sorted(self.plan.records(task).load().items()):
            if record["state"] in ("complete", "disturbed"):
                slots.append(slot := Row(name, name, name, name, ()))
                slot.facts = facts_of(record)
        return Made(self.plan, task, next(each for each in task.outputs if each.path == port.path)), slots

    def _temporary(self, port: Port, source: str) -> str:
        if port.id not in self.versions:
            made, slots = self._slots_of(port, source)
            digests = [f"{slot.name} {made.digest(slot)}".lstrip() for slot in slots]
            self.versions[port.id] = "\0".join(digests)
        return self.versions[port.id]

    def _file_digester(self, written: str, what: str) -> Digester:
        def digest_now(seen: Stats | None) -> str:
            if not looks.exists(self.plan.path(written)):
                raise Failure(f"its {what} {written} does not exist")
            return self.plan.digests(written).load().content(self.plan.path(written), self.fence, seen)

        return digest_now

    def _used(self, pattern: str) -> list[str]:
        from glob import glob

        names = sorted(glob(pattern, root_dir=self.plan.root, recursive=True))
        if not names:
            raise Failure(f"`uses {pattern}` matches no file")
        paths = [path for name in names for path in _files_at(self.plan.path(name))]
        if self.former:
            return [path for path in paths if "/__pycache__/" not in path]
        return [path for path in paths if self._counts(path) and not _is_littered(self.plan.shown(path))]

    def _glob_digester(self, pattern: str) -> Digester:
        def digest_now(seen: Stats | None) -> str:
            digests, shown = self.plan.digests(".").load(), self.plan.shown
            return digest_of(
                "\0".join(f"{shown(path)} {digests.content(path, stats=seen)}" for path in self._used(pattern))
            )

        return digest_now

    def require(self, port: Port) -> str:
        path = self.plan.path(port.path)
        for end in ("", *port.companions):
            if port.value is None and not looks.exists(path + end):
                raise Failure(f"its input `{port.id}` does not exist: {port.path}{end}")
        if port.kind == "folder" and not looks.isdir(path):
            raise Failure(f"its input `{port.id}` is not a folder: {port.path}")
        return path

    def check(self) -> None:
        """Raise Failure if an input is missing, or a value's file holds no such value."""
        for port in self.task.inputs:
            of_a_map = port.source and not port.tracked and self.plan.task(port.source).map
            if port.value is None and not (of_a_map or port.temp or port.optional):
                path = self.require(port)
                if values.holds_value(port):
                    values.read_value(port, path)

    def check_temporaries(self) -> None:
        """Before a body starts."""
        for port in self.task.inputs:
            if port.temp and port.tracked and port.source:
                made, slots = self._slots_of(port, port.source)
                if gone := next((slot for slot in slots if made.is_deleted(slot)), None):
                    raise Failure(used_up(self.plan.shown(made.path(gone))))

    def _warm(self) -> None:
        if len(self.task.inputs) > 1:
            paths = (self.plan.path(port.path) for port in self.task.inputs if port.tracked and port.value is None)
            self.plan.digests(".").warm(paths)

    def parts(self, pending: Collection[str] = ()) -> dict[str, str | None]:
        """The parts as they are now. A part that one of the `pending` tasks may yet change is None."""
        parts: dict[str, str | None] = {**self.static}
        if not pending:
            self._warm()
        for name, writers, digest_now in self._digesters():
            parts[name] = None if any(writer in pending for writer in writers) else digest_now(None)
        return parts

    def parts_of_code(self) -> dict[str, str]:
        """The parts that are no port's. Variables, packages and images decide some, which no look at a file shows."""
        parts = (part for part in self._digesters() if not part[0].startswith(("input ", "before")))
        return {name: digest_now(None) for name, _, digest_now in parts}

    def observe(self, earlier: Observation | None = None) -> Observation:
        """The parts, with the stats that show a later change. Large folders are taken on trust from `earlier`."""
        observed: Observation = {name: (digest, []) for name, digest in self.static.items()}
        if not earlier:
            self._warm()
        for name, _, digest_now in self._digesters():
            if earlier and name in earlier and len(earlier[name][1]) > MANY_FILES:
                observed[name] = earlier[name]
            else:
                stats: Stats = []
                observed[name] = digest_now(stats), stats
        return observed

    def culprit(self, part: str, record: Record) -> str:
        """For a reason: the file that changed last behind a part of many files, if that was after the record."""
        if part not in self._culprits:
            kind, _, name = part.partition(" ")
            port = next((port for port in self.task.inputs if kind == "input" and port.id == name), None)
            paths: Iterable[str] = self._used(name) if kind == "uses" and name in self.task.uses else ()
            if port and port.kind == "folder" and not port.source:
                paths = _walk(self.plan.path(port.path), self.fence_of(port))
            elif port and port.id in self._cells:
                paths = [self.plan.path(port.path), *self._cells[port.id][1]]
            self._culprits[part] = newest(paths, record["serial"] * 1000)
        return f": {self.plan.shown(self._culprits[part])}" if self._culprits[part] else ""


def used_up(shown: str) -> str:
    return f"its temporary input {shown} is gone; run again, and it is made anew"


def newest(paths: Iterable[str], since_ns: int) -> str:
    """The path that changed last, if any did since. A folder counts only if no file does, as when one was removed."""
    times = ((not looks.isdir(path), looks.stat(path).st_ctime_ns, path) for path in paths if looks.exists(path))
    return max((entry for entry in times if entry[1] > since_ns), default=(0, 0, ""))[2]


def _walk(folder: str, fence: Fence) -> Iterator[str]:
    for inner, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not fence.hides(f"{inner}/{name}", name)]
        yield from [inner] * (inner != folder)
        yield from (f"{inner}/{name}" for name in names if not fence.hides(f"{inner}/{name}", name))


def is_large(observed: Observation) -> bool:
    return any(len(stats) > MANY_FILES for _, stats in observed.values())


def _files_at(path: str) -> list[str]:
    return (
        sorted(f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
        if looks.isdir(path)
        else [path]
    )


def _is_littered(path: str) -> bool:
    return any(map(is_litter, path.split("/")))
