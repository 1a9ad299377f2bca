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
from horus_compile.typed.graph.node import Location, TaskNode
from horus_compile.typed.task import MappedOutput, is_model

Nodes = Mapping[str, TaskNode]
CONVERTED = (int, float), (str, Path)  # an item is validated as a configured one is, which makes these without loss


@dataclass(frozen=True, slots=True)
class Problem:
    """A mistake at `place` in a task's declaration, or in its configuration. With no task, it is the workflow's."""

    task: str | None
    place: Location
    message: str
    hint: str = ""
    kind: type[WorkflowDefinitionError] = WorkflowDefinitionError
    in_configuration: bool = False


def refuse(problems: Iterable[Problem]) -> None:
    """Raise the problems as the library's error, if there are any."""
    if found := list(problems):
        raise found[0].kind("\n".join(each.message + (f"; {each.hint}" if each.hint else "") for each in found))


def is_typed(node: TaskNode) -> bool:
    return is_model(node.input_type) and is_model(node.item_type)


def sinks(nodes: Nodes) -> list[str]:
    taken = {name for node in nodes.values() for name in node.upstream}
    return [name for name in nodes if name not in taken]


def check_graph(nodes: Nodes, result: str | None) -> Iterator[Problem]:
    from horus_compile.ir.graph import find_cycles  # not at the top: a plan's jobs have no use for the IR

    cycles = find_cycles({name: node.upstream for name, node in nodes.items()})
    for cycle in cycles:
        place = next(place for place, ref in nodes[cycle[1]].refs() if ref.task == cycle[0])
        message = f"these tasks wait for each other in a cycle: {' -> '.join(f'`{name}`' for name in cycle)}"
        yield Problem(cycle[1], place, message, kind=CycleDetectedError)
    if result is None and not cycles and len(ends := sinks(nodes)) > 1:
        message = f"the workflow ends in several tasks: {listed(ends, len(ends))}"
        yield Problem(None, ("tasks",), message, "name the one that gives the result as `result_task`")


def check_nodes(nodes: Nodes, result: str | None) -> Iterator[Problem]:
    yield from check_graph(nodes, result)
    for node in nodes.values():
        yield from check_node(routed(node, nodes), nodes)


def check_class(node: TaskNode) -> Iterator[Problem]:
    subject = f"task `{node.name}` ({node.task.__name__})"
    if not (isinstance(node.name, str) and node.name):
        yield Problem(node.name, ("task",), f"the `name` of {node.task.__name__} must be text, and not empty")
    if not is_typed(node):
        hint = "subclass `Task[In, Out]`, or give it inner classes `Inputs` and `Outputs`"
        yield Problem(node.name, ("task",), f"{subject} does not declare pydantic models as its input and output", hint)
        return
    for model in (node.input_type, node.item_type):
        if not model.__pydantic_fields_complete__ and model.model_rebuild(raise_errors=False) is False:
            yield Problem(node.name, ("task",), f"{subject} uses {model.__name__}, which names an undefined type")


def check_callable(node: TaskNode) -> Iterator[Problem]:
    if inspect.isabstract(node.task):
        missing = listed(sorted(node.task.__abstractmethods__))
        yield Problem(node.name, ("task",), f"task `{node.name}` ({node.task.__name__}) does not define {missing}")


def routed(node: TaskNode, nodes: Nodes) -> TaskNode:
    """Returns the node with each edge from a map narrowed to the map's plain dict, where only the dict fits."""
    if not node.named_edges or not is_typed(node):
        return node

    def narrowed(name: str, edge: Ref | Collect[Ref]) -> Ref | Collect[Ref]:
        if isinstance(edge, Ref) and edge.field is None and name in node.input_type.model_fields:
            produced = nodes[edge.task].output_type
            if is_model(produced, MappedOutput) and not fits(produced, field_type(node.input_type, name)):
                return Ref(edge.task, "root")
        return edge

    return replace(node, edges={name: narrowed(name, edge) for name, edge in node.named_edges.items()})


def produced_type(ref: Ref, nodes: Nodes) -> Any:
    """The type of the output or field that `ref` names. Any if it does not exist, which another check reports."""
    output = nodes[ref.task].output_type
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


def check_node(node: TaskNode, nodes: Nodes, *, configured: bool = True) -> Iterator[Problem]:
    """Checks a node's edges and map. With `configured` false, the configuration is unknown and may supply any field."""
    for place, ref in node.refs():
        output = nodes[ref.task].output_type
        if ref.field is not None and is_model(output) and ref.field not in output.model_fields:
            message = f"task `{node.name}` takes {ref}, but {type_name(output)} has no such field"
            hint = suggest(ref.field, output.model_fields)
            if is_model(output, MappedOutput):
                hint = "a map's keys are not fields: take the whole map, as a dict"
            yield Problem(node.name, (*place, 1), message, hint)
    if not is_typed(node):
        return
    for name in node.config_fields:
        if name not in node.input_type.model_fields and name != node.configured_key:
            yield no_such_field(node, ("config_fields", name), name, "is configured with")
    supplied: Collection[str] | None = node.named_edges
    if node.task_map:
        yield from _check_map(node, nodes)
        supplied = None if isinstance(node.edges, Ref) else {*node.named_edges, *node.task_map.item_fields}
    elif isinstance(node.edges, Ref):
        yield from _check_whole_edge(node, node.edges, nodes, configured)
        merged = nodes[node.edges.task].output_type
        merges = node.config_fields and node.edges.field is None and not is_model(merged, MappedOutput)
        supplied = dumped_fields(merged) if merges and is_model(merged) else None
    elif node.takes_job_input:
        supplied = None
    for name, edge in node.named_edges.items():
        yield from _check_named_edge(node, name, edge, nodes)
    if configured and supplied is not None:
        yield from check_complete(node, {*supplied, *node.config_fields})


def check_complete(node: TaskNode, supplied: Collection[str]) -> Iterator[Problem]:
    fields = node.input_type.model_fields
    if missing := [name for name, field in fields.items() if field.is_required() and name not in supplied]:
        message = f"task `{node.name}` requires {listed(missing, len(missing))}, which nothing supplies"
        hint = f"give each such field of {type_name(node.input_type)} an edge in `depends_on`, or a configured value"
        yield Problem(node.name, (), message, hint, IncompleteInputError)


def no_such_field(node: TaskNode, place: Location, name: object, verb: str) -> Problem:
    message = f"task `{node.name}` {verb} `{name}`, but its input {type_name(node.input_type)} has no such field"
    return Problem(node.name, place, message, suggest(name, node.input_type.model_fields))


def _misfit(
    node: TaskNode, place: Location, source: object, produced: Any, target: str, expected: Any
) -> Iterator[Problem]:
    if not fits(produced, expected):
        message = f"{source} gives {type_name(produced)}, but {target}task `{node.name}` takes {type_name(expected)}"
        yield Problem(node.name, place, message)


def _check_whole_edge(node: TaskNode, ref: Ref, nodes: Nodes, configured: bool) -> Iterator[Problem]:
    place, produced = ("depends_on",), produced_type(ref, nodes)
    if not node.config_fields:
        if configured or ref.field is not None:
            yield from _misfit(node, place, ref, produced, "", node.input_type)
    elif ref.field is not None or is_model(produced, MappedOutput):
        what = str(ref) if ref.field else f"the map {ref}"
        message = f"task `{node.name}` takes {what} as its whole input, which cannot be merged with configuration"
        yield Problem(node.name, place, f"{message} ({listed(node.config_fields)})", "use `depends_on: {field: ...}`")
    elif is_model(produced):
        for name, kind in dumped_fields(produced).items():
            if name in node.input_type.model_fields:
                expected = field_type(node.input_type, name)
                yield from _misfit(node, place, Ref(ref.task, name), kind, f"field `{name}` of ", expected)


def _check_named_edge(node: TaskNode, name: str, edge: Ref | Collect[Ref], nodes: Nodes) -> Iterator[Problem]:
    place = ("depends_on", name)
    if name not in node.input_type.model_fields:
        sources = [edge] if isinstance(edge, Ref) else edge.members
        yield no_such_field(node, place, name, f"takes {listed(ref.task for ref in sources)} as")
        return
    expected = field_type(node.input_type, name)
    if isinstance(edge, Ref):
        yield from _misfit(node, place, edge, produced_type(edge, nodes), f"field `{name}` of ", expected)
        return
    subject = f"field `{name}` of task `{node.name}`"
    if name in node.config_fields:
        yield Problem(node.name, place, f"{subject} is both collected and configured", "keep one")
    container = list[Any] if edge.keys is None else dict[str, Any]
    elements = [(collection_types(arm) or (None, Any))[1] for arm in arms(expected) if fits(container, arm)]
    if not elements:
        members = listed(ref.task for ref in edge.members)
        message = f"`collect` makes a {type_name(container).partition('[')[0]} of {members or 'nothing'}"
        hint = "collect a list for `list[T]`, and a mapping for `dict[str, T]`"
        yield Problem(node.name, place, f"{message}, but {subject} takes {type_name(expected)}", hint)
    elif not any(all(fits(produced_type(ref, nodes), element) for ref in edge.members) for element in elements):
        for label, ref in edge.labelled():
            target = f"member `{label}` of field `{name}` of "
            yield from _misfit(node, (*place, "collect", label), ref, produced_type(ref, nodes), target, elements[0])


def _check_map(node: TaskNode, nodes: Nodes) -> Iterator[Problem]:
    assert node.task_map
    key_as, fields = node.task_map.key_as, node.input_type.model_fields
    if isinstance(node.edges, Ref):
        message = f"map `{node.name}` takes {node.edges} as its whole input, but a map's `depends_on` must name fields"
        yield Problem(node.name, ("depends_on",), message, f"write `depends_on: {{field: {node.edges.task}}}`")
    for option, name in [("key_as", key_as), *(("value_as", name) for name in node.task_map.value_fields)]:
        if name not in fields:
            yield no_such_field(node, ("map", option), name, f"has as its `{option}`")
        for other, names in ("depends_on", node.named_edges), ("config_fields", node.config_fields):
            if name in names:
                message = f"field `{name}` of map `{node.name}` is supplied by both `{option}` and `{other}`"
                yield Problem(node.name, (other, name), message, "keep one")
    if node.configured_key in node.config_fields:
        message = f"`{node.configured_key}` is what map `{node.name}` runs `over`, so it cannot be in `config_fields`"
        yield Problem(node.name, ("config_fields", node.configured_key or ""), message)
    if key_as in fields and node.key_type is None:
        message = f"the `key_as` field `{key_as}` of map `{node.name}` takes {type_name(fields[key_as].annotation)}"
        yield Problem(node.name, ("map", "key_as"), f"{message}, but keys are str or int")
    if node.over:
        yield from _check_collection(node, node.over, produced_type(node.over, nodes))


def _check_collection(node: TaskNode, over: Ref, produced: Any) -> Iterator[Problem]:
    assert node.task_map
    place, fields = ("map", "over"), node.input_type.model_fields
    for arm in arms(produced):
        if (types := collection_types(arm)) is None:
            message = f"map `{node.name}` runs `over` {over}, which is {type_name(produced)}, not a dict or a list"
            whole = over.field is None and not is_model(arm, RootModel)
            yield Problem(node.name, place, message, f"name a field: `over: [{over.task}, field]`" if whole else "")
            return
        key, element = types
        if key is not None and node.key_type:
            target = f"the `key_as` field `{node.task_map.key_as}` of "
            yield from _misfit(node, place, f"each key in {over}", key, target, node.key_type)
        for name in filter(fields.__contains__, node.task_map.value_fields):
            part = element if isinstance(node.task_map.value_as, str) else _part_type(element, name, node)
            if (bare(part), bare(fields[name].annotation)) in CONVERTED:
                continue
            if part is not None:
                target = f"the `value_as` field `{name}` of "
                yield from _misfit(node, place, f"each item in {over}", part, target, fields[name].annotation)
            elif fields[name].is_required():
                message = f"map `{node.name}` unpacks `{name}`, which each {type_name(element)} in {over} lacks"
                yield Problem(node.name, ("map", "value_as"), message)


def _part_type(element: Any, name: str, node: TaskNode) -> Any:
    """The type that unpacking an element gives to a field; None if it has no such part."""
    assert node.task_map
    element, names = bare(element), node.task_map.value_fields
    if is_model(element) and not is_model(element, RootModel):
        return field_type(element, name) if name in element.model_fields else None
    if getattr(element, "__origin__", None) is tuple and ... not in element.__args__:
        return element.__args__[names.index(name)] if len(element.__args__) == len(names) else None
    if types := collection_types(element):
        return types[1] if len(arms(types[1])) == 1 else Any
    return None if element in (str, bytes, int, float, bool) else Any
