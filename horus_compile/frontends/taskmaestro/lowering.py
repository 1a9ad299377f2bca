"""A typed workflow as IR: a rule for each task and one for the result, or one rule for all."""

from __future__ import annotations

import json
import os
import sys
from binascii import b2a_base64
from collections.abc import Iterable
from typing import TYPE_CHECKING

from horus_compile import ir
from horus_compile.diagnostics import NOWHERE, Refused, Source, Span
from horus_compile.frontends.main_guard import check_main_guard
from horus_compile.frontends.taskmaestro.definition import Definition
from horus_compile.frontends.taskmaestro.fingerprints import nodes_of
from horus_compile.frontends.taskmaestro.one_process import why_one_process
from horus_compile.host.code import modules_of, seen_from, source_files
from horus_compile.host.digests import digest
from horus_compile.host.importer import is_own
from horus_compile.host.recipe import Recipe, modules_behind, nodes_within
from horus_compile.ir.nodes import replace
from horus_compile.runtime.typed_steps.pipeline import FORMAT
from horus_compile.runtime.typed_steps.result import RESULT
from horus_compile.typed.graph.configuration import JobConfiguration
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.nested import entrances, inner_workflow, is_wrapper
from horus_compile.typed.pickling import address, dumps
from horus_compile.typed.running.events import Event, has_own_handler
from horus_compile.typed.running.options import HookSpec

if TYPE_CHECKING:
    from horus_compile.runtime.typed_steps.data import Node, PipelineData


def lower(definition: Definition) -> ir.Workflow:
    """The plan will run in the present folder. Raises Refused for what cannot be carried to another process."""
    workflow, whole = definition.workflow, Span(Source(str(definition.document), ""))
    nodes = [each for top in workflow.nodes.values() for each in nodes_within(top)]
    for node in nodes:
        if not is_wrapper(node.task) and (address(node.task) or ("__main__",))[0] == "__main__":
            message = f"a job could not import the class of task `{node.name}`, {node.task.__qualname__}"
            raise Refused.because(message, "give it a name at the top level of a module or script", whole)
    if problems := list(check_main_guard({node.task for node in nodes}, whole)):
        raise Refused(problems)
    try:
        dumps(definition.configuration), dumps((definition.job_input, definition.options))
    except Exception as error:
        message = f"a configured value, service or hook does not pickle, so no job can get it: {error}"
        raise Refused.because(message, "let a task make it", whole) from error
    return _Lowering(definition).workflow()


class _Lowering:
    def __init__(self, definition: Definition) -> None:
        self.definition, self.task_nodes = definition, definition.workflow.nodes
        self.root = os.path.realpath(definition.document.parent)
        self.reason = why_one_process(definition.workflow, definition.options)
        self.services = {str(name): digest(service) for name, service in definition.options.services.items()}
        hooks = [modules_of(_class_of(hook)) for hook in definition.options.hooks]
        self.code = source_files(modules_behind(*self.task_nodes.values()).union(*hooks))
        self.paths = self._import_paths()
        self.shares_input = len(entrances(definition.workflow)) > 1

    def _import_paths(self) -> list[str]:
        """The document's folder, then any other entry of `sys.path` that the user's own code comes from."""
        own = [os.path.realpath(path) for path in self.code if is_own(path)]
        folders = [folder for folder in map(os.path.realpath, sys.path) if any(p.startswith(folder + "/") for p in own)]
        return list(dict.fromkeys([".", *(os.path.relpath(folder, self.root) for folder in folders)]))

    def workflow(self) -> ir.Workflow:
        definition, name = self.definition, self.definition.workflow.name
        nodes = list(nodes_of(definition))
        last = _unused((name or "workflow") if self.reason else "result", self.task_nodes)
        result, notes = definition.workflow.result_task_name, []
        if self.reason:
            tasks = [self._task(node, ir.TypedNode("", ""), pipeline=last) for node in nodes]
            lines = [f"{task_node.name}: {_shown(task_node)}" for task_node in self.task_nodes.values()]
            tasks.append(ir.Task(last, self._body(nodes, "\n".join(lines), self.task_nodes)))
            notes.append(f"all tasks run in one process, under one rule, because {self.reason}")
        else:
            bodies = (self._body([node], _shown(self.task_nodes[node["name"]]), node["upstream"]) for node in nodes)
            tasks = list(map(self._task, nodes, bodies))
            tasks.append(ir.Task(last, self._body([], f"write {RESULT}", [result])))
        edges = [ir.Edge(source, node["name"], transfer=False) for node in nodes for source in node["upstream"]]
        taken = {edge.source for edge in edges} - {result}
        edges += [ir.Edge(source, last, transfer=False) for source in self.task_nodes if source not in taken]
        sources = tuple(seen_from(self.root, path) for path in definition.sources)
        workflow = ir.Workflow(name, tuple(tasks), tuple(edges), result=last, sources=sources, notes=tuple(notes))
        return workflow if definition.keep_gb is None else replace(workflow, keep_gb=definition.keep_gb)

    def _task(self, node: Node, body: ir.TypedNode, pipeline: str = "") -> ir.Task:
        task_node, spec = self.task_nodes[node["name"]], None
        if task_node.task_map:
            on_failure = "fail" if node["fail_fast"] else "collect_all"
            spec = ir.Map((), max_concurrency=task_node.task_map.max_concurrency, on_item_failure=on_failure)  # type: ignore[arg-type]
        return ir.Task(
            task_node.name,
            body,
            map=spec,
            ignores=tuple(node["ignores"]),
            keep=node["keep"],
            track_packages=node["track_packages"],
            pipeline=pipeline,
            span=self.definition.spans.get(task_node.name, NOWHERE),
        )

    def _body(self, nodes: list[Node], shown: str, sources: Iterable[str]) -> ir.TypedNode:
        definition, workflow, job = self.definition, self.definition.workflow, self.definition.job()
        names = [node["name"] for node in nodes]
        part = workflow.only(names)
        maps = {name: self.task_nodes[name].output_type for name in sources if workflow.is_mapped_task(name)}
        values = JobConfiguration({name: job.values_for(name) for name in names if job.values_for(name)})
        recipe = Recipe(part, values, definition.job_input, definition.options, maps)
        data: PipelineData = {
            "format": FORMAT,
            "work": os.path.relpath(os.getcwd(), self.root),
            "paths": self.paths,
            "services": self.services,
            "nodes": nodes,
            "result": (workflow.result_task_name, workflow.is_mapped_task(workflow.result_task_name)),
            "one_process": bool(self.reason),
            "shares_input": self.shares_input,
            "always": "a hook hears of every job" if any(map(_hears_jobs, definition.options.hooks)) else "",
            "recipe": b2a_base64(dumps(recipe), newline=False).decode(),
        }
        code = [seen_from(self.root, path) for path in self.code if is_own(path)] if self.reason or not nodes else []
        return ir.TypedNode(shown, json.dumps(data), tuple(code))


def _class_of(hook: object) -> type:
    return hook.hook if isinstance(hook, HookSpec) else type(hook)


def _hears_jobs(hook: object) -> bool:
    """Whether a hook must hear even of a job that runs no task. The built-in ones have nothing to say of that."""
    return any(has_own_handler(_class_of(hook), event) for event in (Event.JOB_START, Event.JOB_COMPLETE))


def _unused(wanted: str, taken: Iterable[str]) -> str:
    names = set(taken)
    while wanted in names:
        wanted += "_"
    return wanted


def _shown(task_node: TaskNode) -> str:
    inner = inner_workflow(task_node.task)
    what = f"the workflow {inner[0].name}" if inner else ".".join(address(task_node.task) or ())
    if task_node.task_map is None:
        return what
    return f"{what}, for each item of {task_node.configured_key or str(task_node.over).replace('`', '')}"
