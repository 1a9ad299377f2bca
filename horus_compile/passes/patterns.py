"""Paths with placeholders. Those of params are filled in here, and those of items stay in the port's `pattern`."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Mapping
from itertools import chain, zip_longest

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import VALUE_KINDS, Hole, Port, SubWorkflow, Task, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.placeholders import PLACEHOLDER, locate, written
from horus_compile.passes.values import standing_value
from horus_compile.runtime.items.values import text_of

Pattern = tuple[str | Hole, ...]
Params = Mapping[str, Port | None]  # None stands for what a task computes
MARK = "\0"  # for a placeholder, while its path is moved


def split_path(text: str) -> Pattern:
    """Raises ValueError for a placeholder that is not closed."""
    if unclosed := re.search(r"\$\{.*", PLACEHOLDER.sub("_", text)):
        raise ValueError(f"`{unclosed[0]}` is no placeholder that a path can hold")
    parts: list[str | Hole] = []
    end = 0
    for match in PLACEHOLDER.finditer(text):
        parts += [text[end : match.start()], "$" if match[0] == "$$" else Hole(match[1] or match[2], match[3] or "")]
        end = match.end()
    return _merged([*parts, text[end:]])


def escaped(path: str) -> str:
    """The text that `split_path` reads as exactly this path."""
    return path.replace("$", "$$")


def spelled(parts: Pattern) -> str:
    return "".join(part if isinstance(part, str) else written(part) for part in parts)


def _merged(parts: list[str | Hole]) -> Pattern:
    merged: list[str | Hole] = []
    for part in filter(None, parts):
        if merged and isinstance(part, str) and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    return tuple(merged)


def relocated(port: Port, move: Callable[[str], str]) -> Port:
    """Changes a port's path, and its pattern with it."""
    if not port.pattern or port.file:
        return replace(port, path=move(port.path))
    texts = move("".join(part if isinstance(part, str) else MARK for part in port.pattern)).split(MARK)
    holes = [part for part in port.pattern if isinstance(part, Hole)]
    parts = _merged(list(chain.from_iterable(zip_longest(texts, holes, fillvalue=""))))
    return replace(port, path=spelled(parts), pattern=parts)


def fill_paths(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    params = {root.id: root for root in workflow.roots}
    parts = split_path(workflow.run_directory)
    filled = yield from _fill(parts, params, (), "`run_directory`", workflow.span, workflow.unread)
    workflow = replace(workflow, run_directory=spelled(filled or (".",)))
    return (yield from _fill_workflow(workflow, params))


def _fill_workflow(workflow: Workflow, params: Params) -> Generator[Diagnostic, None, Workflow]:
    feeds: dict[str, dict[str, Port | None]] = {}  # by member and input
    for edge in workflow.edges:
        if edge.input and edge.transfer:
            feeds.setdefault(edge.target, {})[edge.input] = None if edge.source else params.get(edge.output or "")
    roots, tasks, children = [], [], []
    for root in workflow.roots:
        roots.append((yield from _fill_port(root, params, (), workflow.unread)))
    for task in workflow.tasks:
        if any(port.pattern for port in (*task.inputs, *task.outputs)):
            task = yield from _fill_task(task, params, feeds.get(task.id, {}), workflow.unread)
        tasks.append(task)
    for sub in workflow.children:
        inner = yield from _fill_workflow(sub.workflow, _params_of(sub, feeds.get(sub.id, {})))
        children.append(replace(sub, workflow=inner))
    return replace(workflow, roots=tuple(roots), tasks=tuple(tasks), children=tuple(children))


def _params_of(sub: SubWorkflow, feeds: Params) -> Params:
    renames = dict(sub.port_overrides)
    return {root.id: feeds.get(renames.get(root.id, root.id), root) for root in sub.workflow.roots}


def _fill_task(task: Task, params: Params, feeds: Params, unread: frozenset[str]) -> Generator[Diagnostic, None, Task]:
    """In a task's paths, its arguments hide the params of the same name, and its items hide both."""
    own = {port.id: feeds.get(port.id, port if port.path else None) for port in task.inputs}
    names = {**params, **own}
    items = tuple(over.item for over in overs_of(task)) if task.map else ()
    inputs, outputs = [], []
    for port in task.inputs:
        inputs.append(
            replace(port, pattern=()) if port.id in feeds else (yield from _fill_port(port, names, (), unread))
        )
    for port in task.outputs:
        outputs.append((yield from _fill_port(port, names, items, unread)))
    return replace(task, inputs=tuple(inputs), outputs=tuple(outputs))


def _fill_port(
    port: Port, params: Params, items: tuple[str, ...], unread: frozenset[str]
) -> Generator[Diagnostic, None, Port]:
    if not port.pattern:
        return port
    subject = f"the path of `{port.id}`"
    parts = yield from _fill(port.pattern, params, items, subject, port.span, unread)
    if parts is None:
        return replace(port, pattern=())
    path = spelled(parts)
    holes = [number for number, part in enumerate(parts) if isinstance(part, Hole)]
    if port.file:
        if "/" in path or path in (".", ".."):
            yield Diagnostic(port.span, f"all slots would write the one file `{path}`", "name the item in the path")
        return replace(port, file=path, pattern=())
    if holes and (".." in spelled(parts[holes[0] :]).split("/") or MARK in path):
        yield Diagnostic(port.span, f"{subject} cannot hold a NUL character, or a `..` after a placeholder of an item")
        holes = []
    return replace(port, path=path, pattern=parts if holes else ())


def _fill(
    parts: Pattern, params: Params, items: tuple[str, ...], subject: str, span: Span, unread: frozenset[str]
) -> Generator[Diagnostic, None, Pattern | None]:
    """Puts the params' values into a path. Returns None if one of them has no value."""
    filled: list[str | Hole] = []
    for part in parts:
        if isinstance(part, str) or part.name in items:
            filled.append(part)
        elif fault := _fault(part, params, items):
            if part.name not in unread:
                yield Diagnostic(locate(span, part), f"{subject} names `{written(part)}`, {fault[0]}", fault[1])
        elif (port := params[part.name]) and port.value is not None:  # else it is reported as having no value
            filled.append(text_of(standing_value(port)))
    if len(filled) < len(parts):
        return None
    if not (path := spelled(tuple(filled))) or (filled[0] == "" and path.startswith("/")):
        yield Diagnostic(span, f"{subject} would be `{path}`, since `{spelled(parts[:1])}` is empty")
        return None
    return _merged(filled)


def _fault(hole: Hole, params: Params, items: tuple[str, ...]) -> tuple[str, str] | None:
    if hole.name not in params:
        names = [*items, *(name for name, port in params.items() if port and port.kind in VALUE_KINDS)]
        dollar = "a dollar is written `$$`"
        hint = f"a path reads no variables; {dollar}" if hole.name.isupper() else suggest(hole.name, names, dollar)
        return f"which is {'neither an item nor a' if items else 'no'} param", hint
    if (port := params[hole.name]) is None:
        return "which only a run can tell", "a path can name a param, or an item of its map"
    if port.kind not in VALUE_KINDS or port.kind in ("list", "multichoice"):
        return f"which is a {port.kind}", "a path can name a param that holds one value"
    return ("but a param has no fields there", f"write `${{{hole.name}}}`") if hole.field else None
