"""Putting a call's input together from edges, configuration and a map's item."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, RootModel, ValidationError

from horus_compile.diagnostics import listed
from horus_compile.typed.graph.edges import Collect, Ref
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.graph.secrecy import secret_values, without_values

Key = str | int
Outputs = Mapping[str, Any]
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,4000}")  # `int` refuses longer texts


def _take(edge: Ref | Collect[Ref], outputs: Outputs) -> Any:
    if isinstance(edge, Ref):
        return outputs[edge.task] if edge.field is None else getattr(outputs[edge.task], edge.field)
    members = [_take(member, outputs) for member in edge.members]
    return members if edge.keys is None else dict(zip(edge.keys, members, strict=True))


def shared_configuration(node: TaskNode, configuration: Mapping[str, Any]) -> dict[str, Any]:
    """The configured values that every call of the node takes."""
    if not node.config_fields and node.task_map is None:
        return {}
    return {name: value for name, value in configuration.items() if name != node.configured_key}


def merged_fields(node: TaskNode, configuration: Mapping[str, Any]) -> tuple[str, list[str]] | None:
    """If the node overlays an output with configuration: that task, and the input fields that it may supply."""
    if not (isinstance(node.edges, Ref) and node.config_fields):
        return None
    return node.edges.task, [field for field in node.input_type.model_fields if field not in configuration]


def field_values(node: TaskNode, outputs: Outputs, configuration: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(node.edges, Ref):
        dumped = outputs[node.edges.task].model_dump(by_alias=False)
        values = {"root": dumped} if isinstance(outputs[node.edges.task], RootModel) else dumped
        values = {name: value for name, value in values.items() if name in node.input_type.model_fields}
    else:
        values = {name: _take(edge, outputs) for name, edge in node.named_edges.items()}
    return values | shared_configuration(node, configuration)


def validated(node: TaskNode, values: dict[str, Any]) -> Any:
    try:
        if node.input_type.__pydantic_root_model__ and "root" in values:
            return node.input_type.model_validate(values["root"])
        # Edges and configuration speak of fields by name, even where a field has an alias.
        return node.input_type.model_validate(values, by_name=True)
    except ValidationError as error:
        if secret_values(node, values):
            raise without_values(error) from None
        raise


def task_input(node: TaskNode, outputs: Outputs, configuration: Mapping[str, Any], job_input: Any) -> Any:
    if node.takes_job_input:
        return job_input
    if isinstance(node.edges, Ref) and not node.config_fields:
        return _take(node.edges, outputs)
    return validated(node, field_values(node, outputs, configuration))


def is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def as_key(node: TaskNode, written: object) -> Key | None:
    """The key as the map uses it; None if it is of the wrong kind."""
    if node.key_type is str:
        return str.__str__(written) if isinstance(written, str) else None
    # JSON, for one, can only write a number's key as text.
    if isinstance(written, str) and INTEGER.fullmatch(written):
        return int(written)
    return int(written) if isinstance(written, int) and not isinstance(written, bool) else None


def keyed_items(node: TaskNode, outputs: Outputs, configuration: Mapping[str, Any]) -> dict[Key, Any]:
    """The items that a map runs over, by key. Raises TypeError if they are no fitting collection."""
    found = _take(node.over, outputs) if node.over else configuration[node.configured_key or ""]
    found = found.root if isinstance(found, RootModel) else found
    if is_list(found):
        return {index if node.key_type is int else str(index): value for index, value in enumerate(found)}
    if not isinstance(found, Mapping):
        raise TypeError(f"map '{node.name}' needs a dict or a list to run over, but got {type(found).__name__}")
    items = {}
    for written, value in found.items():
        key = as_key(node, written)
        if key is None or key in items:
            kind = "integers" if node.key_type is int else "strings"
            raise TypeError(f"the keys of map '{node.name}' must be different {kind}, but one is {written!r}")
        items[key] = value
    return items


def item_values(node: TaskNode, key: Key, value: Any) -> dict[str, Any]:
    """The fields that one item fills. Raises ValueError for a value that cannot be unpacked."""
    assert node.task_map
    key_as, names = node.task_map.key_as, node.task_map.value_as
    if isinstance(names, str):
        return {key_as: key, names: value}
    if isinstance(value, RootModel):
        value = value.root
    if isinstance(value, Mapping):
        parts = {name: value[name] for name in names if name in value}
    elif is_list(value):
        if len(value) != len(names):
            raise ValueError(f"{len(value)} values cannot be unpacked into {listed(names)}")
        parts = dict(zip(names, value, strict=True))
    else:
        parts = {name: getattr(value, name) for name in names if hasattr(value, name)}
        if not isinstance(value, BaseModel) and (not parts or type(value).__module__ == "builtins"):
            raise ValueError(f"a value of type {type(value).__name__} cannot be unpacked into {listed(names)}")
    return {key_as: key, **parts}
