"""From text to the syntax tree.

Lark parses, and this module hands it the tokens, cut by the grammar's own patterns. Lark's lexers cannot
drop a line break for the sake of the token after it, and take several times as long.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from lark import UnexpectedToken

from horus_compile.diagnostics import Refused, Source, Span
from horus_compile.frontends.dsl.grammar import load_grammar
from horus_compile.frontends.dsl.literals import span_of
from horus_compile.frontends.dsl.syntax import Statement, Token

DEEPEST = 50
MOST_TOKENS = 1_000_000  # some 30,000 tasks
PATTERNS = ("NAME", "_NEWLINE", "STRING", "COMPARISON", "NUMBER", "COMMENT")
OPENERS, CLOSERS = {"LPAR", "LSQB", "LBRACE"}, {"RPAR", "RSQB", "RBRACE"}
NO_BREAK_AFTER = {"_NEWLINE", "LBRACE", "COMMA", "ARROW"}
NO_BREAK_BEFORE = {"LBRACE", "ARROW"}
SECRETS = re.compile(r'\bsecrets?\b(?:"""[\s\S]*?"""|,\s*+|\{[^{}]*+|.)*+')


class Parsed(NamedTuple):
    statements: list[Statement]
    tokens: list[Token]  # with only the line breaks that end statements
    comments: list[Token]


@cache
def _vocabulary() -> tuple[re.Pattern[str], dict[str, str]]:
    """The pattern of any token, and the terminals of the keywords and marks."""
    terminals = {terminal.name: terminal.pattern for terminal in load_grammar().terminals}
    fixed = {pattern.value: name for name, pattern in terminals.items() if pattern.type == "str"}
    marks = "|".join(re.escape(text) for text in fixed if not text.isalpha())
    groups = "|".join(f"(?P<{name}>{terminals[name].value})" for name in PATTERNS)
    return re.compile(rf"[^\S\n]*+(?:{groups}|(?P<MARK>{marks})|(?P<STRAY>.)|\Z)"), fixed


def parse(source: Source) -> Parsed:
    """Raises Refused at the first mistake of syntax."""
    pattern, fixed = _vocabulary()
    if len(source.text) > MOST_TOKENS and next(islice(pattern.finditer(source.text), MOST_TOKENS, None), None):
        message = f"`{source.name}` has more than the limit of {MOST_TOKENS:,} words, marks and lines"
        raise Refused.because(message, "keep data in files of its own, and map over them", Span(source))
    parser = load_grammar().parse_interactive()
    feed: Callable[..., Any] = parser.parser_state.feed_token
    tokens: list[Token] = []
    comments: list[Token] = []
    opened: list[Token] = []
    line, line_start, before = 1, 0, "_NEWLINE"
    pending: Token | None = None  # a line break, until the next token shows whether it counts
    try:
        for match in pattern.finditer(source.text):
            if (kind := match.lastgroup) is None:
                break
            text, start = match[kind], match.start(kind)
            token = Token.at(text, fixed[text] if kind == "MARK" else kind, start, line, start - line_start + 1)
            if "\n" in text:
                line, line_start = line + text.count("\n"), start + text.rindex("\n") + 1
            if kind == "_NEWLINE":
                if pending is None and before not in NO_BREAK_AFTER and (not opened or opened[-1].type == "LBRACE"):
                    pending = token
                continue
            if kind == "COMMENT":
                comments.append(token)
                continue
            if pending is not None and token.type not in NO_BREAK_BEFORE:
                tokens.append(pending)
                feed(pending)
            if kind == "NAME" and text in fixed and fixed[text] in parser.choices():  # type: ignore[no-untyped-call]
                token.type = fixed[text]
            pending, before = None, token.type
            tokens.append(token)
            feed(token)
            if before in CLOSERS:
                opened.pop()
            elif before in OPENERS:
                opened.append(token)
                if len(opened) > DEEPEST:
                    _mask_secrets(source)
                    message = f"brackets and blocks are nested deeper than the limit of {DEEPEST}"
                    raise Refused.because(message, "is a closing one missing above?", span_of(source, token))
        end = len(source.text)
        tokens.append(pending or Token.at("", "$END", end, line, end - line_start + 1))
        tokens[-1].type = "$END"
        return Parsed(feed(tokens[-1], is_end=True), tokens[:-1], comments)
    except UnexpectedToken:
        from horus_compile.frontends.dsl.slips import explain

        _mask_secrets(source)
        raise Refused([explain(source, tokens, opened)]) from None


def _mask_secrets(source: Source) -> None:
    """With no tree to find them in, all that might be a secret's value is kept out of messages."""
    for statement in SECRETS.findall(source.text):
        values = re.findall(r'"([^"\n]+)|[=:][ \t]*([^\s"]+)', statement)
        source.secrets += [value for found in values for value in found if value.strip(", =")]
