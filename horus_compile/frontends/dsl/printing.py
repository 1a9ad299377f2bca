"""A workflow of the IR, before any pass, as a `.horus` file: the inverse of `reading`."""

from __future__ import annotations

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from horus_compile import ir
from horus_compile.diagnostics import Source
from horus_compile.frontends.dsl import settings
from horus_compile.frontends.dsl.conditions import OPERATORS
from horus_compile.frontends.dsl.formatter import INDENT, format_source
from horus_compile.frontends.dsl.literals import PLAIN_NAME, as_body, as_literal, as_name
from horus_compile.frontends.dsl.ports import type_name
from horus_compile.frontends.dsl.tasks import DEFAULT_DIALECT
from horus_compile.frontends.task_settings import PROCESS_SETTINGS
from horus_compile.ir.nodes import replace
from horus_compile.passes.inline import edge_sources
from horus_compile.passes.patterns import escaped

SIGNS = {operator: sign for sign, operator in OPERATORS.items()}
WHY_DEFAULTS = "# These are the defaults of Horus YAML. Remove a line for the safer default of this language."


def print_workflow(workflow: ir.Workflow) -> str:
    """Writes a workflow as DSL text. The values of secrets are left out, to be taken from the environment."""
    tasks = list(all_tasks(workflow))
    name = workflow.name if PLAIN_NAME.fullmatch(workflow.name) else as_literal(workflow.name)
    lines = [f"workflow {name}", *settings_of(workflow, settings.WORKFLOW), ""]
    for host, totals in workflow.capacity:
        lines.append(block(f"capacity {as_literal(host)}", settings_of(totals, settings.CAPACITY)))
    printer = Printer(tasks)
    defaults = settings_of(printer.dialect, settings.DIALECT, DEFAULT_DIALECT)
    if printer.numbered:
        defaults.append("slots numbered")
    if defaults:
        lines += ["", WHY_DEFAULTS, block("defaults", defaults)]
    lines += [block(f"preset {name}", [place_of(place)]) for place, name in printer.presets.items()]
    return format_source(Source(workflow.document, "\n".join(lines + printer.declarations(workflow, 0))))


def all_tasks(workflow: ir.Workflow) -> Iterator[ir.Task]:
    yield from workflow.tasks
    for child in workflow.children:
        yield from all_tasks(child.workflow)


class Printer:
    """Settles what the tasks share, then writes each of them without it."""

    def __init__(self, tasks: list[ir.Task]) -> None:
        self.dialect = Counter(task.dialect for task in tasks).most_common(1)[0][0] if tasks else DEFAULT_DIALECT
        overs = [over for task in tasks for over in ir.overs_of(task)]
        self.numbered = any(over.key is None for over in overs)
        self.presets: dict[ir.Executor | ir.Slurm, str] = {}
        taken: Counter[str] = Counter()
        for place, uses in Counter(place for task in tasks for place in (task.executor, task.slurm) if place).items():
            if uses > 1 and "\n" in place_of(place):
                kind = getattr(place, "kind", "slurm")
                taken[kind] += 1
                self.presets[place] = kind if taken[kind] == 1 else f"{kind}_{taken[kind]}"

    def declarations(self, workflow: ir.Workflow, depth: int) -> list[str]:
        lines = [f"{'param' if root.kind in ir.VALUE_KINDS else 'input'} {declared(root)}" for root in workflow.roots]
        origins = edge_sources(workflow)
        into = defaultdict(list)
        for edge in workflow.edges:
            into[edge.target].append(edge)
        members: list[ir.Task | ir.SubWorkflow] = [*workflow.tasks, *workflow.children]
        for member in sorted(members, key=lambda member: member.span.line):
            edges = into[member.id]
            feeds = {edge.input: edge for edge in edges if edge.input and edge.transfer}
            if isinstance(member, ir.SubWorkflow):
                arguments = ", ".join(_referring(name, edge) for name, edge in feeds.items())
                own = _order(edges) + settings_of(member, {"port_overrides": settings.SUB["port_overrides"]})
                inside = self.declarations(member.workflow, depth + 1)
                lines.append(block(f"sub {as_name(member.id)}({arguments})", [*own, "", *inside]))
            else:
                fed = {name: (edge, origins[edge.source, edge.output]) for name, edge in feeds.items()}
                lines.append(block(_head(member, fed, depth > 0), self._settings(member, edges, depth + 1)))
        return lines

    def _settings(self, task: ir.Task, edges: list[ir.Edge], depth: int) -> list[str]:
        lines = settings_of(replace(task, name="") if task.name == task.id else task, settings.LABELS) + _order(edges)
        task = replace(task, uses=()) if task.body.kind == "call" else task  # a function's code is found anew
        for node, entries in ((task.map, settings.MAP), (task.loop, settings.LOOP), (task, settings.TASK)):
            lines += settings_of(node, entries) if node else []
        lines += [f"{setting} true" for process, setting in PROCESS_SETTINGS.items() if task.process == process]
        lines += ["numbered_files true"] * any(over.numbered_files for over in ir.overs_of(task))
        lines += settings_of(task.resources, settings.RESOURCES)
        lines += settings_of(task.dialect, settings.DIALECT, self.dialect)
        lines += _naming("unfingerprinted_inputs", [port.id for port in task.inputs if not port.tracked])
        lines += _naming("secrets", [secret.name for secret in task.secrets])
        for place in filter(None, (task.executor, task.slurm)):
            lines.append(f"with {self.presets[place]}" if place in self.presets else place_of(place))
        return lines + body_of(task.body, " " * INDENT * depth)


def _head(task: ir.Task, fed: dict[str, tuple[ir.Edge, ir.Port]], in_sub: bool) -> str:
    outputs = {port.id for port in task.outputs}
    arguments = {
        port.id: _fed(port, *fed[port.id], port.id in outputs)
        if port.id in fed
        else declared(replace(port, in_run_directory=port.in_run_directory or in_sub))
        for port in task.inputs
    }
    collections: list[str] = []
    iterated = {over.input for over in ir.overs_of(task)}
    for index, over in enumerate(ir.overs_of(task)):
        if index and task.map:
            collections.append("zip" if index < len(task.map.over) else "cross")
        collections += [as_name(over.item), "in", arguments[over.input]]
        collections += ["glob", as_literal(over.glob)] if over.glob else []
        collections += ["by", dotted(*over.key.split("."))] if over.key else []
    written = filter(None, [" ".join(collections), *(text for name, text in arguments.items() if name not in iterated)])
    made = ", ".join(declared(replace(port, path="") if task.loop else port, is_output=True) for port in task.outputs)
    keyword = "map" if task.map else "loop" if task.loop else "task"
    return f"{keyword} {as_name(task.id)}({', '.join(written)}){made and f' -> {made}'}"


def _fed(port: ir.Port, edge: ir.Edge, origin: ir.Port, shadowed: bool) -> str:
    """Writes an input that an edge feeds, with a type only if that of its source will not do."""
    same = port.kind == origin.kind and port.plugin == origin.plugin and port.columns in (None, origin.columns)
    limits = None if port.limits == origin.limits else port.limits
    if same and not shadowed and not limits and not attributes_of(replace(port, limits=None, plugin=None)):
        return _referring(port.id, edge)
    return f"{as_name(port.id)}: {type_of(port)} = {dotted(edge.source, edge.output)}{attributes_of(port)}"


def _referring(name: str, edge: ir.Edge) -> str:
    return ("" if name == edge.output else f"{as_name(name)} = ") + dotted(edge.source, edge.output)


def _order(edges: list[ir.Edge]) -> list[str]:
    """Writes `after` and `when` lines. Once there is a `when`, each edge that gates the task needs its own."""
    edges = [edge for edge in edges if edge.source]
    gates = [edge for edge in edges if edge.gates] if any(e.condition or not e.gates for e in edges) else []
    ordering = [edge for edge in edges if not (edge.input and edge.transfer) and edge not in gates]
    return [*_naming("after", [edge.source for edge in ordering if edge.source]), *map(gate_of, gates)]


def _naming(setting: str, names: list[str]) -> list[str]:
    return [f"{setting} {', '.join(map(as_name, dict.fromkeys(names)))}"] if names else []


def block(head: str, lines: list[str]) -> str:
    return "\n".join([f"{head} {{", *lines, "}"])


def settings_of(node: Any, entries: settings.Table, usual: Any = None) -> list[str]:
    """Writes the settings for a node's fields that differ from `usual`, or else from their defaults."""
    lines = []
    for name, entry in entries.items():
        value = getattr(node, entry.field)
        if value is not None and (later := getattr(node, f"later_{name}", ())):
            lines.append(f"{name} {', '.join(map(as_literal, (value, *later)))}")
        elif value != getattr(usual or type(node), entry.field, None):
            lines.append(f"{name} {_spelled(value, entry.read)}")
    return lines


def _spelled(value: Any, read: settings.Read) -> str:
    if isinstance(read, settings.OneOf):
        return next(choice for choice, meaning in read.meanings.items() if meaning == value)
    if read is settings.duration:
        unit, size = next((pair for pair in (("h", 3600), ("m", 60)) if not value % pair[1]), ("s", 1))
        return f"{value / size:.12f}".rstrip("0").rstrip(".") + unit
    if read is settings.pairs:
        return ", ".join(
            f"{key if PLAIN_NAME.fullmatch(key) else as_literal(key)} = {as_literal(v)}" for key, v in value
        )
    if read is settings.shell_words:
        value = tuple(map(shlex.quote, value))
    bare = value and read in (settings.words, settings.shell_words)
    return ", ".join(map(as_literal, value)) if bare else as_literal(value)


def place_of(node: ir.Executor | ir.Slurm) -> str:
    kind = "slurm" if isinstance(node, ir.Slurm) else node.kind
    entries, subject = settings.EXECUTORS.get(kind, settings.SLURM), settings.SUBJECTS.get(kind)
    lines = settings_of(node, {name: entry for name, entry in entries.items() if entry.field != subject})
    head = f"{kind} {as_literal(getattr(node, subject))}" if subject and getattr(node, subject) else kind
    return block(head, lines) if lines else head


def body_of(body: ir.Body, indent: str) -> list[str]:
    if body.kind == "command" or body.kind == "code":
        return [f"{'run' if body.kind == 'command' else 'code'} {as_body(body.text.written, indent)}"]
    if body.kind == "call":
        return [f"{body.of} {as_literal(body.ref)}"]
    assert body.kind == "script"
    lines = [
        f"python {as_literal(body.python)}" if body.python != "python" else "",
        f"script {as_literal(body.script)}",
        f"args {as_body(body.args.written, indent)}" if body.args.written else "",
    ]
    return [line for line in lines if line]


def type_of(port: ir.Port) -> str:
    details = [f"{as_name(column.name)}: {column.type}" for column in port.columns or ()]
    details += map(as_literal, port.limits.options if port.limits else ())
    details += [as_literal(port.plugin.ref)] if port.plugin else []
    return type_name(port) + (f"({', '.join(details)})" if details else "")


def attributes_of(port: ir.Port, *more: str) -> str:
    found = [*more, *settings_of(port.limits or ir.Limits(), settings.LIMITS.get(port.kind, {}))]
    found += [line for line in settings_of(port, settings.PORT) if line != f"name {as_literal(port.id)}"]
    if port.switch:
        found += [f"on {as_literal(port.switch[0])}", f"off {as_literal(port.switch[1])}"]
    if port.plugin:
        found += [f"fields {as_body(port.plugin.fields, '')}"]
    return f" [{', '.join(found)}]" if found else ""


def declared(port: ir.Port, is_output: bool = False) -> str:
    """Writes the declaration of a root, an output, or an input that no edge feeds."""
    path, value = as_literal(port.path) if port.path else "", "" if port.value is None else as_literal(port.value)
    if is_output or port.kind not in ir.VALUE_KINDS:
        main, other = escaped(path), value and f"value {value}"
    else:
        main, other = value, path and f"path {path}"
    return f"{as_name(port.id)}: {type_of(port)}{main and f' = {main}'}{attributes_of(port, *filter(None, [other]))}"


def dotted(*steps: str | None) -> str:
    return ".".join(as_name(step) for step in steps if step is not None)


def gate_of(edge: ir.Edge) -> str:
    condition = edge.condition
    if condition is None:
        return f"when {dotted(edge.source)} ran"
    words = ["when", dotted(condition.source, condition.output, *(condition.key.split(".") if condition.key else ()))]
    if condition.ref:
        words += ["passes", as_literal(condition.ref)]
    elif condition.op != "truthy":
        words.append(SIGNS[condition.op])
        if condition.op != "exists":
            value = json.loads(condition.value)
            words.append(as_literal(value) if _is_plain(value) else f"json {as_body(condition.value, '')}")
    return " ".join(words + (["via", dotted(edge.source)] if edge.source != condition.source else []))


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else not isinstance(value, dict) and value == value
