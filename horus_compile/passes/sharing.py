"""Tasks that meet at one path: a reader waits for its writer, and several writers form a chain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator
from itertools import pairwise

from horus_compile.diagnostics import Diagnostic
from horus_compile.ir import Port, Task, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.passes.order import Precedence


def share_paths(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    order = Precedence(workflow)
    tasks = {task.id: task for task in workflow.tasks}
    writers: dict[str, list[str]] = defaultdict(list)
    for task in workflow.tasks:
        for path in dict.fromkeys(port.path for port in task.outputs if not port.pattern):
            writers[path].append(task.id)
    for path, names in writers.items():
        if len(names) > 1:
            yield from _order_writers(path, names, tasks, order, workflow)

    members: dict[str, set[str]] = defaultdict(set)  # a chain's first writer to those who need it to restart
    for task in workflow.tasks:
        inputs = []
        for port in task.inputs:
            if port.path in writers:
                port = yield from _read(task, port, writers[port.path], order, tasks)
                if port.overwritten and task.id not in writers[port.path]:
                    members[writers[port.path][0]].add(task.id)
            inputs.append(port)
        tasks[task.id] = replace(task, inputs=tuple(inputs))
    for path, names in writers.items():
        edited = any(port.edited and port.path == path for port in tasks[names[0]].inputs)
        if len(names) > 1 or edited:
            # A map that comes last changes only its slots, and can redo each of them by itself.
            members[names[0]].update(names[1:-1] if tasks[names[-1]].map else names[1:])
            for position, name in enumerate(names):
                follows, followers = names[position - 1] if position else None, tuple(names[position + 1 :])
                outputs = [
                    replace(port, edited=edited, follows=follows, followers=followers) if port.path == path else port
                    for port in tasks[name].outputs
                ]
                tasks[name] = replace(tasks[name], outputs=tuple(outputs))
    for first, chain in members.items():
        tasks[first] = replace(tasks[first], chain=tuple(sorted(chain)))
    return replace(workflow, tasks=order.applied(tasks))


def _order_writers(
    path: str, names: list[str], tasks: dict[str, Task], order: Precedence, workflow: Workflow
) -> Iterator[Diagnostic]:
    """Sorts `names` into the order in which they write."""
    readers = [name for name in names if any(port.path == path for port in tasks[name].inputs)]
    for maker in (name for name in names if name not in readers):
        for reader in readers:
            order.link(maker, reader)
    names.sort(key=lambda name: order.ancestors[name].bit_count())
    for earlier, later in pairwise(names):
        span = next(port.span for port in tasks[later].outputs if port.path == path)
        if order.before(earlier, later):
            order.link(earlier, later)
        elif workflow.unread.isdisjoint((earlier, later)):
            hint = "give each its own path, or order them with an edge if one changes it in place"
            yield Diagnostic(span, f"`{earlier}` and `{later}` both write `{path}`, in no fixed order", hint)
    maps = [tasks[name] for name in names if tasks[name].map]
    spans = [port.span for task in maps for port in task.outputs if port.path == path]
    if len(maps) > 1:
        message = f"the maps `{maps[0].id}` and `{maps[1].id}` would both keep their slots in `{path}`"
        yield Diagnostic(spans[1], message, "give each its own folder; one may lie inside the other")
    elif maps and names[0] in readers:
        message = f"`{names[0]}` changes your own `{path}` in place, and map `{maps[0].id}` keeps its slots there"
        yield Diagnostic(spans[0], message, "give the map a folder of its own, which may lie inside")


def _read(
    task: Task, port: Port, writers: list[str], order: Precedence, tasks: dict[str, Task]
) -> Generator[Diagnostic, None, Port]:
    """Settles which version an input gets of a path that tasks write, and orders its task among them."""
    if task.id in writers:
        earlier = writers[: writers.index(task.id)]
        if not earlier:
            # If others follow, the last of them notices the user's edits.
            return replace(port, edited=True, tracked=port.tracked and len(writers) == 1)
    elif port.source:
        earlier = [name for name in writers if order.before(name, task.id)] or [port.source]
    else:
        earlier = [name for name in writers if not order.before(task.id, name)]
        if not earlier:
            message = f"`{task.id}` reads `{port.path}`, which `{writers[0]}` writes only after it"
            yield Diagnostic(port.span, message, "an input waits for the task that writes its path, so this is a cycle")
            return port
    for name in earlier:
        order.link(name, task.id)
    for name in writers[len(earlier) :]:
        order.link(task.id, name)
    source = port.source or earlier[-1 if tasks[earlier[-1]].map else 0]
    others = tuple(name for name in earlier if name != source)
    return replace(port, source=source, writers=others, overwritten=len(earlier) < len(writers), value=None)
