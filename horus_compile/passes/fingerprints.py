"""The half of each task's fingerprint that the document decides."""

from __future__ import annotations

import json
from collections.abc import Mapping

from horus_compile.ir import Task, Workflow, overs_of
from horus_compile.ir.nodes import as_data, replace
from horus_compile.passes.bodies import body_text
from horus_compile.runtime.disk.names import digest_of


def fingerprint_tasks(workflow: Workflow) -> Workflow:
    values = {root.path: root.value for root in workflow.roots if root.value is not None}
    return replace(workflow, tasks=tuple(replace(t, fingerprint=_fingerprint(t, values)) for t in workflow.tasks))


def _fingerprint(task: Task, values: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    """Spelled out field by field: a field that the IR gains later must not make everything rerun."""
    body, dialect = task.body, task.dialect
    text = [part if isinstance(part, str) else [part.name, part.field, part.constant] for part in body_text(task).parts]
    own = [body.script, body.python] if body.kind == "script" else body.ref if body.kind == "call" else None
    parts: dict[str, object] = {
        "body": [body.kind, own, text, dialect.shell, dialect.start_in],
        "outputs": sorted([port.id, port.kind == "folder", port.path, str(port.value)] for port in task.outputs),
    }
    # What a follower did to an output must not outlive it.
    if followers := sorted(len(port.followers) for port in task.outputs if port.followers and not port.edited):
        parts["followers"] = followers
    if body.kind == "call" and (plugins := [port.plugin for port in (*task.inputs, *task.outputs) if port.plugin]):
        parts["kinds"] = [[plugin.ref, plugin.fields] for plugin in plugins]
    if task.executor:
        settings = {key: value for key, value in as_data(task.executor).items() if value and key != "program"}
        parts["environment"] = dict(sorted(settings.items()))
    if task.map:
        paths = {port.id: port.path for port in task.inputs}
        overs = [[over.item, over.key, paths.get(over.input)] for over in overs_of(task)]
        parts["collection"] = [*overs, task.map.file]
    for port in task.inputs:
        if port.tracked and port.value is not None:
            parts[f"input {port.id}"] = [port.path, port.value]
        elif port.tracked and (within := [[path, values[path]] for path in port.skip if path in values]):
            parts[f"values {port.id}"] = within
    return tuple((name, digest_of(json.dumps(part))[:16]) for name, part in parts.items())
