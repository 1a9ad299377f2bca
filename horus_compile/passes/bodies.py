"""Placeholders: which `$names` in a body are ours, and what each stands for."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Generator
from itertools import islice

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import Hole, Over, Task, Text, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.quoting import HOLE, ShellScanner, python_openers
from horus_compile.passes.scope import Scope
from horus_compile.passes.words import path_words
from horus_compile.runtime.disk.names import column_name
from horus_compile.runtime.items.bindings import is_path_field
from horus_compile.runtime.items.item import ATTRIBUTES

PLACEHOLDER = re.compile(r"\$(?:\$|(\w+)|\{(\w+)(?:\.([^{}$\n]+))?\})")


def parse_bodies(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    tasks = []
    for task in workflow.tasks:
        body = task.body
        if body.kind == "command" or body.kind == "code":
            task = replace(task, body=replace(body, text=(yield from _parse(task, body.text, body.kind == "code"))))
        elif body.kind == "script":
            named = PLACEHOLDER.fullmatch(body.script)
            inputs = [*(port.id for port in task.inputs), *Scope(task).items]
            if named and (named[1] or named[2]) not in inputs:
                message = f"the script of `{task.id}` is `{body.script}`, which names none of its inputs"
                yield Diagnostic(task.span, message, suggest(named[1] or named[2], inputs))
            body = replace(body, args=(yield from _parse(task, body.args, python=False)))
            task = replace(task, body=body, scripts=() if named else (posixpath.normpath(body.script),))
        tasks.append(_with_needs(task, workflow.folder))
    return replace(workflow, tasks=tuple(tasks))


def body_text(task: Task) -> Text:
    body = task.body
    return body.args if body.kind == "script" else body.text if body.kind in ("command", "code") else Text("")


def reads(task: Task, name: str, bare: bool = True) -> bool:
    """Whether a body can get at the file behind a name. `bare` tells whether the name alone stands for the file."""
    body = task.body
    if body.kind == "call":
        return body.takes is None or name in body.takes
    if body.kind == "script" and body.script in (f"${name}", f"${{{name}}}"):
        return True
    holes = (part for part in body_text(task).parts if isinstance(part, Hole) and part.name == name)
    names = Scope(task)
    fields = [hole.field for hole in holes if hole.field not in map(column_name, names.columns(name))]
    return any(
        (bare and not field) or field == "path" or field.endswith("path.parent") or ".parent.parent" in field
        for field in fields
    )


def _parse(task: Task, text: Text, python: bool) -> Generator[Diagnostic, None, Text]:
    if HOLE in text.written:
        yield Diagnostic(text.span, f"the body of `{task.id}` holds a NUL character")
        return text
    names = Scope(task)
    found: list[tuple[re.Match[str], Hole, list[str] | None]] = []

    def mark(match: re.Match[str]) -> str:
        name, field = match[1] or match[2], match[3] or ""
        if name is None:
            return "$"
        if not names.knows(name, field):
            return match[0]
        choices = names.choices_if_unknown(name, field)
        if choices is not None and not names.is_strict(name):
            return match[0]
        found.append((match, Hole(name, names.meant(name, field), names.constant(name, field)), choices))
        return HOLE

    marked = PLACEHOLDER.sub(mark, text.written)
    if python:
        holes = [
            None if o is None else replace(f[1], opener=o) for f, o in zip(found, python_openers(marked), strict=True)
        ]
    else:
        marked, quotings = ShellScanner(marked, task.dialect.shell == "bash").scan()
        holes = [None if q is None else replace(f[1], quoting=q) for f, q in zip(found, quotings, strict=True)]
    first, *rest = marked.split(HOLE)
    parts: list[str | Hole] = [first]
    for (match, _, choices), hole, after in zip(found, holes, rest, strict=True):
        parts += [hole or match[0], after]
        if hole and choices is not None:
            what = "column" if names.columns(hole.name) else "field"
            message = f"`{hole.name}` has no {what} `{hole.field}`, which the body of `{task.id}` names"
            yield Diagnostic(_locate(text.span, match), message, suggest(hole.field, choices))
    return replace(text, parts=tuple(part for part in parts if part != ""))


def _locate(body: Span, match: re.Match[str]) -> Span:
    """The same text may stand earlier in the body, as in a comment."""
    lines, written = body.source.lines, re.compile(re.escape(match[0]))
    places = (
        Span(body.source, number, found.start() + 1, len(match[0]))
        for number in range(body.line, len(lines) + 1 if body.line else 0)
        for found in written.finditer(lines[number - 1], body.column - 1 if number == body.line else 0)
    )
    return next(islice(places, match.string.count(match[0], 0, match.start()), None), body)


def _with_needs(task: Task, root: str) -> Task:
    """What the parsed body tells of the task: which collections and columns it reads, and the files it may name."""
    if task.dialect.track_words:
        task = replace(task, words=tuple(dict.fromkeys(path_words(task, body_text(task), root))))
    if not task.map:
        return task
    holes = [part for part in body_text(task).parts if isinstance(part, Hole)]

    def with_columns(over: Over) -> Over:
        named = [hole.field for hole in holes if hole.name == over.item and hole.field]
        return replace(
            over, columns=tuple(f for f in dict.fromkeys(named) if f not in ATTRIBUTES and not is_path_field(f))
        )

    spec = replace(
        task.map, over=tuple(map(with_columns, task.map.over)), cross=tuple(map(with_columns, task.map.cross))
    )
    unread = {over.input for over in overs_of(task) if not reads(task, over.input)}
    return replace(
        task, map=spec, inputs=tuple(replace(p, tracked=False) if p.id in unread else p for p in task.inputs)
    )
