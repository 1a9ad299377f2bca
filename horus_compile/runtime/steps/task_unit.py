"""A plain task as a unit. Its outputs may be shared with the user, with other tasks, and with its former self."""

from __future__ import annotations

import os

from ..disk import files
from ..disk.names import task_file
from ..outputs.chains import as_one, inner_outputs, latest_at, left_by, places, with_inner_chains
from ..outputs.output import FOLDER, Output, within
from ..state.records import Records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from horus_compile.ir import Port, Task

    from ..items.bindings import Binding
    from ..outputs.attic import Attic
    from ..outputs.output import Keeper
    from ..state.plan import Plan
    from ..state.records import Record
    from ..units.inputs import Observation


class TaskUnit:
    slot = label = suffix = ""

    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task = plan, with_inner_chains(plan, task)

    def other_places(self, record: Record | None) -> list[str]:
        """The paths that it wrote and does not declare: later tasks' outputs, or its own former ones."""
        declared = {port.path for port in self.task.outputs}
        return [path for path in record.get("places", ()) if path not in declared] if record else []

    def users_share(self, wrote: Mapping[str, str]) -> list[str] | None:
        """For the last task of a chain, the digests of the user's own files there, which no input covers."""
        ends = [self.output(port) for port in self.task.outputs if port.follows and not port.followers]
        return [
            output.digests.load().content(output.path, {*output.skip, *map(self.plan.path, wrote)})
            for output in ends
            if output.name not in wrote and os.path.exists(output.path)
        ] or None

    def output(self, port: Port, record: Record | None = None) -> Output:
        """If the `record` knows the output for the user's link to a file, what the body writes is its target."""
        skip, path = {self.plan.path(other) for other in port.skip}, self.plan.path(port.path)
        target = record.get("links", {}).get(port.path) if record else None
        if target and target == _file_behind(path):
            path = os.path.realpath(path)
        return Output(path, port.path, self.plan.digests(port.path), skip)

    def _own_outputs(self) -> list[Port]:
        ports = [port for port in self.task.outputs if not port.edited]
        return [
            port for port in ports if not any(port is not o and within(port.path, o.path) for o in self.task.outputs)
        ]

    def clear(self, record: Record | None, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        if record and (others := self.other_places(record)):
            inner = {port.path: (name, port) for name, port in inner_outputs(self.plan, self.task)}
            for path in others:
                if path in inner:
                    name, port = inner[path]
                    earlier = port.writers[: port.writers.index(self.task.id)]
                    if not any(path in places(self.plan, maker) for maker in earlier):
                        self.output(port).clear(latest_at(self.plan, port, record, *port.writers, name), keep, delete)
                elif output := self._in_the_way(path, record):
                    output.clear(record, keep, delete)
        for port in self._own_outputs():
            output = self.output(port, record)
            if port.follows or not os.path.lexists(output.path):
                continue
            own = record if record and port.path in record.get("places", ()) else self._former_writer(port, record)
            output.clear(latest_at(self.plan, port, own), keep, delete)

    def _in_the_way(self, old: str, record: Record) -> Output | None:
        """A former output that lies inside a present one, or is a file where a present one needs a folder."""
        for port in self._own_outputs():
            inside = within(old, port.path) and not any(within(old, other) for other in port.skip)
            if not port.follows and (inside or (within(port.path, old) and record["wrote"].get(old, FOLDER) != FOLDER)):
                return Output(self.plan.path(old), old, self.plan.digests(old), self.output(port).skip)
        return None

    def _given_up(self, path: str) -> Records:
        """Remembers what a task left at a path that it no longer declares."""
        return Records(self.plan.layout.given_up(path))

    def _former_writer(self, port: Port, own: Record | None) -> Record | None:
        """The record of whoever wrote at this output under an earlier version of the document."""
        if own is None and (slots := Records(self.plan.layout.units(self.task.id)).load()):  # it was a map
            return as_one(slots, port)
        if record := self._given_up(port.path).load().get(""):
            return record
        units = self.plan.layout.all_units
        # A task that never ran looks at removed tasks only, or a first run over old results would be quadratic.
        present = set() if own else set(map(task_file, self.plan.outline.tasks))
        sources = [Records(f"{units}/{name}") for name in files.names_in(units) if name not in present]
        # Once more at the end: a task that runs beside this one may be giving it up just now.
        records = [source.load().get("") for source in (*sources, self._given_up(port.path))]
        there = [record for record in records if record and port.path in record.get("places", ())]
        return max(there, key=lambda record: record["serial"], default=None)

    # What a worker needs of a unit.

    def bindings(self) -> dict[str, Binding]:
        return {}

    def observe(self) -> Observation:
        return {}

    def prepare(self, record: Record | None, attic: Attic) -> Record:
        for path in (path for port in self.task.outputs if not port.follows for path in port.skip):
            if path.endswith(".items"):
                from ..outputs.owned import Owned

                Owned(self.plan, path, attic).withdraw()
        self.clear(record, attic.take)
        inner = [port for _, port in inner_outputs(self.plan, self.task)]
        for path in set(self.other_places(record)).difference(port.path for port in inner):
            self._given_up(path).settle({"": record or {}})
        found: dict[str, str] = {}
        inherited: dict[str, str] = {}
        alone = [port.path for port in self._own_outputs() if not port.follows and not port.followers]
        links = {path: target for path in alone if (target := _file_behind(self.plan.path(path)))}
        note: Record = {"links": links} if links else {}
        for port in self._own_outputs():
            there = self.output(port, note).found()
            before = left_by(self.plan, port.follows) if port.follows else record
            found |= there
            inherited |= {name: digest for name, digest in (before["wrote"] if before else {}).items() if name in there}
        for port in inner:
            found |= self.output(port).found()
        for port in self.task.outputs:
            files.remove(self._given_up(port.path).folder)
            path = self.plan.path(port.path)
            made = port.kind == "folder" and self.task.dialect.make_folders
            os.makedirs(path if made else os.path.dirname(path), exist_ok=True)
        note["places"] = [port.path for port in (*self._own_outputs(), *inner)]
        return note | {"found": found, "wrote": inherited}

    def collect(self, note: Record) -> Record:
        record: Record = {"wrote": {}, "places": [port.path for port in self._own_outputs()]}
        for _, port in inner_outputs(self.plan, self.task):
            wrote = self.output(port).written(note["found"], {})
            if any(digest != FOLDER for digest in wrote.values()):  # making folders for others is no chain
                record["wrote"] |= wrote
                record["places"].append(port.path)
        for port in self._own_outputs():
            record["wrote"] |= self.output(port, note).written(note["found"], note["wrote"])
        for port in self.task.outputs:
            path = self.plan.path(port.path)
            if not os.path.exists(path):
                record.setdefault("error", f"it did not write its output `{port.id}`: {port.path}")
            elif port.kind == "folder" and not os.path.isdir(path):
                record.setdefault("error", f"its output `{port.id}` is not a folder: {port.path}")
        if share := self.users_share(record["wrote"]):
            record["data"] = share
        return record


def _file_behind(path: str) -> str | None:
    """Where a link points, if that is a file or nothing yet."""
    return os.readlink(path) if os.path.islink(path) and (os.path.isfile(path) or not os.path.exists(path)) else None
