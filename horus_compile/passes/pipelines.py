"""Fusing maps that take each other's rows one for one, so that a row moves on as soon as it is done.

This is schedule, not meaning: it is in no fingerprint, and each map keeps its own records.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise

from horus_compile.ir import VALUE_KINDS, Map, Port, Task, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.paths import absolute
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.disk.path_sets import ANY, PathSet
from horus_compile.runtime.items.columns import Column, Schemas, all_overs, input_of, maps_taken
from horus_compile.runtime.state.claims import paths_of
from horus_compile.runtime.units.uses import names_itself


def fuse_maps(workflow: Workflow) -> Workflow:
    workflow = _with_neighbours(workflow)
    if not any(task.takers for task in workflow.tasks):
        return workflow
    ordering = {(edge.source, edge.target) for edge in workflow.edges if edge.input is None or not edge.transfer}
    tasks = {task.id: task for task in workflow.tasks}
    tasks = {name: replace(task, rows_from=tuple(_rows_from(task, tasks, ordering))) for name, task in tasks.items()}
    schemas = Schemas(tasks.__getitem__)
    aligned: dict[str, list[str]] = {}
    unsure: set[str] = set()  # the maps of which a value that is computed on the way decides which rows they have
    for name, task in tasks.items():
        try:
            aligned[name] = _aligned(task, tasks, schemas)
            if aligned[name] and (not unsure.isdisjoint(aligned[name]) or _tests_an_output(task, schemas)):
                if _paths_may_clash(task, schemas):
                    aligned[name] = []
                else:
                    unsure.add(name)
        except (Failure, KeyError):  # another pass reports the column
            aligned[name] = []
    groups = {name: [name] for name in tasks}
    if os.environ.get("HORUS_FUSE") != "0":
        for name in tasks:
            for above in reversed(aligned[name]):
                members = [*groups[above], *groups[name]]
                if groups[above] is not groups[name] and _can_share_lanes(members, tasks, aligned, groups):
                    groups |= dict.fromkeys(members, members)
    position = {name: number for number, name in enumerate(tasks)}
    for members in {id(members): members for members in groups.values() if len(members) > 1}.values():
        fused = tuple(sorted(members, key=position.__getitem__))
        branches = any(earlier not in tasks[later].rows_from for earlier, later in pairwise(fused))
        tasks |= {name: replace(tasks[name], fused=fused, branches=branches) for name in fused}
    return replace(workflow, tasks=tuple(tasks.values()))


def _with_neighbours(workflow: Workflow) -> Workflow:
    if not any(port.pattern for task in workflow.tasks for port in task.outputs):
        return workflow
    paths, tasks = PathSet(), list(workflow.tasks)
    spelled = [[absolute(workflow.folder, path) for path in paths_of(task)] for task in tasks]
    for number, written in enumerate(spelled):
        for path in written:
            paths.add(path, number)
    for number, task in enumerate(workflow.tasks):
        others = {other for path in spelled[number] if ANY in path for other in paths.overlapping(path)} - {number}
        tasks[number] = replace(task, neighbours=tuple(tasks[other].id for other in sorted(others)))
    return replace(workflow, tasks=tuple(tasks))


def _rows_from(task: Task, tasks: dict[str, Task], ordering: set[tuple[str | None, str]]) -> Iterator[str]:
    """The maps that a task waits for only as collections."""
    collections = {over.input for over in all_overs(task)}
    whole = {
        name
        for port in task.inputs
        if port.tracked or port.id not in collections
        for name in (port.source, *port.writers)
    }
    whole |= {link.condition.source for link in task.links if link.condition}
    for name in maps_taken(task):
        # Its outputs may lie among that map's slots.
        around = any(
            task.id in port.skip_maps or {own.path for own in task.outputs} & {*port.skip}
            for port in tasks[name].outputs
        )
        if name not in whole and (name, task.id) not in ordering and not around:
            yield name


def _aligned(task: Task, tasks: dict[str, Task], schemas: Schemas) -> list[str]:
    """The maps whose slots a map takes one for one, under the same keys."""
    if not task.map or not _flows(task) or _path_is_computed(task, schemas):
        return []
    taken = list(_taken(task, task.map, True))
    same = [name for name, keeps_keys in taken if keeps_keys and (name, False) not in taken]
    near = (name for name in same if _flows(tasks[name]) and bool(tasks[name].slurm) == bool(task.slurm))
    return [name for name in near if name in task.rows_from]


def _taken(task: Task, spec: Map, keeps_keys: bool) -> Iterator[tuple[str, bool]]:
    """Each task that a collection comes from, and whether its rows keep their keys."""
    for over in (*spec.over, *spec.cross):
        same = keeps_keys and not spec.cross and all(clause.kind == "where" for clause in over.clauses)
        port = input_of(task, over.input)
        if over.parts:
            yield from _taken(task, over.parts, same)
        elif port and port.source:
            yield port.source, same and over.key in (None, "name")


def _flows(task: Task) -> bool:
    """Whether a map can pass on row after row. One that changes a folder in place needs the whole of it."""
    return not task.loop and not any(port.follows or port.followers for port in task.outputs)


def _path_columns(task: Task, schemas: Schemas, port: Port) -> Iterator[Column]:
    overs = {over.item: over for over in overs_of(task)}
    for hole in port.pattern:
        if not isinstance(hole, str) and hole.name in overs:
            schema = schemas.of_over(task, overs[hole.name])
            column = schema.find(hole.field)[0] if not names_itself(hole.field) else schema.itself
            yield from filter(None, [column])


def _path_is_computed(task: Task, schemas: Schemas) -> bool:
    """Whether a path depends on what an earlier map computes. Paths must be known before any body starts."""
    outputs = (
        column.output[1] for port in task.outputs for column in _path_columns(task, schemas, port) if column.output
    )
    return any(port.kind in VALUE_KINDS or port.optional for port in outputs)


def _tests_an_output(task: Task, schemas: Schemas) -> bool:
    tests = ((over, clause) for over in all_overs(task) for clause in over.clauses)
    return any(clause.other or schemas.of_source(task, over).column(clause.columns[0]).output for over, clause in tests)


def _paths_may_clash(task: Task, schemas: Schemas) -> bool:
    """Whether two rows could have one path, so that it matters to that check which of them pass."""
    keys = set(schemas.of_map(task).keys)
    named = ({column.name for column in _path_columns(task, schemas, port)} for port in task.outputs if port.pattern)
    return bool(task.neighbours) or not all("key" in names or (keys and keys <= names) for names in named)


def _can_share_lanes(
    members: list[str], tasks: dict[str, Task], aligned: dict[str, list[str]], groups: dict[str, list[str]]
) -> bool:
    """Whether maps can be fused: none may wait for the whole of another, even by way of other tasks."""
    inside, seen = set(members), set()
    stack = [
        link.task
        for name in members
        for link in tasks[name].links
        if link.task and not (link.task in inside and link.task in aligned[name])
    ]
    while stack:
        name = stack.pop()
        if name in inside:
            return False
        if name not in seen:
            seen.update(groups[name])
            stack += [link.task for other in groups[name] for link in tasks[other].links if link.task]
    return True
