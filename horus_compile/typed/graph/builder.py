"""Building a workflow in Python, a task at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import RootModel

from horus_compile.diagnostics import listed, suggest
from horus_compile.typed.errors import WorkflowDefinitionError
from horus_compile.typed.graph.checks import check_class, check_nodes, refuse
from horus_compile.typed.graph.edges import Collect, OutputHandle, Ref, Reference, TaskHandle, TaskMap, TaskReference
from horus_compile.typed.graph.node import Edges, TaskNode
from horus_compile.typed.task import AnyTask, MappedOutput, Output, Task, is_model, is_task

Named = Reference | Collect[Any]
Dependencies = Reference | Mapping[str, Named] | None


class GraphBuilder:
    def __init__(self, name: str, *, result_task: TaskReference | None = None) -> None:
        self._name, self._result = name, result_task
        self._nodes: dict[str, TaskNode] = {}

    def add_task(
        self,
        task_cls: type[AnyTask],
        *,
        name: str | None = None,
        depends_on: Dependencies = None,
        config_fields: Iterable[str] | None = None,
        mapped_over: TaskMap | None = None,
    ) -> Self:
        self.task(task_cls, name=name, depends_on=depends_on, config_fields=config_fields, mapped_over=mapped_over)
        return self

    def task(
        self,
        task_cls: type[Task[Any, Output]],
        *,
        name: str | None = None,
        depends_on: Dependencies = None,
        config_fields: Iterable[str] | None = None,
        mapped_over: TaskMap | None = None,
        **edges: Named,
    ) -> TaskHandle[Output]:
        """Add a task, and return a handle to it. Each further keyword is an edge into the field of that name."""
        if not is_task(task_cls):
            raise WorkflowDefinitionError(f"{task_cls!r} is not a subclass of Task")
        if edges and depends_on is not None:
            raise WorkflowDefinitionError("give edges either in `depends_on` or as keywords, not both")
        node = TaskNode(name or task_cls.name, task_cls)
        if node.name in self._nodes:
            raise WorkflowDefinitionError(f"two tasks are named `{node.name}`; give one another `name`")
        refuse(check_class(node))
        self._nodes[node.name] = node  # a reference to the task itself is a cycle, not an unknown name
        try:
            node = replace(node, edges=self._edges(edges or depends_on), config_fields=tuple(config_fields or ()))
            if mapped_over is not None:
                node = replace(node, task_map=mapped_over)
                if not isinstance(mapped_over.over, str):
                    over = self._ref(mapped_over.over)
                    written = (over.task, over.field or "root")
                    node = replace(node, over=over, task_map=replace(mapped_over, over=written))
        finally:
            del self._nodes[node.name]
        self._nodes[node.name] = node
        return TaskHandle(node.name, node.output_type, self)

    def map_task(
        self,
        task_cls: type[Task[Any, Output]],
        *,
        over: Reference,
        key_as: str,
        value_as: str | Sequence[str],
        error_mode: Literal["fail_fast", "collect_all"] = "fail_fast",
        max_concurrency: int = 1,
        name: str | None = None,
        depends_on: Dependencies = None,
        config_fields: Iterable[str] | None = None,
        **edges: Named,
    ) -> TaskHandle[MappedOutput[Output]]:
        task_map = TaskMap(over, key_as, value_as, error_mode, max_concurrency)
        handle: TaskHandle[Any] = self.task(
            task_cls, name=name, depends_on=depends_on, config_fields=config_fields, mapped_over=task_map, **edges
        )
        return handle

    def set_result_task(self, task: TaskReference) -> Self:
        self._result = self._name_of(task) if isinstance(task, TaskHandle) else task
        return self

    def _checked(self) -> tuple[Iterable[TaskNode], str | None]:
        from horus_compile.ir.graph import reach  # not at the top: a plan's jobs have no use for the IR

        if not self._nodes:
            raise WorkflowDefinitionError(f"workflow `{self._name}` has no tasks")
        nodes = dict(self._nodes)
        result = None if self._result is None else self._name_of(self._result)
        wanted = [(f"task `{node.name}` depends on", name) for node in nodes.values() for name in node.upstream]
        for subject, name in wanted if result is None else [*wanted, ("the `result_task` is", result)]:
            if name not in nodes:
                raise WorkflowDefinitionError(f"{subject} `{name}`, which is no task here; {suggest(name, nodes)}")
        for name, node in nodes.items():
            # The configuration is not known yet. If it turns out to hold this key, the job takes that instead.
            source = nodes.get(node.configured_key) if node.configured_key else None
            if source and is_model(source.output_type, RootModel):
                graph = {other: each.upstream for other, each in nodes.items()}
                if name not in reach(graph, [source.name]):
                    nodes[name] = replace(node, over=Ref(source.name))
        refuse(check_nodes(nodes, result))
        return nodes.values(), result

    def _edges(self, written: Dependencies) -> Edges:
        if written is None:
            return None
        if not isinstance(written, Mapping):
            return self._ref(written)
        return {
            name: Collect(tuple(map(self._ref, edge.members)), edge.keys)
            if isinstance(edge, Collect)
            else self._ref(edge)
            for name, edge in written.items()
        }

    def _ref(self, written: Reference) -> Ref:
        if isinstance(written, OutputHandle):
            return Ref(self._name_of(TaskHandle(written.task_name, None, written.builder)), written.field_name)
        if isinstance(written, tuple | list) and len(written) == 2 and isinstance(written[1], str):
            return Ref(self._name_of(written[0]), written[1])
        return Ref(self._name_of(written))

    def _name_of(self, written: object) -> str:
        if isinstance(written, str):
            return written
        if isinstance(written, TaskHandle):
            if written.builder is not self:
                raise WorkflowDefinitionError(f"the handle of `{written.name}` belongs to a different builder")
            return written.name
        if not is_task(written):
            message = f"{written!r} is no reference to a task: use its class, its name, its handle or `(task, field)`"
            raise WorkflowDefinitionError(message)
        names = [name for name, node in self._nodes.items() if node.task is written]
        if not names:
            raise WorkflowDefinitionError(f"{written.__name__} is not in the workflow yet; add it first")
        if len(names) > 1:
            message = f"{written.__name__} is ambiguous: it is in the workflow as {listed(names, len(names))}"
            raise WorkflowDefinitionError(f"{message}; use a name or a handle")
        return names[0]
