"""A checked graph of typed tasks, as plain data. `Workflow` adds the ways to build, run and draw one."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any, Self

from horus_compile.typed.errors import WorkflowDefinitionError
from horus_compile.typed.graph import checks
from horus_compile.typed.graph.configuration import JobConfiguration
from horus_compile.typed.graph.edges import Collect, Ref, TaskMap
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.task import AnyTask


class Graph:
    def __init__(self, name: str) -> None:
        self.name = name
        self.nodes: dict[str, TaskNode] = {}  # in running order
        self._result: str | None = None

    @classmethod
    def of(cls, name: str, nodes: Iterable[TaskNode], result: str | None) -> Self:
        """Builds a graph from nodes that have passed the checks."""
        graph, by_name = cls.__new__(cls), {node.name: node for node in nodes}
        graph.name = name
        order = list(by_name)
        if len(order) > 1:  # a typed body has one node, and loading the IR would take longer than its call
            from horus_compile.ir.graph import in_order

            order = in_order({name: node.upstream for name, node in by_name.items()}, sorted(by_name))
        graph.nodes = {name: checks.routed(by_name[name], by_name) for name in order}
        graph._result = checks.sinks(by_name)[0] if result is None else result
        return graph

    def settled(self, configuration: JobConfiguration | None) -> Self:
        """Returns the graph in which a map's `over` means the configured key, where a task has the same name."""
        changed = {
            name: replace(node, over=None)
            for name, node in self.nodes.items()
            if configuration and node.over and node.task_map and isinstance(node.task_map.over, str)
            if node.task_map.over in configuration.config_fields_for_task(name)
        }
        return self.of(self.name, (self.nodes | changed).values(), self._result) if changed else self

    def only(self, names: Iterable[str]) -> Self:
        """The part that one job of a plan runs. Its edges may come from nodes that it lacks."""
        part = copy(self)
        part.nodes = {name: self.nodes[name] for name in names}
        return part

    @property
    def result_task_name(self) -> str:
        if self._result is None:
            raise WorkflowDefinitionError(f"workflow `{self.name}` has no tasks")
        return self._result

    @property
    def result_task(self) -> type[AnyTask]:
        return self.nodes[self.result_task_name].task

    def topological_order(self) -> list[tuple[str, type[AnyTask]]]:
        return [(name, node.task) for name, node in self.nodes.items()]

    def get_dependencies(self, task_name: str) -> Any:
        """None, a task's name, `(name, field)`, or a dict of these and collections by input field."""

        def plain(edge: Ref | Collect[Ref] | None) -> Any:
            return edge if not isinstance(edge, Ref) else edge.task if edge.field is None else (edge.task, edge.field)

        edges = self.nodes[task_name].edges
        return {name: plain(edge) for name, edge in edges.items()} if isinstance(edges, dict) else plain(edges)

    def get_config_fields(self, task_name: str) -> set[str]:
        return set(self.nodes[task_name].config_fields) if task_name in self.nodes else set()

    def get_task_map(self, task_name: str) -> TaskMap | None:
        return self.nodes[task_name].task_map if task_name in self.nodes else None

    def is_mapped_task(self, task_name: str) -> bool:
        return self.get_task_map(task_name) is not None

    def get_output_annotation(self, task_name: str) -> Any:
        return self.nodes[task_name].output_type
