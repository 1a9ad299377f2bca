"""The rules of maps and loops, and where their items come from."""

from __future__ import annotations

import posixpath
from collections.abc import Generator, Iterator
from difflib import get_close_matches

from horus_compile.diagnostics import Diagnostic, listed, suggest
from horus_compile.ir import Map, Over, Port, Task, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.bodies import reads
from horus_compile.passes.names import reserved_names
from horus_compile.runtime.disk.names import column_name, hashed_name, is_safe
from horus_compile.runtime.items.slots import MOST_SLOTS


def check_maps(workflow: Workflow) -> Iterator[Diagnostic]:
    for task in workflow.tasks:
        if task.map and task.body.kind != "typed":
            yield from _check_output(task)
            yield from _check_collections(task, task.map, quiet=task.id in workflow.unread)


def _check_output(task: Task) -> Iterator[Diagnostic]:
    hint = "each item gets its own directory inside it"
    if len(task.outputs) != 1:
        span = task.outputs[1].span if task.outputs else task.span
        has = listed(port.id for port in task.outputs) or "none"
        yield Diagnostic(span, f"map `{task.id}` must have exactly one output, a folder; it has {has}", hint)
    elif (port := task.outputs[0]).kind != "folder":
        yield Diagnostic(
            port.span, f"the output `{port.id}` of map `{task.id}` must be a folder, not a {port.kind}", hint
        )


def _check_collections(task: Task, spec: Map, quiet: bool) -> Iterator[Diagnostic]:
    inputs = {port.id: port for port in task.inputs}
    taken = {*reserved_names(task), *inputs, *(port.id for port in task.outputs)}
    if (spec.count or 0) > MOST_SLOTS:
        yield Diagnostic(task.span, f"map `{task.id}` would have {spec.count:,} slots, and the limit is {MOST_SLOTS:,}")
    for over in overs_of(task):
        if over.item in taken:
            hint = "give the item a name of its own, so that the body can still name the other"
            yield Diagnostic(over.span, f"map `{task.id}` calls its item `{over.item}`, which is taken", hint)
        taken.add(over.item)
        if over.input in inputs:
            yield from _check_collection(task, over, inputs[over.input])
        elif not quiet:
            yield Diagnostic(over.span, f"map `{task.id}` has no input `{over.input}`", suggest(over.input, inputs))


def _check_collection(task: Task, over: Over, port: Port) -> Iterator[Diagnostic]:
    subject = f"map `{task.id}` cannot"
    if port.kind not in ("folder", "json", "table") and not (port.plugin and port.plugin.iterable):
        hint = "a collection is a folder, a JSON list or object, or a table"
        hint += "; a `json` input can be fed by a list" if port.kind in ("list", "multichoice") else ""
        yield Diagnostic(over.span, f"{subject} go over `{port.id}`, which is a {port.kind}", hint)
    elif port.kind in ("folder", "custom") and over.key not in (None, "name", "stem"):
        yield Diagnostic(
            over.span, f"{subject} key the files of `{port.id}` by `{over.key}`", suggest(over.key, ["name", "stem"])
        )
    elif over.glob is not None and port.kind in ("json", "table"):
        yield Diagnostic(
            over.span, f"{subject} use `glob` on `{port.id}`, a {port.kind}", "it picks a folder's children"
        )
    elif over.glob is not None and "/" in over.glob:
        yield Diagnostic(
            over.span, f"the glob `{over.glob}` of map `{task.id}` holds a `/`", "it matches direct children only"
        )


def check_loops(workflow: Workflow) -> Iterator[Diagnostic]:
    for task in workflow.tasks:
        if not task.loop:
            continue
        outputs = [port.id for port in task.outputs]
        if task.map:
            yield Diagnostic(task.loop.span, f"`{task.id}` cannot be both a map and a loop")
        if task.loop.until not in outputs:
            message = f"loop `{task.id}` has no output `{task.loop.until}`"
            yield Diagnostic(task.loop.span, message, suggest(task.loop.until, outputs))
        for port in task.outputs:
            if not is_safe(port.id):
                yield Diagnostic(
                    port.span, f"the output `{port.id}` of loop `{task.id}` needs an id that can name a file"
                )


def plan_collections(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    """Settle, for each collection, whether it is another map's output, and where its items are written."""
    maps = {task.id for task in workflow.tasks if task.map}
    claimed: dict[str, tuple[str, str | None]] = {}
    problems = []

    def planned(task: Task, over: Over) -> Over:
        port = next((port for port in task.inputs if port.id == over.input), None)
        if port is None:
            return over
        names = [column.name for column in port.columns or ()]
        # The key may be a column that is not declared, so only what looks like a slip is refused here.
        key, folded = column_name(over.key or ""), [column_name(name) for name in names]
        if key and key not in folded and (meant := get_close_matches(key, folded, 1, 0.8)):
            hint = f"did you mean `{names[folded.index(meant[0])]}`? If not, declare `{over.key}` too"
            problems.append(Diagnostic(over.span, f"`{port.id}` has no column `{over.key}`", hint))
        folder = ""
        if port.kind == "json" or (port.kind == "table" and reads(task, over.item)):
            stem = posixpath.splitext(port.path)[0]
            folder = f"{stem}.items"
            # Two ways of naming the items of one list must not share files.
            if claimed.setdefault(folder, (port.path, over.key)) != (port.path, over.key):
                folder = f"{port.path}.{hashed_name(over.key or 'index')}.items"
        return replace(over, chained=port.source in maps, items_folder=folder)

    tasks = []
    for task in workflow.tasks:
        if task.map:
            over, cross = (tuple(planned(task, one) for one in group) for group in (task.map.over, task.map.cross))
            task = replace(task, map=replace(task.map, over=over, cross=cross))
        tasks.append(task)
    yield from problems
    return replace(workflow, tasks=tuple(tasks))
