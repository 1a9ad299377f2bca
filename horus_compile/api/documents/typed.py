"""Typed workflows that a Python program has built, as documents to compile or run."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from horus_compile.api.documents.document import Document
from horus_compile.diagnostics import NOWHERE, Diagnostic, Refused
from horus_compile.frontends.taskmaestro.definition import Definition, graph_files
from horus_compile.frontends.taskmaestro.lowering import lower
from horus_compile.frontends.taskmaestro.schema import Tracking
from horus_compile.host.importer import being_imported, is_own
from horus_compile.runtime.disk.names import hashed_name, is_safe
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.graph.configuration import JobConfiguration, check_values
from horus_compile.typed.running.events import Hook
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.options import RunOptions
from horus_compile.typed.task import EmptyConfig
from horus_compile.typed.workflow import Workflow

if TYPE_CHECKING:
    from horus_compile import ir
    from horus_compile.api.documents.document import PathLike


def typed_document(
    job: Job[Any] | Workflow,
    *,
    hooks: Sequence[Hook] = (),
    ctx: ExecutionContext | None = None,
    timeout_seconds: float | None = None,
    one_process: bool = False,
    folder: PathLike = ".",
    keep: bool = False,
    ignores: Sequence[str] = (),
    track_packages: bool = False,
) -> Document:
    """Makes a document for `compile_workflow` or `run_workflow`. Its state lies in `folder`, under its name."""
    if being_imported():
        raise RuntimeError('a job imports this script for its tasks: put the rest under `if __name__ == "__main__":`')
    job = Job(job, EmptyConfig()) if isinstance(job, Workflow) else job
    name, given = job.workflow.name, vars(ctx or ExecutionContext())
    path = Path(folder, f"{name if is_safe(name) else hashed_name(name)}.typed")
    scratch = given.get("scratch_dir") and os.fspath(given["scratch_dir"])
    setting = RunOptions(
        tuple(hooks), timeout_seconds, one_process, given.get("correlation_id"), scratch, given["services"]
    )
    script = getattr(sys.modules["__main__"], "__file__", "")
    is_script = os.path.isfile(script) and is_own(script) and script.endswith(".py")
    sources = tuple(graph_files(["__main__"] if is_script else [], job.workflow))
    configuration = job.job_configuration or JobConfiguration({})
    each = Tracking.model_validate({"keep": keep, "ignores": ignores, "track_packages": track_packages})
    tracking = dict.fromkeys(job.workflow.nodes, each)
    definition = Definition(job.workflow, configuration, path, setting, job.config, sources, tracking=tracking)
    problems = [each for task, step in job.workflow.nodes.items() for each in check_values(step, job.values_for(task))]

    def build() -> tuple[ir.Workflow, list[Diagnostic]]:
        if problems:
            raise Refused(Diagnostic(NOWHERE, each.message, each.hint) for each in problems)
        return lower(definition), []

    return Document(path, build=build)
