"""A typed task as the body of a task with ports, checked against them."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Refused, Span, listed, suggest
from horus_compile.frontends.taskmaestro.classes import TaskFinder
from horus_compile.host.code import source_files
from horus_compile.host.file_ports import KEY_FIELD, reading, writing
from horus_compile.host.importer import importing_from, is_own
from horus_compile.host.paths import paths_in
from horus_compile.host.recipe import modules_behind
from horus_compile.host.signatures import is_path
from horus_compile.typed.graph.checks import check_callable, check_class
from horus_compile.typed.graph.configuration import complaints, field_adapter
from horus_compile.typed.graph.fitting import arms, collection_types, field_type, fits, type_name
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.pickling import address
from horus_compile.typed.task import is_model


def with_typed_body(task: ir.Task, written: str, span: Span, folder: Path) -> tuple[ir.Task, list[Diagnostic]]:
    """The task with the class `written` as its body, and that class's code among what it `uses`.

    `written` is `module.Class`, `module:Class` or a registered name, and `folder` is the document's.
    """
    task = replace(task, body=ir.Call(written, "typed", span=span))
    finder = TaskFinder()
    try:
        with importing_from(folder):
            node = TaskNode(task.id, finder.task(written, span))
    except Refused as refused:
        return task, refused.diagnostics
    if problems := [*check_class(node), *check_callable(node)]:
        return task, [Diagnostic(span, problem.message, problem.hint) for problem in problems]
    root = os.path.realpath(folder)
    paths = source_files(modules_behind(node) | finder.go_betweens)
    code = tuple(os.path.relpath(path, root) for path in paths if is_own(path))
    body = ir.Call(
        ":".join(address(node.task) or ()),
        "typed",
        tuple(node.input_type.model_fields),
        code,
        _paths(task, node, root),
        span=span,
    )
    task = replace(task, body=body, uses=(*task.uses, *map(glob.escape, code)))
    return task, [*_check_inputs(task, node, span), *_check_outputs(task, node)]


def _paths(task: ir.Task, node: TaskNode, root: str) -> tuple[str, ...]:
    """The paths that fields get from defaults and params, except folders that hold the project or an output."""
    ports, found = {port.id: port for port in (*task.inputs, *task.outputs)}, set()
    for name, field in node.input_type.model_fields.items():
        if name not in ports:
            found |= set(map(str, paths_in(field.default)))
        elif isinstance(value := ports[name].value, str) and value and is_path(field.annotation):
            found.add(value)
    written = [f"{root}/", *(os.path.normpath(os.path.join(root, port.path)) + "/" for port in task.outputs)]
    tops = {path: os.path.normpath(os.path.join(root, path)).rstrip("/") + "/" for path in found}
    return tuple(sorted(path for path, top in tops.items() if not any(each.startswith(top) for each in written)))


def _check_inputs(task: ir.Task, node: TaskNode, span: Span) -> Iterator[Diagnostic]:
    fields, model = node.input_type.model_fields, type_name(node.input_type)
    overs = ir.overs_of(task)
    collections = {over.input for over in overs}
    for over in overs:
        if over.item not in fields and KEY_FIELD not in fields:
            message = f"map `{task.id}` calls its item `{over.item}`, but {model} has no such field"
            yield Diagnostic(over.span, message, suggest(over.item, fields))
    for port in task.inputs:
        if port.id in fields:
            yield from _check_input(task, node, port)
        elif port.id not in collections:
            message = f"task `{task.id}` takes `{port.id}`, but {model} has no such field"
            yield Diagnostic(port.span, message, suggest(port.id, fields))
    given = {port.id for port in (*task.inputs, *task.outputs)} | {over.item for over in overs}
    given |= {KEY_FIELD} if overs else set()
    if missing := [name for name, field in fields.items() if field.is_required() and name not in given]:
        message = f"{model} requires {listed(missing)}, which task `{task.id}` does not take"
        yield Diagnostic(span, message, "a field gets the argument, item or output of its own name")


def _check_input(task: ir.Task, node: TaskNode, port: ir.Port) -> Iterator[Diagnostic]:
    annotation = field_type(node.input_type, port.id)
    subject = f"`{port.id}` does not fit its field in task `{task.id}`"
    if port.value is not None:
        for _, reason in complaints(field_adapter(node.input_type, port.id), port.value):
            yield Diagnostic(port.span, f"the value of {subject}: {reason}")
        return
    wrong = False
    if port.kind in ("file", "folder") and reading(port.kind, annotation) == "path":
        wrong = not _takes_path(annotation)
    elif port.kind == "table" and reading(port.kind, annotation) == "content":
        wrong = not any(fits(list[Any], arm) for arm in arms(annotation))
    if wrong:
        hint = "make the field a Path" + (", or a list of rows" if port.kind == "table" else "")
        yield Diagnostic(port.span, f"the {port.kind} {subject}, which takes {type_name(annotation)}", hint)


def _takes_path(annotation: Any) -> bool:
    return fits(Path, annotation) or fits(str, annotation)


def _check_outputs(task: ir.Task, node: TaskNode) -> Iterator[Diagnostic]:
    ways = writing(node, [port.id for port in task.outputs])
    unnamed = [name for name, how in ways.items() if how == "model"]
    for port in task.outputs:
        subject = f"the output `{port.id}` of task `{task.id}`"
        if ways[port.id] == "by the task":
            if not _takes_path(annotation := field_type(node.input_type, port.id)):
                message = f"{subject} goes to the task as a path, but its input field takes {type_name(annotation)}"
                yield Diagnostic(port.span, message, "make the field a Path, or rename the output")
        elif port.id in unnamed[1:]:
            message = f"{subject} is no field of {type_name(node.input_type)} or {type_name(node.item_type)}"
            hint = f"`{unnamed[0]}` gets the whole model; {suggest(port.id, node.item_type.model_fields)}"
            yield Diagnostic(port.span, message, hint)
        elif port.kind == "table":
            produced = field_type(node.item_type, port.id) if ways[port.id] == "field" else node.item_type
            key, row = collection_types(produced) or (str, None)
            if produced is not Any and (key is not None or not (is_model(row) or fits(row, dict[str, Any]))):
                yield Diagnostic(port.span, f"{subject} is a table, but {type_name(produced)} is no list of rows")
