"""What a plan carries of a typed workflow, for the job that runs a part of it."""

from __future__ import annotations

import os
import pickle
import time
from binascii import a2b_base64
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from horus_compile.host.code import modules_of, seen_from, source_files
from horus_compile.host.importer import importing_for_job, is_own
from horus_compile.host.tracebacks import in_words
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.typed_steps.pipeline import TypedPipeline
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
    map_types: dict[str, Any]  # the output types of the maps that the job runs in one process, or takes from others

    def job(self) -> Job[Any]:
        return Job.checked_already(self.workflow, self.job_input, self.configuration)

    def as_output(self, name: str, stored: Any) -> Any:
        """A task's output, from what its records held. For a map, that is a dict of its items' outputs."""
        return self.map_types[name].model_construct(stored) if name in self.map_types else stored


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


def recipe_of(pipeline: TypedPipeline) -> Recipe:
    """Unpickling it imports the user's code."""
    with importing_for_job(pipeline.task.id, map(pipeline.plan.path, pipeline.data["paths"])):
        recipe: Recipe = pickle.loads(a2b_base64(pipeline.data["recipe"]))
    return recipe


def load_recipe(pipeline: TypedPipeline) -> Recipe:
    """For a job that records: also notes which source files each task has."""
    plan, began = pipeline.plan, time.time_ns()
    try:
        recipe = recipe_of(pipeline)
    except (Exception, SystemExit) as error:
        raise Failure(f"its code cannot be loaded: {in_words(error)}; mend it, and compile again") from error
    find = cache(source_files)
    for name, typed_task in pipeline.tasks.items():
        paths = find(modules_behind(recipe.workflow.nodes[name]), plan.root)
        typed_task.note_code(seen_from(plan.root, path) if is_own(path) else plan.shown(path) for path in paths)
        if any(os.path.exists(path) and began <= os.stat(path).st_ctime_ns <= time.time_ns() for path in paths):
            typed_task.code_parts["code"] = "edited while it was imported"
    return recipe
