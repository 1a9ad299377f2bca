"""Paths inside other paths: whose they are, and what order that implies."""

from __future__ import annotations

from collections import defaultdict

from horus_compile.ir import Port, Task, Workflow
from horus_compile.ir.graph import reach
from horus_compile.ir.nodes import replace
from horus_compile.passes.bodies import reads
from horus_compile.passes.order import Precedence, graph_of
from horus_compile.passes.paths import absolute, enclosing, products


def fence_paths(workflow: Workflow) -> Workflow:
    folder, order = workflow.folder, Precedence(workflow)
    # Each path that a run writes, with the task that does; None for the files that we write ourselves.
    written: list[tuple[str | None, str]] = [(task.id, port.path) for task in workflow.tasks for port in products(task)]
    values = {root.path: None for root in workflow.roots if root.value is not None}
    written += [(None, path) for path in values]
    overs = [over for task in workflow.tasks if task.map for over in (*task.map.over, *task.map.cross)]
    written += [(None, path) for path in dict.fromkeys(over.items_folder for over in overs) if path]
    at: dict[str, list[str]] = defaultdict(list)
    inside: dict[str, list[tuple[str | None, str]]] = defaultdict(list)
    for owner, path in written:
        at[absolute(folder, path)] += [owner] if owner else []
        for around in enclosing(folder, path):
            inside[around].append((owner, path))

    plain = {task.id for task in workflow.tasks if not task.map and not task.loop}
    editors = {task.id for task in workflow.tasks if any(port.edited for port in task.outputs)}

    def makers_around(path: str) -> list[str]:
        return [name for around in enclosing(folder, path) for name in at.get(around, ())]

    def fenced_output(task: Task, port: Port) -> Port:
        others = [(owner, path) for owner, path in inside.get(absolute(folder, port.path), ()) if owner != task.id]
        for owner, _ in others:
            if owner and not order.before(task.id, owner):
                order.link(task.id, owner)
        # What a task reads was there before it ran, so it is no leftover, even inside a folder that the task made.
        place, own = absolute(folder, port.path), [other.path for other in task.outputs]
        read = [workflow.document, *task.scripts, *(other.path for other in task.inputs if other.path not in own)]
        skip = [path for _, path in others]
        skip += [path for path in read if not port.follows and absolute(folder, path).startswith(place + "/")]
        return replace(port, skip=tuple(dict.fromkeys(skip))) if skip else port

    def with_makers(task: Task, port: Port) -> Port:
        """The earlier tasks that may write this output as part of a folder, in order."""
        around = [] if port.follows or task.id not in plain else makers_around(port.path)
        makers = [name for name in around if name in plain and name not in editors and order.before(name, task.id)]
        makers.sort(key=lambda name: order.ancestors[name].bit_count())
        return replace(port, writers=tuple(dict.fromkeys(makers))) if makers else port

    def fenced_input(task: Task, port: Port) -> Port:
        writers = [] if port.source else [name for name in makers_around(port.path) if order.link(name, task.id)]
        skip = []
        for owner, path in inside.get(absolute(folder, port.path), ()):
            # Tasks that share a folder which another made do not thereby read each other's outputs.
            if owner and (order.before(owner, task.id) or not port.source) and order.link(owner, task.id):
                writers.append(owner)
            else:
                skip.append(path)
        if not writers and not skip:
            return port
        return replace(port, writers=tuple(dict.fromkeys([*port.writers, *writers])), skip=tuple(dict.fromkeys(skip)))

    tasks = {t.id: replace(t, outputs=tuple(fenced_output(t, port) for port in t.outputs)) for t in workflow.tasks}
    for task in tasks.values():
        for script in task.scripts:
            for name in (*at.get(absolute(folder, script), ()), *makers_around(script)):
                order.link(name, task.id)
        declared = {port.path for port in task.inputs}
        words = [word for word in task.words if absolute(folder, word) not in at and word not in declared]
        own = {absolute(folder, port.path) for port in task.outputs} - {folder}
        words = [word for word in words if own.isdisjoint(enclosing(folder, word))]
        # An input that holds its own value has a file too, which is the user's to fill.
        unfed = [port for port in task.inputs if port.value is not None and port.tracked and not port.fed]
        words += [port.path for port in unfed if port.path not in values and reads(task, port.id, bare=False)]
        tasks[task.id] = replace(
            task,
            inputs=tuple(fenced_input(task, port) for port in task.inputs),
            outputs=tuple(with_makers(task, port) for port in task.outputs),
            words=tuple(words),
        )
    return _watch_chains(replace(workflow, tasks=order.applied(tasks)))


def _watch_chains(workflow: Workflow) -> Workflow:
    """The first writer of a chain must foresee its other members, and whatever they still wait for.

    A task whose output lies inside another's may turn out to be such a member.
    """
    graph = graph_of(workflow)
    position = {name: index for index, name in enumerate(graph)}
    members = {task.id: list(task.chain) for task in workflow.tasks}
    for task in workflow.tasks:
        for name in (name for port in task.outputs for name in port.writers):
            members[name].append(task.id)

    def watching(task: Task) -> Task:
        ahead = reach(graph, members[task.id]) - reach(graph, [task.id]) if members[task.id] else set()
        return replace(task, watch=tuple(sorted(ahead, key=position.__getitem__))) if ahead else task

    return replace(workflow, tasks=tuple(map(watching, workflow.tasks)))
