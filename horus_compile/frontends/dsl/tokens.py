"""Text cut into tokens, by the grammar's own patterns. Lark's lexers take several times as long."""

from __future__ import annotations

import re
from functools import cache
from itertools import islice

from horus_compile.diagnostics import Refused, Source, Span
from horus_compile.frontends.dsl.grammar import load_grammar
from horus_compile.frontends.dsl.syntax import Token

MOST_TOKENS = 1_000_000  # some 30,000 tasks
PATTERNS = ("NAME", "_NEWLINE", "STRING", "COMPARISON", "NUMBER", "COMMENT")
OPENERS, CLOSERS = {"LPAR", "LSQB", "LBRACE"}, {"RPAR", "RSQB", "RBRACE"}


@cache
def fixed_terminals() -> dict[str, str]:
    """The terminal of each keyword and mark, by its text."""
    return {one.pattern.value: one.name for one in load_grammar().terminals if one.pattern.type == "str"}


@cache
def _any_token() -> re.Pattern[str]:
    marks = "|".join(re.escape(text) for text in fixed_terminals() if not text.isalpha())
    groups = "|".join(f"(?P<{name}>{load_grammar().get_terminal(name).pattern.value})" for name in PATTERNS)
    return re.compile(rf"[^\S\n]*+(?:{groups}|(?P<MARK>{marks})|(?P<STRAY>.)|(?P<END>\Z))")


def tokenize(source: Source) -> list[Token]:
    """Returns all tokens, with line breaks, comments and `$END`. A keyword is a NAME, an unknown character a STRAY."""
    pattern, fixed = _any_token(), fixed_terminals()
    if len(source.text) > MOST_TOKENS and next(islice(pattern.finditer(source.text), MOST_TOKENS, None), None):
        message = f"`{source.name}` has more than the limit of {MOST_TOKENS:,} words, marks and lines"
        raise Refused.because(message, "keep data in files of its own, and map over them", Span(source))
    tokens = []
    line, line_start = 1, 0
    for match in pattern.finditer(source.text):
        kind = match.lastgroup or ""
        text, start = match[kind], match.start(kind)
        tokens.append(Token.at(text, fixed[text] if kind == "MARK" else kind, start, line, start - line_start + 1))
        if "\n" in text:
            line, line_start = line + text.count("\n"), start + text.rindex("\n") + 1
        elif kind == "END":
            break
    tokens[-1].type = "$END"
    return tokens


def indentation(source: Source, token: Token) -> int:
    """The indentation of the line on which the token starts."""
    line = source.lines[token.line - 1]
    return len(line) - len(line.lstrip())
