"""Names, strings and numbers: what each token means, and how each value is written."""

from __future__ import annotations

import json
import re
from itertools import takewhile
from typing import Any

from horus_compile.diagnostics import Source, Span
from horus_compile.frontends.dsl.syntax import List, Mistake, Token, Value

ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
WORDS = {"true": True, "false": False}
PLAIN_NAME = re.compile(r"[^\W\d]\w*")
WHOLE = re.compile(r"[-+]?[0-9]{1,300}")
REAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


def span_of(source: Source, token: Token) -> Span:
    return Span(source, token.line, token.column, len(token))


def text_in(token: Token) -> str:
    """The text of a name or a string. A backslash that starts no escape is kept, as regular expressions need."""
    text = str(token)
    mark = text[0]
    if mark not in '"`':
        return text
    if text.startswith('"""'):
        return _dedented(text[3:-3])
    if "\\" not in text:
        return text[1:-1]

    def meaning(escape: re.Match[str]) -> str:
        if len(escape[1]) == 1:
            return mark if escape[1] == mark else ESCAPES.get(escape[1], escape[0])
        if 0xD800 <= (code := int(escape[1][1:], 16)) <= 0xDFFF:
            raise Mistake(token, f"`{escape[0]}` is half of a character", "write the character itself")
        return chr(code)

    return ESCAPE.sub(meaning, text[1:-1])


def _dedented(text: str) -> str:
    """Removes the margin. Unlike `textwrap.dedent`, it keeps an empty line's further blanks, like a here-document."""
    first, *lines = text.split("\n")
    if not lines:
        return first
    if not lines[-1].strip(" \t"):
        lines[-1] = ""
    margins = {line[: -len(rest)] for line in lines if (rest := line.lstrip(" \t"))}
    width = len(list(takewhile(lambda blanks: len(set(blanks)) == 1, zip(*margins, strict=False))))
    lines = [line[width:] for line in lines]
    return "\n".join([first, *lines] if first.strip(" \t") else lines)


def value_in(node: Value) -> Any:
    """A literal's value, with lists as tuples."""
    if isinstance(node, List):
        return tuple(map(value_in, node.elements))
    if not isinstance(node, Token):
        raise Mistake(node, "a `=` has no meaning here")
    if node.type == "STRING":
        return text_in(node)
    if node in WORDS:
        return WORDS[node]
    if WHOLE.fullmatch(node):
        return int(node)
    if REAL.fullmatch(node):
        return float(node)
    if node.lower() in (*WORDS, "yes", "no", "on", "off"):
        raise Mistake(node, f"`{node}` is not a value", "write `true` or `false`, or put text in double quotes")
    raise Mistake(node, f"`{node}` is not a value", f'text goes in double quotes: "{node}"')


def json_in(at: Token, written: str) -> object:
    try:
        return json.loads(written)
    except (ValueError, RecursionError) as error:
        raise Mistake(at, f"this is not JSON: {error}") from None


def as_name(name: str) -> str:
    return name if PLAIN_NAME.fullmatch(name) and name not in WORDS else _quoted(name, "`")


def as_literal(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(value, '"')
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(as_literal, value))}]"
    return json.dumps(value).replace("Infinity", "1e999")


def as_body(text: str, indent: str) -> str:
    """Writes a body as a string, in triple quotes where they read better and mean exactly the same."""
    if not re.search(r'["\\\n]', text) or '"""' in text or not re.sub(r"[\n\t]", "", text).isprintable():
        return as_literal(text)
    lines = "".join(f"\n{indent}    {line}" if line else "\n" for line in text.split("\n"))
    inside = text if "\n" not in text else lines + indent * text.endswith("\n")
    return f'"""{inside}"""' if _dedented(inside) == text else as_literal(text)


def _quoted(text: str, mark: str) -> str:
    escapes = {meaning: f"\\{letter}" for letter, meaning in ESCAPES.items()} | {mark: f"\\{mark}"}

    def written(letter: str) -> str:
        return escapes.get(letter) or (letter if letter.isprintable() or letter > "\uffff" else f"\\u{ord(letter):04x}")

    return mark + "".join(map(written, text)) + mark
