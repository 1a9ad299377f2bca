"""The names that one body may use, and their fields."""

from __future__ import annotations

from dataclasses import fields

from horus_compile.ir import VALUE_KINDS, Port, Resources, Task, overs_of
from horus_compile.passes.columns import Items, is_as_in_yaml
from horus_compile.runtime.items.bindings import is_path_field
from horus_compile.runtime.items.columns import NoColumn, Schema
from horus_compile.runtime.items.item import ATTRIBUTES

AT_RUN_TIME = ("attempt", "checkpoints")  # the fields of `task` that only a run can tell
PATH_FIELDS = ["path", "path.name", "path.stem", "path.suffix", "path.parent"]


class Scope:
    def __init__(self, task: Task, schemas: Items | None = None) -> None:
        self.task, self.schemas = task, schemas or {}
        self.overs = {over.item: over for over in overs_of(task)}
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
        if name in self.overs:
            return bool(self.columns(name)) or not is_as_in_yaml(self.task, self.overs[name])
        return self.task.dialect.strict_fields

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
        """The field that is meant. In the DSL a child's `name` is its file's, not YAML's `<collection>:<name>`."""
        schema = self.schemas.get(name) if field == "name" and self.task.dialect.strict_fields else None
        if not schema or not (itself := schema.itself) or itself.leaf == "value":
            return field
        if itself.output:  # the folder of a slot goes by the slot's name, whatever the columns are called
            is_slot = itself.type == "folder" and not itself.output[1].pattern
            return "path.name" if is_slot or not schema.candidates(field) else field
        return field if any(column.leaf == "cell" for column in schema.candidates(field)) else "path.name"

    def constant(self, name: str, field: str) -> str | None:
        # A run tells the resources too: they depend on `-j` and on the attempt.
        constants = self._constants(name) if field and not field.startswith("resources.") else {}
        return str(constants[field]) if field in constants else None

    def fault(self, name: str, field: str) -> NoColumn | None:
        """What is wrong with a field. None if it exists, or if only the data can tell."""
        if not field or (self._is_bound(name) and is_path_field(field)):
            return None
        if name in self.items:
            return _item_fault(self.schemas[name], field) if name in self.schemas else None
        holds_value = name in self.ports and self.ports[name].kind in VALUE_KINDS
        choices = [*self._constants(name), *(["value"] if holds_value else [])]
        choices += PATH_FIELDS if self._is_bound(name) else AT_RUN_TIME
        return None if field in choices else NoColumn(f"has no field `{field}`", choices)


def _item_fault(schema: Schema, field: str) -> NoColumn | None:
    itself = schema.itself
    attributes = [name for name in ATTRIBUTES if itself and (name != "value" or itself.leaf == "value")]
    if schema.open or field in attributes:
        return None
    try:
        schema.find(field)
    except NoColumn as error:
        if error.choices:
            is_child = itself and itself.leaf == "path" and len(schema.own) == 1
            message = f"has no field `{field}`" if is_child else str(error)
            return NoColumn(message, [*error.choices, *attributes, *PATH_FIELDS])
        return NoColumn(str(error), _endings(schema, field))
    return None


def _endings(schema: Schema, field: str) -> list[str]:
    """The fields of the column that a field starts with, each after that column's name."""
    name = field.rpartition(".")[0].removesuffix(".path")
    columns = schema.candidates(name)
    if len(columns) != 1:
        return []
    has_path = columns[0].output or columns[0].type in ("file", "folder", "path")
    endings = ["list", "commas"] * columns[0].is_list + (PATH_FIELDS if has_path else [])
    return [f"{name}.{ending}" for ending in endings]
