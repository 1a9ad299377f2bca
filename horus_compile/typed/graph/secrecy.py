"""Which configured values are secrets: those that go into a field of one of pydantic's secret types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, get_origin

from pydantic import AliasChoices, RootModel, Secret, SecretBytes, SecretStr, ValidationError
from pydantic_core import PydanticCustomError

from horus_compile.typed.graph.fitting import arms, classes_within, collection_types, field_type, member_types
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.task import is_model

HIDDEN = "**********"
Replace = Callable[[Any], Any]


def _is_secret(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, SecretStr | SecretBytes | Secret)


def has_secrets(model: type) -> bool:
    return any(map(_is_secret, classes_within(model)))


def with_secrets(node: TaskNode, values: Mapping[str, Any], replace: Replace) -> dict[str, Any]:
    """A task's configured values, with each secret put through `replace`."""
    types = _types_by_key(node.input_type)
    result = {key: _replaced(value, types.get(key, Any), replace) for key, value in values.items()}
    if node.task_map and (over := node.configured_key) in values:
        names = node.task_map.value_as

        def item(value: Any) -> Any:
            if isinstance(names, str):
                return _replaced(value, types.get(names, Any), replace)
            if isinstance(value, list):
                return list(_replaced(dict(zip(names, value, strict=False)), node.input_type, replace).values())
            return _replaced(value, node.input_type, replace)

        result[over or ""] = _each(values[over or ""], item)
    return result


def secret_values(node: TaskNode, values: Mapping[str, Any]) -> list[str]:
    found: list[Any] = []
    with_secrets(node, values, found.append)
    return [line for secret in found for line in str(secret).splitlines() if line]


def without_values(error: ValidationError) -> ValidationError:
    """A copy of a validation error whose text does not quote the input."""
    problems: list[Any] = [
        {"type": PydanticCustomError(each["type"], each["msg"]), "loc": each["loc"], "input": HIDDEN}
        for each in error.errors()
    ]
    return ValidationError.from_exception_data(error.title, problems, hide_input=True)


def _types_by_key(kind: Any) -> dict[str, Any]:
    """The type under each key that a class reads from a mapping, aliases included."""
    types = member_types(kind)
    if is_model(kind):
        for field in kind.model_fields.values():
            alias = field.validation_alias
            keys = alias.choices if isinstance(alias, AliasChoices) else [alias]
            types |= {key: field.annotation for key in keys if isinstance(key, str)}
    return types


def _each(value: Any, change: Replace) -> Any:
    if isinstance(value, dict):
        return {key: change(each) for key, each in value.items()}
    return list(map(change, value)) if isinstance(value, list) else value


def _replaced(value: Any, annotation: Any, replace: Replace) -> Any:
    for arm in arms(annotation):
        if _is_secret(get_origin(arm) or arm):
            return replace(value)
        if is_model(arm, RootModel):
            value = _replaced(value, field_type(arm, "root"), replace)
        elif isinstance(value, dict) and (types := _types_by_key(arm)):
            value = {key: _replaced(each, types.get(key, Any), replace) for key, each in value.items()}
        elif arm is not Any and isinstance(value, dict | list) and (held := collection_types(arm)):
            value = _each(value, lambda each, element=held[1]: _replaced(each, element, replace))  # type: ignore[misc]
    return value
