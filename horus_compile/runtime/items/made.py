"""One output of a task as a column: its path, its value and its digest in any slot."""

from __future__ import annotations

from ..disk import looks
from ..disk.digests import Digests
from ..disk.failure import Failure
from ..disk.fences import OPEN
from ..disk.names import digest_of
from . import values
from .rows import PENDING, UNMADE, Unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.ir import Port, Task

    from ..disk.fences import Fence
    from ..disk.stats import Stats
    from ..state.plan import Plan
    from ..state.records import Record
    from .rows import Row

NO_FACTS: dict[str, Any] = {}


def facts_of(record: Record | None) -> dict[str, Any] | None:
    """What the readers of a slot need of its record."""
    facts: dict[str, Any] = dict(record or {})
    return {name: facts[name] for name in ("values", "stands", "remade") if name in facts} or None


def has_facts(task: Task) -> bool:
    return any(port.temp or port.inline for port in task.outputs)


def content_with(
    digests: Digests, path: str, port: Port, fence: Fence, stats: Stats | None, patient: bool = True
) -> str:
    """The digest of a port's file or folder, with its companions."""
    digest = digests.content(path, fence, stats, patient)
    if port.companions:
        return digest_of(
            digest + "".join(digests.content(path + end, fence, stats, patient) for end in port.companions)
        )
    return digest


class Made:
    """A plain task's output is that of a slot with an empty name."""

    def __init__(self, plan: Plan, task: Task, port: Port) -> None:
        self.plan, self.task, self.port = plan, task, port
        self.number = [each.id for each in task.outputs if each.pattern].index(port.id) if port.pattern else None
        self.ending = f"/{port.file}" if port.file else ""
        self.holds_value, self.digests = values.holds_value(port), plan.digests(port.path)
        self.is_plain = not (self.holds_value or port.temp or port.companions)

    def place(self, slot: Row) -> str:
        """The slot's own folder, or its file in a shared one, from the document's folder."""
        if self.number is None:
            return f"{self.port.path}/{slot.name}" if slot.name else self.port.path
        if not slot.paths:
            raise Unknown
        return slot.paths[self.number]

    def places(self, slot: Row) -> list[str]:
        place = self.place(slot)
        return [place] if self.ending else [place, *(place + end for end in self.port.companions)]

    def path(self, slot: Row) -> str:
        return self.plan.path(self.place(slot) + self.ending)

    def _found(self, slot: Row, name: str) -> str:
        """Where it lies now. That is in the store, for a result that is about to be restored."""
        for root, stored in (slot.facts or NO_FACTS).get("kept", NO_FACTS).items():
            if f"{name}/".startswith(f"{root}/"):
                return self.plan.path(stored) + name[len(root) :]
        # Whatever lies at its path now belongs to the result that it will replace.
        return f"{self.plan.layout.kept}/none" if "kept" in (slot.facts or NO_FACTS) else self.plan.path(name)

    def found(self, slot: Row) -> str | None:
        """Where to read it now. None if it is optional and was not written."""
        path = self._found(slot, self.place(slot) + self.ending)
        return None if self.port.optional and not looks.exists(path) else path

    def cell(self, slot: Row) -> Any:
        """Its value, or else its path. None if it is optional and was not written."""
        port, facts = self.port, slot.facts or NO_FACTS
        if not (self.holds_value or port.optional):
            return self.path(slot)
        if slot.flags & UNMADE:
            raise Unknown
        if port.id in facts.get("values", ()):
            return facts["values"][port.id]
        path = self._found(slot, self.place(slot) + self.ending)
        if port.optional and not looks.exists(path) and port.id not in facts.get("stands", ()):
            return None
        if not self.holds_value:
            return self.path(slot)
        value = values.read_value(port, path, self.plan.shown(path))
        return value.rstrip("\r\n") if isinstance(value, str) else value

    def is_deleted(self, slot: Row) -> bool:
        """Whether it is a temporary that was written, and is gone."""
        written = self.port.temp and self.port.id in (slot.facts or NO_FACTS).get("stands", ())
        return written and not looks.exists(self.path(slot))

    def digest(self, slot: Row, fence: Fence = OPEN, stats: Stats | None = None) -> str:
        if self.is_plain and not (slot.flags or slot.facts):  # as nearly all are
            try:
                return self.digests.content(self.plan.path(self.place(slot) + self.ending), fence, stats, False)
            except FileNotFoundError:
                pass
        port, facts = self.port, slot.facts or NO_FACTS
        if slot.flags & UNMADE and not (port.temp and slot.flags & UNMADE == PENDING and "remaking" in facts):
            raise Unknown
        if self.holds_value and not port.temp:
            return values.short(self.cell(slot))
        stands = facts.get("stands", NO_FACTS).get(port.id) if port.temp else None
        name = self.place(slot) + self.ending
        try:
            if "kept" in facts:
                paths = [self._found(slot, name + end) for end in ("", *port.companions)]
                found = [Digests(path, "", self.digests.large).content(path, fence) for path in paths]
                content = digest_of("".join(found)) if port.companions else found[0]
            else:  # a reader may use a temporary up, so that has no stats to compare
                path, seen = self.plan.path(name), None if stands else stats
                content = content_with(self.digests, path, port, OPEN if stands else fence, seen, patient=False)
        except FileNotFoundError as error:
            if stands or (port.optional and not looks.exists(self._found(slot, name))):
                return stands or ""
            raise Failure(
                f"its input does not exist, or is a link to nothing: {self.plan.shown(error.filename)}"
            ) from None
        return stands if stands and content == facts.get("remade", NO_FACTS).get(port.id) else content
