"""What each name in a body stands for."""

from __future__ import annotations

import os

from ..disk import looks
from . import values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from horus_compile.ir import Hole, Task

    from ..state.plan import Plan

PATH_FIELDS: dict[str, Callable[[str], str]] = {
    "name": os.path.basename,
    "parent": os.path.dirname,
    "stem": lambda path: os.path.splitext(os.path.basename(path))[0],
    "suffix": lambda path: os.path.splitext(path)[1],
}


def is_path_field(field: str) -> bool:
    first, *rest = field.split(".")
    return first == "path" and all(step == "parent" for step in rest[:-1]) and all(s in PATH_FIELDS for s in rest)


class Binding:
    """A port, or an item, which adds to this."""

    __slots__ = ("kind", "path", "value")

    def __init__(self, path: str, kind: str = "file", value: Any = None) -> None:
        self.path, self.kind, self.value = path, kind, value

    def fill(self, hole: Hole) -> str | list[str] | None:
        """What a placeholder stands for, in its place in the body."""
        return self.words(hole.field)

    def words(self, field: str) -> str | list[str] | None:
        """None for a field that it does not have."""
        if not field:
            return self.path if self.value is None else values.words_of(self.value)
        if field == "value":
            return None if self.value is None else str(self.value)
        if not is_path_field(field):
            return None
        text = self.path
        for step in field.split(".")[1:]:
            text = PATH_FIELDS[step](text)
        return text

    def write_files(self) -> None:
        """Make the files that its words name and that no task writes."""

    def facts(self) -> dict[str, Any]:
        """For a body that takes objects instead of text."""
        return {"path": self.path, "kind": self.kind, "value": self.value}


class Unwritten(Binding):
    """An input whose optional output was not written. It is no word."""

    def words(self, field: str) -> list[str]:
        return []

    def facts(self) -> dict[str, Any]:
        return {**super().facts(), "unwritten": True}


def holes_of(task: Task) -> list[Hole]:
    """The placeholders of a task's body."""
    text = getattr(task.body, "text", None) or getattr(task.body, "args", None)
    return [part for part in text.parts if not isinstance(part, str)] if text else []


def bind_ports(plan: Plan, task: Task) -> dict[str, Binding]:
    bindings: dict[str, Binding] = {}
    for port in task.inputs:
        path, value = plan.path(port.path), None
        if port.optional and not looks.exists(path):
            bindings[port.id] = Unwritten(path, port.kind)
            continue
        if values.holds_value(port) and not (port.source and plan.task(port.source).map):
            value = values.read_value(port, path) if port.value is None else port.value
        bindings[port.id] = Binding(path, port.kind, value)
    return bindings | {port.id: Binding(plan.path(port.path), port.kind, port.value) for port in task.outputs}
