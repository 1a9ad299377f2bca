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
from horus_compile.typed.graph.step import Place, Step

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
    """Task names to their configured values."""

    def __init__(self, config: Mapping[str, Mapping[str, Any] | None]) -> None:
        self._values = {name: dict(values or {}) for name, values in config.items()}

    def get_config_for_task(self, name: str) -> dict[str, Any]:
        return dict(self._values.get(name, {}))

    def config_fields_for_task(self, name: str) -> set[str]:
        return set(self._values.get(name, ()))

    def configured_tasks(self) -> set[str]:
        return set(self._values)


def field_name(step: Step, written: object) -> Any:
    """The input field that a configured key means: it may be written as the field's alias."""
    fields = step.input_type.model_fields if is_typed(step) else {}
    if written in fields:
        return written
    return next((name for name, field in fields.items() if field.validation_alias == written), written)


def with_inferred_fields(step: Step, values: Mapping[str, Any]) -> Step:
    """The step, with the configured keys as its `config_fields` if it declares none."""
    if step.config_fields:
        return step
    return replace(step, config_fields=tuple(field_name(step, key) for key in values if key != step.configured_key))


def _problem(step: Step, place: Place, message: str, hint: str = "") -> Problem:
    return Problem(step.name, place, message, hint, in_configuration=True)


def check_job_input(step: Step, job_input: object) -> Iterator[Problem]:
    if step.takes_job_input and is_typed(step) and not isinstance(job_input, step.input_type):
        message = f"task `{step.name}` takes {type_name(step.input_type)}, but the job's input is"
        message = f"{message} {type(job_input).__name__}"
        if lacking := next(check_complete(step, ()), None):
            message = f"{lacking.message}: {message}"
        yield Problem(step.name, (), message, "configure at least one of its fields, or give it `depends_on`")


def check_configuration(step: Step, values: Mapping[str, Any]) -> Iterator[Problem]:
    """What a job needs in order to start: the declared fields, and a collection whose items fit."""
    given = {field_name(step, key) for key in values}
    if missing := [name for name in step.config_fields if name not in given]:
        message = f"task `{step.name}` lists {listed(missing, len(missing))} in `config_fields`, with no value given"
        yield Problem(step.name, ("config_fields", missing[0]), message, f"configure it under `{step.name}`")
    for name, edge in step.named_edges.items():
        if isinstance(edge, Collect) and name in shared_configuration(step, values) and name not in step.config_fields:
            yield _problem(step, (name,), f"field `{name}` of task `{step.name}` is both collected and configured")
    if (over := step.configured_key) is None:
        return
    found = values.get(over)
    found = found.root if isinstance(found, RootModel) else found
    if over not in values:
        message = f"map `{step.name}` runs `over` `{over}`, which is neither configured for it nor a task"
        hint = suggest(over, map(str, values)) or f"give `{step.name}` a mapping or a list under `{over}`"
        yield Problem(step.name, ("map", "over"), message, hint)
    elif not isinstance(found, Mapping) and not is_list(found):
        what = "null" if found is None else type(found).__name__
        message = f"map `{step.name}` runs `over` `{over}`, which must be a mapping or a list, not {what}"
        yield _problem(step, (over,), message, "write `{}` for no items" if found is None else "")
    elif step.key_type:
        yield from _check_items(step, over, found)


def check_values(step: Step, values: Mapping[str, Any]) -> Iterator[Problem]:
    """What compiling adds: each shared value is for a field, and fits it."""
    if not is_typed(step):
        return
    mapped = step.task_map.item_fields if step.task_map else ()
    for written, value in shared_configuration(step, values).items():
        name = field_name(step, written)
        if name in step.input_type.model_fields and name not in mapped:
            for place, reason in complaints(field_adapter(step.input_type, name), value, TOO_EARLY):
                message = f"the value of `{name}` for task `{step.name}` does not fit: {reason}"
                yield _problem(step, (written, *place), message)
        elif name in step.config_fields:
            continue  # reported with the declaration
        elif name in mapped:
            yield _problem(step, (written,), f"field `{name}` of map `{step.name}` is both mapped and configured")
        elif step.input_type.model_config.get("extra") != "allow":
            yield replace(no_such_field(step, (written,), name, "is configured with"), in_configuration=True)


def _check_items(step: Step, over: str, found: Any) -> Iterator[Problem]:
    assert step.task_map
    fields, key_as = step.input_type.model_fields, step.task_map.key_as
    adapters = {name: field_adapter(step.input_type, name) for name in step.task_map.item_fields}
    unpacked = () if isinstance(step.task_map.value_as, str) else step.task_map.value_fields
    listing, seen = is_list(found), set()
    for written, value in enumerate(found) if listing else found.items():
        key, place = as_key(step, str(written) if listing else written), (over, written)
        subject = f"item `{written}` in `{over}` of map `{step.name}`"
        if key is None:
            kind, hint = ("an integer", "") if step.key_type is int else ("text", "put it in quotes")
            yield _problem(step, place, f"the key of {subject} must be {kind}, for the field `{key_as}`", hint)
            continue
        if key in seen:
            yield _problem(step, place, f"the key of {subject} is written twice")
        seen.add(key)
        try:
            parts = item_values(step, key, value)
        except ValueError as error:
            yield _problem(step, place, f"{subject} does not fit `value_as`: {error}")
            continue
        for name, part in parts.items():
            for inside, reason in complaints(adapters[name], part):
                deeper = () if name == key_as else (name, *inside) if unpacked else inside
                yield _problem(step, (*place, *deeper), f"{subject} does not fit the field `{name}`: {reason}")
        for name in unpacked:
            if name not in parts and name in fields and fields[name].is_required():
                yield _problem(step, place, f"{subject} has no `{name}`, which `value_as` unpacks")
        for name in value if unpacked and isinstance(value, Mapping) else ():
            if name not in unpacked:
                message = f"{subject} has `{name}`, which `value_as` does not unpack"
                yield _problem(step, (*place, name), message, suggest(name, unpacked))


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
) -> list[tuple[Place, str]]:
    """Where inside the value it is wrong, and why. The value itself is left out, as it may be a secret."""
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
