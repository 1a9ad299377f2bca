"""Where every port lies, counted from the document's folder."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from horus_compile.diagnostics import Diagnostic
from horus_compile.ir import Edge, Link, Port, Task, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.passes.edges import Ports
from horus_compile.passes.patterns import relocated
from horus_compile.passes.values import standing_value
from horus_compile.runtime.items.columns import all_overs
from horus_compile.runtime.state.layout import Layout


class Speller:
    """Gives each place one spelling, so that later passes can compare paths as text."""

    def __init__(self, workflow: Workflow) -> None:
        self.folder, self.run_directory = workflow.folder, workflow.run_directory
        self.first: dict[str, str] = {}

    def from_document(self, path: str) -> str:
        return self.first.setdefault(absolute(self.folder, path), posixpath.normpath(path))

    def from_run_directory(self, path: str) -> str:
        return self.from_document(posixpath.join(self.run_directory, path))


@lru_cache(maxsize=2**16)
def absolute(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def enclosing(folder: str, path: str) -> Iterator[str]:
    """The absolute folders around a path, innermost first."""
    path = absolute(folder, path).rstrip("/")
    while path:
        path = path.rpartition("/")[0]
        yield path or "/"


def products(task: Task) -> list[Port]:
    """The places that a task writes. A loop's outputs are links into its folder of rounds."""
    return [Port(task.id, "folder", task.loop.folder, span=task.span)] if task.loop else list(task.outputs)


def resolve_paths(workflow: Workflow) -> Workflow:
    """Spells all paths from the document's folder, gives each fed input its source's, and turns edges into links."""
    spell = Speller(workflow)
    layout = Layout("", workflow.document)
    written = {posixpath.normpath(port.path) for task in workflow.tasks for port in task.outputs}

    def supplied(port: Port) -> Port:
        if not port.path:
            path = layout.value(port.id) if port.value is not None else ""
        elif port.in_run_directory or posixpath.normpath(port.path) in written:
            path = spell.from_run_directory(port.path)
        else:
            path = spell.from_document(port.path)
        return replace(port, path=path, value=standing_value(port))

    def with_outputs(task: Task) -> Task:
        loop = task.loop and replace(task.loop, folder=spell.from_run_directory(f"{task.id}.iter"))
        outputs = [
            replace(port, path=f"{layout.last_round(task.id)}/{port.id}", default=True)
            if loop
            else relocated(port, spell.from_run_directory)
            for port in task.outputs
        ]
        outputs = [port if port.value is None else replace(port, value=standing_value(port)) for port in outputs]
        return replace(task, outputs=tuple(outputs), loop=loop)

    workflow = replace(
        workflow, tasks=tuple(map(with_outputs, workflow.tasks)), roots=tuple(map(supplied, workflow.roots))
    )
    ports = Ports(workflow)
    values = {root.path: root.value for root in workflow.roots if root.value is not None}
    maps = {task.id for task in workflow.tasks if task.map}
    into: dict[str, list[Edge]] = {task.id: [] for task in workflow.tasks}
    for edge in workflow.edges:
        into[edge.target].append(edge)

    def with_inputs(task: Task) -> Task:
        feeds = {edge.input: (edge.source, ends[0]) for edge in into[task.id] if (ends := ports.ends(edge))}
        inputs = []
        for port in task.inputs:
            if port.id in feeds:
                source, origin = feeds[port.id]
                if source in maps:  # what marks each slot's output does not mark their folder
                    is_rows = any(over.source == "map" and over.input == port.id for over in all_overs(task))
                    origin = replace(origin, optional=False, companions=(), temp=origin.temp and not is_rows)
                inputs.append(_fed(port, source, origin))
            else:
                port = supplied(port)
                inputs.append(port if port.value is not None else replace(port, value=values.get(port.path)))
        links = [link for edge in into[task.id] for link in _links(edge, ports)]
        scratch = posixpath.normpath(task.scratch or workflow.run_directory)
        return replace(task, inputs=tuple(inputs), links=tuple(dict.fromkeys(links)), scratch=scratch)

    return replace(workflow, tasks=tuple(map(with_inputs, workflow.tasks)))


def _fed(port: Port, source: str | None, origin: Port) -> Port:
    return replace(
        port,
        path=origin.path,
        value=None if source else origin.value,
        limits=port.limits or (origin.limits if port.kind == origin.kind else None),
        columns=port.columns or (origin.columns if port.kind == "table" else None),
        optional=origin.optional,
        temp=origin.temp,
        companions=tuple(dict.fromkeys(origin.companions + port.companions)),
        fed=True,
        source=source,
    )


def _links(edge: Edge, ports: Ports) -> Iterator[Link]:
    condition = edge.condition
    if condition and edge.gates:
        port = ports.outputs[condition.source][condition.output]
        # The value that a task declares for its output is only a default.
        yield Link(edge.source, True, replace(condition, port=replace(port, value=None) if condition.source else port))
        if condition.source not in (None, edge.source):
            yield Link(condition.source)
    elif edge.source:
        yield Link(edge.source, edge.gates)


def check_paths(workflow: Workflow) -> Iterator[Diagnostic]:
    folder = workflow.folder
    homes = {folder, *enclosing(folder, ".")}
    claimed: dict[str, Port] = {port.path: port for task in workflow.tasks for port in task.outputs}
    writers = Counter(port.path for task in workflow.tasks for port in task.outputs)
    for root in workflow.roots:
        if root.value is not None and (other := claimed.setdefault(root.path, root)) is not root:
            yield Diagnostic(root.span, f"the value `{root.id}` is written to `{root.path}`, and so is `{other.id}`")
        if not root.path or "\0" in root.path or (root.value is not None and absolute(folder, root.path) in homes):
            yield Diagnostic(root.span, f"`{root.id}` needs a path of its own")
    for task in workflow.tasks:
        own: dict[str, Port] = {}
        for port in task.outputs:
            place = absolute(folder, port.path)
            for path in (port.path + ending for ending in ("", *(() if port.file else port.companions))):
                if (other := own.setdefault(path, port)).id != port.id:
                    yield Diagnostic(port.span, f"`{other.id}` and `{port.id}` of `{task.id}` are both at `{path}`")
            if port.path == workflow.document or (task.map and place in homes):
                message = f"the output `{port.id}` of `{task.id}` would take the place of the document"
                yield Diagnostic(port.span, message, "give it a folder of its own")
            collections = [over.input for over in all_overs(task)]
            if task.map and place not in homes:
                for source in task.inputs:
                    if source.path == port.path and (source.id in collections or writers[port.path] == 1):
                        message = f"the input `{source.id}` of map `{task.id}` is also its output `{port.id}`"
                        yield Diagnostic(port.span, message, "give the slots a folder of their own")
        if task.loop:
            yield from _check_rounds(task, task.loop.folder, folder)
        for port in (*task.inputs, *task.outputs):
            if "\0" in port.path + (port.file or ""):
                yield Diagnostic(port.span, f"the path of `{port.id}` holds a NUL character")


def _check_rounds(task: Task, rounds: str, folder: str) -> Iterator[Diagnostic]:
    for port in task.inputs:
        if absolute(folder, rounds) in (absolute(folder, port.path), *enclosing(folder, port.path)):
            message = f"the input `{port.id}` of loop `{task.id}` lies in `{rounds}`, which its rounds replace"
            yield Diagnostic(port.span, message, f"copy `{port.path}` to a place of its own")
