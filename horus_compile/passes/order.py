"""Tasks in running order, and who comes before whom."""

from __future__ import annotations

from collections.abc import Generator
from itertools import pairwise

from horus_compile.diagnostics import Diagnostic
from horus_compile.ir import Link, Task, Workflow
from horus_compile.ir.graph import find_cycles, in_order, reversed_graph
from horus_compile.ir.nodes import replace


def graph_of(workflow: Workflow) -> dict[str, list[str]]:
    return {task.id: [link.task for link in task.links if link.task] for task in workflow.tasks}


def order_tasks(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    """A cycle is reported and then cut, so that later passes can go on."""
    tasks = {task.id: task for task in workflow.tasks}
    spans = {(edge.source, edge.target): edge.span for edge in workflow.edges}
    reported: set[str] = set()
    while cycles := find_cycles(graph_of(workflow)):
        for cycle in cycles:
            pairs = pairwise(cycle)
            span = max((spans.get(pair, tasks[pair[1]].span) for pair in pairs), key=lambda span: span.line)
            if reported.isdisjoint(cycle):
                yield Diagnostic(span, f"tasks wait for each other: {' -> '.join(cycle)}", "remove one of these edges")
            reported.update(cycle)
            for name in cycle:
                tasks[name] = _cut(tasks[name], cycle)
        workflow = replace(workflow, tasks=tuple(tasks.values()), unread=workflow.unread | reported)
    return replace(workflow, tasks=tuple(tasks[name] for name in in_order(graph_of(workflow))))


def _cut(task: Task, cycle: list[str]) -> Task:
    """Frees a task of the others in a cycle. Its inputs forget them too, or a map's columns would come from itself."""
    links = tuple(link for link in task.links if link.task not in cycle)
    inputs = tuple(replace(port, source=None, path="") if port.source in cycle else port for port in task.inputs)
    return replace(task, links=links, inputs=inputs)


class Precedence:
    """Who comes before whom in an ordered workflow, while links are added. Each task's ancestors are a set of bits."""

    def __init__(self, workflow: Workflow) -> None:
        self.graph = graph_of(workflow)
        self.followers = reversed_graph(self.graph)
        self.bit = {name: 1 << index for index, name in enumerate(self.graph)}
        self.ancestors = dict.fromkeys(self.graph, 0)
        self.added: dict[str, dict[str, None]] = {name: {} for name in self.graph}
        for name, before in self.graph.items():
            for earlier in before:
                self.ancestors[name] |= self.ancestors[earlier] | self.bit[earlier]

    def before(self, first: str, second: str) -> bool:
        return bool(self.ancestors[second] & self.bit[first])

    def link(self, first: str, second: str) -> bool:
        """Make `second` wait for `first` directly, unless that closes a cycle."""
        if first == second or self.before(second, first):
            return False
        if first not in self.added[second] and first not in self.graph[second]:
            self.added[second][first] = None
            self.followers[first].append(second)
        gained = self.ancestors[first] | self.bit[first]
        stack = [second]
        while stack:
            name = stack.pop()
            if gained & ~self.ancestors[name]:
                self.ancestors[name] |= gained
                stack += self.followers[name]
        return True

    def applied(self, tasks: dict[str, Task]) -> tuple[Task, ...]:
        """The tasks with the added links, in running order."""
        if not any(self.added.values()):
            return tuple(tasks.values())
        order = in_order({name: [*before, *self.added[name]] for name, before in self.graph.items()})
        return tuple(replace(tasks[name], links=(*tasks[name].links, *map(Link, self.added[name]))) for name in order)
