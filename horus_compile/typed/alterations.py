"""Noticing that a call changed, in place, something that it was given."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from horus_compile.runtime.typed_units import LIVE, WHOLE, Known, Table
from horus_compile.typed.digests import digest, table
from horus_compile.typed.packing import token

if TYPE_CHECKING:
    from horus_compile.runtime.typed_units import Node


@dataclass
class Changes:
    outputs: dict[str, Table] = field(default_factory=dict)  # the new digests of those that another call takes
    services: dict[str, str] = field(default_factory=dict)
    shared: list[str] = field(default_factory=list)  # in words, all that other calls also get
    unshared: dict[str, Any] = field(default_factory=dict)  # upstream outputs with no other taker as yet


class Watch:
    """Holds the digests of the values in memory, as they were when last looked at."""

    def __init__(self, nodes: Iterable[Node], outputs: Mapping[str, Any], services: Mapping[str, Any]) -> None:
        self.takers = {name: takers for node in nodes for name, takers in node["takers"].items()}
        self.outputs, self.services = outputs, services
        self.tables: dict[str, Table] = {}
        self.service_digests: dict[str, str] = {}
        self.given: Any = None
        self.given_digest = ""
        self.began, self.spent = time.monotonic(), 0.0

    def can_afford_a_look(self) -> bool:
        """Looks that could wait for the end of a map take at most a second and half of the time."""
        return self.spent < 1 + (time.monotonic() - self.began) / 2

    def before(self, node: Node, known: Known, given: Any) -> None:
        """`given` is whatever else several calls get: a map's configuration, or the job's input."""
        for name in node["upstream"]:
            if name not in self.tables and not (known.digest(name, None) or "").startswith(LIVE):
                self.tables[name] = _table(self.outputs[name])
        for name, service in self.services.items():
            if name not in self.service_digests and not (known.services[str(name)] or "").startswith(LIVE):
                self.service_digests[name] = _digest(service)
        self.given, self.given_digest = given, _digest(given)

    def registered(self, services: Iterable[str], digests: Mapping[str, str]) -> None:
        for name in services:
            self.service_digests.pop(name, None)
            if not digests[str(name)].startswith(LIVE):
                self.service_digests[name] = digests[str(name)]

    def look(self, node: Node, changes: Changes, replaced: Iterable[str] = ()) -> None:
        """Add what has changed since the last look. A service that was `replaced` is a new one, not a change."""
        began = time.monotonic()
        for name in self.service_digests.keys() - set(replaced):
            if (now := _digest(self.services.get(name))) != self.service_digests[name]:
                self.service_digests[name] = changes.services[str(name)] = now
                changes.shared.append(f"the service `{name}`")
        if self.given and (now := _digest(self.given)) != self.given_digest:
            self.given_digest = now
            changes.shared.append("a configured value")
        if any([self._changed(name, changes) for name in node["upstream"] if name in self.tables]):  # noqa: C419
            # What it changed may have been handed on from further up.
            for name in self.tables.keys() - node["upstream"].keys():
                self._changed(name, changes)
        changes.unshared = {name: takers for name, takers in changes.unshared.items() if name in node["upstream"]}
        self.spent += time.monotonic() - began

    def _changed(self, name: str, changes: Changes) -> bool:
        then, now = self.tables[name], _table(self.outputs[name])
        if then == now:
            return False
        self.tables[name] = now
        takers = self.takers.get(name, [])
        affected = [(taker, count) for taker, part, count in takers if part is None or then.get(part) != now.get(part)]
        calls = dict(sorted(affected))  # the most for each taker
        if sum(calls.values()) > 1:
            changes.outputs[name] = now
            changes.shared.append(f"the output of `{name}`")
        else:
            changes.unshared[name] = takers
        return True


def _digest(value: Any) -> str:
    try:
        return digest(value)
    except Exception:  # something live was put into it
        return token()


def _table(value: Any) -> Table:
    try:
        return table(value)
    except Exception:
        return {WHOLE: token()}
