"""A typed workflow with its configuration, from a document, a registered name, `module:name` or a script."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from horus_compile.diagnostics import Diagnostic, Refused, Source, Span
from horus_compile.frontends.taskmaestro.classes import find, find_hook
from horus_compile.frontends.taskmaestro.documents import Reader, SharedState, check_configured
from horus_compile.frontends.taskmaestro.schema import (
    ContextSection,
    HookSection,
    RunnerSection,
    Tracking,
    read_section,
)
from horus_compile.frontends.yaml_document import YamlDocument
from horus_compile.host.code import source_files
from horus_compile.host.importer import importing_from, is_own
from horus_compile.host.recipe import modules_behind
from horus_compile.runtime.disk import files
from horus_compile.typed.errors import PluginLoadError
from horus_compile.typed.graph.checks import check_nodes
from horus_compile.typed.graph.configuration import JobConfiguration, with_inferred_fields
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.options import RunOptions
from horus_compile.typed.task import EmptyConfig
from horus_compile.typed.workflow import Workflow

BUILDS_A_WORKFLOW = re.compile(
    rb"\b(Workflow|WorkflowBuilder|JobConfiguration|as_task|workflow_task|add_task|map_task)\b"
)


@dataclass(frozen=True)
class Definition:
    """A checked typed workflow. If `configuration` is None, it was read and checked without its input file."""

    workflow: Graph
    configuration: JobConfiguration | None
    document: Path  # the state folder lies beside it. Only for a document is it a file
    options: RunOptions = field(default_factory=RunOptions)
    job_input: BaseModel = field(default_factory=EmptyConfig)
    sources: tuple[Path, ...] = ()  # the files whose edits call for a new compile
    spans: dict[str, Span] = field(default_factory=dict)
    tracking: dict[str, Tracking] = field(default_factory=dict)
    keep_gb: float | None = None

    def job(self) -> Job[Any]:
        return Job.checked_already(self.workflow, self.job_input, self.configuration)


def define_document(
    path: Path, input_path: Path | None, document: YamlDocument | None = None, *, configured: bool = True
) -> Definition:
    shared = SharedState()
    shared.mistakes += document.repeated_keys if document else ()
    document = document or shared.document(path)
    inputs = shared.input_file(input_path) if input_path or configured else None
    with importing_from(path.parent):
        reader = Reader(shared, path, document, inputs)
        workflow, (options, runner) = reader.workflow(), _options(reader)
    if shared.mistakes or workflow is None:
        raise _refused(shared.mistakes, document.source)
    configuration = JobConfiguration(inputs.values) if inputs else None
    spans = {name: document.span(at) for name, at in reader.places.items()}
    sources = dict.fromkeys([path, *shared.sources, *graph_files(shared.finder.go_betweens, workflow)])
    tracking = {name: each.within(runner) for name, each in reader.tracking.items()}
    keep_gb = runner.keep_gb if runner.keep_gb is not None or not reader.top else reader.top.keep_gb
    return Definition(workflow, configuration, path, options, EmptyConfig(), tuple(sources), spans, tracking, keep_gb)


def graph_files(modules: Collection[str], workflow: Graph) -> list[Path]:
    """The Python files that may have shaped a workflow which these modules gave.

    A plan holds the graph as it was built, and follows edits only of the files that are just its tasks' code.
    """
    if not modules:
        return []
    code = set(source_files(modules_behind(*workflow.nodes.values())))
    code -= {getattr(sys.modules.get(module), "__file__", None) for module in modules}
    reached = filter(is_own, source_files(modules))
    return [Path(path) for path in reached if path not in code or BUILDS_A_WORKFLOW.search(files.read(path) or b"")]


def _refused(mistakes: list[Diagnostic], top: Source) -> Refused:
    """Builds the refusal. A mistake in an input file or a nested document also names its workflow."""
    return Refused(
        each if each.span.source is top else replace(each, message=f"{each.message} (for {top.name})")
        for each in mistakes
    )


def _options(reader: Reader) -> tuple[RunOptions, RunnerSection]:
    document, mistakes = reader.document, reader.mistakes
    written = reader.top.runner if reader.top else None, reader.top.context if reader.top else None
    if written == (None, None):
        return RunOptions(), RunnerSection.model_construct()  # without building the sections' validators
    runner = read_section(RunnerSection, written[0] or {}, document, ("runner",), mistakes) or RunnerSection()  # type: ignore[call-arg]
    context = read_section(ContextSection, written[1] or {}, document, ("context",), mistakes) or ContextSection()
    hooks = []
    for index, value in enumerate(runner.hooks or ()):
        at = ("runner", "hooks", index)
        try:
            if hook := read_section(HookSection, value, document, at, mistakes):
                spans = document.span((*at, "hook")), document.span((*at, "params"))
                hooks.append(find_hook(hook.hook, hook.params or {}, *spans))
        except Refused as refused:
            mistakes += refused.diagnostics
    place = context.correlation_id, context.scratch_dir, context.services or {}
    return RunOptions(tuple(hooks), runner.timeout_seconds, runner.one_process, *place), runner


def named_workflow(target: str) -> Workflow:
    """Loads a registered workflow or `module:name`. Raises Refused, caused by a PluginLoadError for the former."""
    whole = Span(Source(target, ""))
    module, colon, name = target.partition(":")
    with importing_from(Path()):
        if not colon:
            from horus_compile.typed.plugins import get_registered_workflow

            try:
                return get_registered_workflow(target)
            except PluginLoadError as error:
                raise Refused.because(f"`{target}` is no file, and {error}", span=whole) from error
        found = find(module.removesuffix(".py"), name, whole)
        try:
            found = found() if callable(found) and not isinstance(found, type) else found
        except Exception as error:
            raise Refused.because(f"calling `{target}` raised {type(error).__name__}: {error}", span=whole) from error
    if not isinstance(found, Workflow):
        raise Refused.because(f"`{target}` is no Workflow, nor a function that returns one", span=whole)
    return found


def define_named(target: str, input_path: Path | None, *, configured: bool = True) -> Definition:
    workflow, shared, source = named_workflow(target), SharedState(), Source(target, "")
    document = Path(target)
    if not (input_path or configured):
        return Definition(workflow, None, document)
    if (inputs := shared.input_file(input_path)) is None:
        raise _refused(shared.mistakes, source)
    shared.mistakes += inputs.check_names(workflow.nodes)
    configuration = JobConfiguration(inputs.values)
    nodes = workflow.settled(configuration).nodes
    nodes = {name: with_inferred_fields(node, inputs.values.get(name, {})) for name, node in nodes.items()}
    problems = list(check_nodes(nodes, workflow.result_task_name))
    for name, node in nodes.items():
        problems += check_configured(node, inputs.values.get(name, {}), top=True)
    shared.mistakes += [Diagnostic(inputs.span(each) or Span(source), each.message, each.hint) for each in problems]
    if shared.mistakes:
        inputs.hide_secrets(nodes.values())
        raise _refused(shared.mistakes, source)
    workflow = Workflow.of(workflow.name, nodes.values(), workflow.result_task_name)
    graph = graph_files([target.partition(":")[0].removesuffix(".py")] if ":" in target else [], workflow)
    return Definition(workflow, configuration, document, sources=(*shared.sources, *graph))
