"""Sub-workflows become plain tasks, `<id>/<task>`, with their files under `<id>/`."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Generator, Iterable
from itertools import product
from typing import Any

from horus_compile.diagnostics import Diagnostic, Refused, Span, suggest, without_mistakes
from horus_compile.ir import VALUE_KINDS, Edge, Port, SubWorkflow, Task, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.passes.edges import as_offered, check_edges, half_named
from horus_compile.passes.names import distinct
from horus_compile.passes.patterns import relocated
from horus_compile.runtime.items.columns import all_overs

Origin = tuple[str, str]  # a task and its output


class Child:
    """A sub-workflow with no children left, renamed for its parent."""

    def __init__(self, workflow: Workflow, inlets: dict[str, str], outlets: dict[str, Origin]) -> None:
        self.workflow = workflow
        self.inlets, self.outlets = inlets, outlets  # by port name; an inlet is the id of a root
        followed = {edge.source for edge in workflow.edges}
        following = {edge.target for edge in workflow.edges if edge.source}
        self.first = [task.id for task in workflow.tasks if task.id not in following]
        self.last = [task.id for task in workflow.tasks if task.id not in followed]
        self.gated = {edge.target for edge in workflow.edges if edge.gates}


def inline_subworkflows(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    return (yield from _inline(workflow))[0]


def offered_ports(sub: SubWorkflow) -> dict[str, Port]:
    """A sub-workflow's outputs, by the names that its parent uses. Its mistakes are left for the pass to report."""
    child = without_mistakes(_adopt(sub))
    tasks = child.workflow.tasks
    ports = {(task.id, port.id): as_offered(port, bool(task.map)) for task in tasks for port in task.outputs}
    return {name: ports[origin] for name, origin in child.outlets.items()}


def edge_sources(workflow: Workflow) -> dict[tuple[str | None, str | None], Port]:
    """Each port that an edge can start at before inlining, by that edge's `source` and `output`."""
    ports: dict[tuple[str | None, str | None], Port] = {(None, root.id): root for root in workflow.roots}
    ports |= {(task.id, port.id): port for task in workflow.tasks for port in task.outputs}
    return ports | {(sub.id, name): port for sub in workflow.children for name, port in offered_ports(sub).items()}


def _members(workflow: Workflow) -> list[Task | SubWorkflow]:
    return [*workflow.tasks, *workflow.children]


def _inline(workflow: Workflow) -> Generator[Diagnostic, None, tuple[Workflow, dict[Origin, str]]]:
    """Returns the workflow with its children inlined, and the names under which they offer their outputs."""
    if not workflow.children:
        return workflow, {}
    yield from distinct(_members(workflow), "two tasks are")
    children: dict[str, Child] = {}
    for sub in workflow.children:
        children[sub.id] = yield from _adopt(sub)
    rewiring = Rewiring(children)
    for edge in workflow.edges:
        try:
            rewiring.add_outer(edge)
        except Refused as refused:
            # The port may belong to a task of the child that could not be read.
            if not any(children[end].workflow.unread for end in (edge.source, edge.target) if end in children):
                yield from refused.diagnostics
    inner = [child.workflow for child in children.values()]
    for edge in (edge for child in inner for edge in child.edges):
        rewiring.add_inner(edge)
    merged = replace(
        workflow,
        tasks=(*workflow.tasks, *(rewiring.with_limits(task) for child in inner for task in child.tasks)),
        roots=(*workflow.roots, *(root for child in inner for root in child.roots if root.id not in rewiring.feeds)),
        edges=tuple(rewiring.edges),
        children=(),
        unread=workflow.unread.union(*(child.unread for child in inner)),
    )
    return merged, {origin: name for child in children.values() for name, origin in child.outlets.items()}


def _adopt(sub: SubWorkflow) -> Generator[Diagnostic, None, Child]:
    for task in _members(sub.workflow):
        if "/" in task.id:
            yield Diagnostic(task.span, f"the id `{task.id}` holds a `/`, which separates the ids of sub-workflows")
    flat, offered = yield from _inline(sub.workflow)
    if not flat.tasks and not flat.unread:
        yield Diagnostic(sub.span, f"the sub-workflow `{sub.id}` has no tasks")
        flat = replace(flat, unread=frozenset({""}))
    flat = yield from check_edges(flat)
    inlets = {root.id: f"{sub.id}/{root.id}" for root in sub.workflow.roots}
    outlets = {name: (f"{sub.id}/{task}", output) for name, (task, output) in _outlets(flat, offered).items()}
    renames = dict(sub.port_overrides)
    if not flat.unread:
        for old in sorted(renames.keys() - {*inlets, *outlets}):
            yield Diagnostic(sub.span, f"`{sub.id}` has no port `{old}` to rename", suggest(old, [*inlets, *outlets]))
    for side in (inlets, outlets):
        for name, count in Counter(renames.get(name, name) for name in side).items():
            if count > 1:
                yield Diagnostic(sub.span, f"after renaming, two ports of `{sub.id}` are called `{name}`")
    return Child(
        _prefixed(flat, sub.id),
        {renames.get(name, name): root for name, root in inlets.items()},
        {renames.get(name, name): origin for name, origin in outlets.items()},
    )


def _outlets(flat: Workflow, offered: dict[Origin, str]) -> dict[str, Origin]:
    """The outputs that no edge takes. Two of one name go by `<task>.<name>`."""
    taken = {(edge.source, edge.output) for edge in flat.edges}
    feeds = {(edge.target, edge.input): edge.source for edge in flat.edges}
    rows = {feeds.get((task.id, over.input)) for task in flat.tasks for over in all_overs(task) if over.source == "map"}
    taken |= {(task.id, port.id) for task in flat.tasks if task.id in rows for port in task.outputs}
    origins = ((task.id, port.id) for task in flat.tasks for port in task.outputs)
    names = {origin: offered.get(origin, origin[1]) for origin in origins if origin not in taken}
    uses = Counter(names.values())
    return {
        name if uses[name] == 1 else f"{origin[0].partition('/')[0]}.{name}": origin for origin, name in names.items()
    }


def _prefixed(workflow: Workflow, prefix: str) -> Workflow:
    written = {posixpath.normpath(port.path) for task in workflow.tasks for port in task.outputs}

    def moved(port: Port) -> Port:
        if not port.path:
            return port
        return replace(relocated(port, lambda path: posixpath.join(prefix, path)), in_run_directory=True)

    def root(port: Port) -> Port:
        moves = port.kind in VALUE_KINDS or port.in_run_directory or posixpath.normpath(port.path) in written
        return replace(moved(port) if moves else port, id=f"{prefix}/{port.id}")

    def task(task: Task) -> Task:
        inputs, outputs = tuple(map(moved, task.inputs)), tuple(map(moved, task.outputs))
        # With no name it goes by its id, so two uses of one child do not look alike.
        return replace(task, id=f"{prefix}/{task.id}", name="", inputs=inputs, outputs=outputs)

    def origin(source: str | None, output: str | None) -> dict[str, Any]:
        return {"source": f"{prefix}/{source}"} if source else {"output": f"{prefix}/{output}"}

    def edge(edge: Edge) -> Edge:
        condition = edge.condition and replace(edge.condition, **origin(edge.condition.source, edge.condition.output))
        return replace(edge, **origin(edge.source, edge.output), target=f"{prefix}/{edge.target}", condition=condition)

    return replace(
        workflow,
        tasks=tuple(map(task, workflow.tasks)),
        edges=tuple(map(edge, workflow.edges)),
        roots=tuple(map(root, workflow.roots)),
        unread=frozenset(f"{prefix}/{name}" for name in workflow.unread),
    )


class Rewiring:
    """The edges of a workflow whose children are inlined. The parent's are added first, then the children's."""

    def __init__(self, children: dict[str, Child]) -> None:
        self.children = children
        self.edges: list[Edge] = []
        self.feeds: dict[str, Edge] = {}  # a child's root to the parent's edge that takes its place
        self._roots = {root.id: root for child in children.values() for root in child.workflow.roots}
        self._fed_roots: dict[tuple[str, str | None], Port] = {}  # by the task and input that read them
        self._waiting: set[tuple[str | None, str]] = set()

    def add_outer(self, edge: Edge) -> None:
        """Raises Refused for a port that a child lacks."""
        if (condition := edge.condition) and condition.source in self.children:
            source, output = self._outlet(condition.source, condition.output, condition.span)
            edge = replace(edge, condition=replace(condition, source=source, output=output))
        if edge.source not in self.children and edge.target not in self.children:
            self.edges.append(edge)
            return
        if edge.source is not None and (edge.output is None) != (edge.input is None):
            raise Refused([half_named(edge.source, edge.target, edge.span)])
        if edge.source in self.children:
            child = self.children[edge.source]
            if (edge.source, edge.target) not in self._waiting:  # whatever follows a child waits for all of it
                self._waiting.add((edge.source, edge.target))
                self._order(replace(edge, gates=False, condition=None), child.last)
            if edge.output is None:
                # A child is left out only when its first tasks are, whatever its own conditions make of the rest.
                self._order(edge, child.first)
                return
            source, output = self._outlet(edge.source, edge.output, edge.output_span)
            edge = replace(edge, source=source, output=output)
        if edge.target not in self.children:
            self.edges.append(edge)
            return
        if edge.input is not None:
            self._feed(edge, edge.input)
        self._order(edge, [edge.source])

    def _order(self, edge: Edge, sources: Iterable[str | None]) -> None:
        """Makes the edge's target, or each first task of it, wait for the sources."""
        child = self.children.get(edge.target)
        for source, target in product(sources, child.first if child else [edge.target]):
            # A task runs if any of its gates is open, so one from outside would overrule a condition of its own.
            gates = edge.gates and not (child and target in child.gated)
            output = None if source else edge.output  # which names the root
            self.edges.append(replace(edge, source=source, target=target, output=output, input=None, gates=gates))

    def _outlet(self, child: str, name: str, span: Span) -> Origin:
        outlets = self.children[child].outlets
        if name not in outlets:
            raise Refused.because(f"sub-workflow `{child}` has no output `{name}`", suggest(name, outlets), span)
        return outlets[name]

    def _feed(self, edge: Edge, name: str) -> None:
        inlets = self.children[edge.target].inlets
        if name not in inlets:
            message = f"sub-workflow `{edge.target}` has no input `{name}`"
            raise Refused.because(message, suggest(name, inlets), edge.input_span)
        if edge.transfer and self.feeds.setdefault(inlets[name], edge) is not edge:
            raise Refused.because(f"two edges feed the input `{name}` of `{edge.target}`", span=edge.input_span)

    def add_inner(self, edge: Edge) -> None:
        """What reads a root that the parent feeds reads the parent's source instead."""
        if (condition := edge.condition) and condition.source is None and (feed := self.feeds.get(condition.output)):
            edge = replace(edge, condition=replace(condition, source=feed.source, output=feed.output or ""))
        if edge.source is None and edge.output and (feed := self.feeds.get(edge.output)):
            self._fed_roots[edge.target, edge.input] = self._roots[edge.output]
            output = feed.output if edge.input or not feed.source else None  # an edge that only orders names no port
            edge = replace(edge, source=feed.source, output=output)
            edge = replace(edge, span=feed.span, output_span=feed.output_span, input_span=feed.input_span)
        self.edges.append(edge)

    def with_limits(self, task: Task) -> Task:
        """A root that the parent feeds is gone, so its readers take over its limits and its columns."""

        def limited(port: Port) -> Port:
            root = self._fed_roots.get((task.id, port.id))
            if not root or root.kind != port.kind:
                return port
            limits, columns = port.limits or root.limits, port.columns or root.columns
            return replace(port, limits=limits, columns=columns, companions=port.companions or root.companions)

        return replace(task, inputs=tuple(map(limited, task.inputs)))
