"""A plain task as a unit. Its outputs may be shared with the user, with other tasks, and with its former self."""

from __future__ import annotations

import os

from ..disk import files, looks
from ..disk.fences import Fence
from ..items.rows import Row
from ..outputs.chains import inner_outputs, latest_at, latest_before, places
from ..outputs.output import FOLDER, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any

    from horus_compile.ir import Port

    from ..items.bindings import Binding
    from ..outputs.attic import Attic
    from ..outputs.output import Keeper, Output
    from ..outputs.places import Places
    from ..state.records import Record
    from ..units.inputs import Observation
    from ..units.item_inputs import ItemInputs


class TaskUnit:
    slot = label = suffix = ""

    def __init__(self, places: Places) -> None:
        self.places, self.plan, self.task = places, places.plan, places.task
        self.row = Row("", "", "", "", ())
        self.items: ItemInputs | None = None  # if it takes rows
        self.cells: Sequence[Any] = ()

    def other_places(self, record: Record | None) -> list[str]:
        """The paths that it wrote and does not declare: later tasks' outputs, or its own former ones."""
        declared = {port.path + end for port in self.task.outputs for end in ("", *port.companions)}
        return [path for path in record.get("places", ()) if path not in declared] if record else []

    def users_share(self, record: Record) -> list[str] | None:
        """For the last task of a chain, the digests of the user's own files there, which no input covers."""
        ends = [self.places.output(port.path) for port in self.task.outputs if port.follows and not port.followers]
        ours = list(map(self.plan.path, record["wrote"])) if ends else []
        return [
            output.digests.load().content(output.path, Fence([*output.fence.paths, *ours], litter="format" in record))
            for output in ends
            if output.name not in record["wrote"] and looks.exists(output.path)
        ] or None

    def _own_outputs(self) -> list[tuple[str, Port]]:
        """Each place with its port."""
        outputs = self.task.outputs
        ports = [
            port
            for port in outputs
            if not port.edited and not any(port is not o and within(port.path, o.path) for o in outputs)
        ]
        return [(port.path + end, port) for port in ports for end in ("", *port.companions)]

    def _inner(self, port: Port) -> Output:
        output = self.places.output(port.path, port=port)
        output.exclusive = False
        return output

    def remove(self, record: Record | None, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        others, rivals = self.other_places(record), self.places.rivals
        for name, port in inner_outputs(self.plan, self.task):
            earlier = port.writers[: port.writers.index(self.task.id)]
            if port.path in others and not any(port.path in places(self.plan, maker) for maker in earlier):
                self._inner(port).clear(latest_at(self.plan, port, record, *port.writers, name), keep, delete)
        for place, port in self._own_outputs():
            for blocker in self._files_above(place):
                self.places.clear([blocker], record, keep, delete)
            own = rivals.merged(place, record) if rivals else record
            output = self.places.output(place, own, port)
            if not port.follows and looks.lexists(output.path):
                output.clear(latest_at(self.plan, port, own), keep, delete)

    def _files_above(self, place: str) -> Iterator[str]:
        """A former output may be a file where a present one needs a folder."""
        while (place := os.path.dirname(place)).strip("/.") and not looks.isdir(self.plan.path(place)):
            yield from [place] * looks.lexists(self.plan.path(place))

    def users_links(self) -> dict[str, str]:
        """The outputs that are links, as users make to a larger disk. None that leads to an input is followed."""
        links = {}
        for place, port in self._own_outputs():
            path = self.plan.path(place)
            if looks.islink(path) and (looks.isdir(path) or not (port.follows or port.followers)):
                links[place] = looks.readlink(path)
        return links

    def leads_to_input(self, place: str) -> bool:
        plan, target = self.plan, os.path.realpath(self.plan.path(place))
        others = (port for name in plan.outline.tasks for port in plan.task(name).inputs if not port.source)
        apart = (
            port
            for port in (*self.task.inputs, *others)
            if not within(port.path, place) and not within(place, port.path)
        )
        inputs = {
            os.path.realpath(plan.path(port.path)) for port in apart if not within(plan.root, plan.path(port.path))
        }
        return any(within(path, target) or within(target, path) for path in inputs)

    # What a worker needs of a unit.

    def bindings(self) -> dict[str, Binding]:
        if not self.items:
            return {}
        from ..units.item_bindings import bind_items

        return bind_items(self.items, self.cells, "")

    def observe(self) -> Observation:
        return self.items.observe(self.cells) if self.items else {}

    def clear(self, record: Record | None, attic: Attic) -> None:
        for path in (path for port in self.task.outputs if not port.follows for path in port.skip):
            if path.endswith(".items"):
                from ..outputs.owned import Owned

                Owned(self.plan, path, attic).withdraw()
        self.remove(record, attic.take)

    def prepare(self, record: Record | None, attic: Attic) -> Record:
        self.clear(record, attic)
        links = self.users_links()
        for place, port in self._own_outputs():
            if place in links and not port.follows and self.leads_to_input(place):
                attic.take(self.plan.path(place), "it is a link to an input")
                del links[place]
        note: Record = {"links": links} if links else {}
        found: dict[str, str] = {}
        inherited: dict[str, str] = {}
        for place, port in self._own_outputs():
            there = self.places.output(place, note, port).found()
            before = latest_before(self.plan, self.task, port) if port.follows else record
            found |= there
            inherited |= {name: digest for name, digest in (before["wrote"] if before else {}).items() if name in there}
            if port.follows and before and before.get("consumed"):
                note["consumed"] = True
        inner = [port for _, port in inner_outputs(self.plan, self.task)]
        for port in inner:
            found |= self._inner(port).found()
        for port in self.task.outputs:
            path = self.plan.path(port.path)
            made = port.kind == "folder" and self.task.dialect.make_folders
            os.makedirs(path if made else os.path.dirname(path), exist_ok=True)
        note["places"] = [*(place for place, _ in self._own_outputs()), *(port.path for port in inner)]
        return note | {"found": found, "wrote": inherited}

    def collect(self, note: Record, values: Mapping[str, object]) -> Record:
        for port in self.task.outputs:
            if port.optional and port.kind == "folder" and port.path not in note["found"]:
                files.remove_if_empty(self.plan.path(port.path))
        record: Record = {"wrote": {}, "places": [place for place, _ in self._own_outputs()]}
        for _, port in inner_outputs(self.plan, self.task):
            wrote = self._inner(port).written(note["found"], {})
            if any(digest != FOLDER for digest in wrote.values()):  # making folders for others is no chain
                record["wrote"] |= wrote
                record["places"].append(port.path)
        outputs = [self.places.output(place, note, port) for place, port in self._own_outputs()]
        for output in outputs:
            record["wrote"] |= output.written(note["found"], note["wrote"])
        record |= self.places.links_of(outputs)
        for port in self.task.outputs:
            path = self.plan.path(port.path)
            missing = [end for end in ("", *port.companions) if not looks.exists(path + end)]
            if missing and not (port.optional and "" in missing):
                record.setdefault("error", f"it did not write its output `{port.id}`: {port.path}{missing[0]}")
            elif not missing and port.kind == "folder" and not looks.isdir(path):
                record.setdefault("error", f"its output `{port.id}` is not a folder: {port.path}")
        if share := self.users_share(record):
            record["data"] = share
        return record
