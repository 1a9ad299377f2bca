"""The rules of maps and loops, and where their items come from."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import partial

from horus_compile.diagnostics import Diagnostic, suggest
from horus_compile.ir import Map, Over, Task, Workflow, overs_of
from horus_compile.ir.nodes import replace
from horus_compile.passes.bodies import reads
from horus_compile.passes.collections import title, with_overs
from horus_compile.passes.columns import is_as_in_yaml
from horus_compile.passes.names import reserved_names
from horus_compile.passes.paths import Speller
from horus_compile.runtime.disk.names import hashed_name, is_safe
from horus_compile.runtime.items.columns import input_of
from horus_compile.runtime.items.pairing import MOST_SLOTS


def check_maps(workflow: Workflow) -> Iterator[Diagnostic]:
    for task in workflow.tasks:
        if task.body.kind == "typed":
            continue
        if task.map:
            yield from _check_slots(task, task.map)
        taken = {*reserved_names(task), *(port.id for port in (*task.inputs, *task.outputs))}
        for over in overs_of(task):
            if over.item in taken:
                hint = "give the item a name of its own, so that the body can still name the other"
                yield Diagnostic(over.span, f"{title(task)} calls its item `{over.item}`, which is taken", hint)
            taken.add(over.item)


def _check_slots(task: Task, spec: Map) -> Iterator[Diagnostic]:
    if not task.outputs:
        hint = "each item gets its own directory inside a folder output"
        yield Diagnostic(task.span, f"map `{task.id}` must have an output, and has none", hint)
    elif spec.file and (len(task.outputs) > 1 or task.outputs[0].kind != "folder" or task.outputs[0].pattern):
        hint = f'give the output the name instead: NAME: file = "{spec.file}"'
        yield Diagnostic(task.span, f"`slot_file` needs `{task.id}` to have one output, a folder of slots", hint)
    if (spec.count or 0) > MOST_SLOTS:
        yield Diagnostic(task.span, f"map `{task.id}` would have {spec.count:,} slots, and the limit is {MOST_SLOTS:,}")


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
                message = f"the output `{port.id}` of loop `{task.id}` needs an id that can name a file"
                yield Diagnostic(port.span, message)


def place_items(workflow: Workflow) -> Workflow:
    """Settles where the items that are no files yet are written. Only the dialect of Horus YAML shows them."""
    claimed: dict[str, tuple[str, str | None]] = {}

    def placed(task: Task, over: Over) -> Over:
        if over.numbered_files:
            return replace(over, items_folder=Speller(workflow).from_run_directory(f"{task.id}.items"))
        port = input_of(task, over.input) if is_as_in_yaml(task, over) else None
        if not port or not (port.kind == "json" or (port.kind == "table" and reads(task, over.item))):
            return over
        folder = f"{posixpath.splitext(port.path)[0]}.items"
        # Two ways of naming the items of one list must not share files.
        if claimed.setdefault(folder, (port.path, over.key)) != (port.path, over.key):
            folder = f"{port.path}.{hashed_name(over.key or 'index')}.items"
        return replace(over, items_folder=folder)

    return replace(workflow, tasks=tuple(with_overs(task, partial(placed, task)) for task in workflow.tasks))
