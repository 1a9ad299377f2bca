"""The syntax tree, built while the parser reduces. Its leaves are tokens, which know their places."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple


class Token(str):
    """A token's text, with its terminal and position. Lark's own class is slow to make and to compare."""

    type: str
    start: int
    line: int
    column: int

    @classmethod
    def at(cls, text: str, type: str, start: int, line: int, column: int) -> Token:
        token = cls(text)
        token.__dict__ = {"type": type, "start": start, "line": line, "column": column}
        return token

    def saying(self, text: str) -> Token:
        return Token.at(text, self.type, self.start, self.line, self.column)

    def part(self, text: str) -> Token:
        """A token for the first occurrence of `text` inside this one, or at its start if there is none."""
        before = self[: max(0, self.find(text))]
        column = len(before) - before.rindex("\n") if "\n" in before else self.column + len(before)
        return Token.at(text, self.type, self.start + len(before), self.line + before.count("\n"), column)


Path = tuple[Token, ...]


class List(NamedTuple):
    opener: Token
    elements: list[Value]


class Pair(NamedTuple):
    key: Value
    value: Value


Value = Token | List | Pair


class Setting(NamedTuple):
    name: Token
    values: list[Value]
    block: list[Statement] | None = None


class Column(NamedTuple):
    name: Token
    type: Token
    optional: Token | None


class Type(NamedTuple):
    name: Token
    details: list[Token | Column]
    optional: Token | None = None


class Port(NamedTuple):
    """A root, an argument or an output. What follows its `=` is a `literal` or a `reference`."""

    name: Token
    type: Type | None = None
    literal: Value | None = None
    reference: Path | None = None
    attributes: list[Setting] | None = None

    @property
    def is_mention(self) -> bool:
        """Whether the port is named after what it refers to, as in `task t(a.out)`."""
        return self.reference is not None and self.reference[-1] is self.name


class Range(NamedTuple):
    keyword: Token
    size: Token | Path


class Clause(NamedTuple):
    keyword: Token
    columns: list[Path]
    operands: list[Any]  # the test of a `where`, or the pattern of a `glob` or a `match`


class Join(NamedTuple):
    keyword: Token  # the `on`
    left: list[Path]
    right: list[Path]
    clauses: list[Clause]


class Collection(NamedTuple):
    item: Token
    source: Port | List | Range
    clauses: list[Clause]
    joiner: Token | None = None
    join: Join | None = None


class Rows(NamedTuple):
    """If `is_plain`, it has one collection and no item's name, so its own name stands in for that."""

    keyword: Token
    name: Token
    collections: list[Collection]
    is_plain: bool


class Root(NamedTuple):
    keyword: Token
    port: Port


class Declaration(NamedTuple):
    keyword: Token
    name: Token
    arguments: list[Port | Collection]
    outputs: list[Port]
    block: list[Statement]


class When(NamedTuple):
    keyword: Token
    path: Path
    test: list[Any]
    via: Token | None


Statement = Root | Declaration | Rows | When | Setting
DECLARATIONS = ("input", "param", "task", "map", "loop", "sub", "rows")  # the keywords that declare a name
BLOCKS = ("defaults", "preset", "capacity")  # of settings, which the grammar takes for settings themselves


def named(statements: Iterable[Statement], *names: str) -> list[Setting]:
    """The settings among the statements that have one of these names."""
    return [one for one in statements if isinstance(one, Setting) and one.name in names]


class Mistake(Exception):
    """Something wrong with one statement, which does not stop the others from being read."""

    def __init__(self, at: Value | Column | Path, message: str, hint: str = "") -> None:
        self.token, self.message, self.hint = first_token(at), message, hint


class LastMistake(Mistake):
    """A mistake of syntax after which nothing can be read with any confidence."""


def first_token(node: Value | Statement | Port | Column | Path) -> Token:
    return node if isinstance(node, Token) else first_token(node[0])


def _port(name: Token, type: Type | None, source: Any, attributes: list[Setting] | None = None) -> Port:
    if source.__class__ is tuple:
        return Port(name, type, None, source, attributes)
    return Port(name, type, source, None, attributes)


def mention(path: Path) -> Port:
    return Port(path[-1], reference=path)


def _rows(children: list[Any]) -> Rows:
    keyword, name, first, *others = children
    if isinstance(first, Collection):
        return Rows(keyword, name, [first, *others], False)
    source, *clauses = first
    if source.__class__ is tuple:
        source = mention(source)
    item = source.name if others and isinstance(source, Port) else name
    return Rows(keyword, name, [Collection(item, source, clauses), *others], not others)


def _clause(children: list[Any]) -> Clause:
    keyword, subject, *test = children
    if keyword == "where":
        return Clause(keyword, [subject], test[0] or [])
    return Clause(keyword, [], [subject]) if isinstance(subject, Token) else Clause(keyword, subject, [])


def _joined(children: list[Any]) -> Collection:
    joiner, collection, *rest = children
    join = Join(rest[0], rest[1], rest[2] or rest[1], rest[3:]) if rest else None
    return Collection(*collection[:3], joiner, join)  # type: ignore[call-arg]


class Builder:
    """One callback for each rule of the grammar, which gets the rule's children."""

    start = block = arguments = outputs = attributes = entries = test = columns = unnamed = staticmethod(
        lambda children: children
    )
    path = staticmethod(tuple)
    root = staticmethod(Root._make)
    pair = staticmethod(Pair._make)
    column = staticmethod(Column._make)
    range = staticmethod(Range._make)
    rows = staticmethod(_rows)
    clause = staticmethod(_clause)
    job = staticmethod(lambda c: Declaration(c[0], c[1], c[2], c[3] or [], c[4]))
    port = staticmethod(lambda c: _port(*c))
    alias = staticmethod(lambda c: _port(c[0], None, c[1]))
    mention = staticmethod(lambda c: mention(c[0]))
    collection = staticmethod(lambda c: Collection(c[0], c[1], c[2:]))
    joined = staticmethod(_joined)
    type = staticmethod(lambda c: Type(c[0], c[1:-1], c[-1]))
    attribute = staticmethod(lambda c: Setting(c[0], c[1:]))
    setting = staticmethod(lambda c: Setting(c[0], c[1] or [], c[2]))
    when = staticmethod(lambda c: When(c[0], c[1], c[2] or [], c[3]))
    list = staticmethod(lambda c: List(c[0], c[1:]))
