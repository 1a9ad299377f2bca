"""Checked tasks as a picture. A map is one node, and no key, value or path is shown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from horus_compile.ir import Task
from horus_compile.ir.drawing import Edge, Group, Node, Picture, Shape


def picture_of(title: str, tasks: Sequence[Task], slots: Mapping[str, int]) -> Picture:
    """`slots` has the size of each map that is known. A task's key is `(id,)`."""
    picture = Picture(title)
    groups: dict[str, Group] = {}

    def members_of(path: str) -> list[Node | Group]:
        """Of the sub-workflow that an id lies in."""
        around, _, _ = path.rpartition("/")
        if around and around not in groups:
            groups[around] = Group(("group", around), (around.rpartition("/")[2],))
            members_of(around).append(groups[around])
        return groups[around].members if around else picture.members

    given: dict[str, Node] = {}  # what the user supplies, by path
    for task in tasks:
        for port in task.inputs:
            if not (port.source or port.writers):
                if port.path not in given:
                    given[port.path] = Node(("input", port.id, len(given)), (port.id,), Shape.SLANTED)
                    picture.members.append(given[port.path])
                picture.edges.append(Edge(given[port.path].key, (task.id,), port.kind))
        shape = Shape.STACK if task.map else Shape.ROUNDED if task.loop else Shape.BOX
        members_of(task.id).append(Node((task.id,), tuple(_lines(task, slots.get(task.id))), shape))
        picture.edges += dict.fromkeys(_edges_into(task))
    return picture


def count_line(slots: int) -> str:
    return f"{slots:,} slot{'s' * (slots != 1)}"


def _lines(task: Task, slots: int | None) -> Iterator[str]:
    yield task.id.rpartition("/")[2]
    if task.map:
        zipped = ", ".join(over.input for over in task.map.over)
        collections = " x ".join(filter(None, [zipped, *(over.input for over in task.map.cross)]))
        yield f"map over: {collections}" if collections else "map"
        if slots is not None:
            yield count_line(slots)
    if task.loop:
        yield f"loop until: {task.loop.until}"


def _edges_into(task: Task) -> Iterator[Edge]:
    """An edge that carries data has its type. One that only orders, or that a condition guards, is dashed."""
    guards = {link.task: f"if {link.condition.output}" for link in task.links if link.condition}
    carrying = set()
    for port in task.inputs:
        for source in [port.source] if port.source else port.writers:
            carrying.add(source)
            label = ", ".join(filter(None, [f"{port.id}: {port.kind}", guards.get(source)]))
            yield Edge((source,), (task.id,), label, dashed=source in guards)
    for link in task.links:
        if link.task and link.task not in carrying:
            yield Edge((link.task,), (task.id,), guards.get(link.task, ""), dashed=True)
