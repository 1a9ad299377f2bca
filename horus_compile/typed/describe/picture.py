"""A typed workflow as a picture. A map is one node, and no configured key or value is shown."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from horus_compile.ir import drawing
from horus_compile.ir.drawing import Edge, Group, Node, Picture, Shape
from horus_compile.typed.graph.checks import produced_type, sinks
from horus_compile.typed.graph.configuration import JobConfiguration
from horus_compile.typed.graph.edges import Ref
from horus_compile.typed.graph.fitting import field_type, type_name
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.nested import entrances, inner_workflow

# A task's key is the path of names that leads to it, so no name can collide with these.
START, END, CONFIGURATION = "_start_", "_end_", "_job_config_"
Path = tuple[str, ...]


def to_mermaid(workflow: Graph, *, job_configuration: JobConfiguration | None = None) -> str:
    return drawing.to_mermaid(picture_of(workflow.settled(job_configuration)))


def picture_of(workflow: Graph) -> Picture:
    """The key of each top-level task's node or group is `(name,)`."""
    picture = Picture(workflow.name)
    starts = [Edge(START, _entrance(node, ()), type_name(node.input_type)) for node in entrances(workflow)]
    configured = [
        Edge(CONFIGURATION, (name,), ", ".join(node.configured_names), dashed=True)
        for name, node in workflow.nodes.items()
        if node.configured_names
    ]
    picture.members += [Node(START, ("start",), Shape.CIRCLE)] if starts else []
    picture.members.append(Node(END, ("end",), Shape.CIRCLE))
    picture.members += [Node(CONFIGURATION, ("JobConfiguration",), Shape.CYLINDER)] if configured else []
    picture.edges += starts
    picture.members += _members(workflow, (), picture.edges)
    picture.edges += configured
    for name in dict.fromkeys([*sinks(workflow.nodes), workflow.result_task_name]):
        node = workflow.nodes[name]
        picture.edges.append(Edge(_exit(node, ()), END, type_name(node.output_type)))
    return picture


def _entrance(node: TaskNode, around: Path) -> Path:
    inner = inner_workflow(node.task)
    first = entrances(inner[0]) if inner else []
    return _entrance(first[0], (*around, node.name)) if first else (*around, node.name)


def _exit(node: TaskNode, around: Path) -> Path:
    inner = inner_workflow(node.task)
    return _exit(inner[0].nodes[inner[0].result_task_name], (*around, node.name)) if inner else (*around, node.name)


def _members(workflow: Graph, around: Path, edges: list[Edge]) -> Iterator[Node | Group]:
    def join(ref: Ref, target: Hashable, label: object = None) -> None:
        parts = label, None if ref.field is None else f".{ref.field}", type_name(produced_type(ref, workflow.nodes))
        text = ": ".join(str(part) for part in parts if part is not None)
        edges.append(Edge(_exit(workflow.nodes[ref.task], around), target, text))

    for name, node in workflow.nodes.items():
        key, target = (*around, name), _entrance(node, around)
        lines: tuple[str, ...] = (name,)
        if node.task_map:
            over = ".".join(filter(None, (node.over.task, node.over.field))) if node.over else node.configured_key
            lines += (f"map over: {over}",)
        if inner := inner_workflow(node.task):
            yield Group(key, lines, list(_members(inner[0], key, edges)))
        else:
            yield Node(key, lines)
        if isinstance(node.edges, Ref):
            join(node.edges, target)
        if node.over:
            join(node.over, target, "over")
        for field, edge in node.named_edges.items():
            if isinstance(edge, Ref):
                join(edge, target, field)
                continue
            gatherer = ("_collect", *key, field, len(key))
            yield Node(gatherer, (f"collect {field}",), Shape.HEXAGON)
            for label, member in edge.labelled():
                join(member, gatherer, label)
            edges.append(Edge(gatherer, target, f"{field}: {type_name(field_type(node.input_type, field))}"))
