"""Tasks and workflows as JSON data, for programs that inspect them."""

from __future__ import annotations

from typing import Any

from pydantic import PydanticUserError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import to_jsonable_python

from horus_compile.typed.errors import DefinitionError
from horus_compile.typed.graph.checks import is_typed
from horus_compile.typed.graph.configuration import JobConfiguration, field_name
from horus_compile.typed.graph.edges import Collect, Ref
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.graph.secrecy import HIDDEN, with_secrets
from horus_compile.typed.task import AnyTask


class _AllowingObjects(GenerateJsonSchema):
    """No JSON value fits a field that holds a Python object. The schema says so, and names the class."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        named = {"x-taskmaestro-python-type": _dotted(schema["cls"])} if "cls" in schema else {}
        return {"not": {}, "x-taskmaestro-opaque": True, **named}


def _dotted(found: type) -> str:
    return f"{found.__module__}.{found.__qualname__}"


def _schemas(node: TaskNode) -> dict[str, Any]:
    if not is_typed(node):
        raise DefinitionError(f"task `{node.name}` does not declare pydantic models as its input and output")
    try:
        return {
            "input_schema": node.input_type.model_json_schema(schema_generator=_AllowingObjects),
            "output_schema": node.output_type.model_json_schema(schema_generator=_AllowingObjects),
        }
    except PydanticUserError as error:
        raise DefinitionError(f"the models of task `{node.name}` have no JSON Schema: {error}") from error


def describe_task(identifier: str, task: type[AnyTask]) -> dict[str, Any]:
    facts = {"identifier": identifier, "name": task.name, "timeout_seconds": task.timeout_seconds}
    return facts | _schemas(TaskNode(task.name, task))


def describe_workflow(workflow: Graph, configuration: JobConfiguration | None) -> dict[str, Any]:
    tasks = [_node(node, configuration) for node in workflow.nodes.values()]
    return {"workflow": workflow.name, "result_task": workflow.result_task_name, "tasks": tasks}


def _node(node: TaskNode, configuration: JobConfiguration | None) -> dict[str, Any]:
    values = configuration.get_config_for_task(node.name) if configuration else None
    given = {field_name(node, key) for key in values or ()}
    shown = values and to_jsonable_python(
        with_secrets(node, values, lambda _: HIDDEN), bytes_mode="base64", fallback=repr
    )
    task_map = node.task_map and {**vars(node.task_map), "over": node.configured_key or _edge(node.over)}
    return {
        "name": node.name,
        "python_type": _dotted(node.task),
        "depends_on": _edge(node.edges),
        "config_fields": sorted(node.config_fields),
        "provided_config_fields": None if values is None else sorted(map(str, values)),
        "missing_config_fields": None if values is None else sorted(set(node.configured_names) - given),
        "config_values": shown,
        "required_input_fields": sorted(
            name for name, field in node.input_type.model_fields.items() if field.is_required()
        ),
        "map": task_map,
        **_schemas(node),
    }


def _edge(edge: Ref | Collect[Ref] | dict[str, Any] | None) -> Any:
    if isinstance(edge, Ref):
        return {"task": edge.task, "field": edge.field}
    if isinstance(edge, Collect):
        members = list(map(_edge, edge.members))
        keyed = None if edge.keys is None else {"kind": "keyed", "members": dict(zip(edge.keys, members, strict=True))}
        return {"collect": keyed or {"kind": "positional", "members": members}}
    return edge and {name: _edge(each) for name, each in edge.items()}
