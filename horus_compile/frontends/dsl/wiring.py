"""Arguments, `after` and `when`: the inputs of one declaration, and the edges into it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from horus_compile import ir
from horus_compile.frontends.dsl import ports, syntax
from horus_compile.frontends.dsl.conditions import lower_when
from horus_compile.frontends.dsl.literals import as_name, text_in
from horus_compile.frontends.dsl.ports import identifier, lower_port
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.symbols import Symbols
from horus_compile.frontends.dsl.syntax import Collection, Declaration, Mistake, Token, When
from horus_compile.ir.nodes import replace

LISTS = ("list", "multichoice")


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
        self.unread: set[str] = set()  # the inputs that stand in for arguments with mistakes
        self.lists: set[str] = set()  # the inputs that hold a list param
        self._origins: dict[str, object] = {}
        nodes = self._arguments()
        self.collections = [node for node in nodes if isinstance(node, Collection)]
        self.sources: dict[int, ir.Port] = {}  # of the collections that are arguments, by their items' positions
        for node in nodes:
            with reader:
                if not isinstance(node, Collection):
                    self._argument(node)
                elif source := self._as_argument(node, self.collections):
                    self.sources[node.item.start] = self._argument(source, iterated=True)

    def _arguments(self) -> list[syntax.Port | Collection]:
        """Names the arguments. A collection whose name is taken uses its full one, as in `map b(x in a.out) -> out`."""
        nodes = arguments_of(self.decl, self.symbols)
        collections = [node for node in nodes if isinstance(node, Collection)]
        if not collections:
            return nodes
        inputs = [self._as_argument(node, collections) if isinstance(node, Collection) else node for node in nodes]
        named = {(port.name, port.reference) for port in (*inputs, *self.decl.outputs) if port}
        uses = Counter(name for name, _ in named)
        uses.update(node.item for node in collections)

        def unclashing(node: Collection) -> Collection:
            port = self._as_argument(node, collections)
            if not port or not port.is_mention or uses[port.name] == 1:
                return node
            return node._replace(source=_renamed(port, full_name(port)))

        return [unclashing(node) if isinstance(node, Collection) else node for node in nodes]

    def _as_argument(self, node: Collection, collections: list[Collection]) -> syntax.Port | None:
        """The source of a collection, if that is an argument like any other."""
        source = node.source
        if not isinstance(source, syntax.Port) or self.symbols.rows_named(source):
            return None
        return None if self.symbols.is_column(source, takewhile(lambda one: one is not node, collections)) else source

    def unnamed_input(self, node: syntax.Port, name: str, iterated: bool) -> ir.Port:
        """Adds an input that only serves a collection. Its `name` has a dot, so no body can use it."""
        port = self._argument(_renamed(node, name), iterated)
        self.inputs[port.id] = replace(port, tracked=False)
        return port

    def _argument(self, node: syntax.Port, iterated: bool = False) -> ir.Port:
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
                port = self._referring(name, node, node.reference, iterated)
            else:
                port = self._own(name, node, literal, iterated)
        if port is None:
            self.unread.add(name)
            port = replace(ports.stand_in(self.reader, node.name, "json" if iterated else "string"), id=name)
        self.inputs[name], self._origins[name] = port, node[1:]
        return port

    def _referring(self, name: str, node: syntax.Port, path: syntax.Path, iterated: bool) -> ir.Port | None:
        span, head = self.reader.span(node.name), text_in(path[0])
        if len(path) == 1:
            source, output, origin = None, head, self.symbols.root(path[0], self.name)
        else:
            source, output = head, ".".join(map(text_in, path[1:]))
            if head in self.symbols.rows:
                self.symbols.used_rows.add(head)
                hint = f"write `ITEM in {head}`, and `${{ITEM.{output}}}` in the body"
                raise Mistake(path[0], f"`{head}` stands for rows, which have columns and no outputs", hint)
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
        if not source and origin.kind in LISTS:
            self.lists.add(name)
        return ir.Port(name, _taken_as(origin.kind, iterated), name, plugin=origin.plugin, span=span)

    def _own(self, name: str, node: syntax.Port, literal: syntax.Value | None, iterated: bool) -> ir.Port:
        """Lowers an argument that is written in place. It becomes a root if a file or an edge is needed for it."""
        if node.type or literal is None:
            port = lower_port(self.reader, node, "argument")
        elif inlet := self.inlets.get(name):
            blank = replace(inlet, path="", pattern=(), in_run_directory=False, span=self.reader.span(node.name))
            port = (ports.with_value if inlet.kind in ir.VALUE_KINDS else ports.with_path)(blank, literal)
        else:
            port = lower_port(self.reader, ports.typed_by_value(node, literal), "argument")
        if port.kind in LISTS:
            self.lists.add(name)
        if not port.path and port.value is None:
            raise Mistake(node.name, f"the argument `{name}` comes from nowhere", f"write `{name}`, or give it a `=`")
        # Inlining moves the path of an input with no edge under the sub-workflow's id, and leaves a root's alone.
        moves = self.symbols.in_sub and not port.in_run_directory
        if port.path and self.decl.keyword != "sub" and not moves:
            return port
        self.roots.append(root := replace(port, id=f"{self.name}.{name}"))
        self.edges.append(ir.Edge(None, self.name, root.id, name, gates=False, span=port.span, input_span=port.span))
        return replace(port, kind=_taken_as(port.kind, iterated), path=name, pattern=())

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


def arguments_of(decl: Declaration, symbols: Symbols) -> list[syntax.Port | Collection]:
    """A declaration's arguments, with the bare name of a map or of `rows` spelled out as `NAME in NAME`."""

    def spelled_out(node: syntax.Port | Collection) -> syntax.Port | Collection:
        if isinstance(node, Collection) or node.type or not node.reference:
            return node
        source = syntax.mention(node.reference)
        return Collection(node.name, source, []) if symbols.rows_named(source) else node

    return [*map(spelled_out, decl.arguments)]


def full_name(node: syntax.Port) -> str:
    full = ".".join(map(text_in, node.reference or ()))
    return full if "." in full else f"input.{full}"


def _renamed(node: syntax.Port, name: str) -> syntax.Port:
    return node._replace(name=node.name.saying(as_name(name)))


def _taken_as(kind: ir.Kind, iterated: bool) -> ir.Kind:
    return "json" if iterated and kind in LISTS else kind
