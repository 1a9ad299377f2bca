"""What must hold of a workflow's graph and types before anything runs."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import RootModel
from pydantic_core import PydanticUndefined

from horus_compile.diagnostics import listed, suggest
from horus_compile.typed.errors import CycleDetectedError, IncompleteInputError, WorkflowDefinitionError
from horus_compile.typed.graph.edges import Collect, Ref
from horus_compile.typed.graph.fitting import arms, bare, collection_types, field_type, fits, type_name
from horus_compile.typed.graph.step import Place, Step
from horus_compile.typed.task import MappedOutput, is_model

Steps = Mapping[str, Step]
CONVERTED = (int, float), (str, Path)  # an item is validated as a configured one is, which makes these without loss


@dataclass(frozen=True, slots=True)
class Problem:
    """A mistake at `place` in a task's declaration, or in its configuration. With no task, it is the workflow's."""

    task: str | None
    place: Place
    message: str
    hint: str = ""
    kind: type[WorkflowDefinitionError] = WorkflowDefinitionError
    in_configuration: bool = False


def refuse(problems: Iterable[Problem]) -> None:
    """Raise the problems as the library's error, if there are any."""
    if found := list(problems):
        raise found[0].kind("\n".join(each.message + (f"; {each.hint}" if each.hint else "") for each in found))


def is_typed(step: Step) -> bool:
    return is_model(step.input_type) and is_model(step.item_type)


def sinks(steps: Steps) -> list[str]:
    taken = {name for step in steps.values() for name in step.upstream}
    return [name for name in steps if name not in taken]


def check_graph(steps: Steps, result: str | None) -> Iterator[Problem]:
    from horus_compile.ir.graph import find_cycles  # not at the top: a plan's jobs have no use for the IR

    cycles = find_cycles({name: step.upstream for name, step in steps.items()})
    for cycle in cycles:
        place = next(place for place, ref in steps[cycle[1]].refs() if ref.task == cycle[0])
        message = f"these tasks wait for each other in a cycle: {' -> '.join(f'`{name}`' for name in cycle)}"
        yield Problem(cycle[1], place, message, kind=CycleDetectedError)
    if result is None and not cycles and len(ends := sinks(steps)) > 1:
        message = f"the workflow ends in several tasks: {listed(ends, len(ends))}"
        yield Problem(None, ("tasks",), message, "name the one that gives the result as `result_task`")


def check_steps(steps: Steps, result: str | None) -> Iterator[Problem]:
    yield from check_graph(steps, result)
    for step in steps.values():
        yield from check_step(routed(step, steps), steps)


def check_class(step: Step) -> Iterator[Problem]:
    subject = f"task `{step.name}` ({step.task.__name__})"
    if not (isinstance(step.name, str) and step.name):
        yield Problem(step.name, ("task",), f"the `name` of {step.task.__name__} must be text, and not empty")
    if not is_typed(step):
        hint = "subclass `Task[In, Out]`, or give it inner classes `Inputs` and `Outputs`"
        yield Problem(step.name, ("task",), f"{subject} does not declare pydantic models as its input and output", hint)
        return
    for model in (step.input_type, step.item_type):
        if not model.__pydantic_fields_complete__ and model.model_rebuild(raise_errors=False) is False:
            yield Problem(step.name, ("task",), f"{subject} uses {model.__name__}, which names an undefined type")


def check_callable(step: Step) -> Iterator[Problem]:
    if inspect.isabstract(step.task):
        missing = listed(sorted(step.task.__abstractmethods__))
        yield Problem(step.name, ("task",), f"task `{step.name}` ({step.task.__name__}) does not define {missing}")


def routed(step: Step, steps: Steps) -> Step:
    """The step with each named edge from a map narrowed to the plain dict, where only that fits."""
    if not step.named_edges or not is_typed(step):
        return step

    def narrowed(name: str, edge: Ref | Collect[Ref]) -> Ref | Collect[Ref]:
        if isinstance(edge, Ref) and edge.field is None and name in step.input_type.model_fields:
            produced = steps[edge.task].output_type
            if is_model(produced, MappedOutput) and not fits(produced, field_type(step.input_type, name)):
                return Ref(edge.task, "root")
        return edge

    return replace(step, edges={name: narrowed(name, edge) for name, edge in step.named_edges.items()})


def produced_type(ref: Ref, steps: Steps) -> Any:
    """Any, where another check reports that there is no such thing."""
    output = steps[ref.task].output_type
    if not is_model(output):
        return Any
    if ref.field is None:
        return output
    return field_type(output, ref.field) if ref.field in output.model_fields else Any


def dumped_fields(model: Any) -> dict[str, Any]:
    """The types of the fields in a model's `model_dump()`."""
    computed = {name: field.return_type for name, field in model.model_computed_fields.items()}
    known = {name: Any if kind is PydanticUndefined else kind for name, kind in computed.items()}
    return {name: field.annotation for name, field in model.model_fields.items() if not field.exclude} | known


def check_step(step: Step, steps: Steps, *, configured: bool = True) -> Iterator[Problem]:
    """Without `configured`, the configuration is unknown, and may supply any field."""
    for place, ref in step.refs():
        output = steps[ref.task].output_type
        if ref.field is not None and is_model(output) and ref.field not in output.model_fields:
            message = f"task `{step.name}` takes {ref}, but {type_name(output)} has no such field"
            hint = suggest(ref.field, output.model_fields)
            if is_model(output, MappedOutput):
                hint = "a map's keys are not fields: take the whole map, as a dict"
            yield Problem(step.name, (*place, 1), message, hint)
    if not is_typed(step):
        return
    for name in step.config_fields:
        if name not in step.input_type.model_fields and name != step.configured_key:
            yield no_such_field(step, ("config_fields", name), name, "is configured with")
    supplied: Collection[str] | None = step.named_edges
    if step.task_map:
        yield from _check_map(step, steps)
        supplied = None if isinstance(step.edges, Ref) else {*step.named_edges, *step.task_map.item_fields}
    elif isinstance(step.edges, Ref):
        yield from _check_whole_edge(step, step.edges, steps, configured)
        merged = steps[step.edges.task].output_type
        merges = step.config_fields and step.edges.field is None and not is_model(merged, MappedOutput)
        supplied = dumped_fields(merged) if merges and is_model(merged) else None
    elif step.takes_job_input:
        supplied = None
    for name, edge in step.named_edges.items():
        yield from _check_named_edge(step, name, edge, steps)
    if configured and supplied is not None:
        yield from check_complete(step, {*supplied, *step.config_fields})


def check_complete(step: Step, supplied: Collection[str]) -> Iterator[Problem]:
    fields = step.input_type.model_fields
    if missing := [name for name, field in fields.items() if field.is_required() and name not in supplied]:
        message = f"task `{step.name}` requires {listed(missing, len(missing))}, which nothing supplies"
        hint = f"give each such field of {type_name(step.input_type)} an edge in `depends_on`, or a configured value"
        yield Problem(step.name, (), message, hint, IncompleteInputError)


def no_such_field(step: Step, place: Place, name: object, verb: str) -> Problem:
    message = f"task `{step.name}` {verb} `{name}`, but its input {type_name(step.input_type)} has no such field"
    return Problem(step.name, place, message, suggest(name, step.input_type.model_fields))


def _misfit(step: Step, place: Place, source: object, produced: Any, target: str, expected: Any) -> Iterator[Problem]:
    if not fits(produced, expected):
        message = f"{source} gives {type_name(produced)}, but {target}task `{step.name}` takes {type_name(expected)}"
        yield Problem(step.name, place, message)


def _check_whole_edge(step: Step, ref: Ref, steps: Steps, configured: bool) -> Iterator[Problem]:
    place, produced = ("depends_on",), produced_type(ref, steps)
    if not step.config_fields:
        if configured or ref.field is not None:
            yield from _misfit(step, place, ref, produced, "", step.input_type)
    elif ref.field is not None or is_model(produced, MappedOutput):
        what = str(ref) if ref.field else f"the map {ref}"
        message = f"task `{step.name}` takes {what} as its whole input, which cannot be merged with configuration"
        yield Problem(step.name, place, f"{message} ({listed(step.config_fields)})", "use `depends_on: {field: ...}`")
    elif is_model(produced):
        for name, kind in dumped_fields(produced).items():
            if name in step.input_type.model_fields:
                expected = field_type(step.input_type, name)
                yield from _misfit(step, place, Ref(ref.task, name), kind, f"field `{name}` of ", expected)


def _check_named_edge(step: Step, name: str, edge: Ref | Collect[Ref], steps: Steps) -> Iterator[Problem]:
    place = ("depends_on", name)
    if name not in step.input_type.model_fields:
        sources = [edge] if isinstance(edge, Ref) else edge.members
        yield no_such_field(step, place, name, f"takes {listed(ref.task for ref in sources)} as")
        return
    expected = field_type(step.input_type, name)
    if isinstance(edge, Ref):
        yield from _misfit(step, place, edge, produced_type(edge, steps), f"field `{name}` of ", expected)
        return
    subject = f"field `{name}` of task `{step.name}`"
    if name in step.config_fields:
        yield Problem(step.name, place, f"{subject} is both collected and configured", "keep one")
    container = list[Any] if edge.keys is None else dict[str, Any]
    elements = [(collection_types(arm) or (None, Any))[1] for arm in arms(expected) if fits(container, arm)]
    if not elements:
        members = listed(ref.task for ref in edge.members)
        message = f"`collect` makes a {type_name(container).partition('[')[0]} of {members or 'nothing'}"
        hint = "collect a list for `list[T]`, and a mapping for `dict[str, T]`"
        yield Problem(step.name, place, f"{message}, but {subject} takes {type_name(expected)}", hint)
    elif not any(all(fits(produced_type(ref, steps), element) for ref in edge.members) for element in elements):
        for label, ref in edge.labelled():
            target = f"member `{label}` of field `{name}` of "
            yield from _misfit(step, (*place, "collect", label), ref, produced_type(ref, steps), target, elements[0])


def _check_map(step: Step, steps: Steps) -> Iterator[Problem]:
    assert step.task_map
    key_as, fields = step.task_map.key_as, step.input_type.model_fields
    if isinstance(step.edges, Ref):
        message = f"map `{step.name}` takes {step.edges} as its whole input, but a map's `depends_on` must name fields"
        yield Problem(step.name, ("depends_on",), message, f"write `depends_on: {{field: {step.edges.task}}}`")
    for option, name in [("key_as", key_as), *(("value_as", name) for name in step.task_map.value_fields)]:
        if name not in fields:
            yield no_such_field(step, ("map", option), name, f"has as its `{option}`")
        for other, names in ("depends_on", step.named_edges), ("config_fields", step.config_fields):
            if name in names:
                message = f"field `{name}` of map `{step.name}` is supplied by both `{option}` and `{other}`"
                yield Problem(step.name, (other, name), message, "keep one")
    if step.configured_key in step.config_fields:
        message = f"`{step.configured_key}` is what map `{step.name}` runs `over`, so it cannot be in `config_fields`"
        yield Problem(step.name, ("config_fields", step.configured_key or ""), message)
    if key_as in fields and step.key_type is None:
        message = f"the `key_as` field `{key_as}` of map `{step.name}` takes {type_name(fields[key_as].annotation)}"
        yield Problem(step.name, ("map", "key_as"), f"{message}, but keys are str or int")
    if step.over:
        yield from _check_collection(step, step.over, produced_type(step.over, steps))


def _check_collection(step: Step, over: Ref, produced: Any) -> Iterator[Problem]:
    assert step.task_map
    place, fields = ("map", "over"), step.input_type.model_fields
    for arm in arms(produced):
        if (types := collection_types(arm)) is None:
            message = f"map `{step.name}` runs `over` {over}, which is {type_name(produced)}, not a dict or a list"
            whole = over.field is None and not is_model(arm, RootModel)
            yield Problem(step.name, place, message, f"name a field: `over: [{over.task}, field]`" if whole else "")
            return
        key, element = types
        if key is not None and step.key_type:
            target = f"the `key_as` field `{step.task_map.key_as}` of "
            yield from _misfit(step, place, f"each key in {over}", key, target, step.key_type)
        for name in filter(fields.__contains__, step.task_map.value_fields):
            part = element if isinstance(step.task_map.value_as, str) else _part_type(element, name, step)
            if (bare(part), bare(fields[name].annotation)) in CONVERTED:
                continue
            if part is not None:
                target = f"the `value_as` field `{name}` of "
                yield from _misfit(step, place, f"each item in {over}", part, target, fields[name].annotation)
            elif fields[name].is_required():
                message = f"map `{step.name}` unpacks `{name}`, which each {type_name(element)} in {over} lacks"
                yield Problem(step.name, ("map", "value_as"), message)


def _part_type(element: Any, name: str, step: Step) -> Any:
    """The type that unpacking an element gives to a field; None if it has no such part."""
    assert step.task_map
    element, names = bare(element), step.task_map.value_fields
    if is_model(element) and not is_model(element, RootModel):
        return field_type(element, name) if name in element.model_fields else None
    if getattr(element, "__origin__", None) is tuple and ... not in element.__args__:
        return element.__args__[names.index(name)] if len(element.__args__) == len(names) else None
    if types := collection_types(element):
        return types[1] if len(arms(types[1])) == 1 else Any
    return None if element in (str, bytes, int, float, bool) else Any
