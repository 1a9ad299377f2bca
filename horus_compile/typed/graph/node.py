"""A task as a node of a workflow's graph: its name, its edges and its map."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, get_args, get_origin

from horus_compile.typed.graph.edges import Collect, Ref, TaskMap
from horus_compile.typed.graph.fitting import arms, field_type, fits
from horus_compile.typed.task import AnyTask, MappedOutput, NumberedOutput, declared_types, is_model

Edges = Ref | dict[str, Ref | Collect[Ref]] | None
Location = tuple[str | int, ...]


@dataclass(frozen=True)
class TaskNode:
    name: str
    task: type[AnyTask]
    edges: Edges = None
    config_fields: tuple[str, ...] = ()
    task_map: TaskMap | None = None
    over: Ref | None = None  # the map's collection, unless it is configured

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached types are found again from the code as it is then.
        return TaskNode, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def input_type(self) -> Any:
        return declared_types(self.task)[0]

    @cached_property
    def item_type(self) -> Any:
        """The model that one call of the task returns."""
        return declared_types(self.task)[1]

    @cached_property
    def output_type(self) -> Any:
        if self.task_map is None or not is_model(self.item_type):
            return self.item_type
        return (NumberedOutput if self.key_type is int else MappedOutput).__class_getitem__(self.item_type)

    @cached_property
    def key_type(self) -> type | None:
        """The type of a map's keys: `str` if its key field takes that, else `int` if it takes that, else None."""
        if not (self.task_map and is_model(self.input_type) and self.task_map.key_as in self.input_type.model_fields):
            return None
        taken = arms(field_type(self.input_type, self.task_map.key_as))
        return next((kind for kind in (str, int) if any(_takes(arm, kind) for arm in taken)), None)

    @property
    def configured_key(self) -> str | None:
        """The key of the configuration that holds the map's collection."""
        return str(self.task_map.over) if self.task_map and self.over is None else None

    @property
    def configured_names(self) -> list[str]:
        """The sorted keys that the configuration must supply."""
        return sorted({*self.config_fields, *filter(None, [self.configured_key])})

    @property
    def takes_job_input(self) -> bool:
        return self.edges is None and not self.config_fields and self.task_map is None

    @property
    def named_edges(self) -> dict[str, Ref | Collect[Ref]]:
        return self.edges if isinstance(self.edges, dict) else {}

    def refs(self) -> Iterator[tuple[Location, Ref]]:
        """Every output that the node takes, with the place in its declaration that says so."""
        if isinstance(self.edges, Ref):
            yield ("depends_on",), self.edges
        for name, edge in self.named_edges.items():
            if isinstance(edge, Ref):
                yield ("depends_on", name), edge
            else:
                yield from ((("depends_on", name, "collect", label), ref) for label, ref in edge.labelled())
        if self.over:
            yield ("map", "over"), self.over

    @property
    def upstream(self) -> list[str]:
        return list(dict.fromkeys(ref.task for _, ref in self.refs()))


def _takes(annotation: Any, kind: type) -> bool:
    if get_origin(annotation) is Literal:
        return any(type(value) is kind for value in get_args(annotation))
    return fits(kind, annotation) or (annotation is not bool and fits(annotation, kind))
