"""Binds the Python code that a workflow names, if any. That loads pydantic, which other workflows need not pay for."""

from __future__ import annotations

from pathlib import Path

from horus_compile.diagnostics import Diagnostic
from horus_compile.ir import Workflow


def with_code(workflow: Workflow, folder: Path) -> tuple[Workflow, list[Diagnostic]]:
    if not _names_code(workflow):
        return workflow, []
    from horus_compile.frontends.functions import bind_functions

    return bind_functions(workflow, folder)


def _names_code(workflow: Workflow) -> bool:
    ports = [*workflow.roots, *(port for task in workflow.tasks for port in (*task.inputs, *task.outputs))]
    return (
        any(task.body.kind == "call" for task in workflow.tasks)
        or any(edge.condition and edge.condition.ref for edge in workflow.edges)
        or any(port.plugin for port in ports)
        or any(_names_code(child.workflow) for child in workflow.children)
    )
