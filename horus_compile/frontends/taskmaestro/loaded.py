"""A typed document, loaded to be run in this process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from horus_compile.diagnostics import Refused
from horus_compile.frontends.taskmaestro.definition import Definition, define_document, define_named
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.errors import ConfigLoadError, PluginLoadError, WorkflowLookupError
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.runner import Runner
from horus_compile.typed.workflow import Workflow


@dataclass(frozen=True)
class LoadedWorkflow:
    workflow: Workflow
    runner: Runner
    job: Job[Any]
    context: ExecutionContext
    timeout_seconds: float | None = None

    def run(self) -> Job[Any]:
        return self.runner.run(self.job, self.context, self.timeout_seconds)


def _loaded(define: Callable[[Path | None], Definition], input_path: str | Path | None) -> LoadedWorkflow:
    try:
        definition = define(None if input_path is None else Path(input_path))
    except Refused as refused:
        kind = WorkflowLookupError if isinstance(refused.__cause__, PluginLoadError) else ConfigLoadError
        raise kind(str(refused)) from refused
    assert isinstance(definition.workflow, Workflow)
    options = definition.options
    try:
        runner = Runner(options.build_hooks())
    except Exception as error:
        raise ConfigLoadError(f"a hook of {definition.document} cannot be built: {error!r}") from error
    return LoadedWorkflow(definition.workflow, runner, definition.job(), options.context(), options.timeout_seconds)


def load_workflow_from_yaml(path: str | Path, input_path: str | Path | None = None) -> LoadedWorkflow:
    """Loads a typed document. Raises ConfigLoadError, whose text shows every mistake at its line."""
    return _loaded(partial(define_document, Path(path)), input_path)


def load_registered_workflow(name: str, input_path: str | Path | None = None) -> LoadedWorkflow:
    return _loaded(partial(define_named, name), input_path)


def run_workflow_from_yaml(path: str | Path, input_path: str | Path | None = None) -> Job[Any]:
    """Run every task in this process, remembering nothing."""
    return load_workflow_from_yaml(path, input_path).run()
