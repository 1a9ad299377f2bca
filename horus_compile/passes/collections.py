"""The source of each collection can be listed in the way that the document asks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import Map, Over, Port, Task, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.passes.placeholders import find_after
from horus_compile.runtime.disk.names import column_name
from horus_compile.runtime.items.columns import CAPTURE, input_of
from horus_compile.runtime.items.pairing import MOST_SLOTS

LISTABLE = ("folder", "json", "table", "lines")
IN_WORDS = {"map": "the rows of a map", "parts": "combined rows", "lines": "a file of lines"}


def title(task: Task) -> str:
    return f"{'map' if task.map else 'task'} `{task.id}`"


def with_overs(task: Task, change: Callable[[Over], Over], nested: bool = False) -> Task:
    """Changes each collection of a task and, if `nested`, those inside its `rows` too."""

    def changed(over: Over) -> Over:
        return change(replace(over, parts=within(over.parts)) if nested and over.parts else over)

    def within(spec: Map) -> Map:
        return replace(spec, over=tuple(map(changed, spec.over)), cross=tuple(map(changed, spec.cross)))

    if task.map:
        return replace(task, map=within(task.map))
    return replace(task, gathers=tuple(map(changed, task.gathers))) if task.gathers else task


def mark_chains(workflow: Workflow) -> Workflow:
    """Marks the collections that are another map's output."""
    maps = {task.id for task in workflow.tasks if task.map}

    def marked(task: Task, over: Over) -> Over:
        port = input_of(task, over.input)
        return replace(over, chained=True) if port and port.source in maps else over

    return replace(workflow, tasks=tuple(with_overs(task, partial(marked, task), True) for task in workflow.tasks))


def check_source(task: Task, over: Over, port: Port | None) -> Iterator[Diagnostic]:
    """Checks a collection against its source. `port` is its input, or the output that its column holds."""
    subject, name = f"{title(task)} cannot", over.column or (port.id if port else over.item)
    kind = (port.kind if port else "folder") if over.source in ("port", "column") else over.source
    if over.source == "port" and port and kind not in LISTABLE and not (port.plugin and port.plugin.iterable):
        hint = "a collection is a folder, a JSON list or object, a table, or lines"
        hint += "; a `json` input can be fed by a list" if kind in ("list", "multichoice") else ""
        yield Diagnostic(over.span, f"{subject} go over `{name}`, which is a {kind}", hint)
        return
    is_folder = kind in ("folder", "custom")
    if over.match is not None and (kind != "folder" or over.chained):
        what = "the rows of a map" if over.chained else IN_WORDS.get(kind, f"a {kind}")
        yield Diagnostic(_at(over, "match"), f"{subject} use `match` on {what}", "it picks the paths below a folder")
    elif over.match is not None:
        yield from _check_match(over, over.match)
    if over.glob is not None and not is_folder:
        message = f"{subject} use `glob` on `{name}`, {IN_WORDS.get(kind, f'a {kind}')}"
        yield Diagnostic(over.span, message, "it picks a folder's children")
    elif over.glob is not None and "/" in over.glob:
        hint = "it matches direct children only" + "; `match` looks deeper" * task.dialect.strict_fields
        yield Diagnostic(over.span, f"the glob `{over.glob}` of {title(task)} holds a `/`", hint)
    inherits = over.chained and task.dialect.strict_fields
    if is_folder and not inherits and over.key not in (None, "name", "stem"):
        hint = suggest(over.key, ["name", "stem", *CAPTURE.findall(over.match or "")])
        yield Diagnostic(over.span, f"{subject} key the files of `{name}` by `{over.key}`", hint)
    elif kind in ("lines", "list", "range") and over.key not in (None, "value"):
        yield Diagnostic(over.span, f"{subject} key plain values by `{over.key}`", "write `by value`")
    elif port and port.columns and over.key:
        yield from _check_key(over, port, over.key)
    if over.source == "range":
        yield from _check_range(over, port)


def _at(over: Over, keyword: str) -> Span:
    return find_after(over.span, rf"\b{keyword}\b")


def _check_key(over: Over, port: Port, key: str) -> Iterator[Diagnostic]:
    """The key may be a column that is not declared, so only what looks like a slip is refused."""
    from difflib import get_close_matches

    names = {column_name(column.name): column.name for column in port.columns or ()}
    if column_name(key) not in names and (meant := get_close_matches(column_name(key), names, 1, 0.8)):
        hint = f"did you mean `{names[meant[0]]}`? If not, declare `{key}` too"
        yield Diagnostic(over.span, f"`{port.id}` has no column `{key}`", hint)


def _check_match(over: Over, pattern: str) -> Iterator[Diagnostic]:
    span, captures = _at(over, "match"), CAPTURE.findall(pattern)
    subject = f"the pattern `{pattern}`"
    if stray := re.search(r"\{[^{}]*\}?|\}", CAPTURE.sub("", pattern)):
        hint = "a capture is a name in braces, as `{sample}`; alternatives such as `{a,b}` are for `glob`"
        yield Diagnostic(span, f"`{stray[0]}` in {subject} is no capture", hint)
    elif not captures:
        yield Diagnostic(span, f"{subject} has no capture to name the slots", "put a `{name}` in it, or use `glob`")
    if not {"", ".", ".."}.isdisjoint(pattern.split("/")):
        yield Diagnostic(span, f"{subject} can fit no path below the folder", "leave out `.`, `..` and spare slashes")
    for name in dict.fromkeys(captures):
        if captures.count(name) > 1:
            yield Diagnostic(span, f"{subject} captures `{name}` twice", "write `*` for the second")
        elif name in (over.item, "key"):
            what = "the key" if name == "key" else "the column that holds the item's path"
            yield Diagnostic(span, f"the capture `{name}` would hide {what}", "give it another name")


def _check_range(over: Over, port: Port | None) -> Iterator[Diagnostic]:
    size = port.value if port else int(over.elements or 0)
    if port and not (port.kind == "number" and port.limits and port.limits.whole):
        yield Diagnostic(_at(over, "range"), "`range` takes a value of type `int`")
    elif isinstance(size, int) and not 0 <= size <= MOST_SLOTS:
        yield Diagnostic(_at(over, "range"), f"`range` takes a number from 0 to {MOST_SLOTS:,}, not {size:,}")
