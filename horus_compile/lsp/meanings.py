"""What the word at a place means, and where it is declared."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from textwrap import dedent
from typing import Any, NamedTuple

from horus_compile import ir
from horus_compile.diagnostics import Source, Span, without_mistakes
from horus_compile.frontends.dsl import syntax
from horus_compile.frontends.dsl.literals import span_of, text_in
from horus_compile.frontends.dsl.syntax import Collection, Declaration, Mistake, Root, Rows, Setting, Token
from horus_compile.lsp import glossary
from horus_compile.lsp.draft import Draft, enclosing
from horus_compile.passes.columns import Columns
from horus_compile.passes.placeholders import PLACEHOLDER
from horus_compile.runtime.items.columns import Column, NoColumn, Schema, all_overs, maps_above


class Meaning(NamedTuple):
    text: str  # Markdown
    declared: Span | None = None


def meaning_at(draft: Draft, offset: int) -> Meaning | None:
    if not (readable := draft.readable()):
        return None
    draft, parsed = readable, readable.parsed
    token = next((one for one in reversed(parsed.tokens) if one.start <= offset and one[:1] not in "\n,.:()[]"), None)
    if not token or offset > token.start + len(token):
        return None
    scope, statement = enclosing(parsed.statements, offset)
    with suppress(Mistake):
        lookup = _Lookup(draft, scope, statement)
        return lookup.in_text(token, offset) if token.type == "STRING" else lookup.of_word(token)
    return None


def _walk(node: Any, parent: Any = None) -> Iterator[tuple[Any, Any]]:
    """Each node of a syntax tree with its parent, for which plain lists do not count."""
    if node.__class__ is not list:
        yield node, parent
    if isinstance(node, tuple | list):
        for child in node:
            yield from _walk(child, parent if node.__class__ is list else node)


class _Lookup:
    def __init__(self, draft: Draft, scope: list[syntax.Statement], statement: syntax.Statement | None) -> None:
        self.draft, self.scope, self.statement = draft, scope, statement
        self.parents = {id(node): parent for node, parent in _walk(statement)}
        self.items = [node for node, _ in _walk(statement) if isinstance(node, Collection)]

    def of_word(self, token: Token) -> Meaning | None:
        parent = self.parents.get(id(token))
        if token.type != "NAME":
            return _explained(glossary.KEYWORDS, token)
        if isinstance(parent, syntax.Type) or (isinstance(parent, syntax.Column) and token is parent.type):
            return _explained(glossary.TYPES, token)
        if isinstance(parent, Setting):
            if token is not parent.name:
                return self._local(token) or self._global([token])
            is_attribute = isinstance(self.parents[id(parent)], syntax.Port)
            return _explained(glossary.ATTRIBUTES if is_attribute else glossary.SETTINGS, token)
        if parent.__class__ is not tuple:
            return self._local(token) if isinstance(parent, Collection) else self._declared(token, self.statement)
        steps = [*takewhile(lambda step: step.start <= token.start, parent)]
        holder = self.parents[id(parent)]
        columns = holder.columns if isinstance(holder, syntax.Clause) else []
        if isinstance(holder, syntax.Join) or any(one is parent for one in columns):
            item = self._local(token) if len(steps) < len(parent) else None
            return item or self._column(None, ".".join(map(text_in, steps)))
        own = next((one for one in self.items if one.item == steps[0] and one.item.start < steps[0].start), None)
        if own and not (isinstance(own.source, syntax.Port) and own.source is holder):
            return self._field([text_in(step) for step in steps])
        return self._global(steps) or self._local(steps[0])

    def in_text(self, token: Token, offset: int) -> Meaning | None:
        at = offset - token.start
        for match in PLACEHOLDER.finditer(token):
            if match.start() <= at < match.end() and match[0] != "$$":
                rest = re.findall(r"^[^.}]*", token[at : match.end()])[0]
                return self._field((token[match.start() : at] + rest).lstrip("${").split("."))
        return self._file(token)

    def _field(self, steps: list[str]) -> Meaning | None:
        if len(steps) > 1 and (column := self._column(steps[0], ".".join(steps[1:]))):
            return column
        return self._local(steps[0]) or self._global(steps[:1])

    def _local(self, name: str) -> Meaning | None:
        """An item, an argument or an output of the statement. An argument leads on to what feeds it."""
        for node in self.items:
            if text_in(node.item) == name:
                return Meaning(f"The item `{name}`{self._columns_of(self._schemas.get(name))}", self._span(node.item))
        ports = (*self.statement.arguments, *self.statement.outputs) if isinstance(self.statement, Declaration) else ()
        for port in ports:
            if isinstance(port, syntax.Port) and text_in(port.name) == name:
                feeder = self._global(list(port.reference)) if port.reference else None
                return feeder or self._declared(port.name, self.statement)
        return None

    def _global(self, steps: list[Any]) -> Meaning | None:
        """An input, a param, `rows`, a preset or a task of this workflow, or an output of that task."""
        wanted = steps[0].strip("`")
        found = [(name, one) for one in self.scope if (name := _name_of(one)) and name.strip("`") == wanted]
        found.sort(key=lambda pair: isinstance(pair[1], Root) == (len(steps) > 1))
        if not found:
            return None
        name, statement = found[0]
        if len(steps) > 1 and isinstance(statement, Declaration):
            makers = (node for node, _ in _walk(statement) if isinstance(node, Declaration))
            outputs = [(port.name, one) for one in makers for port in one.outputs if port.name == steps[-1]]
            name, statement = outputs[-1] if outputs else found[0]
        return self._declared(name, statement)

    def _declared(self, name: Token, statement: syntax.Statement | None) -> Meaning | None:
        """Shows a statement without its block, under the comments above it."""
        if not statement or isinstance(statement, syntax.When):
            return None
        first, lines = syntax.first_token(statement), self.draft.source.lines
        head = statement[:-1] if isinstance(statement, Setting | Declaration) else statement
        last = max((node for node, _ in _walk([first, *head]) if isinstance(node, Token)), key=lambda one: one.start)
        later = (one for one in self.draft.tokens if one.start > last.start)
        ends = (one for one in later if one.type in ("LBRACE", "NAME", "COMMENT", "$END"))
        text = dedent(self.draft.text[first.start - first.column + 1 : next(ends).start]).rstrip("} \n")
        above = takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines[: first.line - 1]))
        comment = " ".join(line.strip(" \t#") for line in reversed([*above]))
        return Meaning(f"```horus\n{text}\n```\n{comment}".rstrip(), self._span(name))

    def _file(self, token: Token) -> Meaning | None:
        """The file that a text names, or the definition of the function or class."""
        setting, name = self.parents.get(id(token)), text_in(token)
        paths, wanted = [name], ""
        if isinstance(setting, Setting) and setting.name in ("function", "typed"):
            module, wanted = (name.rpartition(":") if ":" in name else name.rpartition("."))[::2]
            paths = [module.replace(".", "/") + ending for ending in (".py", "/__init__.py")]
        for path in (os.path.join(self.draft.folder, path) for path in paths):
            if os.path.isfile(path):
                text = Path(path).read_text(errors="replace") if wanted else ""
                found = re.search(rf"(?m)^(async def|def|class) {re.escape(wanted.partition('.')[0])}\b", text)
                return Meaning("", Span(Source(path, ""), text.count("\n", 0, found.start() if found else 0) + 1, 1, 0))
        return None

    def _span(self, token: Token) -> Span:
        return span_of(self.draft.source, token)

    @cached_property
    def _checked(self) -> tuple[dict[str, ir.Task], ir.Task | None, dict[str, Schema]]:
        """All tasks; the one of this statement, or the first that uses these `rows`; and the schemas of its items."""
        workflow = self.draft.check()[0]
        tasks = {task.id: task for task in workflow.tasks} if workflow else {}
        spans = {self._span(node) for node, _ in _walk(self.statement) if isinstance(node, Token)}
        columns = Columns(workflow or ir.Workflow(""))
        for task in tasks.values():
            items = without_mistakes(columns.items(task))
            nodes: list[Any] = [task, *(node for over in all_overs(task) for node in (over, *over.clauses))]
            if any(node.span in spans for node in nodes):
                return tasks, task, items
        return tasks, None, {}

    @property
    def _schemas(self) -> dict[str, Schema]:
        return self._checked[2]

    def _columns_of(self, schema: Schema | None) -> str:
        rows = [f"- `{column.name}`: {_type_of(column)}" for column in schema.columns()] if schema else []
        return ", with the columns\n\n" + "\n".join(rows) if rows else ""

    def _column(self, item: str | None, field: str) -> Meaning | None:
        head, _, rest = field.partition(".")
        if item is None and rest and head in self._schemas:
            item, field = head, rest
        for schema in reversed([schema for name, schema in self._schemas.items() if item in (None, name)]):
            with suppress(NoColumn):
                column = schema.find(field)[0]
                origin, declared = self._origin(column)
                return Meaning(f"`{column.name}`: {_type_of(column)}{origin}", declared)
        return None

    def _origin(self, column: Column) -> tuple[str, Span | None]:
        if column.output:
            return f", an output of map `{column.output[0].id}`", column.output[1].span
        tasks, task, _ = self._checked
        name = column.name.rpartition(".")[2]
        above = [task, *reversed(maps_above(tasks.__getitem__, task, lambda _: False))] if task else []
        for each, over in [(one, over) for one in above for over in all_overs(one)]:
            port = next((port for port in each.inputs if port.id == over.input and not over.chained), None)
            if port and any(declared.name == name for declared in port.columns or ()):
                return f", a column of `{port.path}`", self._column_declaration(name, port)
            if name == over.item if column.leaf != "cell" else f"{{{name}}}" in (over.match or ""):
                return f", from the item `{over.item}` of `{each.id}`", over.span
        return "", None

    def _column_declaration(self, name: str, port: ir.Port) -> Span | None:
        wanted = [column.name for column in port.columns or ()]
        for node, _ in _walk(self.draft.parsed.statements):
            if isinstance(node, syntax.Type):
                columns = {text_in(one.name): one.name for one in node.details if isinstance(one, syntax.Column)}
                if list(columns) == wanted:
                    return self._span(columns[name])
        return None


def _explained(words: dict[str, str], token: Token) -> Meaning | None:
    return Meaning(words[token]) if token in words else None


def _name_of(statement: syntax.Statement) -> Token | None:
    if isinstance(statement, Root):
        return statement.port.name
    if isinstance(statement, Setting) and statement.name == "preset" and statement.values:
        return syntax.first_token(statement.values[0])
    return statement.name if isinstance(statement, Declaration | Rows) else None


def _type_of(column: Column) -> str:
    return f"{'list of ' * column.is_list}`{column.type}`" + ", temporary" * column.is_temp
