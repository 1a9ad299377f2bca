"""Placeholders: which `$names` in a body or in a map's paths are ours, and what each stands for."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Generator, Iterator

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import Hole, Over, Port, Task, Text, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.collections import with_overs
from horus_compile.passes.columns import Columns
from horus_compile.passes.edges import scattered
from horus_compile.passes.placeholders import PLACEHOLDER, find_after, locate, written
from horus_compile.passes.quoting import HOLE, ShellScanner, lone_words, python_openers
from horus_compile.passes.scope import Scope
from horus_compile.passes.words import path_words
from horus_compile.runtime.disk.names import column_name
from horus_compile.runtime.items.columns import NoColumn, Schema

PATH_TYPES = ("file", "folder", "path", "json", "table", "lines", "pickle", "custom")


def parse_bodies(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    columns = Columns(workflow)
    patterns = {(task.id, port.path): port.id for task in workflow.tasks for port in task.outputs if port.pattern}
    tasks = []
    for task in workflow.tasks:
        names = Scope(task, (yield from columns.items(task)))
        body = task.body
        if body.kind == "command" or body.kind == "code":
            task = replace(task, body=replace(body, text=(yield from _parse(names, body.text, body.kind == "code"))))
        elif body.kind == "script":
            if named := PLACEHOLDER.fullmatch(body.script):
                yield from _check_script(task, named)
            body = replace(body, args=(yield from _parse(names, body.args, python=False)))
            task = replace(task, body=body, scripts=() if named else (posixpath.normpath(body.script),))
        if patterns:
            yield from _check_scattered(task, patterns)
            outputs = []
            for port in task.outputs:
                outputs.append((yield from _with_pattern(names, port)))
            task = replace(task, outputs=tuple(outputs))
        tasks.append(_with_needs(task, workflow.folder))
    return replace(workflow, tasks=tuple(tasks))


def _check_script(task: Task, placeholder: re.Match[str]) -> Iterator[Diagnostic]:
    name, subject = placeholder[1] or placeholder[2], f"the script of `{task.id}` is `{placeholder[0]}`"
    inputs = [*(port.id for port in task.inputs), *(over.item for over in overs_of(task))]
    if name not in inputs:
        yield Diagnostic(task.span, f"{subject}, which names none of its inputs", suggest(name, inputs))
    elif placeholder[3]:
        hint = f'write run "python {placeholder[0]}"'
        yield Diagnostic(task.span, f"{subject}, and can be an input or an item but no field", hint)


def body_text(task: Task) -> Text:
    body = task.body
    return body.args if body.kind == "script" else body.text if body.kind in ("command", "code") else Text("")


def _holes(task: Task, name: str) -> Iterator[Hole]:
    return (part for part in body_text(task).parts if isinstance(part, Hole) and part.name == name)


def _is_script(task: Task, name: str) -> bool:
    return task.body.kind == "script" and task.body.script in (f"${name}", f"${{{name}}}")


def reads(task: Task, name: str, bare: bool = True) -> bool:
    """Whether a body can get at the file behind a name. `bare` tells whether the name alone stands for the file."""
    body = task.body
    if body.kind == "call":
        return body.takes is None or name in body.takes
    if _is_script(task, name):
        return True
    fields = [hole.field for hole in _holes(task, name)]
    columns = [*map(column_name, Scope(task).columns(name))] if fields else []
    return any(
        (bare and not field) or field == "path" or field.endswith("path.parent") or ".parent.parent" in field
        for field in fields
        if field not in columns
    )


def _parse(names: Scope, text: Text, python: bool) -> Generator[Diagnostic, None, Text]:
    task = names.task
    if HOLE in text.written:
        yield Diagnostic(text.span, f"the body of `{task.id}` holds a NUL character")
        return text
    found: list[tuple[re.Match[str], Hole, NoColumn | None]] = []

    def mark(match: re.Match[str]) -> str:
        name, field = match[1] or match[2], match[3] or ""
        if name is None:
            return "$"
        if not names.knows(name, field):
            return match[0]
        fault = names.fault(name, field)
        if fault and not names.is_strict(name):
            return match[0]
        found.append((match, Hole(name, names.meant(name, field), names.constant(name, field)), fault))
        return HOLE

    marked = PLACEHOLDER.sub(mark, text.written)
    if python:
        openers = zip(found, python_openers(marked), strict=True)
        holes = [None if opener is None else replace(hole, opener=opener) for (_, hole, _), opener in openers]
    else:
        lone = lone_words(marked)
        marked, quotings = ShellScanner(marked, task.dialect.shell == "bash").scan()
        holes = [
            None if quoting is None else replace(hole, quoting=quoting, alone=alone and quoting == "word")
            for (_, hole, _), quoting, alone in zip(found, quotings, lone, strict=True)
        ]
    first, *rest = marked.split(HOLE)
    parts: list[str | Hole] = [first]
    for (match, _, fault), hole, after in zip(found, holes, rest, strict=True):
        parts += [hole or match[0], after]
        if hole and fault:
            # The same text may stand earlier in the body, as in a comment.
            span = find_after(text.span, re.escape(match[0]), match.string.count(match[0], 0, match.start()))
            yield _wrong_field(span, hole, fault, f"the body of `{task.id}`")
    return replace(text, parts=tuple(part for part in parts if part != ""))


def _wrong_field(span: Span, hole: Hole, fault: NoColumn, where: str) -> Diagnostic:
    message = f"`{hole.name}` {fault}" + (f", which {where} names" if str(fault).startswith("has no") else "")
    also = "a placeholder takes no backticks" if "`" in hole.field else ""
    return Diagnostic(span, message, suggest(hole.field, fault.choices, also))


def _check_scattered(task: Task, patterns: dict[tuple[str, str], str]) -> Iterator[Diagnostic]:
    """A body can name its collection as a whole, but not one whose slots have paths of their own."""
    for port in task.inputs:
        output = patterns.get((port.source or "", port.path))
        if output and any(over.input == port.id for over in overs_of(task)):
            for hole in _holes(task, port.id):
                yield scattered(locate(body_text(task).span, hole), port.source or "", output)


def _with_pattern(names: Scope, port: Port) -> Generator[Diagnostic, None, Port]:
    parts: list[str | Hole] = []
    for part in port.pattern:
        if isinstance(part, Hole) and part.name in names.schemas:
            span, where = locate(port.span, part), f"the path of `{port.id}`"
            fault = names.fault(part.name, part.field)
            part = replace(part, field=names.meant(part.name, part.field))
            if fault:
                yield _wrong_field(span, part, fault, where)
            elif cure := _cure_for_a_path(part, names.schemas[part.name]):
                yield Diagnostic(span, f"`{written(part)}` is a path itself, so {where} cannot hold it", cure)
        parts.append(part)
    return replace(port, pattern=tuple(parts))


def _cure_for_a_path(hole: Hole, schema: Schema) -> str:
    """What to write in an output's path instead of a placeholder that gives a path. Empty for any other."""
    field, key = hole.field, f"`${{{hole.name}.key}}`"
    try:
        column, rest = schema.find(field) if field else (schema.itself, "")
    except NoColumn:
        column, rest = None, field
    if rest == "list":
        return f"write `{written(replace(hole, field=field.removesuffix('list') + 'commas'))}`, or {key}"
    if not field and not column:
        return f"name a column, or write {key}"
    if (column and column.type in PATH_TYPES and rest in ("", "commas")) or re.fullmatch(r"path(\.parent)*", rest):
        stem = f"{field.removesuffix(rest).rstrip('.')}.path.stem".lstrip(".")
        return f"write `{written(replace(hole, field=stem))}`, or {key}"
    return ""


def _with_needs(task: Task, root: str) -> Task:
    """Notes which collections and columns a parsed body reads, and which files it may name."""
    if task.dialect.track_words:
        task = replace(task, words=tuple(dict.fromkeys(path_words(task, body_text(task), root))))
    if not task.map and not task.gathers:
        return task

    def with_columns(over: Over) -> Over:
        body = task.body
        if body.kind == "call" or body.kind == "typed":
            named = [] if getattr(body, "parameters", None) is not None else [""]  # `bind_calls` adds a function's
        else:
            named = [hole.field for hole in _holes(task, over.item)]
        if _is_script(task, over.item):
            named.append("")
        parts = (part for port in task.outputs for part in port.pattern)
        named += [part.field for part in parts if isinstance(part, Hole) and part.name == over.item]
        return replace(over, columns=tuple(dict.fromkeys(named)))

    unread = {over.input for over in overs_of(task) if over.source != "range" and not reads(task, over.input)}
    inputs = tuple(replace(port, tracked=False) if port.id in unread else port for port in task.inputs)
    return replace(with_overs(task, with_columns), inputs=inputs)
