"""Edges name things that exist, and join ports that fit."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import Edge, Port, Workflow, fits
from horus_compile.ir.nodes import replace
from horus_compile.runtime.items.columns import all_overs


class Ports:
    """A workflow's ports by name. The roots are the outputs of None."""

    def __init__(self, workflow: Workflow) -> None:
        self.unread = workflow.unread
        self.inputs = {task.id: _by_id(task.inputs) for task in workflow.tasks}
        self.outputs: dict[str | None, dict[str, Port]] = {task.id: _by_id(task.outputs) for task in workflow.tasks}
        self.outputs[None] = _by_id(workflow.roots)

    def ends(self, edge: Edge) -> tuple[Port, Port] | None:
        """The output and the input that a checked edge joins. None if it carries no data."""
        if edge.output is None or edge.input is None or not edge.transfer:
            return None
        return self.outputs[edge.source][edge.output], self.inputs[edge.target][edge.input]

    def find_task(self, task: str | None, span: Span) -> Generator[Diagnostic, None, bool]:
        if task not in self.outputs and task not in self.unread:
            yield Diagnostic(span, f"there is no task `{task}`", suggest(task, self.inputs))
        return task in self.outputs

    def find_port(self, task: str | None, side: str, name: str, span: Span) -> Generator[Diagnostic, None, bool]:
        ports = self.inputs[task] if task and side == "input" else self.outputs[task]
        if name not in ports and (task or name) not in self.unread:
            message = f"task `{task}` has no {side} `{name}`" if task else f"there is no root `{name}`"
            yield Diagnostic(span, message, suggest(name, ports))
        return name in ports


def _by_id(ports: Iterable[Port]) -> dict[str, Port]:
    return {port.id: port for port in ports}


def check_edges(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    """Returns the workflow with the sound edges only."""
    ports = Ports(workflow)
    feeds: dict[tuple[str, str], Edge] = {}
    sound = []
    for edge in workflow.edges:
        if not (yield from _check_edge(edge, ports)):
            continue
        if edge.input and edge.transfer and (first := feeds.setdefault((edge.target, edge.input), edge)) is not edge:
            hint = f"the other edge is on line {first.span.line}; an input takes one" if first.span.line else ""
            yield Diagnostic(edge.input_span, f"two edges feed the input `{edge.input}` of `{edge.target}`", hint)
        else:
            sound.append(edge)
    return replace(workflow, edges=tuple(sound))


def _check_edge(edge: Edge, ports: Ports) -> Generator[Diagnostic, None, bool]:
    source = yield from ports.find_task(edge.source, edge.span)
    target = yield from ports.find_task(edge.target, edge.target_span)
    if source and edge.output is not None:
        source = yield from ports.find_port(edge.source, "output", edge.output, edge.output_span)
    if target and edge.input is not None:
        target = yield from ports.find_port(edge.target, "input", edge.input, edge.input_span)
    if (edge.output is None) != (edge.input is None) and not (edge.source is None and edge.input is None):
        yield half_named(edge.source, edge.target, edge.span)
        return False
    if (condition := edge.condition) and source:
        source = (yield from ports.find_task(condition.source, condition.span)) and (
            yield from ports.find_port(condition.source, "output", condition.output, condition.span)
        )
    return source and target


def half_named(source: str | None, target: str, span: Span) -> Diagnostic:
    message = f"the edge from `{source}` to `{target}` names only one of its ports"
    return Diagnostic(span, message, "name both to pass data, or neither to only order the tasks")


def as_offered(output: Port, of_a_map: bool) -> Port:
    """An output as an edge sees it. A map's output is then the folder of its slots."""
    return replace(output, kind="folder", plugin=None, switch=None, value=None) if of_a_map else output


def check_types(workflow: Workflow) -> Iterator[Diagnostic]:
    ports = Ports(workflow)
    maps = {task.id for task in workflow.tasks if task.map and task.body.kind != "typed"}
    collections = {(task.id, over.input) for task in workflow.tasks for over in all_overs(task)}
    unread = {task.id for task in workflow.tasks for o in all_overs(task) if o.source == "port" and not o.input}
    for edge in workflow.edges:
        if ends := ports.ends(edge):
            output, into = as_offered(ends[0], edge.source in maps), ends[1]
            origin = f"the output `{output.id}` of `{edge.source}`" if edge.source else f"the root `{output.id}`"
            if output.pattern and (edge.target, into.id) not in collections and edge.target not in unread:
                yield scattered(edge.input_span, edge.source or "", output.id)
            elif not fits(output, into):
                taker = f"the input `{into.id}` of `{edge.target}`"
                message = f"{origin} is a {output.kind}, but {taker} takes a {into.kind}"
                hint = "declare both as the same kind; a `file` input takes anything"
                yield Diagnostic(edge.input_span, message, rows_hint(edge.source, output.id) if output.file else hint)
        if condition := edge.condition:
            read = ports.outputs[condition.source][condition.output]
            if read.kind == "folder":
                yield Diagnostic(condition.span, f"a condition reads JSON, and `{read.id}` is a folder")
            elif condition.source in maps:
                hint = f"to pick rows, write `ITEM in {condition.source} where {read.id}`"
                yield Diagnostic(condition.span, f"a condition reads one value, and each slot has a `{read.id}`", hint)


def scattered(span: Span, source: str, output: str) -> Diagnostic:
    """The mistake of taking a map's output for one folder, when its path names the item."""
    message = f"the output `{output}` of map `{source}` has a path for each slot, so it is not one folder"
    return Diagnostic(span, message, rows_hint(source, output))


def rows_hint(source: str | None, output: str) -> str:
    child, _, name = (source or "").rpartition("/")
    rows = f"{child.partition('/')[0]}.{output}" if child else name
    return f"write `x in {rows}`, and `${{x.{output}}}` in the body"
