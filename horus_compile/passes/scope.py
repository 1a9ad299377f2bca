"""The names that one body may use, and their fields."""

from __future__ import annotations

from dataclasses import fields

from horus_compile.ir import VALUE_KINDS, Port, Resources, Task, overs_of
from horus_compile.runtime.disk.names import column_name
from horus_compile.runtime.items.bindings import is_path_field
from horus_compile.runtime.items.item import ATTRIBUTES

AT_RUN_TIME = ("attempt", "checkpoints")  # the fields of `task` that only a run can tell
PATH_FIELDS = ["path", "path.name", "path.stem", "path.suffix", "path.parent"]


class Scope:
    def __init__(self, task: Task) -> None:
        self.task = task
        inputs = {port.id: port for port in task.inputs}
        self.ports = inputs | {port.id: port for port in task.outputs}
        self.items: dict[str, Port | None] = {over.item: inputs.get(over.input) for over in overs_of(task)}
        self.index = task.map.index if task.map else task.loop.index if task.loop else None

    def knows(self, name: str, field: str) -> bool:
        return self._is_bound(name) or (name == "task" and bool(field))

    def _is_bound(self, name: str) -> bool:
        return name in self.ports or name in self.items or name == self.index

    def columns(self, name: str) -> list[str]:
        port = self.items.get(name)
        return [column.name for column in port.columns or ()] if port else []

    def is_strict(self, name: str) -> bool:
        return self.task.dialect.strict_fields or bool(self.columns(name))

    def _constants(self, name: str) -> dict[str, object]:
        task = self.task
        if name in self.items:
            return {}
        if name == self.index and name not in self.ports:
            return {"id": name, "name": name, "kind": "file", "description": ""}
        if name in self.ports:
            port = self.ports[name]
            kind = "file" if task.map and task.map.file and port in task.outputs else port.kind
            return {"id": port.id, "name": port.name or port.id, "kind": kind, "description": port.description}
        names = [entry.name for entry in fields(Resources) if not entry.name.startswith("later_")]
        declared = {f"resources.{name}": getattr(task.resources, name) for name in names}
        own = {"id": task.id, "name": task.name or task.id, "kind": "horus_task", "description": task.description}
        defaults = {"resources.cpus": 1, "resources.gpus": 0}
        unset = declared if any(declared.values()) and not task.dialect.strict_fields else {}  # `None`, as in Horus
        return own | unset | defaults | {key: value for key, value in declared.items() if value is not None}

    def meant(self, name: str, field: str) -> str:
        """Horus YAML calls a folder's child `<collection>:<name>`, which no writer of the DSL expects."""
        port = self.items.get(name) if field == "name" and self.task.dialect.strict_fields else None
        return "path.name" if port and port.kind == "folder" else field

    def constant(self, name: str, field: str) -> str | None:
        # A run tells the resources too: they depend on `-j` and on the attempt.
        constants = self._constants(name) if field and not field.startswith("resources.") else {}
        return str(constants[field]) if field in constants else None

    def choices_if_unknown(self, name: str, field: str) -> list[str] | None:
        """None for a field that exists, or of which only the data can tell."""
        if not field or (self._is_bound(name) and is_path_field(field)):
            return None
        if name in self.items:
            port, columns = self.items[name], self.columns(name)
            if port is None or port.kind == "json" or (port.kind == "table" and not columns):
                return None
            if column_name(field) in map(column_name, columns):
                return None
            choices = [*columns, *(one for one in ATTRIBUTES if one != "value")] if not columns else [*columns, "key"]
        else:
            holds_value = name in self.ports and self.ports[name].kind in VALUE_KINDS
            choices = [*self._constants(name), *(["value"] if holds_value else [])]
            choices += () if self._is_bound(name) else AT_RUN_TIME
        return None if field in choices else choices + (PATH_FIELDS if self._is_bound(name) else [])
