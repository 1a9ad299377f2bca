"""The values configured for each task, and what must hold of them before anything runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PydanticUserError, RootModel, TypeAdapter, ValidationError

from horus_compile.diagnostics import listed, suggest
from horus_compile.typed.graph.checks import Problem, check_complete, is_typed, no_such_field
from horus_compile.typed.graph.edges import Collect
from horus_compile.typed.graph.fitting import type_name
from horus_compile.typed.graph.inputs import as_key, is_list, item_values, shared_configuration
from horus_compile.typed.graph.node import Location, TaskNode

# Complaints that may not hold when the task runs: a file may be made by an earlier task, or by this one last time.
WRITTEN_BY_A_RUN = frozenset({"path_exists"})
TOO_EARLY = WRITTEN_BY_A_RUN | {
    "path_not_file",
    "path_not_directory",
    "parent_does_not_exist",
    "value_error",
    "assertion_error",
}


class JobConfiguration:
    """The configured values of each task, by the task's name."""

    def __init__(self, config: Mapping[str, Mapping[str, Any] | None]) -> None:
        self._values = {name: dict(values or {}) for name, values in config.items()}

    def get_config_for_task(self, name: str) -> dict[str, Any]:
        return dict(self._values.get(name, {}))

    def config_fields_for_task(self, name: str) -> set[str]:
        return set(self._values.get(name, ()))

    def configured_tasks(self) -> set[str]:
        return set(self._values)


def field_name(node: TaskNode, written: object) -> Any:
    """The input field that a configured key means: it may be written as the field's alias."""
    fields = node.input_type.model_fields if is_typed(node) else {}
    if written in fields:
        return written
    return next((name for name, field in fields.items() if field.validation_alias == written), written)


def with_inferred_fields(node: TaskNode, values: Mapping[str, Any]) -> TaskNode:
    """The node, with the configured keys as its `config_fields` if it declares none."""
    if node.config_fields:
        return node
    return replace(node, config_fields=tuple(field_name(node, key) for key in values if key != node.configured_key))


def _problem(node: TaskNode, place: Location, message: str, hint: str = "") -> Problem:
    return Problem(node.name, place, message, hint, in_configuration=True)


def check_job_input(node: TaskNode, job_input: object) -> Iterator[Problem]:
    if node.takes_job_input and is_typed(node) and not isinstance(job_input, node.input_type):
        message = f"task `{node.name}` takes {type_name(node.input_type)}, but the job's input is"
        message = f"{message} {type(job_input).__name__}"
        if lacking := next(check_complete(node, ()), None):
            message = f"{lacking.message}: {message}"
        yield Problem(node.name, (), message, "configure at least one of its fields, or give it `depends_on`")


def check_configuration(node: TaskNode, values: Mapping[str, Any]) -> Iterator[Problem]:
    """Checks what a job needs in order to start: the declared fields, and a collection whose items fit."""
    given = {field_name(node, key) for key in values}
    if missing := [name for name in node.config_fields if name not in given]:
        message = f"task `{node.name}` lists {listed(missing, len(missing))} in `config_fields`, with no value given"
        yield Problem(node.name, ("config_fields", missing[0]), message, f"configure it under `{node.name}`")
    for name, edge in node.named_edges.items():
        if isinstance(edge, Collect) and name in shared_configuration(node, values) and name not in node.config_fields:
            yield _problem(node, (name,), f"field `{name}` of task `{node.name}` is both collected and configured")
    if (over := node.configured_key) is None:
        return
    found = values.get(over)
    found = found.root if isinstance(found, RootModel) else found
    if over not in values:
        message = f"map `{node.name}` runs `over` `{over}`, which is neither configured for it nor a task"
        hint = suggest(over, map(str, values)) or f"give `{node.name}` a mapping or a list under `{over}`"
        yield Problem(node.name, ("map", "over"), message, hint)
    elif not isinstance(found, Mapping) and not is_list(found):
        what = "null" if found is None else type(found).__name__
        message = f"map `{node.name}` runs `over` `{over}`, which must be a mapping or a list, not {what}"
        yield _problem(node, (over,), message, "write `{}` for no items" if found is None else "")
    elif node.key_type:
        yield from _check_items(node, over, found)


def check_values(node: TaskNode, values: Mapping[str, Any]) -> Iterator[Problem]:
    """The check that only compiling makes: each shared value belongs to a field, and fits it."""
    if not is_typed(node):
        return
    mapped = node.task_map.item_fields if node.task_map else ()
    for written, value in shared_configuration(node, values).items():
        name = field_name(node, written)
        if name in node.input_type.model_fields and name not in mapped:
            for place, reason in complaints(field_adapter(node.input_type, name), value, TOO_EARLY):
                message = f"the value of `{name}` for task `{node.name}` does not fit: {reason}"
                yield _problem(node, (written, *place), message)
        elif name in node.config_fields:
            continue  # reported with the declaration
        elif name in mapped:
            yield _problem(node, (written,), f"field `{name}` of map `{node.name}` is both mapped and configured")
        elif node.input_type.model_config.get("extra") != "allow":
            yield replace(no_such_field(node, (written,), name, "is configured with"), in_configuration=True)


def _check_items(node: TaskNode, over: str, found: Any) -> Iterator[Problem]:
    assert node.task_map
    fields, key_as = node.input_type.model_fields, node.task_map.key_as
    adapters = {name: field_adapter(node.input_type, name) for name in node.task_map.item_fields}
    unpacked = () if isinstance(node.task_map.value_as, str) else node.task_map.value_fields
    listing, seen = is_list(found), set()
    for written, value in enumerate(found) if listing else found.items():
        key, place = as_key(node, str(written) if listing else written), (over, written)
        subject = f"item `{written}` in `{over}` of map `{node.name}`"
        if key is None:
            kind, hint = ("an integer", "") if node.key_type is int else ("text", "put it in quotes")
            yield _problem(node, place, f"the key of {subject} must be {kind}, for the field `{key_as}`", hint)
            continue
        if key in seen:
            yield _problem(node, place, f"the key of {subject} is written twice")
        seen.add(key)
        try:
            parts = item_values(node, key, value)
        except ValueError as error:
            yield _problem(node, place, f"{subject} does not fit `value_as`: {error}")
            continue
        for name, part in parts.items():
            for inside, reason in complaints(adapters[name], part):
                deeper = () if name == key_as else (name, *inside) if unpacked else inside
                yield _problem(node, (*place, *deeper), f"{subject} does not fit the field `{name}`: {reason}")
        for name in unpacked:
            if name not in parts and name in fields and fields[name].is_required():
                yield _problem(node, place, f"{subject} has no `{name}`, which `value_as` unpacks")
        if unpacked and isinstance(value, Mapping):
            for name in value:
                if name not in unpacked:
                    message = f"{subject} has `{name}`, which `value_as` does not unpack"
                    yield _problem(node, (*place, name), message, suggest(name, unpacked))


def field_adapter(model: Any, name: str) -> TypeAdapter[Any] | None:
    """A validator for one field alone. None where the model's own validators see the raw value first."""
    own = model.__pydantic_decorators__
    reshaped = any(validator.info.mode != "after" for validator in own.model_validators.values()) or any(
        validator.info.mode != "after" and {name, "*"} & {*validator.info.fields}
        for validator in own.field_validators.values()
    )
    if reshaped or own.validators or own.root_validators or name not in model.model_fields:
        return None
    field = model.model_fields[name]
    # A validator inside `Annotated` may read the other fields, which are not here.
    extras = [*field.metadata, Field(discriminator=field.discriminator)]
    if any(_takes_info(getattr(extra, "func", None)) for extra in extras):
        return None
    config = ConfigDict(model.model_config | {"defer_build": False, "validate_by_name": True})  # type: ignore[misc]
    try:
        # In a tuple, because a model on its own takes no configuration from outside.
        return TypeAdapter(tuple[Annotated[field.annotation, *extras]], config=config)  # type: ignore[name-defined]
    except PydanticUserError:
        return None


def _takes_info(function: object) -> bool:
    code = getattr(function, "__code__", None)
    return code is not None and code.co_argcount > 1


def complaints(
    adapter: TypeAdapter[Any] | None, value: object, ignored: frozenset[str] = WRITTEN_BY_A_RUN
) -> list[tuple[Location, str]]:
    """Lists where inside a value it is wrong, and why. The value itself is left out, as it may be a secret."""
    try:
        if adapter is not None:
            adapter.validator.validate_python((value,), by_name=True)
    except ValidationError as error:
        problems = error.errors(include_url=False)
        if not any(problem["type"] in ignored for problem in problems):
            found = [(problem["loc"][1:], problem["msg"]) for problem in problems]
            return [(place, f"{'.'.join(map(str, place))}: {text}" if place else text) for place, text in found]
    except Exception as error:  # from a validator of the user's
        return [] if "value_error" in ignored else [((), f"{type(error).__name__}: {error}")]
    return []
