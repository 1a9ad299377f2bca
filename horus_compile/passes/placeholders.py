"""How placeholders are written, and where they stand in a document."""

from __future__ import annotations

import re
from itertools import islice

from horus_compile.diagnostics import Span
from horus_compile.ir import Hole

PLACEHOLDER = re.compile(r"\$(?:\$|(\w+)|\{(\w+)(?:\.([^{}$\n]+))?\})")


def written(hole: Hole) -> str:
    return f"${{{hole.name}{hole.field and '.'}{hole.field}}}"


def locate(start: Span, hole: Hole) -> Span:
    """The first placeholder from `start` on that is this one, with braces or without."""
    return find_after(start, re.escape(written(hole)) + ("" if hole.field else rf"|\${hole.name}\b"))


def find_after(start: Span, pattern: str, skip: int = 0) -> Span:
    """The place of a match of `pattern` from `start` on, after `skip` others. It is `start` if there is none."""
    lines, wanted = start.source.lines, re.compile(pattern)
    places = (
        Span(start.source, number, found.start() + 1, len(found[0]))
        for number in range(start.line, len(lines) + 1 if start.line else 0)
        for found in wanted.finditer(lines[number - 1], start.column - 1 if number == start.line else 0)
    )
    return next(islice(places, skip, None), start)
