"""Arguments, `after` and `when`: the inputs of one job, and the edges into it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from horus_compile import ir
from horus_compile.diagnostics import listed, suggest
from horus_compile.frontends.dsl import syntax
from horus_compile.frontends.dsl.literals import text_in, value_in
from horus_compile.frontends.dsl.ports import identifier, json_in, literal_of, lower_port, stand_in, typed_by_value
from horus_compile.frontends.dsl.reader import Reader
from horus_compile.frontends.dsl.syntax import Collection, Job, List, Mistake, Token, When
from horus_compile.ir.nodes import replace
from horus_compile.ir.workflow import Operator

OPERATORS: dict[str, Operator] = {
    "": "truthy", "exists": "exists", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
    "in": "in", "not in": "not_in", "contains": "contains",
}  # fmt: skip


@dataclass
class Offers:
    """What the arguments in one workflow can refer to. None stands for a port whose type is a mistake."""

    in_sub: bool = False
    roots: dict[str, ir.Port | None] = field(default_factory=dict)
    outputs: dict[str, dict[str, ir.Port | None]] = field(default_factory=dict)


class Wiring:
    def __init__(self, reader: Reader, offers: Offers, job: Job, name: str, inlets: Iterable[ir.Port] = ()) -> None:
        self.reader, self.offers, self.job, self.name = reader, offers, job, name
        self.inlets = {port.id: port for port in inlets}
        self.inputs: dict[str, ir.Port] = {}
        self.edges: list[ir.Edge] = []
        self.roots: list[ir.Port] = []  # that its literal arguments become
        self.collections: list[tuple[Collection, ir.Port]] = []
        self._origins: dict[str, object] = {}
        for node in self._arguments():
            with reader:
                if isinstance(node, Collection):
                    self.collections.append((node, self._argument(node.port, node)))
                else:
                    self._argument(node)

    def _arguments(self) -> list[syntax.Port | Collection]:
        """A collection whose own name is taken goes by its full name: `map b(x in a.out) -> out` must just work."""
        nodes = self.job.arguments
        collections = [node for node in nodes if isinstance(node, Collection)]
        if not collections:
            return nodes
        ports = [node.port if isinstance(node, Collection) else node for node in nodes]
        uses = Counter(name for name, _ in {(port.name, port.reference) for port in (*ports, *self.job.outputs)})
        uses.update(node.item for node in collections)

        def unclashing(node: Collection) -> Collection:
            if not node.port.is_mention or uses[node.port.name] == 1:
                return node
            full = ".".join(step.strip("`") for step in node.port.reference or ())
            name = node.port.name.saying(f"`{full}`" if "." in full else f"`input.{full}`")
            return node._replace(port=node.port._replace(name=name))

        return [unclashing(node) if isinstance(node, Collection) else node for node in nodes]

    def _argument(self, node: syntax.Port, collection: Collection | None = None) -> ir.Port:
        name = identifier(node.name)
        if name in self.inputs:  # a collection may be passed whole as well, or be crossed with itself
            if node[1:] != self._origins[name]:
                message = f"two arguments of `{self.name}` are called `{name}`"
                raise Mistake(node.name, message, "give one a name of its own: `other = task.output`")
            return self.inputs[name]
        if node.type is None and any(output.name == node.name for output in self.job.outputs):
            message = f"an argument and an output of `{self.name}` are both called `{name}`"
            self.reader.note(node.name, message, f"rename one: `other = {'.'.join(node.reference or ['...'])}`")
        port = None
        with self.reader:
            literal = literal_of(node)
            if node.reference and literal is None:
                port = self._referring(name, node, node.reference, collection is not None)
            else:
                port = self._own(name, node, literal, collection is not None)
        if port is None:
            globbed = collection and any(option == "glob" for option, _ in collection.options)
            kind: ir.Kind = "folder" if globbed else "json" if collection else "string"
            port = replace(stand_in(self.reader, node.name, kind), id=name)
        self.inputs[name], self._origins[name] = port, node[1:]
        return port

    def _referring(self, name: str, node: syntax.Port, path: syntax.Path, iterated: bool) -> ir.Port | None:
        span, head = self.reader.span(node.name), text_in(path[0])
        if len(path) == 1:
            source, output, origin = None, head, self._root(path[0])
        else:
            source, output = head, ".".join(map(text_in, path[1:]))
            if head in self.offers.roots and head not in self.offers.outputs:
                hint = f"pass `{head}` whole; a body can name its fields"
                raise Mistake(path[0], f"`{head}` is not a task, so it has no output `{output}`", hint)
            origin = self.offers.outputs.get(head, {}).get(output)
        if origin or (source and output not in self.offers.outputs.get(source, ())):  # a pass explains the latter
            at, end = self.reader.span(path[0]), span if node.is_mention else self.reader.span(path[-1])
            self.edges.append(
                ir.Edge(source, self.name, output, name, gates=bool(source), span=at, output_span=end, input_span=span)
            )
        if node.type:
            return lower_port(self.reader, node, "argument", name)
        return origin and ir.Port(name, _taken_as(origin.kind, iterated), name, plugin=origin.plugin, span=span)

    def _root(self, token: Token) -> ir.Port | None:
        name, (roots, outputs) = text_in(token), (self.offers.roots, self.offers.outputs)
        if name in roots:
            return roots[name]
        if name in outputs:
            choices = listed(f"{name}.{output}" for output in outputs[name])
            hint = f"name its output: {choices}" if choices else f"to wait for it, write the setting `after {name}`"
            raise Mistake(token, f"`{name}` is a task, not an input or a param", hint)
        made = [f"{task}.{name}" for task, ports in outputs.items() if name in ports and task != self.name]
        hint = f"did you mean `{made[0]}`?" if made else suggest(name, roots)
        raise Mistake(token, f"there is no input or param `{name}`", hint or f'declare it: input {name}: file = "..."')

    def _own(self, name: str, node: syntax.Port, literal: syntax.Value | None, iterated: bool) -> ir.Port:
        """An argument that is written in place. A value needs a file, and a sub-workflow an edge: a root gives both."""
        inlet = self.inlets.get(name)
        if node.type is None and literal is not None:
            if inlet and inlet.kind not in ir.VALUE_KINDS:
                kind = "file" if inlet.plugin else inlet.kind
                node = node._replace(type=syntax.Type(node.name.saying(kind), []))
            else:
                node = typed_by_value(node, literal)
        port = lower_port(self.reader, node, "argument")
        if not port.path and port.value is None:
            raise Mistake(node.name, f"the argument `{name}` comes from nowhere", f"write `{name}`, or give it a `=`")
        # Inlining moves the path of an input with no edge under the sub-workflow's id, and leaves a root's alone.
        moves = self.offers.in_sub and not port.in_run_directory
        if port.path and self.job.keyword != "sub" and not moves:
            return port
        self.roots.append(root := replace(port, id=f"{self.name}.{name}"))
        self.edges.append(ir.Edge(None, self.name, root.id, name, gates=False, span=port.span, input_span=port.span))
        return replace(port, kind=_taken_as(port.kind, iterated), path=name)

    def wait_for(self, tasks: Iterable[Token], whens: list[When]) -> None:
        """Adds the edges that carry nothing. Where there is a `when`, only those lines decide whether the job runs."""
        for token in tasks:
            with self.reader:
                self.edges.append(ir.Edge(identifier(token), self.name, span=self.reader.span(token)))
        if whens:
            self.edges = [replace(edge, gates=False) for edge in self.edges]
        for when in whens:
            with self.reader:
                self._gate(*self._condition(when), when.path[0])

    def _gate(self, source: str | None, condition: ir.Condition | None, at: Token) -> None:
        if source is None and condition:
            self.edges.append(ir.Edge(None, self.name, condition.output, condition=condition, span=condition.span))
            return
        # An edge that is there already serves. From a sub-workflow, it also says which inner task is meant.
        free = [index for index, edge in enumerate(self.edges) if edge.source == source and not edge.gates]
        free.sort(key=lambda index: not condition or self.edges[index].output != condition.output)
        if free:
            self.edges[free[0]] = replace(self.edges[free[0]], gates=True, condition=condition)
        else:
            self.edges.append(ir.Edge(source, self.name, condition=condition, span=self.reader.span(at)))

    def _condition(self, when: When) -> tuple[str | None, ir.Condition | None]:
        first, steps, test = when.path[0], [*map(text_in, when.path)], when.test
        if test[:1] == ["ran"]:
            if len(steps) > 1 or when.via:
                raise Mistake(first, "`ran` follows the name of a task alone", f"write `when {first} ran`")
            return identifier(first), None
        source: str | None = None
        if len(steps) > 1 and (steps[0] in self.offers.outputs or steps[0] not in self.offers.roots):
            source = steps.pop(0)
        elif self._root(first) is None:
            return None, None
        keys = steps[1:]
        facts: dict[str, Any] = {"key": ".".join(keys) if keys else None}
        if test[:1] == ["passes"]:
            if keys:
                raise Mistake(when.path[-1], "a function is given the whole output, not one key of it")
            facts["ref"] = text_in(test[1])
        else:
            size = 2 if test[:1] == ["not"] else 1
            facts["op"] = OPERATORS[" ".join(test[:size])]
            if operand := test[size:]:
                value = json_in(operand[1], text_in(operand[1])) if len(operand) == 2 else _operand(operand[0])
                facts["value"] = json.dumps(value)
        condition = ir.Condition(source, steps[0], span=self.reader.span(first), **facts)
        return identifier(when.via) if when.via else source, condition

    def overs(self, numbered: bool) -> tuple[tuple[ir.Over, ...], tuple[ir.Over, ...]]:
        """The first collection with those zipped to it, and those that are crossed with them."""
        zipped: list[ir.Over] = []
        crossed: list[ir.Over] = []
        for node, port in self.collections:
            if zipped and node.joiner is None:
                hint = "in place of the `,` write `zip` to pair their items, or `cross` for every combination"
                self.reader.note(node.item, f"map `{self.name}` has a second collection", hint)
            elif crossed and node.joiner == "zip":
                self.reader.note(node.item, "`zip` pairs with the first collection", "write it before any `cross`")
            with self.reader:
                options = _options(node)
                key = options.get("by", "name" if port.kind in ("folder", "custom") and not numbered else None)
                over = ir.Over(
                    port.id, identifier(node.item), key, options.get("glob"), span=self.reader.span(node.item)
                )
                (crossed if node.joiner == "cross" else zipped).append(over)
        return tuple(zipped), tuple(crossed)


def _taken_as(kind: ir.Kind, iterated: bool) -> ir.Kind:
    return "json" if iterated and kind in ("list", "multichoice") else kind


def _options(node: Collection) -> dict[str, str]:
    readers: dict[str, Callable[[Any], str]] = {"by": lambda path: ".".join(map(text_in, path)), "glob": text_in}
    options: dict[str, str] = {}
    for option, value in node.options:
        if option in options:
            raise Mistake(option, f"`{option}` is written twice for `{node.item}`")
        options[option] = readers[option](value)
        if not options[option]:
            raise Mistake(option, f"what follows `{option}` cannot be empty")
    return options


def _operand(node: syntax.Value) -> object:
    if isinstance(node, List):
        return [*map(_operand, node.elements)]
    return None if node == "null" else value_in(node)
