"""What a plan carries of a typed workflow, for the job that runs a part of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from horus_compile.host.code import modules_of
from horus_compile.typed.graph.configuration import JobConfiguration
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.nested import inner_workflow
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.options import RunOptions


@dataclass(frozen=True)
class Recipe:
    workflow: Graph  # with only the nodes that the job runs
    configuration: JobConfiguration | None
    job_input: BaseModel
    options: RunOptions
    map_types: dict[str, Any]  # the output types of the maps that it takes from other jobs

    def job(self) -> Job[Any]:
        return Job.checked_already(self.workflow, self.job_input, self.configuration)


def nodes_within(node: TaskNode) -> Iterator[TaskNode]:
    """The node and, at any depth, those of the workflow that it stands for."""
    yield node
    if inner := inner_workflow(node.task):
        for each in inner[0].nodes.values():
            yield from nodes_within(each)


def modules_behind(*nodes: TaskNode) -> frozenset[str]:
    """The modules that define the classes of these nodes, and of their models."""
    inside = (each for node in nodes for each in nodes_within(node))
    classes = {found for each in inside for found in (each.task, each.input_type, each.item_type)}
    return frozenset[str]().union(*map(modules_of, classes))
