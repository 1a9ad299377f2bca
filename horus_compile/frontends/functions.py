"""Checks the Python that a workflow names, and makes its code part of the fingerprints."""

from __future__ import annotations

import glob
import inspect
import os
from pathlib import Path
from typing import Any

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Refused, Span, suggest
from horus_compile.frontends.main_guard import check_main_guard
from horus_compile.frontends.user_code import code_files, find_code, located
from horus_compile.host.importer import is_own
from horus_compile.host.signatures import annotations_of, is_artifact, is_loose, is_path, signature_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.calls import own_names


def bind_functions(workflow: ir.Workflow, folder: Path) -> tuple[ir.Workflow, list[Diagnostic]]:
    """Imports the modules of `python_function` bodies, Python conditions and custom kinds."""
    binder = _Binder(folder)
    workflow = binder.workflow(workflow)
    # An edit may add an import or a parameter, which only compiling again can see.
    own = {path for paths in binder.files.values() for path in paths if not os.path.isabs(path)}
    return replace(workflow, sources=(*workflow.sources, *sorted(own))), binder.problems


class _Binder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: list[Diagnostic] = []
        self.files: dict[str, list[str]] = {}
        self.refused: set[str] = set()

    def refuse(self, span: Span, message: str, hint: str = "") -> None:
        self.problems.append(Diagnostic(span, message, hint))

    def workflow(self, workflow: ir.Workflow) -> ir.Workflow:
        return replace(
            workflow,
            tasks=tuple(map(self.task, workflow.tasks)),
            edges=tuple(map(self.edge, workflow.edges)),
            roots=tuple(map(self.port, workflow.roots)),
            children=tuple(replace(child, workflow=self.workflow(child.workflow)) for child in workflow.children),
        )

    def find(self, ref: str, span: Span) -> Any:
        if ref in self.refused:
            return None
        try:
            found = find_code(ref, self.folder, span)
            if not callable(found):
                raise Refused.because(f"`{ref}` is no function", span=span)
        except Refused as refused:
            self.refused.add(ref)
            self.problems += refused.diagnostics
            return None
        return found

    def uses(self, ref: str, span: Span) -> list[str]:
        if ref not in self.files and (found := self.find(ref, span)):
            self.files[ref] = code_files(ref, found, self.folder)
        return self.files.get(ref, [])

    def port(self, port: ir.Port) -> ir.Port:
        plugin = port.plugin and replace(port.plugin, ref=located(port.plugin.ref, self.folder))
        return replace(port, plugin=plugin)

    def edge(self, edge: ir.Edge) -> ir.Edge:
        condition = edge.condition
        if not (condition and condition.ref and (function := self.find(condition.ref, condition.span))):
            return edge
        try:
            inspect.signature(function).bind(None)
        except TypeError:
            self.refuse(condition.span, f"`{condition.ref}` must take one argument, the JSON that the condition reads")
        except ValueError:  # a built-in with no signature
            pass
        return replace(edge, condition=replace(condition, ref=located(condition.ref, self.folder)))

    def task(self, task: ir.Task) -> ir.Task:
        task = replace(task, inputs=tuple(map(self.port, task.inputs)), outputs=tuple(map(self.port, task.outputs)))
        body = task.body
        if body.kind != "call" or body.of != "function" or not (function := self.find(body.ref, body.span)):
            return task
        plugins = [port.plugin.ref for port in (*task.inputs, *task.outputs) if port.plugin]
        paths = sorted({path for ref in (body.ref, *plugins) for path in self.uses(ref, body.span)})
        own = tuple(path for path in paths if is_own(str(self.folder / path)))
        body = replace(self.with_parameters(task, body, function), ref=located(body.ref, self.folder), code=own)
        self.problems += check_main_guard([function], body.span)
        return replace(task, body=body, uses=(*task.uses, *map(glob.escape, paths)))

    def with_parameters(self, task: ir.Task, body: ir.Call, function: Any) -> ir.Call:
        try:
            parameters = [each for each in signature_of(function).values() if each.kind is not each.VAR_POSITIONAL]
        except ValueError:
            self.refuse(body.span, f"`{body.ref}` does not name its parameters")
            return body
        for each in parameters:
            if each.kind is each.POSITIONAL_ONLY and each.default is each.empty:
                self.refuse(body.span, f"`{body.ref}` must take `{each.name}` by name, not by position")
        parameters = [each for each in parameters if each.kind is not each.POSITIONAL_ONLY]
        items = [over.item for over in ir.overs_of(task)]
        names = own_names(task, *items)
        types = annotations_of(function)
        named = [each for each in parameters if each.name != "task" and each.kind is not each.VAR_KEYWORD]
        # One with a default and a name that no port has may be a column. It decides only if no other can.
        deciding = [each.name for each in named if each.default is each.empty or each.name in names]
        deciding = deciding or [each.name for each in named]
        artifacts = [name for name in deciding if is_artifact(types[name])]
        values = [name for name in deciding if not is_loose(types[name]) and name not in artifacts]
        if values and artifacts:
            message = f"`{body.ref}` takes `{values[0]}` as a value, and `{artifacts[0]}` as an artifact"
            self.refuse(body.span, message, "annotate it with `Path`, or with the type of its value")
        if not values and (parameters or not task.outputs):
            return replace(body, takes=self.artifacts_taken(task, body, parameters, names, items))
        taken = tuple(
            ir.Parameter("**", False)
            if each.kind is each.VAR_KEYWORD
            else ir.Parameter(each.name, each.default is each.empty, is_path(types[each.name]))
            for each in parameters
        )
        takes_all = any(each.name == "**" for each in taken)
        collections = {over.input for over in ir.overs_of(task)}
        rest = [name for name in names if name not in collections or name in items] if takes_all else []
        return replace(body, takes=(*(each.name for each in taken), *rest), parameters=taken)

    def artifacts_taken(
        self, task: ir.Task, body: ir.Call, parameters: list[inspect.Parameter], names: list[str], items: list[str]
    ) -> tuple[str, ...] | None:
        for each in parameters:
            if each.default is each.empty and each.kind is not each.VAR_KEYWORD and each.name not in names:
                message = f"`{body.ref}` takes `{each.name}`, and `{task.id}` has no artifact of that id"
                also = "to take a column, annotate the parameter with its type" if items else ""
                self.refuse(body.span, message, suggest(each.name, names, also))
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return None
        taken = [parameter.name for parameter in parameters if parameter.name in names]
        return tuple(dict.fromkeys(taken + (items if "task" in taken else [])))  # `task.inputs` holds the items
