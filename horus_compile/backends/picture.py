"""Checked tasks as a picture. A map is one node, and no key, value or path is shown."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence

from horus_compile.ir import Clause, Map, Over, Port, Task
from horus_compile.ir.drawing import Edge, Group, Node, Picture, Shape

SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "not_in": "not in"}


def picture_of(title: str, tasks: Sequence[Task], slots: Mapping[str, int]) -> Picture:
    """`slots` has the size of each map that is known. A task's key is `(id,)`."""
    picture = Picture(title)
    groups: dict[str, Group] = {}
    given: dict[str, Hashable] = {}  # what the user supplies, by path

    def members_of(path: str) -> list[Node | Group]:
        """Of the sub-workflow that an id lies in."""
        around, _, _ = path.rpartition("/")
        if around and around not in groups:
            groups[around] = Group(("group", around), (around.rpartition("/")[2],))
            members_of(around).append(groups[around])
        return groups[around].members if around else picture.members

    def node_of(port: Port) -> Hashable:
        if (name := port.path or port.id) not in given:
            given[name] = ("input", port.id, len(given))
            picture.members.append(Node(given[name], (_bare(port.id),), Shape.SLANTED))
        return given[name]

    for task in tasks:
        carried: list[tuple[Hashable, str]] = []
        for port in task.inputs:
            label = "rows" if port.id.startswith("map.") else f"{_bare(port.id)}: {port.kind}{'?' * port.optional}"
            sources = [port.source] if port.source else port.writers
            carried += [((source,), label) for source in sources] or [(node_of(port), port.kind)]
        orders: dict[Hashable, dict[str, None]] = {}  # each with the conditions that read it
        for link in task.links:
            if link.task:
                orders.setdefault((link.task,), {})
            if (test := link.condition) and test.port:
                subject = (test.source,) if test.source else node_of(test.port)
                orders.setdefault(subject, {})[f"if {test.output.rpartition('/')[2]}"] = None
        shape = Shape.STACK if task.map else Shape.ROUNDED if task.loop else Shape.BOX
        members_of(task.id).append(Node((task.id,), tuple(_lines(task, slots.get(task.id))), shape))
        picture.edges += _edges_into(task, carried, orders)
    return picture


def _edges_into(
    task: Task, carried: list[tuple[Hashable, str]], orders: Mapping[Hashable, Mapping[str, None]]
) -> Iterator[Edge]:
    """An edge that carries data has its type. One that only orders, or that a condition reads, is dashed."""
    for source, label in dict.fromkeys(carried):
        tests = orders.get(source, ())
        yield Edge(source, (task.id,), ", ".join([label, *tests]), dashed=bool(tests))
    carrying = {source for source, _ in carried}
    yield from (Edge(key, (task.id,), ", ".join(tests), True) for key, tests in orders.items() if key not in carrying)


def _bare(port_id: str) -> str:
    """The name in the document. The inputs that the compiler adds have one before it, as in `map.align`."""
    return re.sub(r"^(map|input|value)\.", "", port_id)


def count_line(slots: int) -> str:
    return f"{slots:,} slot{'s' * (slots != 1)}"


def _lines(task: Task, slots: int | None) -> Iterator[str]:
    yield task.id.rpartition("/")[2]
    if task.map:
        collections, *clauses = _combination(task.map)
        yield f"map over: {collections}" if collections else "map"
        yield from clauses
    for over in task.gathers:
        yield f"all rows of: {_name(over)}"
        yield from _clauses(over)
    if any(port.temp for port in task.outputs) or (task.map and len(task.outputs) > 1):
        yield "makes: " + ", ".join(port.id + "?" * port.optional + " (temp)" * port.temp for port in task.outputs)
    if task.map and slots is not None:
        yield count_line(slots)
    if task.loop:
        yield f"loop until: {task.loop.until}"


def _combination(spec: Map) -> Iterator[str]:
    """The collections in one line, then a line for each clause."""
    zipped = ", ".join(map(_name, spec.over))
    yield " x ".join(filter(None, [zipped, *(_name(over) for over in spec.cross if not over.on)]))
    for over in (*spec.over, *spec.cross):
        if over.on:
            columns = (left if left == right else f"{left} = {right}" for left, right in over.on)
            yield f"join {_name(over)} on {', '.join(columns)}"
        yield from _clauses(over)


def _name(over: Over) -> str:
    return next(_combination(over.parts)) if over.parts else over.column or _bare(over.input) or over.item


def _clauses(over: Over) -> Iterator[str]:
    yield from list(_combination(over.parts))[1:] if over.parts else ()
    yield from map(_clause, (*over.clauses, *over.pair_clauses))


def _clause(clause: Clause) -> str:
    words = [clause.kind, ", ".join(clause.columns)]
    if clause.kind == "where" and clause.op != "truthy":
        words.append(SIGNS.get(clause.op, clause.op))
        if clause.op != "exists":
            words.append(_bare(clause.param or "") or clause.other or "...")
    return " ".join(words)
