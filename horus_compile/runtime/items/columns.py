"""The columns of each collection, and the way from a row to each of its cells.

The compiler asks here with no sheet at hand, so a sheet that declares no columns may have any. A run knows its header.
"""

from __future__ import annotations

import re

from ..disk.failure import Failure
from ..disk.names import column_name
from .bindings import is_path_field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Literal

    from horus_compile.ir import Clause, Map, Over, Port, Task

    Leaf = Literal["cell", "file", "path", "value", "key", "output"]
    Header = Callable[[Task, Over], Sequence[str] | None]

# The steps of a route that are no index into a row's `items`.
MEMBERS = -1  # each member of a group
AGREED = -2  # the value that the members of an earlier group share
CAPTURE = re.compile(r"\{(\w+)\}")
OUTPUT_TYPES = {"string": "str", "choice": "str", "number": "float", "boolean": "bool", "multichoice": "list"}


class NoColumn(Failure):
    def __init__(self, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.choices = list(choices)


class Column:
    """`route` leads from a row to the one that holds the cell, and `leaf` says where in that it lies.

    `type` is a sheet's type, an output's kind, `path` for a file or a folder, or `any`. An output has a `port`.
    """

    def __init__(
        self, name: str, type: str, leaf: Leaf, cell: str = "", output: tuple[Task, Port] | None = None
    ) -> None:
        self.name, self.type, self.leaf, self.cell, self.output = name, type, leaf, cell, output
        self.route: tuple[int, ...] = ()
        self.optional = False
        self.origin = "."  # the declared path of the sheet or folder that it comes from

    def changed(self, **fields: object) -> Column:
        other = object.__new__(Column)
        vars(other).update(vars(self), **fields)
        return other

    def behind(self, steps: Sequence[int], name: str = "") -> Column:
        """Only the outermost group gives a list. The members of any group inside must agree."""
        route = (*steps, *self.route)
        inner = (AGREED if step == MEMBERS else step for step in route[1:])
        return self.changed(name=name or self.name, route=(*route[:1], *inner))

    @property
    def is_list(self) -> bool:
        return MEMBERS in self.route

    @property
    def is_temp(self) -> bool:
        return bool(self.output and self.output[1].temp)


KEY = Column("key", "str", "key")


class Schema:
    """The columns of some rows: their `own`, and those of the rows that they are made of.

    Each of the `parents` has its step in a route, its item's name, and its schema.
    """

    def __init__(self, own: Sequence[Column] = (), parents: Sequence[tuple[int, str, Schema]] = ()) -> None:
        self.own, self.parents = {column.cell or column.name: column for column in own}, parents
        self.open = False  # it may have any other column too
        self.folds = False  # case and spacing do not count, as in a sheet
        self.sheet = ""  # the file that its own columns come from
        self.shared: set[str] = set()  # names on which its parents agree
        self.keys: tuple[str, ...] = ()  # the columns that make its key
        self.itself: Column | None = None  # what the bare name of its item stands for, unless that is the whole row
        self.grouped = False
        self.listed = False  # its rows are items, straight from a file, a folder or the document
        self._found: dict[str, list[Column]] = {}

    def changed(self, **fields: object) -> Schema:
        other = object.__new__(Schema)
        vars(other).update(vars(self), **fields, _found={})
        return other

    def _own(self, name: str) -> Column | None:
        cell = column_name(name) if self.folds else name
        found = self.own.get(cell) or (self.own.get(column_name(name)) if self.grouped else None)
        return found or (Column(name, "any", "cell", cell) if self.open and name != "key" else None)

    def candidates(self, name: str) -> list[Column]:
        """Each column that a name could mean. `ITEM.NAME` looks in one item alone."""
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def _search(self, name: str) -> list[Column]:
        schema = self
        steps: list[int] = []
        while True:
            if name in schema._found:
                return [column.behind(steps) for column in schema._found[name]]
            if own := schema._own(name):
                return [own.behind(steps)]
            alias, _, rest = name.partition(".")
            for step, item, parent in schema.parents:
                if rest and item == alias and (found := parent.candidates(rest) or [KEY] * (rest == "key")):
                    return [column.behind([*steps, step], name) for column in found]
            if len(schema.parents) != 1:
                break
            steps.append(schema.parents[0][0])
            schema = schema.parents[0][2]
        found = [c.behind([*steps, step]) for step, _, parent in schema.parents for c in parent.candidates(name)]
        # What a sheet of unknown header may bring yields to what is known to be there.
        found = [column for column in found if column.type != "any"] or found[: None if self.is_known() else 1]
        return found[:1] if column_name(name) in schema.shared else found

    def is_known(self) -> bool:
        return not any(schema.open for schema in self.ancestry())

    def ancestry(self) -> list[Schema]:
        """Itself and all that it is made of, each after its parents."""
        ordered: dict[int, Schema] = {}
        stack = [(self, False)]
        while stack:
            schema, expanded = stack.pop()
            if expanded:
                ordered[id(schema)] = schema
            elif id(schema) not in ordered:
                stack += [(schema, True), *((parent, False) for _, _, parent in reversed(schema.parents))]
        return list(ordered.values())

    def column(self, name: str) -> Column:
        """Raises NoColumn."""
        found = self.candidates(name) or [KEY] * (name == "key")
        if len(found) > 1:
            sides = [f"{item}.{name}" for item in self._bringers(name)]
            raise NoColumn(f"has the column `{name}` from several items; write `{'` or `'.join(sides)}`")
        if not found:
            sheets = dict.fromkeys(schema.sheet for schema in self.ancestry() if schema.sheet)
            names = [column.name for column in self.columns()]
            where = f" (its columns, from {' and '.join(sheets)}, are `{'`, `'.join(names)}`)" if sheets else ""
            raise NoColumn(f"has no column `{name}`{where}", [*names, "key"])
        return found[0]

    def _bringers(self, name: str) -> Iterator[str]:
        for _, item, parent in self.parents:
            count = len(parent.candidates(name))
            yield from parent._bringers(name) if count > 1 else [item] * count

    def columns(self) -> list[Column]:
        """All that are known, in the order in which they arose. One that several items bring is there for each."""
        names: dict[str, str] = {}
        for schema in self.ancestry():
            names |= {c.name.casefold(): c.name for c in schema.own.values() if c.name.casefold() not in names}
        columns = []
        for name in names.values():
            found = self.candidates(name)
            if len(found) > 1:
                found = [c for item in dict.fromkeys(self._bringers(name)) for c in self.candidates(f"{item}.{name}")]
            columns += found
        return columns

    def find(self, field: str) -> tuple[Column, str]:
        """The column that a body's field names, and what follows it: `list`, `commas`, `path...`, or a JSON field."""
        steps = field.split(".")
        for count in range(len(steps), 0, -1):
            name, rest = ".".join(steps[:count]), ".".join(steps[count:])
            found = self.candidates(name) or [KEY] * (name == "key")
            # A sheet of unknown header could have a column of any name, but the ending is more likely ours.
            guessed = count > 1 and found and found[0].type == "any" and not self.is_known()
            if not found or (guessed and (steps[count - 1] in ("list", "commas") or "path" in steps[1:count])):
                continue
            column = self.column(name)
            if column is KEY and self.grouped and not self.keys:  # all the rows are one group, which has no key
                column = KEY.behind([MEMBERS])
            if rest in ("list", "commas") and not column.is_list:
                raise NoColumn(f"has one `{name}`, and `.{rest}` is for the members of a group")
            has_path = column.output or column.type in ("file", "folder", "path")
            if rest in ("", "list", "commas") or (is_path_field(rest) and has_path) or column.type == "any":
                return column, rest
            raise NoColumn(f"has a column `{name}`, which has no field `{rest}`")
        return self.column(field), ""


def output_column(task: Task, port: Port) -> Column:
    whole = port.kind == "number" and port.limits and port.limits.whole
    return Column(port.id, "int" if whole else OUTPUT_TYPES.get(port.kind, port.kind), "output", output=(task, port))


def input_of(task: Task, name: str | None) -> Port | None:
    return next((port for port in task.inputs if port.id == name), None)


def maps_above(task_of: Callable[[str], Task], task: Task, known: Callable[[str], bool]) -> list[Task]:
    """The maps whose rows a task's come from and that are not `known`, each after those that it comes from."""
    ordered: dict[str, Task] = {}
    stack = [(task, False)]
    while stack:
        this, expanded = stack.pop()
        if expanded:
            ordered[this.id] = this
        elif this.id not in ordered:
            stack.append((this, True))
            stack += [(task_of(name), False) for name in maps_taken(this) if not known(name)]
    return list(ordered.values())[:-1]


def all_overs(task: Task) -> list[Over]:
    """A task's collections, with those inside `rows`."""
    overs = [*task.map.over, *task.map.cross] if task.map else list(task.gathers)
    for over in overs:  # it grows on the way
        overs += [*over.parts.over, *over.parts.cross] if over.parts else []
    return overs


def maps_taken(task: Task) -> list[str]:
    """The maps that are collections of this task."""
    ports = (input_of(task, over.input) for over in all_overs(task) if over.chained or over.source == "map")
    return list(dict.fromkeys(port.source for port in ports if port and port.source))


class Schemas:
    """Works out each schema once. Every method may raise NoColumn, for a clause that names no column."""

    def __init__(self, task_of: Callable[[str], Task], header: Header = lambda *_: None) -> None:
        self.task_of, self.header = task_of, header
        self._maps: dict[str, Schema] = {}

    def of_map(self, task: Task) -> Schema:
        """Of a map's result."""
        if task.id not in self._maps:
            for each in (*maps_above(self.task_of, task, self._maps.__contains__), task):
                assert each.map
                own = {port.id: output_column(each, port) for port in each.outputs}
                self._maps[each.id] = self.of_items(each, each.map).changed(own=own)
        return self._maps[task.id]

    def of_over(self, task: Task, over: Over, before: Schema | None = None) -> Schema:
        """Of the item that a task's body gets. `before` is that of the items before it, if that is at hand."""
        schema = self.of_source(task, over, before)
        for clause in over.clauses:
            schema = with_clause(schema, clause)
        return all_as_one(schema) if any(over is gathered for gathered in task.gathers) else schema

    def of_items(self, task: Task, spec: Map, until: Over | None = None) -> Schema:
        """Of the combined items of a map or of `rows`, or of those before `until`."""
        schema = Schema()
        for number, over in enumerate((*spec.over, *spec.cross)):
            if over is until:
                break
            schema = paired(schema, over, self.of_over(task, over, schema), zipped=0 < number < len(spec.over))
        return schema

    def of_source(self, task: Task, over: Over, before: Schema | None = None) -> Schema:
        """Of a collection before its clauses."""
        if over.parts:
            return self.of_items(task, over.parts)
        if over.column:
            before = before or (self.of_items(task, task.map, over) if task.map else Schema())
            column = before.column(over.column)
            if column.type not in ("folder", "path", "table", "lines", "json"):
                raise NoColumn(f"cannot go over `{over.column}`, which holds no folder, table or lines")
            return source_schema(over, column.output[1] if column.output else None, None)
        port = input_of(task, over.input)
        if not (port and port.source and (over.chained or over.source == "map")):
            return source_schema(over, port, self.header(task, over))
        above = self.task_of(port.source)
        schema = self.of_map(above)
        if over.source == "map":
            return schema
        output = next((each for each in above.outputs if each.path == port.path), above.outputs[0])
        schema = schema.changed(itself=output_column(above, output))
        return schema if over.key in (None, "name", "stem") else schema.changed(keys=(over.key,))


def source_schema(over: Over, port: Port | None, header: Sequence[str] | None) -> Schema:
    """Of items that are listed from a file, a folder or the document. With no port, it is a folder."""
    schema = _source_schema(over, port, header)
    for column in schema.own.values():
        column.origin = port.path if port else "."
    return schema.changed(listed=True)


def _source_schema(over: Over, port: Port | None, header: Sequence[str] | None) -> Schema:
    kind = port.kind if port else "folder"
    if over.source in ("list", "range") or kind == "lines":
        type = "int" if over.source == "range" else "str" if kind == "lines" else "any"
        schema = Schema([itself := Column(over.item, type, "value")])
        return schema.changed(itself=itself, keys=(over.item,))
    if kind in ("folder", "custom"):
        captures = CAPTURE.findall(over.match or "")
        schema = Schema([itself := Column(over.item, "path", "path"), *(Column(n, "str", "cell", n) for n in captures)])
        return schema.changed(itself=itself, keys=tuple(captures))
    assert port
    folds = kind == "table"
    types = dict.fromkeys(header or (), "any") | {column.name: column.type for column in port.columns or ()}
    if port.columns and over.key and column_name(over.key) not in map(column_name, types):
        types = {over.key: "str"} | types
    own = [
        Column(name, type, "file" if type in ("file", "folder") else "cell", column_name(name) if folds else name)
        for name, type in types.items()
    ]
    optional = {column.name for column in port.columns or () if column.optional}
    for column in own:
        column.optional = column.name in optional
    keys = (over.key,) if over.key else ()
    sheet = port.path if header else ""
    return Schema(own).changed(open=header is None and not port.columns, folds=folds, sheet=sheet, keys=keys)


def with_clause(schema: Schema, clause: Clause) -> Schema:
    columns = [schema.column(name) for name in clause.columns]
    if clause.kind == "where":
        return schema
    if clause.kind == "by":
        return schema.changed(keys=tuple(clause.columns))
    own = {column_name(name): column.behind([0]) for name, column in zip(clause.columns, columns, strict=True)}
    return all_as_one(schema).changed(own=own, keys=tuple(clause.columns))


def all_as_one(schema: Schema) -> Schema:
    return Schema((), [(MEMBERS, "", schema)]).changed(grouped=True)


def paired(before: Schema, over: Over, schema: Schema, zipped: bool) -> Schema:
    """The items so far, with one more."""
    both = Schema((), [*before.parents, (len(before.parents), over.item, schema)])
    for left, right in over.on:
        before.column(left), schema.column(right)
    agreed = set(before.keys) & set(schema.keys) if zipped else {left for left, right in over.on if left == right}
    both.shared = before.shared | set(map(column_name, agreed))
    both.keys = before.keys if zipped else before.keys + schema.keys
    for clause in over.pair_clauses:
        for name in clause.columns:
            both.column(name)
    return both
