"""Explains a syntax error: as one of the common mistakes, or else by what was expected."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches

from horus_compile.diagnostics import Source
from horus_compile.frontends.dsl.grammar import load_grammar
from horus_compile.frontends.dsl.syntax import DECLARATIONS, LastMistake, Mistake, Token
from horus_compile.frontends.dsl.tokens import indentation

ELSEWHERE = {"rule": "task", "process": "task", "def": "task", "step": "task", "for": "map", "let": "param"}
IN_WORDS = {
    "NAME": "a name",
    "STRING": "text in double quotes",
    "NUMBER": "a number",
    "COMPARISON": "a comparison such as `==`",
    "_NEWLINE": "the end of the line",
}
FORMS = {
    "input": 'input NAME: file = "path"',
    "param": "param NAME: int = 3",
    "task": 'task NAME(ARGUMENTS) -> OUTPUT: file { run "..." }',
    "map": 'map NAME(ITEM in COLLECTION) -> OUTPUT: folder { run "..." }',
    "loop": "loop NAME(ARGUMENTS) -> OUTPUT: json { ... }",
    "sub": "sub NAME(ARGUMENTS) { ... }",
    "rows": "rows NAME = COLLECTION where COLUMN == VALUE",
    "when": "when TASK.OUTPUT.KEY == VALUE",
}
CLAUSES = ("BY", "GROUP", "WHERE", "JOIN", "ON", "ZIP", "CROSS")
SWALLOWED = re.compile(r"(?m)^[ \t]*\}\s*?^[ \t]*(task|map|loop|sub) \w+\(")
TRIPLE = 'a body that holds double quotes, or several lines, goes between `"""` and `"""`'


def explain(source: Source, tokens: list[Token], statement: list[Token], opened: list[Token]) -> Mistake:
    """Explains why the last of `tokens` was refused. It ends `statement`, in which the brackets `opened` are open."""
    return (
        _runaway_body(tokens)
        or _unclosed(source, tokens, opened)
        or _yaml_syntax(source, statement)
        or _stray(source, statement)
        or _misspelled(statement)
        or _in_a_clause(statement)
        or _unexpected(tokens, statement)
    )


def _unclosed_body(start: Token) -> Mistake:
    return LastMistake(start.saying('"""'), 'this `"""` is never closed', 'end the body with `"""`')


def _runaway_body(tokens: list[Token]) -> Mistake | None:
    """Detects a body that lacks its closing quotes, and so ends at the opening quotes of the next."""
    body = next((token for token in reversed(tokens) if token.startswith('"""')), None)
    return _unclosed_body(body) if body and SWALLOWED.search(body) else None


def _unclosed(source: Source, tokens: list[Token], opened: list[Token]) -> Mistake | None:
    if tokens[-1].type != "$END" or not opened:
        return None
    # A block that lost its `}` takes that of the block around it. The indentation tells.
    culprit, blocks = opened[-1], []
    if culprit == "{":
        for token in tokens:
            if token.type == "LBRACE":
                blocks.append(token)
            elif token.type == "RBRACE" and indentation(source, opener := blocks.pop()) > indentation(source, token):
                culprit = opener
                break
    closer = {"{": "}", "(": ")", "[": "]"}[culprit]
    return LastMistake(culprit, f"this `{culprit}` is never closed", f"add the missing `{closer}`")


def _yaml_syntax(source: Source, statement: list[Token]) -> Mistake | None:
    first, found = statement[0], statement[-1]
    if first == "-" and first is found:
        return Mistake(found, "a line cannot start with `-`", "this is not YAML: write one statement a line")
    if found in (":", "=") and len(statement) == 2 and first.type == "NAME":
        if first in ("kind", "tasks", "edges", "artifacts"):
            return LastMistake(found, "this looks like YAML", "name it *.yaml; `horus convert` then translates it")
        return Mistake(found, f"`{first}` takes no `{found}`", f"write its value straight after it: `{first} VALUE`")
    if found == ":" and first in DECLARATIONS and not source.lines[found.line - 1][found.column :].strip():
        return Mistake(found, "a block stands between `{` and `}`, not under a `:`", f"write {FORMS[first]}")
    if found in ("|", ">") and first in ("run", "code") and len(statement) == 2:
        return Mistake(found, f"`{found}` does not start a body here", TRIPLE)
    return None


def _stray(source: Source, statement: list[Token]) -> Mistake | None:
    first, found, at = statement[0], statement[-1], statement[-1].start
    before = statement[-2] if len(statement) > 1 else found
    touching = before.start + len(before) == at
    if found.type == "STRAY" and source.text.startswith('"""', at):
        return _unclosed_body(found)
    if before.type == "STRING" and touching and found.type in ("STRAY", "NAME", "NUMBER", "STRING") and found != ";":
        return Mistake(found, "the quote before this ends the text", f'write `\\"` for a quote inside it; {TRIPLE}')
    if found.type == "STRAY" and found in '"`':
        return LastMistake(found, "this quote is never closed on its line", TRIPLE if first in ("run", "code") else "")
    if found.type == "STRAY" and found in "'\u2018\u2019\u201c\u201d":
        return Mistake(found, f"text cannot start with `{found}`", 'put it in plain double quotes: "..."')
    if found == ";":
        return Mistake(found, "a `;` does not end a statement", "write one statement a line")
    if found == "/" and source.text.startswith(("//", "/*"), at):
        return Mistake(found, "a comment starts with `#`")
    if first in ("run", "code") and len(statement) > 1 and statement[1].type != "STRING":
        return Mistake(statement[1], "a body goes in double quotes", f'write {first} "..."')
    if found.startswith("-") and found != "->" and before.type == "NAME" and touching:
        return Mistake(found, "a name cannot hold a `-`", "use `_`; or put a name in backticks, and text in quotes")
    if found.type == "STRAY" and found in "/*~":
        return Mistake(found, f"`{found}` cannot stand outside quotes", "a path goes in double quotes")
    return None


def _misspelled(statement: list[Token]) -> Mistake | None:
    first = statement[0]
    declares = len(statement) > 2 and statement[1].type == "NAME" and statement[2] in ("(", ":", ".")
    if first.type != "NAME" or not declares:
        return None
    near = get_close_matches(ELSEWHERE.get(first, first.lower()), [*DECLARATIONS, "when"], n=1)
    if near:
        return Mistake(first, f"`{first}` is not a keyword", f"did you mean `{near[0]}`?")
    if statement[2] == ".":
        return None
    return Mistake(first, f"`{first}` is not a keyword", f"a declaration starts with {_either(DECLARATIONS, '`')}")


def _in_a_clause(statement: list[Token]) -> Mistake | None:
    """Explains what people write who know SQL."""
    found = statement[-1]
    kinds = [token.type for token in statement[:-1] if token.type in CLAUSES]
    if not kinds or "ARROW" in (token.type for token in statement):
        return None
    if kinds[-1] == "WHERE" and found in ("and", "or", "&", "|"):
        hint = 'repeat `where` for tests that must all hold; alternatives are `in ["a", "b"]`'
        return Mistake(found, "a `where` holds one test", hint)
    if kinds[-1] in ("WHERE", "ON") and found == (wrong := "=" if kinds[-1] == "WHERE" else "=="):
        right = "==" if wrong == "=" else "="
        return Mistake(found, f"`{kinds[-1].lower()}` takes `{right}`, not `{wrong}`")
    if statement[-3:-1] == ["group", "by"]:
        return Mistake(statement[-2], "`group` takes its columns without `by`", "write group COLUMN, or group (A, B)")
    if kinds.count("JOIN") > kinds.count("ON") and found.type in ("RPAR", "COMMA", "_NEWLINE", "$END"):
        return Mistake(found, "this `join` has no `on`", "add `on COLUMN`; for every combination, write `cross`")
    return None


def _unexpected(tokens: list[Token], statement: list[Token]) -> Mistake:
    first, found = statement[0], statement[-1]
    shown = {"_NEWLINE": "the end of the line", "$END": "the end of the file", "STRING": "text in quotes"}
    what = shown.get(found.type) or (f"`{found[:40]}`" if found.isprintable() else f"the character {found!r}")
    if first is found:
        hint = "no block is open here" if found == "}" else ""
        return Mistake(found, f"expected a declaration or a setting, but found {what}", hint)
    grammar, accepted = load_grammar(), accepted_after(tokens[:-1])
    if "_NEWLINE" in accepted:
        accepted.discard("RBRACE")
    words = sorted(IN_WORDS.get(name) or f"`{grammar.get_terminal(name).pattern.value}`" for name in accepted)
    hint = f"the form is: {FORMS[first]}" if first in FORMS else "write one setting a line, with `,` between its values"
    if found.type == "NAME" and (near := get_close_matches(f"`{found}`", words, n=1, cutoff=0.75)):
        hint = f"did you mean {near[0]}?"
    return Mistake(found, f"expected {_either(words)}, but found {what}", hint)


def accepted_after(tokens: list[Token]) -> set[str]:
    """The terminals that could follow. A parser that has refused a token has reduced for it, so use a new one."""
    parser = load_grammar().parse_interactive()
    for token in tokens:
        parser.feed_token(token)  # type: ignore[arg-type]
    parser.parser_state.value_stack[:] = [None] * len(parser.parser_state.value_stack)
    return parser.accepts() - {"$END"}  # type: ignore[no-untyped-call, no-any-return]


def _either(choices: Iterable[str], mark: str = "") -> str:
    *others, last = (f"{mark}{choice}{mark}" for choice in choices)
    return f"{', '.join(others)} or {last}" if others else last
