"""The half of each task's fingerprint that the document decides."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping

from horus_compile.ir import Hole, Task, Workflow, overs_of
from horus_compile.ir.nodes import as_data, replace
from horus_compile.passes.bodies import body_text
from horus_compile.runtime.disk.names import digest_of
from horus_compile.runtime.state.layout import Layout


def fingerprint_tasks(workflow: Workflow) -> Workflow:
    values = {root.path: root.value for root in workflow.roots if root.value is not None}
    state = Layout("", workflow.document).state

    def fingerprinted(task: Task) -> Task:
        parts = _parts(task, values, state)
        former = parts | _format_1(task, values)
        digests = {name: _digest(part) for name, part in parts.items()}
        earlier = ((name, digests[name] if part is parts.get(name) else _digest(part)) for name, part in former.items())
        return replace(task, fingerprint=tuple(digests.items()), former=tuple(earlier))

    return replace(workflow, tasks=tuple(map(fingerprinted, workflow.tasks)))


def _digest(part: object) -> str:
    return digest_of(json.dumps(part))[:16]


def _body(task: Task, constant: Callable[[Hole], str | None]) -> list[object]:
    body = task.body
    own = [body.script, body.python] if body.kind == "script" else body.ref if body.kind == "call" else None
    text = [one if isinstance(one, str) else [one.name, one.field, constant(one)] for one in body_text(task).parts]
    return [body.kind, own, text]


def _parts(task: Task, values: Mapping[str, object], state: str) -> dict[str, object]:
    """A fingerprint's parts, spelled out field by field, so that a field which the IR gains later reruns nothing.

    Nothing in it tells the document's name or language, so that renaming or converting it reruns nothing.
    """
    body = task.body
    outputs = (
        [port.id, port.kind == "folder", port.path.removeprefix(state), str(port.value), port.file, *port.companions]
        for port in task.outputs
    )
    parts: dict[str, object] = {"body": _body(task, lambda hole: hole.constant), "outputs": sorted(outputs)}
    # What a follower did to an output must not outlive it.
    if followers := sorted(len(port.followers) for port in task.outputs if port.followers and not port.edited):
        parts["followers"] = followers
    if body.kind == "call" and (plugins := [port.plugin for port in (*task.inputs, *task.outputs) if port.plugin]):
        parts["kinds"] = [[plugin.ref, plugin.fields] for plugin in plugins]
    if task.executor:
        settings = {key: value for key, value in as_data(task.executor).items() if value and key != "program"}
        parts["environment"] = dict(sorted(settings.items()))
    if task.map:
        # A child counts by its name in its folder. A row is all in its cells, whichever sheet they come from.
        folders = {port.id: port.path.removeprefix(state) for port in task.inputs if port.kind in ("folder", "custom")}
        overs = [[over.item, folders.get(over.input) if over.source == "port" else None] for over in overs_of(task)]
        parts["collection"] = [*overs, task.map.file]
    return parts | _values(task, values, state)


def _values(task: Task, values: Mapping[str, object], state: str) -> dict[str, object]:
    parts: dict[str, object] = {}
    for port in task.inputs:
        if port.tracked and port.value is not None:
            parts[f"input {port.id}"] = [port.path.removeprefix(state), port.value]
        elif port.tracked and (
            within := [[path.removeprefix(state), values[path]] for path in port.skip if path in values]
        ):
            parts[f"values {port.id}"] = within
    return parts


def _format_1(task: Task, values: Mapping[str, object]) -> dict[str, object]:
    """The parts that differ in records of format 1, as they are spelled there."""

    def constant(hole: Hole) -> str | None:
        name = hole.field.removeprefix("resources.")
        if hole.name != "task" or hole.constant is not None or name == hole.field:
            return hole.constant
        value = getattr(task.resources, name, None)
        value = {"cpus": 1, "gpus": 0}.get(name) if value is None else value
        return f"{value:.0f}" if isinstance(value, float) else str(value)

    parts: dict[str, object] = {
        "body": [*_body(task, constant), task.dialect.shell, task.dialect.start_in],
        "outputs": sorted([port.id, port.kind == "folder", port.path, str(port.value)] for port in task.outputs),
    }
    if task.map:
        paths = {port.id: port.path for port in task.inputs}
        overs = ([over.item, over.key, paths.get(over.input)] for over in overs_of(task))
        parts["collection"] = [*overs, task.map.file]
    return parts | _values(task, values, "")
