"""Tasks and workflows that installed packages publish as entry points."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from horus_compile.diagnostics import listed, suggest
from horus_compile.typed.errors import PluginLoadError
from horus_compile.typed.task import AnyTask, is_task
from horus_compile.typed.workflow import Workflow

TASK_ENTRY_POINT_GROUP = "taskmaestro.tasks"
WORKFLOW_ENTRY_POINT_GROUP = "taskmaestro.workflows"

Published = dict[str, list[EntryPoint]]


def published(group: str) -> Published:
    found: Published = {}
    for point in sorted(entry_points(group=group), key=lambda point: point.name):
        found.setdefault(point.name, []).append(point)
    return found


def _only(points: Published, name: str, kind: str) -> EntryPoint:
    if name not in points:
        raise PluginLoadError(f"no {kind} is registered as `{name}`; {suggest(name, points) or 'none is installed'}")
    if len(points[name]) > 1:
        raise PluginLoadError(
            f"the {kind} `{name}` is registered more than once: {listed(p.value for p in points[name])}"
        )
    return points[name][0]


def _load(points: Published, name: str, kind: str, is_right: Callable[[object], bool]) -> Any:
    point = _only(points, name, kind)
    try:
        found = point.load()
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}"
        raise PluginLoadError(f"cannot load the {kind} `{name}` ({point.value}): {reason}") from error
    if not is_right(found):
        raise PluginLoadError(f"the entry point `{name}` ({point.value}) is not a {kind.title()}")
    return found


def load_task(points: Published, name: str) -> type[AnyTask]:
    task: type[AnyTask] = _load(points, name, "task", is_task)
    return task


def get_registered_task(name: str) -> type[AnyTask]:
    return load_task(published(TASK_ENTRY_POINT_GROUP), name)


def get_registered_workflow(name: str) -> Workflow:
    points = published(WORKFLOW_ENTRY_POINT_GROUP)
    workflow: Workflow = _load(points, name, "workflow", lambda found: isinstance(found, Workflow))
    return workflow


def _names(group: str, kind: str) -> set[str]:
    points = published(group)
    return {_only(points, name, kind).name for name in points}


def registered_task_names() -> set[str]:
    return _names(TASK_ENTRY_POINT_GROUP, "task")


def registered_workflow_names() -> set[str]:
    return _names(WORKFLOW_ENTRY_POINT_GROUP, "workflow")


def registered_tasks() -> dict[str, type[AnyTask]]:
    points = published(TASK_ENTRY_POINT_GROUP)
    return {name: load_task(points, name) for name in points}


def registered_workflows() -> dict[str, Workflow]:
    return {name: get_registered_workflow(name) for name in published(WORKFLOW_ENTRY_POINT_GROUP)}
