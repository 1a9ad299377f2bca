"""Sub-workflows become plain tasks, `<id>/<task>`, with their files under `<id>/`."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import product

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import VALUE_KINDS, Condition, Edge, Port, SubWorkflow, Task, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.passes.edges import check_edges
from horus_compile.passes.names import distinct

Origin = tuple[str, str]  # a task and its output


@dataclass
class Inlined:
    """A child, renamed for its parent."""

    workflow: Workflow
    inlets: dict[str, str]  # port name to root id
    outlets: dict[str, Origin]

    def loose_ends(self, side: str) -> list[str]:
        joined = {getattr(edge, side) for edge in self.workflow.edges if edge.source}
        return [task.id for task in self.workflow.tasks if task.id not in joined]


def inline_subworkflows(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    return (yield from _inline(workflow))[0]


def offered_ports(child: SubWorkflow) -> dict[str, Port]:
    """A sub-workflow's outputs, by the names that its parent uses. Its mistakes are left for the pass to report."""
    adopting = _adopt(child)
    try:
        while True:
            next(adopting)
    except StopIteration as end:
        inlined: Inlined = end.value
    ports = {(task.id, port.id): port for task in inlined.workflow.tasks for port in task.outputs}
    return {name: ports[origin] for name, origin in inlined.outlets.items()}


def _inline(workflow: Workflow) -> Generator[Diagnostic, None, tuple[Workflow, dict[Origin, str]]]:
    """Also returns the names under which the children offer their outputs."""
    if not workflow.children:
        return workflow, {}
    yield from distinct(_members(workflow), "two tasks are")
    children: dict[str, Inlined] = {}
    for child in workflow.children:
        children[child.id] = yield from _adopt(child)
    inner = [edge for child in children.values() for edge in child.workflow.edges]
    outer: list[Edge] = []
    feeds: dict[str, Edge] = {}  # a child's root to the edge that takes its place
    for edge in workflow.edges:
        try:
            outer += _rewire(edge, children, feeds)
        except _NoSuchPort as error:
            # The port may belong to a task of the child that could not be read.
            if not any(children[end].workflow.unread for end in (edge.source, edge.target) if end in children):
                yield error.args[0]
    fed: dict[tuple[str, str | None], str] = {}  # an inner input to the root that fed it
    for edge in inner:
        if edge.condition and edge.condition.source is None and (feed := feeds.get(edge.condition.output)):
            edge = replace(edge, condition=replace(edge.condition, source=feed.source, output=feed.output or ""))
        if edge.source is None and (feed := feeds.get(edge.output or "")):
            fed[edge.target, edge.input] = edge.output or ""
            places = {"span": feed.span, "output_span": feed.output_span, "input_span": feed.input_span}
            output = feed.output if edge.input or not feed.source else None  # an edge that only orders names no port
            edge = replace(edge, source=feed.source, output=output, **places)  # type: ignore[arg-type]
        outer.append(edge)
    flat = [child.workflow for child in children.values()]
    roots = {root.id: root for child in flat for root in child.roots}
    merged = replace(
        workflow,
        tasks=(*workflow.tasks, *(_held_to(task, fed, roots) for child in flat for task in child.tasks)),
        roots=(*workflow.roots, *(root for child in flat for root in child.roots if root.id not in feeds)),
        edges=tuple(outer),
        children=(),
        unread=workflow.unread.union(*(child.unread for child in flat)),
    )
    return merged, {origin: name for child in children.values() for name, origin in child.outlets.items()}


def _held_to(task: Task, fed: dict[tuple[str, str | None], str], roots: dict[str, Port]) -> Task:
    """A root that the parent feeds is gone, so its readers take over what it asks of a value or a sheet."""

    def held(port: Port) -> Port:
        root = roots.get(fed.get((task.id, port.id), ""))
        if not root or root.kind != port.kind:
            return port
        return replace(port, limits=port.limits or root.limits, columns=port.columns or root.columns)

    return replace(task, inputs=tuple(map(held, task.inputs)))


def _members(workflow: Workflow) -> list[Task | SubWorkflow]:
    return [*workflow.tasks, *workflow.children]


def _adopt(child: SubWorkflow) -> Generator[Diagnostic, None, Inlined]:
    for task in _members(child.workflow):
        if "/" in task.id:
            yield Diagnostic(task.span, f"the id `{task.id}` holds a `/`, which separates the ids of sub-workflows")
    flat, offered = yield from _inline(child.workflow)
    flat = yield from check_edges(flat)
    consumed = {(edge.source, edge.output) for edge in flat.edges}
    free = [(task.id, port.id) for task in flat.tasks for port in task.outputs if (task.id, port.id) not in consumed]
    uses = Counter(offered.get(origin, origin[1]) for origin in free)
    outlets = {}
    for origin in free:
        name = offered.get(origin, origin[1])
        outlets[name if uses[name] == 1 else f"{origin[0].partition('/')[0]}.{name}"] = (
            f"{child.id}/{origin[0]}",
            origin[1],
        )
    inlets = {root.id: f"{child.id}/{root.id}" for root in child.workflow.roots}
    renames = dict(child.port_overrides)
    for old in renames.keys() - {*inlets, *outlets} if not flat.unread else ():
        yield Diagnostic(child.span, f"`{child.id}` has no port `{old}` to rename", suggest(old, [*inlets, *outlets]))
    for side in (inlets, outlets):
        for name, count in Counter(renames.get(name, name) for name in side).items():
            if count > 1:
                yield Diagnostic(child.span, f"after renaming, two ports of `{child.id}` are called `{name}`")
    return Inlined(
        _prefixed(flat, child.id),
        {renames.get(name, name): root for name, root in inlets.items()},
        {renames.get(name, name): origin for name, origin in outlets.items()},
    )


def _prefixed(workflow: Workflow, prefix: str) -> Workflow:
    written = {posixpath.normpath(port.path) for task in workflow.tasks for port in task.outputs}

    def moved(port: Port) -> Port:
        return replace(port, path=posixpath.join(prefix, port.path), in_run_directory=True) if port.path else port

    def root(port: Port) -> Port:
        ours = port.kind in VALUE_KINDS or port.in_run_directory or posixpath.normpath(port.path) in written
        return replace(moved(port) if ours else port, id=f"{prefix}/{port.id}")

    def origin(source: str | None, output: str | None) -> dict[str, str | None]:
        return {"source": f"{prefix}/{source}"} if source else {"output": f"{prefix}/{output}"}

    def edge(edge: Edge) -> Edge:
        condition = edge.condition and replace(edge.condition, **origin(edge.condition.source, edge.condition.output))  # type: ignore[arg-type]
        return replace(edge, **origin(edge.source, edge.output), target=f"{prefix}/{edge.target}", condition=condition)  # type: ignore[arg-type]

    tasks = [
        replace(
            task,
            id=f"{prefix}/{task.id}",
            name="",  # two uses of one child must not look alike
            inputs=tuple(map(moved, task.inputs)),
            outputs=tuple(map(moved, task.outputs)),
        )
        for task in workflow.tasks
    ]
    unread = frozenset(f"{prefix}/{name}" for name in workflow.unread)
    edges, roots = tuple(map(edge, workflow.edges)), tuple(map(root, workflow.roots))
    return replace(workflow, tasks=tuple(tasks), edges=edges, roots=roots, unread=unread)


class _NoSuchPort(Exception):
    """Carries the diagnostic."""


def _outlet(children: dict[str, Inlined], source: str, name: str, span: Span) -> Origin:
    outlets = children[source].outlets
    if name not in outlets:
        raise _NoSuchPort(Diagnostic(span, f"sub-workflow `{source}` has no output `{name}`", suggest(name, outlets)))
    return outlets[name]


def _rewire(edge: Edge, children: dict[str, Inlined], feeds: dict[str, Edge]) -> Iterator[Edge]:
    """The edges that stand for one which may touch a child. Whatever comes after a child waits for all of it."""
    condition: Condition | None = edge.condition
    if condition and condition.source in children and condition.source:
        source, output = _outlet(children, condition.source, condition.output, condition.span)
        edge = replace(edge, condition=replace(condition, source=source, output=output))
    lone_port = edge.source is not None and (edge.output is None) != (edge.input is None)
    if lone_port and (edge.source in children or edge.target in children):
        message = f"the edge from `{edge.source}` to `{edge.target}` names only one of its ports"
        raise _NoSuchPort(Diagnostic(edge.span, message))
    targets = children[edge.target].loose_ends("target") if edge.target in children else [edge.target]
    if edge.source in children and edge.source:
        child, order = children[edge.source], replace(edge, output=None, input=None)
        for last, target in product(child.loose_ends("source"), targets):
            yield replace(order, source=last, target=target, gates=False, condition=None)
        if edge.output is None:
            # A child is left out only when its first tasks are, whatever its own conditions make of the rest.
            for first, target in product(child.loose_ends("target"), targets):
                yield replace(order, source=first, target=target)
            return
        source, output = _outlet(children, edge.source, edge.output, edge.output_span)
        edge = replace(edge, source=source, output=output)
    if edge.target not in children:
        yield edge
        return
    if edge.input is not None:
        inlets = children[edge.target].inlets
        if edge.input not in inlets:
            message = f"sub-workflow `{edge.target}` has no input `{edge.input}`"
            raise _NoSuchPort(Diagnostic(edge.input_span, message, suggest(edge.input, inlets)))
        if edge.transfer and feeds.setdefault(inlets[edge.input], edge) is not edge:
            raise _NoSuchPort(
                Diagnostic(edge.input_span, f"two edges feed the input `{edge.input}` of `{edge.target}`")
            )
    for target in targets:
        yield replace(edge, target=target, output=None if edge.source else edge.output, input=None)
