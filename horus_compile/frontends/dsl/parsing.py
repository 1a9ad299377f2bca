"""From tokens to the syntax tree. Lark parses; this module decides which line breaks and keywords it is fed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

from lark import UnexpectedToken

from horus_compile.diagnostics import Diagnostic, Refused, Source
from horus_compile.frontends.dsl.grammar import load_grammar
from horus_compile.frontends.dsl.literals import span_of
from horus_compile.frontends.dsl.secrets import mask_likely_secrets
from horus_compile.frontends.dsl.syntax import LastMistake, Mistake, Statement, Token
from horus_compile.frontends.dsl.tokens import CLOSERS, OPENERS, fixed_terminals, indentation, tokenize

DEEPEST = 50
MOST_MISTAKES = 20
NO_BREAK_AFTER = {"_NEWLINE", "LBRACE", "COMMA", "ARROW"}
NO_BREAK_BEFORE = {"LBRACE", "ARROW"}
CLAUSE_WORDS = {"by", "group", "glob", "match", "where", "zip", "cross", "join", "on"}


class Parsed(NamedTuple):
    statements: list[Statement]
    tokens: list[Token]  # with only the line breaks that end statements
    comments: list[Token]


def parse(source: Source) -> Parsed:
    """Raises Refused with the mistakes of syntax. After each, it goes on at the next statement."""
    stream = tokenize(source)
    parser = _Parser([])
    parsed = parser.parse(stream)
    if parsed:
        return parsed
    mask_likely_secrets(source)
    mistakes = [parser.explain(source)]
    while len(mistakes) < MOST_MISTAKES and not isinstance(mistakes[-1], LastMistake):
        position, blocks = _next_statement(source, stream, parser)
        parser = _Parser(blocks)
        # A brace that is missing or left over by now may well be in what was skipped.
        if parser.parse(stream, position) or parser.stopped_at_a_brace():
            break
        mistakes.append(parser.explain(source))
    raise Refused(Diagnostic(span_of(source, m.token), source.mask(m.message), source.mask(m.hint)) for m in mistakes)


def keywords_after(text: str) -> list[str]:
    """The keywords that could continue a text, if its syntax is sound so far."""
    from horus_compile.frontends.dsl.syntax_errors import accepted_after

    parser = _Parser([])
    if parser.parse(tokenize(Source("", f"{text} \0"))) or parser.tokens[-1] != "\0":
        return []
    accepted = accepted_after(parser.tokens[:-1])
    return [word for word, terminal in fixed_terminals().items() if word.isalpha() and terminal in accepted]


class _Parser:
    def __init__(self, blocks: list[Token]) -> None:
        """Starts the parser inside the blocks that these braces open."""
        self.tokens = [token for brace in blocks for token in (Token.at("_", "NAME", 0, 1, 1), brace)]
        self.opened = list(blocks)

    def parse(self, stream: list[Token], start: int = 0) -> Parsed | None:
        """None at a mistake, which is then the last of `tokens`."""
        try:
            return self._feed(stream, start)
        except UnexpectedToken:
            return None

    def _feed(self, stream: list[Token], start: int) -> Parsed | None:
        tokens, opened, keywords = self.tokens, self.opened, fixed_terminals()
        lark = load_grammar().parse_interactive()
        feed: Callable[..., Any] = lark.parser_state.feed_token
        for token in tokens:
            feed(token)
        comments = []
        before = "_NEWLINE"
        pending: Token | None = None  # a line break, until the next token shows whether it counts
        in_rows = False
        for position in range(start, len(stream)):
            token = stream[position]
            kind = token.type
            if kind == "_NEWLINE":
                if pending is None and before not in NO_BREAK_AFTER and (not opened or opened[-1].type == "LBRACE"):
                    pending = token
                continue
            if kind == "COMMENT":
                comments.append(token)
                continue
            if kind == "$END":
                break
            goes_on = kind in NO_BREAK_BEFORE or (in_rows and (before == "EQUAL" or token in CLAUSE_WORDS))
            if pending is not None and not goes_on:
                tokens.append(pending)
                feed(pending)
                in_rows = False
            may_be_keyword = kind == "NAME" and token in keywords and keywords[token] in lark.choices()  # type: ignore[no-untyped-call]
            if may_be_keyword and _leads_on(stream, position):
                token.type = keywords[token]
                in_rows |= token == "rows"
            pending, before = None, kind
            tokens.append(token)
            feed(token)
            if kind in CLOSERS:
                opened.pop()
            elif kind in OPENERS:
                opened.append(token)
                if len(opened) > DEEPEST:
                    return None
        end = pending or token  # a statement that is cut short ends on its own line
        tokens.append(Token.at("", "$END", end.start, end.line, end.column))
        return Parsed(feed(tokens[-1], is_end=True), tokens[:-1], comments)

    def statement(self) -> list[Token]:
        """The tokens of the statement in which the parser stopped, as far as it got."""
        ends = [index for index, token in enumerate(self.tokens[:-1]) if token.type in ("_NEWLINE", "LBRACE")]
        return self.tokens[ends[-1] + 1 if ends else 0 :]

    def stopped_at_a_brace(self) -> bool:
        return self.statement() == ["}"] or (self.tokens[-1].type == "$END" and bool(self.opened))

    def explain(self, source: Source) -> Mistake:
        from horus_compile.frontends.dsl.syntax_errors import explain

        if len(self.opened) > DEEPEST:
            message = f"brackets and blocks are nested deeper than the limit of {DEEPEST}"
            return LastMistake(self.tokens[-1], message, "is a closing one missing above?")
        return explain(source, self.tokens, self.statement(), self.opened)


def _leads_on(stream: list[Token], position: int) -> bool:
    """Whether a keyword that stands where a name could is followed, on its line, by what the keyword needs."""
    word = stream[position]
    if word not in ("rows", "range", "json"):
        return True
    after = stream[position + 1]
    if word == "range":
        return after.type == "NUMBER" or (after.type == "NAME" and after not in (*CLAUSE_WORDS, "in"))
    return after.type == ("NAME" if word == "rows" else "STRING")


def _next_statement(source: Source, stream: list[Token], parser: _Parser) -> tuple[int, list[Token]]:
    """Finds the statement after a broken one, and the blocks open there. Lines indented under it are skipped."""
    broken = parser.statement()
    blocks = [token for token in parser.opened if token.type == "LBRACE"]
    depth, margin = len(blocks), indentation(source, broken[0])
    ended = False
    for position in range(bisect_left(stream, broken[-1].start, key=lambda token: token.start), len(stream)):
        token = stream[position]
        if token.type in ("_NEWLINE", "COMMENT"):
            ended = len(blocks) <= depth
            continue
        if ended and token.type == "NAME" and indentation(source, token) <= margin:
            break
        ended = False
        if token.type == "LBRACE":
            blocks.append(token)
        elif token.type == "RBRACE" and blocks:
            blocks.pop()
    return position, blocks
