"""Reads one typed document, and those nested in it, into checked nodes. All mistakes are found together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from horus_compile.diagnostics import Diagnostic, Refused, Span
from horus_compile.frontends.source import read_source
from horus_compile.frontends.taskmaestro.classes import TaskFinder
from horus_compile.frontends.taskmaestro.input_file import InputFile
from horus_compile.frontends.taskmaestro.references import References
from horus_compile.frontends.taskmaestro.schema import (
    Document,
    Entry,
    MapSection,
    Tracking,
    WorkflowSection,
    read_section,
)
from horus_compile.frontends.yaml_document import Location, YamlDocument, parse_yaml
from horus_compile.typed.graph import checks, configuration
from horus_compile.typed.graph.checks import Problem
from horus_compile.typed.graph.configuration import JobConfiguration
from horus_compile.typed.graph.edges import Ref, TaskMap, map_mistakes
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.nested import check_entrances, wrap
from horus_compile.typed.task import AnyTask, EmptyConfig, Task
from horus_compile.typed.workflow import Workflow

DEEPEST_NESTING = 50
MOST_TASKS = 20_000  # with nested workflows expanded


class Unloaded(Task[Any, Any]):
    """Stands for a class that could not be loaded. Having no types, it fits every edge."""


@dataclass
class SharedState:
    """What the documents of one workflow share."""

    mistakes: list[Diagnostic] = field(default_factory=list)
    sources: dict[Path, None] = field(default_factory=dict)
    finder: TaskFinder = field(default_factory=TaskFinder)
    nested: dict[tuple[Path, Path | None], type] = field(default_factory=dict)
    sizes: dict[type, int] = field(default_factory=dict)  # how many tasks each of those stands for
    tracking: dict[type, Tracking] = field(default_factory=dict)  # and what those ask to be tracked

    def document(self, path: Path) -> YamlDocument:
        self.sources[path] = None
        document = parse_yaml(read_source(path))
        self.mistakes += document.repeated_keys
        return document

    def input_file(self, path: Path | None) -> InputFile | None:
        """Reads an input file. Returns None, and notes why, if it cannot be read."""
        if path is None:
            return InputFile()
        self.sources[path] = None
        try:
            return InputFile.read(path, self.mistakes)
        except Refused as refused:
            self.mistakes += refused.diagnostics
            return None


def check_configured(node: TaskNode, values: dict[str, Any], *, top: bool) -> Iterator[Problem]:
    yield from configuration.check_configuration(node, values)
    yield from configuration.check_values(node, values)
    if top:
        yield from configuration.check_job_input(node, EmptyConfig())


class Reader:
    """Reads one document. If `inputs` is None, the configuration is unknown and the checks that need it are skipped."""

    def __init__(
        self,
        shared: SharedState,
        path: Path,
        document: YamlDocument,
        inputs: InputFile | None,
        above: tuple[Path, ...] = (),
    ) -> None:
        self.shared, self.mistakes = shared, shared.mistakes
        self.path, self.document, self.above = path, document, above
        self.size = 0
        self.inputs, self.configured = inputs or InputFile(), inputs is not None
        self.places: dict[str, Location] = {}
        self.tracking: dict[str, Tracking] = {}
        self.partial: set[str] = set()  # nodes that lack an edge or a map, whose mistake is reported
        self.top = read_section(Document, document.data, document, (), self.mistakes)

    def report(self, at: Location, message: str, hint: str = "") -> None:
        self.mistakes.append(Diagnostic(self.document.span(at), message, hint))

    def workflow(self) -> Workflow | None:
        """None if the document has mistakes, which are then reported."""
        before = len(self.mistakes)
        written = self.top.workflow if self.top else None
        section = self.top and read_section(WorkflowSection, written, self.document, ("workflow",), self.mistakes)
        if not section:
            return None
        entries, tasks, unread = self._entries(section.tasks)
        self.size = sum(self.shared.sizes.get(task, 1) for task in tasks.values())
        if self.size > MOST_TASKS:
            message = f"with its nested workflows expanded, the workflow is past the limit of {MOST_TASKS:,} tasks"
            self.report(("workflow", "tasks"), message, "repeat work with a `map`")
        references = References(self.document, entries, unread, self.mistakes)
        nodes = self._nodes(entries, tasks, references, whole=not unread)
        result = section.result_task
        if result is not None:
            result = references.name(result, ("workflow", "result_task"), "the `result_task` is") or ""
        if not unread and all(entry.name or tasks[name] is not Unloaded for name, entry in entries.items()):
            self.mistakes += self.inputs.check_names(nodes)
        self._place(checks.check_graph(nodes, "" if unread or self.partial else result))
        for name, node in nodes.items():
            values, known = self.inputs.values.get(name, {}), self.configured and name not in self.partial
            self._place(checks.check_node(checks.routed(node, nodes), nodes, configured=known))
            if known:
                option = "`workflow_input`" if self.above else "--input"
                unset = "" if self.inputs.document else f"; no input file was given with {option}"
                problems = check_configured(node, values, top=not self.above)
                self._place(replace(problem, hint=problem.hint + unset) for problem in problems)
        if self.mistakes:
            self.inputs.hide_secrets(nodes.values())
        if len(self.mistakes) > before or Unloaded in tasks.values():
            return None
        return Workflow.of(section.name, nodes.values(), result)

    def _place(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.mistakes.append(Diagnostic(self._span(problem), problem.message, problem.hint))

    def _span(self, problem: Problem) -> Span:
        if span := self.inputs.span(problem):
            return span
        at = ("workflow",) if problem.task is None else self.places[problem.task]
        place = problem.place
        if place[:1] == ("config_fields",) and problem.task is not None:
            declared = self.document.data["workflow"]["tasks"][at[-1]].get("config_fields")
            if not declared:
                configured = replace(problem, place=place[1:], in_configuration=True)
                return self.inputs.span(configured) or self.document.span(at)
            place = (place[0], declared.index(place[1]))
        return self.document.span((*at, *place), key=problem.task is None)

    def _entries(self, written: list[Any]) -> tuple[dict[str, Entry], dict[str, type[AnyTask]], list[object]]:
        """The entries and their classes by name, and the texts by which the unreadable ones may be referred to."""
        entries: dict[str, Entry] = {}
        tasks: dict[str, type[AnyTask]] = {}
        unread: list[object] = []
        for index, value in enumerate(written):
            at = ("workflow", "tasks", index)
            texts = [value.get(key) for key in ("name", "task", "workflow")] if isinstance(value, dict) else [value]
            entry = read_section(Entry, value, self.document, at, self.mistakes, next(filter(None, texts), None))
            if entry is None:
                unread += texts
                continue
            task = self._class(entry, at)
            name = entry.name
            if not name:
                name = (entry.task or entry.workflow or f"#{index + 1}") if task is Unloaded else task.name
            if name in entries:
                line = self.document.span(self.places[name]).line
                self.report((*at, "name"), f"two tasks are named `{name}`", f"the first is on line {line}; set `name`")
                unread.append(entry.task or entry.workflow)
                continue
            entries[name], tasks[name], self.places[name] = entry, task, at
            self.tracking[name] = entry.within(self.shared.tracking[task]) if task in self.shared.tracking else entry
            if task is not Unloaded:
                node = TaskNode(name, task)
                self._place([*checks.check_class(node), *checks.check_callable(node)])
        return entries, tasks, unread

    def _class(self, entry: Entry, at: Location) -> Any:
        named = f"task `{entry.name}`" if entry.name else "an entry"
        try:
            if (entry.task is None) == (entry.workflow is None):
                self.report(at, f"{named} must have exactly one of `task` and `workflow`")
            elif entry.workflow is not None:
                return self._nested(entry.workflow, entry.workflow_input, self.document.span((*at, "workflow")))
            elif entry.workflow_input is not None:
                message = f"{named} has `workflow_input`, which needs `workflow`, not `task`"
                self.report((*at, "workflow_input"), message)
            elif entry.task is not None:
                return self.shared.finder.task(entry.task, self.document.span((*at, "task")))
        except Refused as refused:
            owner = f"task `{entry.name}`: " if entry.name else ""
            self.mistakes += [replace(each, message=owner + each.message) for each in refused.diagnostics]
        return Unloaded

    def _nested(self, written: str, written_input: str | None, span: Span) -> Any:
        path = self.path.parent / written
        input_path = None if written_input is None else self.path.parent / written_input
        chain = [*self.above, self.path]
        if "\0" in f"{written}{written_input}" or not path.is_file():
            hint = "paths start at this document's folder"
            raise Refused.because(f"there is no document `{path}` to nest", hint, span)
        if path.resolve() in [each.resolve() for each in chain]:
            raise Refused.because(f"`{path}` contains itself: {' -> '.join(map(str, [*chain, path]))}", span=span)
        if len(chain) > DEEPEST_NESTING:
            raise Refused.because(f"workflows are nested deeper than the limit of {DEEPEST_NESTING}", span=span)
        key = path.resolve(), input_path and input_path.resolve()
        if key not in self.shared.nested:
            document = self.shared.document(path)
            inner = Reader(self.shared, path, document, self.shared.input_file(input_path), tuple(chain))
            workflow = inner.workflow()
            self.shared.nested[key] = Unloaded
            if workflow is not None:
                inner._place(check_entrances(workflow))
                task = self.shared.nested[key] = wrap(workflow, workflow.name, JobConfiguration(inner.inputs.values))
                self.shared.sizes[task] = inner.size
                self.shared.tracking[task] = Tracking(
                    ignores=[pattern for each in inner.tracking.values() for pattern in each.ignores],
                    track_packages=any(each.track_packages for each in inner.tracking.values()),
                )
        return self.shared.nested[key]

    def _nodes(
        self, entries: dict[str, Entry], tasks: dict[str, type[AnyTask]], references: References, whole: bool
    ) -> dict[str, TaskNode]:
        is_chain = all(entry.depends_on is None and entry.map is None for entry in entries.values())
        nodes: dict[str, TaskNode] = {}
        previous = None
        for name, entry in entries.items():
            at = self.places[name]
            edges, resolved = references.edges(name, entry.depends_on, (*at, "depends_on"))
            if is_chain and whole:
                edges, previous = previous, Ref(name)
            node = TaskNode(name, tasks[name], edges, tuple(dict.fromkeys(entry.config_fields or ())))
            if entry.map is not None:
                node = self._mapped(node, entry.map, (*at, "map"), references)
            unmapped = entry.map is not None and node.task_map is None
            if not resolved or unmapped or (is_chain and not whole):
                self.partial.add(name)
            values = {} if unmapped else self.inputs.values.get(name, {})
            nodes[name] = configuration.with_inferred_fields(node, values)
        return nodes

    def _mapped(self, node: TaskNode, written: Any, at: Location, references: References) -> TaskNode:
        section = read_section(MapSection, written, self.document, at, self.mistakes, node.name)
        if section is None:
            return node
        options = dict(section)
        wrong = list(map_mistakes(options))
        for option, message in wrong:
            self.report((*at, option), f"in map `{node.name}`, {message}")
        if wrong:
            return node
        over = section.over
        if isinstance(over, list) or (over in references.names and over not in self.inputs.values.get(node.name, {})):
            if (ref := references.ref(over, (*at, "over"), f"map `{node.name}` runs `over`")) is None:
                return node
            if isinstance(over, list) or ref.task != node.name:
                options["over"] = (ref.task, ref.field or "root")
                return replace(node, task_map=TaskMap(**options), over=ref)
        return replace(node, task_map=TaskMap(**options))
