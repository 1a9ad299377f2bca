"""From the text of a `.horus` file to the IR."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Refused, Source, Span
from horus_compile.frontends.dsl import settings, syntax
from horus_compile.frontends.dsl.includes import Includes
from horus_compile.frontends.dsl.parsing import Parsed, parse
from horus_compile.frontends.dsl.ports import identifier, in_slots, lower_port, path_parts, stand_in
from horus_compile.frontends.dsl.secrets import mask_secrets
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.symbols import Symbols
from horus_compile.frontends.dsl.syntax import Declaration, Mistake, Root, Rows, Setting, Statement, first_token, named
from horus_compile.frontends.dsl.tasks import Presets, lower_task, read_block
from horus_compile.frontends.dsl.wiring import Wiring, arguments_of
from horus_compile.frontends.named_code import with_code
from horus_compile.frontends.task_settings import HOST_HINT, is_host_name
from horus_compile.ir.nodes import replace
from horus_compile.passes.edges import as_offered
from horus_compile.passes.inline import offered_ports
from horus_compile.passes.values import standing_value
from horus_compile.runtime.disk.names import hashed_name, is_safe

DEEPEST_SUB = 10
DECLARATIONS = (*syntax.DECLARATIONS, *syntax.BLOCKS)


def _run_directory(setting: Setting) -> str:
    path = settings.filled(setting)
    path_parts(first_token(setting.values[0]))  # refuses a placeholder that is not closed
    return path


WORKFLOW = settings.WORKFLOW | settings.table(run_directory=_run_directory)


def read(source: Source, imports: bool = True, parsed: Parsed | None = None) -> tuple[ir.Workflow, list[Diagnostic]]:
    """Reads a document. Without `imports` the user's code is neither run nor checked, so it cannot be compiled."""
    includes = Includes(source)
    reader = Reader(source, [], Path(includes.folder).resolve() if imports else None)
    statements = (parsed or parse(source)).statements
    if not statements:
        raise Refused.because("the document is empty", "`horus init` writes a workflow to start from", Span(source))
    workflow = Scope(includes, (reader,), Presets([], {}), ()).lower_file(statements)
    workflow = replace(workflow, sources=tuple(includes.files))
    workflow, problems = with_code(workflow, reader.folder) if reader.folder else (workflow, [])
    return workflow, reader.problems + problems


def default_path(within: tuple[str, ...], task: str, output: str) -> str:
    """The path of an output that states none. It steps out of the folder that inlining adds for a sub-workflow."""
    steps = [name if is_safe(name) else hashed_name(name) for name in (*within, task, output)]
    return "../" * len(within) + "/".join(["horus-out", *steps])


class Scope:
    """A workflow or a sub-workflow.

    `readers` are those of the files that lead to it, its own last. `within` are the ids of the subs around it.
    """

    def __init__(
        self, includes: Includes, readers: tuple[Reader, ...], presets: Presets, within: tuple[str, ...]
    ) -> None:
        self.includes, self.readers, self.reader, self.within = includes, readers, readers[-1], within
        self.presets = Presets(list(presets.defaults), dict(presets.named))
        self.symbols = Symbols(in_sub=bool(within))
        self.roots: list[ir.Port] = []
        self.unread: set[str] = set()
        self.capacity: dict[str, ir.Resources] = {}
        self._declared: set[str] = set()

    def lower_file(self, statements: list[Statement]) -> ir.Workflow:
        reader, name = self.reader, ""
        mask_secrets(reader.source, statements)
        headers = named(statements, "workflow")
        if statements and statements[0] not in headers[:1]:
            first = statements[0]
            if isinstance(first, Setting) and not headers and first.name not in (*DECLARATIONS, *settings.WORKFLOW):
                reader.note(first, f"`{first.name}` is not a keyword", "did you mean `workflow`?")
                statements = statements[1:]
            else:
                reader.note(first, "a document starts with `workflow NAME`")
        for header in headers:
            with reader:
                if header is not headers[0] or header.block is not None:
                    raise Mistake(header.name, "`workflow NAME` stands once, on a line of its own, with no block")
                name = settings.word(header)
        workflow = self.lower([one for one in statements if first_token(one) != "workflow"])
        return replace(workflow, name=name, span=Span(reader.source, 1))

    def lower(self, statements: list[Statement]) -> ir.Workflow:
        """Lowers the workflow. All names and outputs are collected first, since declarations come in any order."""
        reader = self.reader
        found = self._read_top_level(statements)
        declared: list[tuple[Declaration, str, tuple[ir.Port, ...] | ir.SubWorkflow]] = []
        for decl in statements:
            if isinstance(decl, Declaration):
                with reader:
                    name = identifier(decl.name)
                    declared.append((decl, name, (self._child if decl.keyword == "sub" else self._outputs)(decl, name)))
        tasks, children, edges = [], [], []
        for decl, name, made in declared:
            if isinstance(made, ir.SubWorkflow):
                wiring = self._feed(decl, made)
                children.append(made)
            else:
                wiring = Wiring(reader, self.symbols, decl, name)
                tasks.append(self._with_class(lower_task(reader, wiring, made, self.presets), wiring))
            edges += wiring.edges
            self.roots += wiring.roots
        self._check_rows()
        return ir.Workflow(
            "",
            tuple(tasks),
            tuple(edges),
            tuple(self.roots),
            tuple(children),
            capacity=tuple(self.capacity.items()),
            unread=frozenset(self.unread),
            **found,
        )

    def _read_top_level(self, statements: list[Statement]) -> dict[str, Any]:
        """Notes the roots, maps, `rows` and shared settings, and returns the settings of the workflow itself."""
        reader = self.reader
        plain = []
        for statement in statements:
            with reader:
                if isinstance(statement, Root):
                    self._root(statement)
                elif isinstance(statement, Declaration) and statement.keyword == "map":
                    self.symbols.maps.add(statement.name.strip("`"))
                elif isinstance(statement, Rows):
                    self._rows(statement)
                elif isinstance(statement, syntax.When):
                    raise Mistake(statement.keyword, "`when` belongs in the block of a task, or of a `sub`")
                elif isinstance(statement, Setting) and statement.name == "rows":
                    raise Mistake(statement.name, "`rows` needs a name", "write rows NAME = COLLECTION")
                elif isinstance(statement, Setting) and statement.name in syntax.BLOCKS:
                    self._shared_settings(statement)
                elif isinstance(statement, Setting):
                    plain.append(statement)
        return reader.settings(plain, WORKFLOW, "a workflow", (*DECLARATIONS, "workflow"))

    def _root(self, root: Root) -> None:
        name = identifier(root.port.name)
        self.symbols.roots.setdefault(name, None)
        self.unread.add(name)
        port = lower_port(self.reader, root.port, "input" if root.keyword == "input" else "param")
        self.unread.remove(name)
        self.roots.append(port)
        self.symbols.roots[name] = self.symbols.roots[name] or port

    def _rows(self, rows: Rows) -> None:
        if (first := self.symbols.rows.setdefault(identifier(rows.name), rows)) is not rows:
            hint = f"the first is on line {first.name.line}; rename one"
            raise Mistake(rows.name, f"two `rows` are called `{rows.name}`", hint)

    def _check_rows(self) -> None:
        symbols, is_sound = self.symbols, not self.reader.problems
        for name, rows in symbols.rows.items():
            if name in symbols.roots or name in symbols.outputs:
                other = "a task" if name in symbols.outputs else "an input or a param"
                self.reader.note(rows.name, f"`{name}` is the name of `rows`, and of {other}", "rename one")
            elif name not in symbols.used_rows and is_sound:  # another mistake may be what hides their use
                hint = f"write `ITEM in {name}` in a map or a task, or remove them"
                self.reader.note(rows.name, f"nothing uses the rows `{name}`", hint)

    def _shared_settings(self, setting: Setting) -> None:
        """Reads a `defaults`, a `preset` or a `capacity`."""
        keyword, block = setting.name, setting.block
        if block is None or (keyword == "defaults" and setting.values):
            form = {"defaults": "", "preset": " NAME", "capacity": ' "HOST"'}[keyword]
            raise Mistake(keyword, f"`{keyword}` takes a block of settings", f"write {keyword}{form} {{ cpus 4 }}")
        name = "" if keyword == "defaults" else settings.word(setting)
        owner = f"{keyword} `{name}`" if name else f"`{keyword}`"
        if owner in self._declared:
            raise Mistake(keyword, f"{owner} is declared twice")
        self._declared.add(owner)
        if keyword == "capacity":
            if (host := name.removeprefix("local://")) in self.capacity:
                raise Mistake(keyword, f"{owner} is declared twice")
            self.capacity[host] = ir.Resources(**self.reader.settings(block, settings.CAPACITY, owner))
            if not is_host_name(host):
                raise Mistake(setting.values[0], f"no machine can be called `{name}`", HOST_HINT)
        elif keyword == "preset":
            self.presets.named[name] = read_block(self.reader, block, "preset", owner)
        else:
            self.presets.defaults.append(read_block(self.reader, block, "preset", owner))

    def _outputs(self, decl: Declaration, name: str) -> tuple[ir.Port, ...]:
        offered: dict[str, ir.Port | None] = {}
        ports = []
        is_map = decl.keyword == "map"
        items = [one.item.strip("`") for one in arguments_of(decl, self.symbols) if isinstance(one, syntax.Collection)]
        for node in decl.outputs:
            port = None
            with self.reader:
                default = default_path(self.within, name, identifier(node.name))
                lowered = lower_port(self.reader, node, "output", default)
                port = in_slots(lowered, node, items, default) if is_map else lowered
            ports.append(port or stand_in(self.reader, node.name, "folder"))
            offered.setdefault(ports[-1].id, port and as_offered(port, is_map))
            if is_map and not port:
                self.unread.add(name)
        self.symbols.outputs.setdefault(name, offered)
        return tuple(ports)

    def _with_class(self, task: ir.Task, wiring: Wiring) -> ir.Task:
        """Checks a typed task's class against its ports, and against the values that they will have."""
        if task.body.kind != "call" or task.body.of != "typed" or not self.reader.folder:
            return task
        from horus_compile.frontends.taskmaestro.file_task import with_typed_body

        roots = {root.id: root for root in (*self.roots, *wiring.roots)}
        fed = {edge.input: standing_value(roots[edge.output or ""]) for edge in wiring.edges if not edge.source}
        valued = replace(task, inputs=tuple(replace(port, value=fed.get(port.id, port.value)) for port in task.inputs))
        checked, problems = with_typed_body(valued, task.body.ref, task.body.span, self.reader.folder)
        self.reader.problems.extend(problems)
        return replace(checked, inputs=task.inputs)

    def _child(self, decl: Declaration, name: str) -> ir.SubWorkflow:
        self.unread.add(name)
        if len(self.within) >= DEEPEST_SUB:
            raise Mistake(decl.name, f"sub-workflows are nested deeper than the limit of {DEEPEST_SUB}")
        if decl.outputs:
            self.reader.note(decl.outputs[0], "a `sub` declares no outputs", "it offers those that it does not use")
        inner = [one for one in decl.block if first_token(one) not in (*settings.SUB, "when")]
        found = self._sub_settings(decl)
        within = (*self.within, name)
        if sources := named(decl.block, "from"):
            if inner:
                self.reader.note(inner[0], "a `sub` that comes from a file holds no declarations of its own")
            reader, statements = self.includes.read(sources[0], self.readers)
            workflow = Scope(self.includes, (*self.readers, reader), Presets([], {}), within).lower_file(statements)
        else:
            for one in named(inner, *settings.WORKFLOW, "capacity"):
                self.reader.note(one, f"`{one.name}` holds for a whole run", "write it outside the `sub`")
            scope = Scope(self.includes, self.readers, self.presets, within)
            scope.symbols.outside = self.symbols.outside.union(self.symbols.roots)
            workflow = scope.lower(inner)
        self.unread.remove(name)
        child = ir.SubWorkflow(name, workflow, found.get("port_overrides", ()), span=self.reader.span(decl.name))
        self.symbols.outputs.setdefault(name, dict(offered_ports(child)))
        return child

    def _sub_settings(self, decl: Declaration) -> dict[str, Any]:
        return self.reader.settings(named(decl.block, *settings.SUB), settings.SUB, "a `sub`")

    def _feed(self, decl: Declaration, child: ir.SubWorkflow) -> Wiring:
        renames = dict(child.port_overrides)
        inlets = [replace(root, id=renames.get(root.id, root.id)) for root in child.workflow.roots]
        wiring = Wiring(self.reader, self.symbols, decl, child.id, inlets)
        for node in wiring.collections:
            hint = "put a `map` inside it; to hand it the rows of a map, pass one of that map's outputs"
            self.reader.note(node.item, "a `sub` cannot go over a collection", hint)
        whens = [one for one in decl.block if isinstance(one, syntax.When)]
        wiring.wait_for(self._sub_settings(decl).get("after", ()), whens)
        # A task runs if any of its gates is open, so a `when` inside would overrule this one.
        if whens and (inner := _gate_on_a_root(child.workflow)):
            message = f"`{child.id}` cannot have a `when`, since `{inner.target}` in it has one on `{inner.output}`"
            self.reader.note(whens[0], message, "decide both in one task, whose output a `when` then reads")
        return wiring


def _gate_on_a_root(workflow: ir.Workflow) -> ir.Edge | None:
    own = (edge for edge in workflow.edges if edge.source is None and edge.gates)
    deeper = (_gate_on_a_root(child.workflow) for child in workflow.children)
    return next(own, None) or next(filter(None, deeper), None)
