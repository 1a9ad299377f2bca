"""Arguments, `after` and `when`: the inputs of one declaration, and the edges into it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from horus_compile import ir
from horus_compile.frontends.dsl import ports, syntax
from horus_compile.frontends.dsl.conditions import lower_when
from horus_compile.frontends.dsl.literals import text_in
from horus_compile.frontends.dsl.ports import identifier, lower_port
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.symbols import Symbols
from horus_compile.frontends.dsl.syntax import Collection, Declaration, Mistake, Token, When
from horus_compile.ir.nodes import replace


class Wiring:
    """Builds the inputs of one declaration and the edges into it. For a sub-workflow, `inlets` are its roots."""

    def __init__(
        self, reader: Reader, symbols: Symbols, decl: Declaration, name: str, inlets: Iterable[ir.Port] = ()
    ) -> None:
        self.reader, self.symbols, self.decl, self.name = reader, symbols, decl, name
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
        """Names the arguments. A collection whose name is taken uses its full one, as in `map b(x in a.out) -> out`."""
        nodes = self.decl.arguments
        collections = [node for node in nodes if isinstance(node, Collection)]
        if not collections:
            return nodes
        inputs = [node.port if isinstance(node, Collection) else node for node in nodes]
        uses = Counter(name for name, _ in {(port.name, port.reference) for port in (*inputs, *self.decl.outputs)})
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
        if node.type is None and any(output.name == node.name for output in self.decl.outputs):
            message = f"an argument and an output of `{self.name}` are both called `{name}`"
            self.reader.note(node.name, message, f"rename one: `other = {'.'.join(node.reference or ['...'])}`")
        port = None
        with self.reader:
            literal = ports.literal_of(node)
            if node.reference and literal is None:
                port = self._referring(name, node, node.reference, collection is not None)
            else:
                port = self._own(name, node, literal, collection is not None)
        if port is None:
            globbed = collection and any(option == "glob" for option, _ in collection.options)
            kind: ir.Kind = "folder" if globbed else "json" if collection else "string"
            port = replace(ports.stand_in(self.reader, node.name, kind), id=name)
        self.inputs[name], self._origins[name] = port, node[1:]
        return port

    def _referring(self, name: str, node: syntax.Port, path: syntax.Path, iterated: bool) -> ir.Port | None:
        span, head = self.reader.span(node.name), text_in(path[0])
        if len(path) == 1:
            source, output, origin = None, head, self.symbols.root(path[0], self.name)
        else:
            source, output = head, ".".join(map(text_in, path[1:]))
            if head in self.symbols.roots and head not in self.symbols.outputs:
                hint = f"pass `{head}` whole; a body can name its fields"
                raise Mistake(path[0], f"`{head}` is not a task, so it has no output `{output}`", hint)
            origin = self.symbols.outputs.get(head, {}).get(output)
        if origin or (source and output not in self.symbols.outputs.get(source, ())):  # a pass explains the latter
            at, end = self.reader.span(path[0]), span if node.is_mention else self.reader.span(path[-1])
            self.edges.append(
                ir.Edge(source, self.name, output, name, gates=bool(source), span=at, output_span=end, input_span=span)
            )
        typed = node.type and lower_port(self.reader, node, "argument", name)
        taker = typed or self.inlets.get(name)
        if origin and taker and taker.switch not in (None, origin.switch):
            message = f"the `on` and `off` of `{name}` would be ignored: it takes the value of `{output}` as it stands"
            self.reader.note(node.name, message, f"give `{output}` the same `on` and `off`")
        if typed or not origin:
            return typed
        return ir.Port(name, _taken_as(origin.kind, iterated), name, plugin=origin.plugin, span=span)

    def _own(self, name: str, node: syntax.Port, literal: syntax.Value | None, iterated: bool) -> ir.Port:
        """Lowers an argument that is written in place. It becomes a root if a file or an edge is needed for it."""
        if node.type or literal is None:
            port = lower_port(self.reader, node, "argument")
        elif inlet := self.inlets.get(name):
            blank = replace(inlet, path="", in_run_directory=False, span=self.reader.span(node.name))
            port = (ports.with_value if inlet.kind in ir.VALUE_KINDS else ports.with_path)(blank, literal)
        else:
            port = lower_port(self.reader, ports.typed_by_value(node, literal), "argument")
        if not port.path and port.value is None:
            raise Mistake(node.name, f"the argument `{name}` comes from nowhere", f"write `{name}`, or give it a `=`")
        # Inlining moves the path of an input with no edge under the sub-workflow's id, and leaves a root's alone.
        moves = self.symbols.in_sub and not port.in_run_directory
        if port.path and self.decl.keyword != "sub" and not moves:
            return port
        self.roots.append(root := replace(port, id=f"{self.name}.{name}"))
        self.edges.append(ir.Edge(None, self.name, root.id, name, gates=False, span=port.span, input_span=port.span))
        return replace(port, kind=_taken_as(port.kind, iterated), path=name)

    def wait_for(self, tasks: Iterable[Token], whens: list[When]) -> None:
        """Adds the edges that carry nothing. Where there is a `when`, only those lines decide whether the task runs."""
        for token in tasks:
            with self.reader:
                self.edges.append(ir.Edge(identifier(token), self.name, span=self.reader.span(token)))
        if whens:
            self.edges = [replace(edge, gates=False) for edge in self.edges]
        for when in whens:
            with self.reader:
                self._gate(*lower_when(self.reader, self.symbols, when, self.name), when.path[0])

    def _gate(self, source: str | None, condition: ir.Condition | None, at: Token) -> None:
        if source is None:
            if condition:
                self.edges.append(ir.Edge(None, self.name, condition.output, condition=condition, span=condition.span))
            return
        # An edge that is there already serves. From a sub-workflow, it also says which inner task is meant.
        free = [index for index, edge in enumerate(self.edges) if edge.source == source and not edge.gates]
        free.sort(key=lambda index: not condition or self.edges[index].output != condition.output)
        if free:
            self.edges[free[0]] = replace(self.edges[free[0]], gates=True, condition=condition)
        else:
            self.edges.append(ir.Edge(source, self.name, condition=condition, span=self.reader.span(at)))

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
    options: dict[str, str] = {}
    for option, value in node.options:
        if option in options:
            raise Mistake(option, f"`{option}` is written twice for `{node.item}`")
        options[option] = ".".join(map(text_in, value)) if option == "by" else text_in(value)
        if not options[option]:
            raise Mistake(option, f"what follows `{option}` cannot be empty")
    return options
