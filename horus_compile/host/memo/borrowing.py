"""Following an object that a call changed through the tasks that handed it on.

In one process, an object that a task takes and returns is in both outputs. Their pickles hold two copies. So each
record lists the objects that its call borrowed, with their digests as it got them, and those lead to the other copy.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from horus_compile.host.memo.packing import Stored, Unreadable, unpack_task
from horus_compile.host.memo.snapshots import Snapshot
from horus_compile.runtime.typed_steps.pipeline import TypedPipeline
from horus_compile.runtime.typed_steps.records import data_of, is_live
from horus_compile.runtime.typed_steps.tasks import TypedTask

if TYPE_CHECKING:
    from horus_compile.runtime.typed_steps.data import Taker


def calls_among(takers: Iterable[Taker]) -> int:
    """Counts the calls that take an output, exactly up to 1. A task that takes it twice is one call."""
    return sum(dict(sorted((taker, count) for taker, _, count in takers)).values())


@dataclass
class Origin:
    """An output from which a changed object was handed on."""

    task: str | None  # None for a service, a configured value, or an output that is no longer as it was recorded
    fields: set[str]  # those that hold the object
    digests: set[bytes]  # of the object, and of all around it
    through: list[str]  # the tasks that handed it on, the last of which took it from here


class Borrowing:
    """Answers from the records, each of which it reads once. So every look for changes needs a new one."""

    def __init__(self, pipeline: TypedPipeline) -> None:
        self.pipeline = pipeline
        self._stored = cache(self._load)
        self._snapshot = cache(lambda name: Snapshot(self._stored(name).output))

    def task(self, name: str) -> TypedTask:
        task = self.pipeline.find(name)
        assert task
        return task

    def borrows(self, name: str) -> bool:
        return bool(data_of(self.task(name).records.own).get("borrows"))

    def _load(self, name: str) -> Stored:
        try:
            return unpack_task(self.task(name).records)
        except Unreadable:
            return Stored(None, {})

    def lone_lenders(self, start: str) -> list[str] | None:
        """The tasks from which `start` may have borrowed, if one call alone takes each. This loads no value."""
        lenders, waiting = [], [start]
        while waiting:
            node = self.task(name := waiting.pop()).node
            if not self.borrows(name):
                continue
            if node["mapped"] or (self.pipeline.data["shares_input"] and not node["upstream"]):
                return None  # it may have borrowed a value that is configured for several calls
            for source in node["upstream"]:
                if calls_among(self.task(source).node["takers"]) > 1:
                    return None
                lenders.append(source)
                waiting.append(source)
        return lenders

    def origins(self, start: str, changed: set[bytes]) -> Iterator[Origin]:
        """Follows changed objects, given by their digests, upstream from the output of the task `start`."""
        waiting, seen = [([start], changed)], set()
        while waiting:
            through, changed = waiting.pop()
            if not self.borrows(name := through[-1]):
                continue
            digester = self._snapshot(name).digester
            wanted = frozenset(given for each, given in self._stored(name).borrowed if digester.of(each) in changed)
            if not wanted or (name, wanted) in seen:
                continue
            seen.add((name, wanted))
            unexplained = set(wanted)
            for source in self.task(name).node["upstream"]:
                if reached := self._snapshot(source).around(wanted):
                    unexplained -= reached
                    reached |= changed
                    table = self._snapshot(source).table
                    fields = {
                        field for field, digest in table.items() if is_live(digest) or bytes.fromhex(digest) in reached
                    }
                    yield Origin(source, fields | {"root"}, reached, through)
                    waiting.append(([*through, source], reached))
            if unexplained:
                yield Origin(None, set(), unexplained, through)

    def holders(self, names: Iterable[str], changed: set[bytes]) -> Iterator[str]:
        """Those of the tasks, given in running order, that borrowed an object with one of these digests."""
        changed = set(changed)
        for name in filter(self.borrows, names):
            if held := [each for each, given in self._stored(name).borrowed if given in changed]:
                snapshot = self._snapshot(name)
                changed |= snapshot.around({snapshot.digester.of(each) for each in held})
                yield name
