"""A body can run where it is put."""

from __future__ import annotations

from collections.abc import Iterator

from horus_compile.diagnostics import Diagnostic
from horus_compile.ir import Workflow


def check_placement(workflow: Workflow) -> Iterator[Diagnostic]:
    for task in workflow.tasks:
        if task.executor or task.slurm:
            span = (task.executor or task.slurm or task).span
            kind = task.executor.kind if task.executor else "slurm"
            yield Diagnostic(span, f"`{task.id}` uses {kind}, which is not supported yet")
