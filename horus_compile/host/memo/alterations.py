"""Noticing that a call changed, in place, something that it was given, and whether other calls get it too."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from horus_compile.host.memo.borrowing import Borrowing, calls_among
from horus_compile.host.memo.snapshots import Snapshot
from horus_compile.runtime.typed_steps.records import WHOLE, Table, is_live

if TYPE_CHECKING:
    from horus_compile.runtime.state.records import CallData
    from horus_compile.runtime.typed_steps.data import Node, Taker
    from horus_compile.runtime.typed_steps.pipeline import TypedPipeline
    from horus_compile.runtime.typed_steps.tasks import Known


@dataclass
class Changes:
    """What the calls of one task have changed."""

    shared: list[str] = field(default_factory=list)  # in words, all that other calls also get
    outputs: dict[str, Table] = field(default_factory=dict)  # the new digests of the outputs that hold those
    services: dict[str, str] = field(default_factory=dict)  # and of the services
    handed_on_by: set[str] = field(default_factory=set)  # the tasks that borrowed them
    unshared: dict[str, list[Taker]] = field(default_factory=dict)  # outputs with no other taker as yet
    borrowers: set[str] = field(default_factory=set)  # those of them that hold objects which their task was given

    def note(self, name: str, fields: Collection[str], borrowing: Borrowing) -> bool:
        """Note a change to these fields of an output. Returns whether several calls take them."""
        takers = borrowing.task(name).node["takers"]
        if calls_among(taker for taker in takers if taker[1] is None or taker[1] in fields) > 1:
            self.shared.append(f"the output of `{name}`")
            return True
        self.unshared[name] = takers
        if borrowing.borrows(name):
            self.borrowers.add(name)
        return False

    def as_data(self) -> CallData:
        """The unshared changes, for a record. A later scan checks whether other calls have come to see them."""
        return {"altered": self.unshared, "borrowers": sorted(self.borrowers)} if self.unshared else {}


class Watch:
    """Holds snapshots of the values in memory, as they were when last looked at."""

    def __init__(self, pipeline: TypedPipeline, outputs: Mapping[str, Any], services: dict[str, Any]) -> None:
        self.pipeline, self.outputs, self.services = pipeline, outputs, services
        self.of_outputs: dict[str, Snapshot] = {}
        self.of_services: dict[str, Snapshot] = {}
        self.registrars: dict[str, str] = {}  # the task that registered each service
        self.reused: set[str] = set()  # the tasks whose outputs, or some of their items', come from a pickle
        self.began, self.spent = time.monotonic(), 0.0

    def can_afford_a_look(self) -> bool:
        """Limits the looks that could wait for the end of a map to one second, plus half of the time since."""
        return self.spent < 1 + (time.monotonic() - self.began) / 2

    def begin(self, node: Node, known: Known, configured: Any) -> dict[int, bytes]:
        """Takes snapshots before a task's calls. Returns the digests of the mutable objects that they get, by id.

        `configured` is whatever else several calls get: a map's configuration, or the job's input.
        """
        for name in node["upstream"].keys() - self.of_outputs.keys():
            if not is_live(known.digest(name)):
                self.of_outputs[name] = Snapshot(self.outputs[name])
        self.add_services(self.services.keys() - self.of_services.keys(), known.services)
        self.node, self.known = node, known
        self.configured, self.of_configured = configured, Snapshot(configured)
        taken = [self.of_outputs[name] for name in node["upstream"] if name in self.of_outputs]
        snapshots = [*taken, *self.of_services.values(), self.of_configured]
        return {key: digest for snapshot in snapshots for key, digest in snapshot.mutable().items()}

    def add_services(self, names: Iterable[str], digests: Mapping[str, str | None]) -> None:
        for name in names:
            self.of_services.pop(name, None)
            if not is_live(digests[str(name)]):
                self.of_services[name] = Snapshot(self.services[name])

    def look(self, changes: Changes, replaced: Iterable[str] = ()) -> None:
        """Add what has changed since the last look. A service that was `replaced` is a new one, not a change."""
        began, borrowing = time.monotonic(), Borrowing(self.pipeline)
        touched = self._look_at_context(changes, replaced)
        upstream = self.node["upstream"].keys()
        touched += [(name, then) for name in upstream if (then := self._look_at_output(name, changes, borrowing))]
        if touched:
            for name in self.of_outputs.keys() - upstream:  # any of them may hold the same objects
                self._look_at_output(name, changes, borrowing)
            self._follow(touched, changes, borrowing)
        self.spent += time.monotonic() - began

    def _look_at_context(self, changes: Changes, replaced: Iterable[str]) -> list[tuple[str | None, Snapshot]]:
        """Returns the changed values as they were, each with the task that made it."""
        touched = []
        for name in self.of_services.keys() - set(replaced):
            then, now = self.of_services[name], Snapshot(self.services.get(name))
            if now.table != then.table:
                touched.append((self.registrars.get(name), then))
                self.of_services[name], changes.services[str(name)] = now, now.table[WHOLE]
                changes.shared.append(f"the service `{name}`")
        if self.configured and (now := Snapshot(self.configured)).table != self.of_configured.table:
            touched.append((None, self.of_configured))
            self.of_configured = now
            changes.shared.append("a configured value")
        return touched

    def _look_at_output(self, name: str, changes: Changes, borrowing: Borrowing) -> Snapshot | None:
        """Returns the snapshot from before, if the output has changed."""
        then = self.of_outputs.get(name)
        if then is None or (now := Snapshot(self.outputs[name])).table == then.table:
            return None
        self.of_outputs[name] = now
        if changes.note(name, {part for part in then.table if then.table[part] != now.table.get(part)}, borrowing):
            changes.outputs[name] = now.table
        return then

    def _follow(self, touched: list[tuple[str | None, Snapshot]], changes: Changes, borrowing: Borrowing) -> None:
        """Add the outputs that would hold the changed objects too, had every task run in this process."""
        digests: set[bytes] = set()
        for maker, then in touched:
            lenders = None if not maker or changes.shared or self.services else borrowing.lone_lenders(maker)
            if lenders is not None:  # no other call can see the change, whichever objects it touched
                for name in lenders:
                    changes.note(name, (), borrowing)
                continue
            changed = then.changed()
            digests |= changed
            if maker:
                for origin in borrowing.origins(maker, changed):
                    digests |= origin.digests
                    if origin.task is None:
                        changes.shared.append(f"a value that `{origin.through[-1]}` handed on")
                    if origin.task is None or changes.note(origin.task, origin.fields, borrowing):
                        changes.handed_on_by.update(origin.through)
        if changes.shared and self.pipeline.data["one_process"]:
            earlier = takewhile(lambda name: name != self.node["name"], self.pipeline.tasks)
            changes.handed_on_by.update(borrowing.holders(earlier, digests))
            for name in changes.handed_on_by:
                if not is_live(self.known.digest(name)):
                    self.of_outputs[name] = Snapshot(self.outputs[name])
                    changes.outputs[name] = self.of_outputs[name].table
