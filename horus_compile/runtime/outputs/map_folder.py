"""A map's output folder: its slots, and what else lies there."""

from __future__ import annotations

import os
from functools import cached_property

from ..disk import files
from ..disk.digests import BOOKKEEPING
from .chains import latest_at, left_by
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator

    from horus_compile.ir import Task

    from ..state.plan import Plan
    from ..state.records import Record
    from .output import Keeper


class MapFolder:
    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task, self.port = plan, task, task.outputs[0]
        self.path = plan.path(self.port.path)
        self.skip = {plan.path(other) for other in self.port.skip}
        self.digests = plan.digests(self.port.path)

    def output(self, slot: str) -> Output:
        """With no slot, the whole folder, as a plain task's record describes it."""
        if slot:
            return Output(f"{self.path}/{slot}", "", self.digests, self.skip)
        return Output(self.path, self.port.path, self.digests, self.skip)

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
            self.output("").clear(self.overtaken, keep, delete)
            self.overtaken = None

    def strays(self, slots: Collection[str]) -> Iterator[str]:
        """Folders here that are no slots. A consumer would take them for some."""
        if self.overtaken:
            return
        before = left_by(self.plan, self.port.follows) if self.port.follows else None
        prepared = before["wrote"] if before else {}
        above = {name[:at] for name in slots if "/" in name for at, letter in enumerate(name) if letter == "/"}
        for parent in ["", *(f"{name}/" for name in above)]:
            for child in files.names_in(f"{self.path}/{parent}"):
                name = parent + child
                if name not in slots and name not in above and child not in BOOKKEEPING:
                    path = f"{self.path}/{name}"
                    theirs = any((other + "/").startswith(path + "/") for other in self.skip)
                    if not theirs and f"{self.port.path}/{name}" not in prepared and os.path.isdir(path):
                        yield name

    def prune_above(self, slot: str) -> None:
        """Remove the folders of a grid that this slot's going has left empty."""
        while (slot := os.path.dirname(slot)) and files.remove_if_empty(f"{self.path}/{slot}"):
            continue
