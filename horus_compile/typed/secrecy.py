"""Which configured values are secrets: those that go into a field of one of pydantic's secret types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import RootModel, Secret, SecretBytes, SecretStr

from horus_compile.typed.fitting import arms, collection_types
from horus_compile.typed.step import Step
from horus_compile.typed.task import is_model

HIDDEN = "**********"
Replace = Callable[[Any], Any]


def with_secrets(step: Step, values: Mapping[str, Any], replace: Replace) -> dict[str, Any]:
    """A task's configured values, with each secret put through `replace`."""
    if not is_model(step.input_type):
        return dict(values)
    result: dict[str, Any] = _replaced(dict(values), step.input_type, replace)
    if step.task_map and (over := step.configured_key) in values:
        fields, names = step.input_type.model_fields, step.task_map.value_as

        def item(value: Any) -> Any:
            if isinstance(names, str):
                return _replaced(value, fields[names].annotation if names in fields else Any, replace)
            if isinstance(value, list):
                return list(_replaced(dict(zip(names, value, strict=False)), step.input_type, replace).values())
            return _replaced(value, step.input_type, replace)

        result[over or ""] = _each(values[over or ""], item)
    return result


def secret_values(step: Step, values: Mapping[str, Any]) -> list[str]:
    found: list[Any] = []
    with_secrets(step, values, found.append)
    return [line for secret in found for line in str(secret).splitlines() if line]


def _each(value: Any, change: Replace) -> Any:
    if isinstance(value, dict):
        return {key: change(each) for key, each in value.items()}
    return list(map(change, value)) if isinstance(value, list) else value


def _replaced(value: Any, annotation: Any, replace: Replace) -> Any:
    for arm in arms(annotation):
        kind = getattr(arm, "__origin__", arm)
        if isinstance(kind, type) and issubclass(kind, SecretStr | SecretBytes | Secret):
            return replace(value)
        if is_model(arm) and not is_model(arm, RootModel) and isinstance(value, dict):
            types = {
                key: field.annotation for name, field in arm.model_fields.items() for key in (name, field.alias) if key
            }
            value = {key: _replaced(each, types.get(key, Any), replace) for key, each in value.items()}
        elif arm is not Any and isinstance(value, dict | list) and (held := collection_types(arm)):
            value = _each(value, lambda each, element=held[1]: _replaced(each, element, replace))  # type: ignore[misc]
    return value
