"""The folder that holds the slots of one output of a map, and what else lies there."""

from __future__ import annotations

import os
from functools import cached_property

from ..disk import files, looks
from ..disk.fences import is_litter
from .chains import latest_at, latest_before, left_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator

    from horus_compile.ir import Port

    from ..state.records import Record
    from .output import Keeper
    from .places import Places


def folders_of(places: Places) -> list[MapFolder]:
    return [MapFolder(places, port) for port in places.task.outputs if not port.pattern]


class MapFolder:
    def __init__(self, places: Places, port: Port) -> None:
        self.places, self.plan, self.task, self.port = places, places.plan, places.task, port
        self.path = self.plan.path(port.path)

    @cached_property
    def overtaken(self) -> Record | None:
        """The record of a later task that has changed the folder in place since. It answers for what is there."""
        if not self.port.followers:
            return None
        own = left_by(self.plan, self.task.id)
        latest = latest_at(self.plan, self.port, own)
        return None if latest is own else latest

    def take_back(self, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        """Clear the folder, if later tasks have changed it."""
        if self.overtaken:
            self._clear(self.overtaken, keep, delete)
            self.overtaken = None

    def take_over(self, keep: Keeper) -> None:
        """Clear what a plain task has written here, under an earlier version of the document or another."""
        if self.places.rivals and not self.port.follows:
            own = left_by(self.plan, self.task.id)
            for record in self.places.rivals.plain_tasks_at(self.port.path, own["serial"] if own else 0):
                self._clear(record, keep)

    def _clear(self, record: Record, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        whole = self.places.output(self.port.path, port=self.port)
        whole.exclusive = whole.in_slot = False
        whole.through_link = looks.islink(self.path) and self.port.path not in record["wrote"]
        whole.clear(record, keep, delete)

    def strays(self, slots: Collection[str]) -> Iterator[str]:
        """Folders here that are no slots. A consumer would take them for some. No slot is hidden.

        At a default path, files do not belong either.
        """
        if self.overtaken:
            return
        before = latest_before(self.plan, self.task, self.port)
        prepared = before["wrote"] if before else {}
        spared = {path for fence in self.places.fences(self.port) for path in (*fence.paths, *fence.above)}
        above = {name[:at] for name in slots if "/" in name for at, letter in enumerate(name) if letter == "/"}
        for parent in ["", *(f"{name}/" for name in above)]:
            for child in files.names_in(f"{self.path}/{parent}"):
                name = parent + child
                if name not in slots and name not in above and child[0] != "." and not is_litter(child):
                    path = f"{self.path}/{name}"
                    if (
                        path not in spared
                        and f"{self.port.path}/{name}" not in prepared
                        and (self.port.default or looks.isdir(path))
                    ):
                        yield name

    def prune_above(self, slot: str) -> None:
        """Remove the folders of a grid that this slot's going has left empty."""
        while (slot := os.path.dirname(slot)) and files.remove_if_empty(f"{self.path}/{slot}"):
            continue
