"""Paths inside other paths: whose they are, and what order that implies."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from horus_compile.ir import Port, Task, Workflow, overs_of
from horus_compile.ir.graph import reach
from horus_compile.ir.nodes import replace
from horus_compile.passes.bodies import reads
from horus_compile.passes.order import Precedence, graph_of
from horus_compile.passes.paths import absolute, enclosing, products


def fence_paths(workflow: Workflow) -> Workflow:
    """Outputs go first, since the order that they add decides which of them an input covers."""
    fences = Fences(workflow)
    tasks = [
        replace(task, outputs=tuple(fences.output(task, port) for port in task.outputs)) for task in workflow.tasks
    ]
    fenced = {}
    for task in tasks:
        fences.wait_for_scripts(task)
        fenced[task.id] = replace(
            task,
            inputs=tuple(fences.input(task, port) for port in task.inputs),
            outputs=tuple(fences.with_writers(task, port) for port in task.outputs),
            words=fences.words(task),
        )
    seen = {name for task in fenced.values() for port in task.inputs for name in port.writers}
    seen -= fences.in_place
    for name, task in fenced.items():
        if (inner := fences.later_inside(task)) or name in seen:
            fenced[name] = replace(task, seen=name in seen, inner=inner)
    return _watch_chains(replace(workflow, tasks=fences.order.applied(fenced)))


class Fences:
    """Knows each path that a run writes, and who does: a task, or None for the files of values and items."""

    def __init__(self, workflow: Workflow) -> None:
        self.document, self.folder, self.order = workflow.document, workflow.folder, Precedence(workflow)
        self.plain = {task.id for task in workflow.tasks if not task.map and not task.loop}
        self.editors = {task.id for task in workflow.tasks if any(port.edited for port in task.outputs)}
        self.values = dict.fromkeys(root.path for root in workflow.roots if root.value is not None)
        overs = [over for task in workflow.tasks for over in overs_of(task)]
        items = dict.fromkeys(over.items_folder for over in overs if over.items_folder)
        made = [(task.id, port) for task in workflow.tasks for port in task.outputs]
        self.patterns = {port.path + end for _, port in made if port.pattern for end in ("", *port.companions)}
        self.published = [(name, folder) for name, port in made for folder in self._folders_named(port)]
        self.in_place = self.editors | {name for name, port in made if port.follows or port.followers}
        outputs = [(task.id, port.path) for task in workflow.tasks for port in products(task)]
        outputs += [(name, port.path + end) for name, port in made if not port.file for end in port.companions]
        # These three are by absolute path.
        self.at: dict[str, list[str]] = defaultdict(list)
        self.inside: dict[str, list[tuple[str | None, str]]] = defaultdict(list)
        self.declared: dict[str, dict[str, None]] = defaultdict(dict)  # the user's own inputs, by each folder around
        unfed = (port.path for task in workflow.tasks for port in task.inputs if not port.source and port.value is None)
        for path in {*unfed, *(script for task in workflow.tasks for script in task.scripts)}:
            for around in enclosing(self.folder, path):
                self.declared[around][path] = None
        for owner, path in (*outputs, *((None, path) for path in (*self.values, *items))):
            self.at[absolute(self.folder, path)] += [owner] if owner else []
            for around in enclosing(self.folder, path):
                self.inside[around].append((owner, path))

    def _folders_named(self, port: Port) -> Iterator[re.Pattern[str]]:
        """Matches the folders that items name around an output. `${x}/y` gives none: it would match any input."""
        if "/" in port.path.partition("${")[0] and port.pattern:
            for around in enclosing(self.folder, port.path):
                if len(texts := re.split(r"\$\{.*?\}", around)) > 1:
                    yield re.compile("[^/]*".join(map(re.escape, texts)))

    def _written_inside(self, path: str) -> list[tuple[str | None, str]]:
        return self.inside.get(absolute(self.folder, path), [])

    def _writers_around(self, path: str) -> list[str]:
        return [name for around in enclosing(self.folder, path) for name in self.at.get(around, ())]

    def _skipping(self, port: Port, skip: list[tuple[str | None, str]]) -> Port:
        maps = (owner for owner, path in skip if owner and path in self.patterns)
        paths = (path for _, path in skip if path not in self.patterns)
        return replace(port, skip=tuple(dict.fromkeys(paths)), skip_maps=tuple(dict.fromkeys(maps))) if skip else port

    def later_inside(self, task: Task) -> tuple[str, ...]:
        """The later tasks whose outputs it would meet. Slots are too many to move for a task that only reads."""
        folders = [
            port for port in (*task.inputs, *task.outputs) if (port.follows if port in task.outputs else port.tracked)
        ]
        owners = (
            owner
            for port in folders
            for owner, _ in self._written_inside(port.path)
            if owner and (owner in self.plain or port.follows) and owner not in self.in_place
        )
        return tuple(owner for owner in dict.fromkeys(owners) if self.order.before(task.id, owner))

    def output(self, task: Task, port: Port) -> Port:
        """Notes the paths inside an output that are not its task's. Their writers wait, unless they come first."""
        skip: list[tuple[str | None, str]] = []
        for owner, path in self._written_inside(port.path):
            if owner != task.id or (task.map and path != port.path):
                skip.append((owner, path))
                if owner and not self.order.before(task.id, owner):
                    self.order.link(task.id, owner)
        if not port.follows:
            # What a task reads was there before it ran, so it is no leftover, even inside a folder that the task made.
            place, own = absolute(self.folder, port.path) + "/", [other.path for other in task.outputs]
            read = [self.document, *task.scripts, *(other.path for other in task.inputs if other.path not in own)]
            skip += [(None, path) for path in read if absolute(self.folder, path).startswith(place)]
        if guarded := self.declared.get(absolute(self.folder, port.path)):
            port = replace(port, guarded=tuple(sorted(guarded)))
        return self._skipping(port, skip)

    def with_writers(self, task: Task, port: Port) -> Port:
        """Notes, in order, the earlier tasks that may write an output as part of a folder around it."""
        if port.follows or task.id not in self.plain:
            return port
        around = [name for name in self._writers_around(port.path) if name in self.plain and name not in self.editors]
        writers = [name for name in around if self.order.before(name, task.id)]
        writers.sort(key=lambda name: self.order.ancestors[name].bit_count())
        return replace(port, writers=tuple(dict.fromkeys(writers))) if writers else port

    def input(self, task: Task, port: Port) -> Port:
        """Notes the tasks that write around or inside an input, which it waits for, and the paths it leaves out."""
        order = self.order
        writers = [] if port.source else [name for name in self._writers_around(port.path) if order.link(name, task.id)]
        if port.kind == "folder" and not port.source:
            place = absolute(self.folder, port.path)
            publishers = (name for name, folder in self.published if folder.fullmatch(place))
            writers += [name for name in publishers if order.link(name, task.id)]
        skip: list[tuple[str | None, str]] = []
        for owner, path in self._written_inside(port.path):
            # Tasks that share a folder which another made do not thereby read each other's outputs.
            if owner and (order.before(owner, task.id) or not port.source) and order.link(owner, task.id):
                writers.append(owner)
            else:
                skip.append((owner, path))
        port = replace(port, writers=tuple(dict.fromkeys([*port.writers, *writers]))) if writers else port
        return self._skipping(port, skip)

    def wait_for_scripts(self, task: Task) -> None:
        for script in task.scripts:
            for name in (*self.at.get(absolute(self.folder, script), ()), *self._writers_around(script)):
                self.order.link(name, task.id)

    def words(self, task: Task) -> tuple[str, ...]:
        """A body's words, less those that name an input, what a run writes, or a path inside its own outputs."""
        declared = {port.path for port in task.inputs}
        own = tuple(f"{place}/" for port in task.outputs if (place := absolute(self.folder, port.path)) != self.folder)
        places = ((word, absolute(self.folder, word)) for word in task.words if word not in declared)
        words = [word for word, place in places if place not in self.at and not place.startswith(own)]
        # An input that holds its own value has a file too, which is the user's to fill.
        unfed = [port for port in task.inputs if port.value is not None and port.tracked and not port.fed]
        return *words, *(p.path for p in unfed if p.path not in self.values and reads(task, p.id, bare=False))


def _watch_chains(workflow: Workflow) -> Workflow:
    """The first writer of a chain must predict its other members, and whatever they still wait for.

    A task whose output lies inside another's may turn out to be such a member.
    """
    if not any(task.chain or any(port.writers for port in task.outputs) for task in workflow.tasks):
        return workflow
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
