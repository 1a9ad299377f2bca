"""The collections of one map or task, with their clauses. Each use of `rows` is spelled out."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any, NamedTuple

from horus_compile import ir
from horus_compile.diagnostics import suggest
from horus_compile.frontends.dsl import settings, syntax
from horus_compile.frontends.dsl.conditions import operand_value, operator_of
from horus_compile.frontends.dsl.literals import as_name, text_in, value_in
from horus_compile.frontends.dsl.ports import identifier
from horus_compile.frontends.dsl.syntax import Clause, Collection, List, Mistake, Range, Setting, Token, first_token
from horus_compile.frontends.dsl.wiring import Wiring, full_name
from horus_compile.ir.nodes import replace
from horus_compile.passes.comparisons import futile_test
from horus_compile.runtime.items.values import text_of

MOST_COLLECTIONS = 100  # of one task; `rows` that each use the next twice would grow without bound


class Place(NamedTuple):
    """Where a collection is written: after the `earlier` ones, and inside these `rows`, outermost first."""

    earlier: list[Collection]
    within: tuple[str, ...] = ()


class Collections:
    def __init__(self, wiring: Wiring, numbered: bool) -> None:
        self.wiring, self.reader, self.symbols, self.numbered = wiring, wiring.reader, wiring.symbols, numbered
        self.count = 0

    def gathered(self) -> tuple[ir.Over, ...]:
        """The collections of a task that is no map. It takes each as one group of all its rows."""
        for joiner in filter(None, (node.joiner for node in self.wiring.collections)):
            hint = f"declare it with `map`; or, to take all the pairs at once, write `rows NAME = ... {joiner} ...`"
            self.reader.note(joiner, f"task `{self.wiring.name}` cannot `{joiner}` its collections", hint)
        return tuple(self._over(node._replace(join=None), Place([])) for node in self.wiring.collections)

    def combined(self, nodes: list[Collection], within: tuple[str, ...] = ()) -> ir.Map:
        """The collections of a map or of `rows`: the first, those zipped with it, and those crossed or joined."""
        zipped: list[ir.Over] = []
        crossed: list[ir.Over] = []
        for number, node in enumerate(nodes):
            if number and node.joiner is None:
                hint = "in place of the `,` write `zip` to pair their items, or `cross` for every combination"
                self.reader.note(node.item, f"map `{self.wiring.name}` has a second collection", hint)
            elif crossed and node.joiner == "zip":
                hint = "write it before any `cross` or `join`"
                self.reader.note(node.item, "`zip` pairs with the first collection", hint)
            over = self._over(node, Place(nodes[:number], within))
            (crossed if node.joiner in ("cross", "join") else zipped).append(over)
        return ir.Map(tuple(zipped), tuple(crossed))

    def _over(self, node: Collection, place: Place) -> ir.Over:
        """Lowers a collection. One with a mistake gets no source, so that the passes do not report it again."""
        over = ir.Over("", node.item.strip("`"), span=self.reader.span(node.item))
        with self.reader:
            whole = self._collection(replace(over, item=identifier(node.item)), node, place)
            whole = self._joined(replace(whole, key=whole.key or self._natural_key(whole)), node, place)
            return over if whole.input in self.wiring.unread else whole
        return over

    def _collection(self, over: ir.Over, node: Collection, place: Place) -> ir.Over:
        self.count += 1
        if self.count > MOST_COLLECTIONS:
            message = f"`{self.wiring.name}` has more than the limit of {MOST_COLLECTIONS} collections, with its `rows`"
            raise Mistake(self.wiring.decl.name, message)
        over = self._source(over, node, place)
        seen: set[str] = set()
        for clause in node.clauses:
            if clause.keyword in seen - {"where", "group"}:
                hint = "for a key of several columns, write by (A, B)" if clause.keyword == "by" else ""
                raise Mistake(clause.keyword, f"`{clause.keyword}` is written twice for `{node.item}`", hint)
            seen = set() if clause.keyword == "group" else seen | {clause.keyword}
        for clause in sorted(node.clauses, key=lambda clause: bool(clause.columns)):
            over = self._with_clause(over, clause, node, place) if clause.columns else _with_pattern(over, clause)
        return over

    def _source(self, over: ir.Over, node: Collection, place: Place) -> ir.Over:
        source = node.source
        if isinstance(source, List):
            return replace(over, source="list", elements=json.dumps(_elements(source)))
        if isinstance(source, Range):
            if isinstance(source.size, Token):
                size = settings.count(Setting(source.keyword, [source.size]))
                return replace(over, source="range", elements=str(size))
            return replace(over, source="range", input=self._value(source.size, place, "`range`"))
        if name := self.symbols.rows_named(source):
            return (self._rows if name in self.symbols.rows else self._map)(over, source.name, place)
        if self.symbols.is_column(source, place.earlier):
            if node.joiner != "cross":
                raise Mistake(source.reference or source.name, "only `cross` can go over what an earlier item holds")
            return replace(over, source="column", column=_item_column(source.reference or ()))
        if place.within:
            name = full_name(source) if source.is_mention else f"{place.within[-1]}.{over.item}"
            self.wiring.sources[node.item.start] = self.wiring.unnamed_input(source, name, iterated=True)
        if (port := self.wiring.sources.get(node.item.start)) is None:
            return over
        return replace(over, input=port.id, source="list" if port.id in self.wiring.lists else "port")

    def _map(self, over: ir.Over, token: Token, place: Place) -> ir.Over:
        name = text_in(token)
        if name == self.wiring.name:
            through = f", which `{place.within[0]}` comes from" if place.within else ""
            raise Mistake(token, f"map `{name}` cannot go over itself{through}", "for rounds, declare a `loop`")
        if (output := next(iter(self.symbols.outputs.get(name, ())), None)) is None:
            return over
        first = syntax.mention((token, token.saying(as_name(output))))
        return replace(over, source="map", input=self.wiring.unnamed_input(first, f"map.{name}", iterated=True).id)

    def _rows(self, over: ir.Over, token: Token, place: Place) -> ir.Over:
        name = text_in(token)
        if name in place.within:
            ring = place.within[place.within.index(name) :]
            first = self.symbols.rows[min(ring)]
            raise Mistake(first.name, f"`{min(ring)}` is made of itself", f"it goes through {', '.join(sorted(ring))}")
        self.symbols.used_rows.add(name)
        rows, within = self.symbols.rows[name], (*place.within, name)
        if rows.is_plain:
            return self._collection(over, rows.collections[0], Place([], within))
        for item, count in Counter(node.item for node in rows.collections).items():
            if count > 1:
                raise Mistake(rows.name, f"two items of `{name}` are called `{item}`")
        return replace(over, source="parts", parts=self.combined(rows.collections, within))

    def _holds(self, over: ir.Over) -> str:
        """The kind of port behind a collection, or `values` where each item is one."""
        kind = self.wiring.inputs[over.input].kind if over.source == "port" and over.input else over.source
        return "values" if kind in ("lines", "list", "range") else "folder" if kind == "custom" else kind

    def _natural_key(self, over: ir.Over) -> str | None:
        if over.match or (over.source == "list" and over.input):
            return None
        return {"folder": None if self.numbered else "name", "values": "value"}.get(self._holds(over))

    def _with_clause(self, over: ir.Over, node: Clause, collection: Collection, place: Place) -> ir.Over:
        holds, alias = self._holds(over), text_in(collection.item)
        columns = _columns(node)
        if node.keyword == "by" and len(columns) == 1 and over.key is None and over.source not in ("map", "parts"):
            key = "value" if holds == "values" and columns[0] == alias else columns[0]
            of_the_source = key in {"values": ["value"], "folder": ["name", "stem"]}.get(holds, ())
            only_filtered = all(one.kind == "where" and one.columns != ("key",) for one in over.clauses)
            is_capture = f"{{{key}}}" in (over.match or "")
            if not is_capture and (not over.clauses or (of_the_source and only_filtered)):
                return replace(over, key=key)

        def meant(column: str) -> str:
            """Plain `rows` call a lone column by their own name, and an item may put its name before a column."""
            return over.item if column == alias and holds in ("values", "folder") else column.removeprefix(f"{alias}.")

        clause = self._clause(node, place.earlier, place)
        return replace(over, clauses=(*over.clauses, replace(clause, columns=tuple(map(meant, columns)))))

    def _joined(self, over: ir.Over, node: Collection, place: Place) -> ir.Over:
        if not (join := node.join):
            return over
        if len(join.left) != len(join.right):
            raise Mistake(join.keyword, "`on` needs as many columns after its `=` as before it")
        right = [_dotted(path).removeprefix(f"{over.item}.") for path in join.right]
        for clause in join.clauses:
            if not clause.columns:
                raise Mistake(clause.keyword, f"`{clause.keyword}` picks from a folder", "write it before `on`")
            if clause.keyword == "group":
                hint = "write `rows NAME = ... on ...`, and go over `ITEM in NAME group ...`"
                raise Mistake(clause.keyword, "`group` cannot follow `on`, since each slot has both items", hint)
        clauses = tuple(self._clause(clause, [*place.earlier, node], place) for clause in join.clauses)
        return replace(over, on=tuple(zip(map(_dotted, join.left), right, strict=True)), pair_clauses=clauses)

    def _clause(self, node: Clause, items: list[Collection], place: Place) -> ir.Clause:
        kind: Any = str(node.keyword)
        clause = ir.Clause(kind, _columns(node), span=self.reader.span(node.columns[0][0]))
        if node.operands[:1] in (["passes"], ["ran"]):
            hint = "let a map write the answer to a `bool` output, and test that column"
            raise Mistake(node.operands[0], f"`{node.operands[0]}` is a test for `when` alone", hint)
        op, operand = operator_of(node.operands)
        if not operand:
            return replace(clause, op=op)
        path = operand[0]
        if path.__class__ is not tuple or path in (("true",), ("false",), ("null",)):
            if fault := futile_test("", "any", op, value := operand_value(operand)):
                raise Mistake(operand[-1], *fault)
            return replace(clause, op=op, value=json.dumps(value))
        if text_in(path[0]) in (text_in(one.item) for one in items):
            return replace(clause, op=op, other=_item_column(path))
        return replace(clause, op=op, param=self._value(path, place, "`where`"))

    def _value(self, path: syntax.Path, place: Place, user: str) -> str:
        """The input that holds a value: an argument, a param, or a task's output."""
        name, head = _dotted(path), text_in(path[0])
        if not place.within and name in self.wiring.inputs:
            port = self.wiring.inputs[name]
        elif name in self.symbols.roots or (len(path) > 1 and head in self.symbols.outputs):
            port = self.wiring.unnamed_input(syntax.mention(path), f"value.{name}", iterated=False)
        else:
            params = [key for key, root in self.symbols.roots.items() if root and root.kind in ir.VALUE_KINDS]
            if len(path) > 1:
                earlier = [text_in(one.item) for one in place.earlier] if user == "`where`" else []
                raise Mistake(path, f"{user} knows no earlier item or task `{head}`", suggest(head, earlier))
            quoted = f'text goes in double quotes: "{name}"' if user == "`where`" else ""
            raise Mistake(path, f"there is no param `{name}`", suggest(name, params, quoted))
        if port.kind not in ir.VALUE_KINDS and port.id not in self.wiring.lists:
            raise Mistake(path, f"{user} needs a value, and `{name}` is a {port.kind}", "name a param")
        return port.id


def _dotted(path: syntax.Path) -> str:
    return ".".join(map(text_in, path))


def _item_column(path: syntax.Path) -> str:
    """Spells a path as `item.column`. An item's bare name stands for the column that is named after the item."""
    return _dotted(path if len(path) > 1 else path * 2)


def _columns(node: Clause) -> tuple[str, ...]:
    columns: list[str] = []
    for path in node.columns:
        if not (column := _dotted(path)):
            raise Mistake(node.keyword, f"what follows `{node.keyword}` cannot be empty")
        if column in columns:
            raise Mistake(path, f"`{node.keyword}` names `{column}` twice")
        columns.append(column)
    return tuple(columns)


def _with_pattern(over: ir.Over, node: Clause) -> ir.Over:
    if not (pattern := text_in(node.operands[0])):
        raise Mistake(node.keyword, f"what follows `{node.keyword}` cannot be empty")
    if over.glob or over.match:
        hint = "a `match` can hold `*`, and a `glob` can hold `{a,b}`"
        raise Mistake(node.keyword, "a collection takes one `glob` or `match`", hint)
    return replace(over, glob=pattern) if node.keyword == "glob" else replace(over, match=pattern)


def _elements(node: List) -> list[object]:
    texts = set()
    for element in node.elements:
        if isinstance(element, List):
            raise Mistake(element, "a list of items cannot hold a list", "put nested data in a `json` input")
        if (text := text_of(value_in(element))) in texts:
            raise Mistake(first_token(element), f"`{text}` stands twice in this list", "its values name the slots")
        texts.add(text)
    return list(value_in(node))
