"""Formats a `.horus` file. Only blanks, line breaks and commas before a closing bracket ever change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from heapq import merge
from itertools import pairwise
from typing import NamedTuple

from horus_compile.diagnostics import Source
from horus_compile.frontends.dsl.parsing import parse
from horus_compile.frontends.dsl.syntax import Token
from horus_compile.frontends.dsl.tokens import CLOSERS

WIDTH, INDENT = 100, 4
COMMA = Token.at(",", "COMMA", 0, 0, 0)
JOBS = {"TASK", "MAP", "LOOP", "SUB"}
TIGHT_BEFORE, TIGHT_AFTER = {"COMMA", "COLON", "DOT", "LPAR", "RPAR", "RSQB", "OPTIONAL"}, {"DOT", "LPAR", "LSQB"}
BEFORE_COLUMNS = {"BY", "GROUP", "ON", "EQUAL"}  # a bracket keeps its distance from these
JOINERS, CLAUSES = {"ZIP", "CROSS", "JOIN"}, {"BY", "GROUP", "WHERE", "ON"}


class Group(NamedTuple):
    """A pair of brackets, with the parts between its commas."""

    opener: Token
    items: list[list[Atom]]
    closer: Token


Atom = Token | Group
Line = tuple[int, list[Token]]  # with its indentation


def format_source(source: Source) -> str:
    """Returns the formatted text. Raises Refused for a syntax error."""
    while True:
        formatter = Formatter(source)
        text = formatter.text()
        # A comment that had to leave the middle of a statement no longer keeps that statement on several lines.
        if not formatter.moved_a_comment:
            return text
        source = Source(source.name, text)


class Formatter:
    def __init__(self, source: Source) -> None:
        self.source, self.moved_a_comment = source, False
        _, self.tokens, comments = parse(source)
        # Comments, by the position of the token that they belong to.
        self.above: dict[int, list[Token]] = defaultdict(list)
        self.beside: dict[int, Token] = {}
        anchors = (token for token in self.tokens if token.type not in ("_NEWLINE", "COMMA"))
        last = None
        waiting: list[Token] = []
        for token in merge(anchors, comments, key=lambda token: token.start):
            if token.type != "COMMENT":
                if waiting:
                    self.above[token.start], waiting = waiting, []
                last = token
            elif last and last.line + last.count("\n") == token.line:
                self.beside[last.start] = token
            else:
                waiting.append(token)
        self.at_the_end = waiting

    def text(self) -> str:
        out: list[str] = []
        heads: list[Token] = []  # of the open blocks
        apart: bool | None = False  # whether an empty line comes next; None leaves it to the author
        for statement in self._statements():
            first = statement[0]
            closes = first.type == "RBRACE"
            head = heads.pop() if closes else first
            stands_apart = head.type in JOBS or (not heads and (closes or statement[-1] == "{" or head == "workflow"))
            if stands_apart and not closes and apart is None:
                apart = True
            for number, (indent, tokens) in enumerate(self._lines(statement, INDENT * len(heads))):
                self._write(out, indent, tokens, False if number else apart, spaced=not number)
            apart = stands_apart or None
            if statement[-1].type == "LBRACE":
                heads.append(first)
                apart = False
        for comment in self.at_the_end:
            out += [*self._gap(comment, apart), comment.rstrip()]
            apart = None
        return "".join(f"{line}\n" for line in out)

    def _statements(self) -> Iterator[list[Token]]:
        """Splits the tokens into statements. A block's `{` ends a statement, and its `}` is one by itself."""
        statement: list[Token] = []
        for token in self.tokens:
            if token.type in ("_NEWLINE", "RBRACE") and statement:
                yield statement
                statement = []
            if token.type != "_NEWLINE":
                statement.append(token)
            if token.type == "LBRACE":
                yield statement
                statement = []
        if statement:
            yield statement

    def _gap(self, token: Token, apart: bool | None) -> list[str]:
        """The empty line before a token, if there is to be one."""
        if apart is None:
            apart = token.line > 1 and not self.source.lines[token.line - 2].strip()
        return [""] if apart else []

    def _write(self, out: list[str], indent: int, tokens: list[Token], apart: bool | None, spaced: bool) -> None:
        """Writes one line with its comments. If `spaced`, the author's empty lines between the comments stay."""
        anchors = [token for token in tokens if token.type != "COMMA"]
        first, closes = anchors[0], anchors[0].type in CLOSERS
        for comment in self.above.get(first.start, ()):
            out += [*self._gap(comment, apart), " " * (indent + INDENT if closes else indent) + comment.rstrip()]
            apart = None if spaced else False
        out += [] if closes else self._gap(first, apart)
        for comment in self._comments_within(anchors):
            out.append(" " * indent + comment.rstrip())
            self.moved_a_comment = True
        beside = self.beside.get(anchors[-1].start)
        out.append(" " * indent + _joined(tokens) + (f"  {beside.rstrip()}" if beside else ""))

    def _comments_within(self, tokens: list[Token]) -> list[Token]:
        found: list[Token] = []
        for before, after in pairwise(token.start for token in tokens if token.type != "COMMA"):
            found += [self.beside[before]] if before in self.beside else []
            found += self.above.get(after, ())
        return found

    def _fits(self, indent: int, atoms: Sequence[Atom]) -> bool:
        tokens = _flat(atoms)
        return indent + len(_joined(tokens).partition("\n")[0]) <= WIDTH and not self._comments_within(tokens)

    def _lines(self, statement: list[Token], indent: int) -> list[Line]:
        atoms = _grouped(iter(statement))[0]
        if self._fits(indent, atoms):
            return [(indent, _flat(atoms))]
        if statement[0].type == "ROWS":
            return self._hanging(indent, _split(atoms, before=JOINERS))
        head, *rest = _split(atoms, before={"ARROW"})
        if not rest:
            return self._hanging(indent, _split(atoms, after={"COMMA"}))
        lines, outputs = self._broken(indent, head), rest[0]
        if self._fits(indent, last := [*lines[-1][1], *outputs]):
            return [*lines[:-1], (indent, _flat(last))]
        for number, output in enumerate(_split(outputs[:-1], after={"COMMA"})):
            lines += self._broken(indent + INDENT + (len("-> ") if number else 0), output)
        return [*lines, (indent, statement[-1:])]

    def _hanging(self, indent: int, parts: list[list[Atom]]) -> list[Line]:
        """Starts a line for each part, and indents all but the first."""
        return [line for part in parts for line in self._broken(indent if part is parts[0] else indent + INDENT, part)]

    def _broken(self, indent: int, atoms: list[Atom]) -> list[Line]:
        """Breaks a line at the brackets that hold a comment, or else at those that hold the most."""
        if self._fits(indent, atoms):
            return [(indent, _flat(atoms))]
        if len(joined := _split(atoms, before=JOINERS)) > 1:
            return [line for collection in joined for line in self._broken(indent, collection)]
        if len(clauses := _split(atoms, before=CLAUSES)) > 1:
            return self._hanging(indent, clauses)
        sizes = {
            index: (bool(self._comments_within(_flat([atom]))), len(_joined(_flat([atom]))))
            for index, atom in enumerate(atoms)
            if isinstance(atom, Group)
        }
        index = max(sizes, key=sizes.__getitem__, default=0)
        group = atoms[index]
        if not isinstance(group, Group) or not (group.items or sizes[index][0]):
            return [(indent, _flat(atoms))]
        return [
            *self._broken(indent, [*atoms[:index], group.opener]),
            *(line for item in group.items for line in self._broken(indent + INDENT, [*item, COMMA])),
            *self._broken(indent, [group.closer, *atoms[index + 1 :]]),
        ]


def _grouped(tokens: Iterator[Token]) -> tuple[list[Atom], Token]:
    """Groups the tokens up to the next unmatched closing bracket, and returns that bracket too."""
    atoms: list[Atom] = []
    for token in tokens:
        if token.type in ("RPAR", "RSQB"):
            return atoms, token
        if token.type in ("LPAR", "LSQB"):
            inside, closer = _grouped(tokens)
            items = [[atom for atom in item if atom != COMMA] for item in _split(inside, after={"COMMA"})]
            atoms.append(Group(token, items, closer))
        else:
            atoms.append(token)
    return atoms, COMMA


def _split(atoms: list[Atom], before: Container[str] = (), after: Container[str] = ()) -> list[list[Atom]]:
    parts: list[list[Atom]] = [[]]
    for atom in atoms:
        kind = atom.type if isinstance(atom, Token) else ""
        if kind in before:
            parts.append([])
        parts[-1].append(atom)
        if kind in after:
            parts.append([])
    return [part for part in parts if part]


def _flat(atoms: Sequence[Atom]) -> list[Token]:
    tokens: list[Token] = []
    for atom in atoms:
        if isinstance(atom, Group):
            inside = [token for item in atom.items for token in (*_flat(item), COMMA)][:-1]
            tokens += [atom.opener, *inside, atom.closer]
        else:
            tokens.append(atom)
    return tokens


def _joined(tokens: list[Token]) -> str:
    return tokens[0] + "".join(after if _touch(before, after) else f" {after}" for before, after in pairwise(tokens))


def _touch(before: Token, after: Token) -> bool:
    return before.type in TIGHT_AFTER or (after.type in TIGHT_BEFORE and before.type not in BEFORE_COLUMNS)
