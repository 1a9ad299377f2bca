"""Places in documents, the mistakes found there, and how both are drawn."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

MOST_SHOWN = 100
MOST_COMPARED = 200
WIDEST_LINE = 160


class Source:
    """A document's text, under the name that the user gave it."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.secrets: list[str] = []

    def __repr__(self) -> str:
        return f"Source(name={self.name!r})"

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def mask(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "*" * len(secret))
        return text


class Span(NamedTuple):
    """A stretch of one line. Lines and columns count from 1; line 0 is the whole source."""

    source: Source
    line: int = 0
    column: int = 1
    length: int = 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}" if self.line else self.source.name


NOWHERE = Span(Source("", ""))


@dataclass(frozen=True)
class Diagnostic:
    span: Span
    message: str
    hint: str = ""


class Refused(Exception):
    """The input has mistakes, and nothing was run. Its text is the drawn diagnostics."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(dict.fromkeys(diagnostics), key=_place)
        super().__init__(self.diagnostics)

    @classmethod
    def because(cls, message: str, hint: str = "", span: Span = NOWHERE) -> Refused:
        return cls([Diagnostic(span, message, hint)])

    def __str__(self) -> str:
        drawn = [draw(diagnostic) for diagnostic in self.diagnostics[:MOST_SHOWN]]
        if len(self.diagnostics) > MOST_SHOWN:
            drawn.append("... and more; mend these first")
        return "\n\n".join(drawn)


def without_mistakes(check: Generator[Diagnostic, None, Result]) -> Result:
    """The result of a check whose mistakes somebody else reports."""
    try:
        while True:
            next(check)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]


def _place(diagnostic: Diagnostic) -> tuple[str, int, int]:
    return diagnostic.span.source.name, diagnostic.span.line, diagnostic.span.column


def draw(diagnostic: Diagnostic) -> str:
    span = diagnostic.span
    lines = [f"error: {diagnostic.message}"]
    margin = " " * len(str(span.line))
    if span.source.name:
        lines.append(f"{margin}--> {span}")
    if 0 < span.line <= len(span.source.lines):
        # A minified document is one long line: show the part around the mistake.
        start = max(0, span.column - WIDEST_LINE // 2) if span.column > WIDEST_LINE else 0
        text = span.source.mask(span.source.lines[span.line - 1])[start : start + WIDEST_LINE + 20].rstrip()
        indent = span.column - 1 - start
        lines.append(f"{span.line} | {one_line(text)}")
        lines.append(f"{margin} | {' ' * indent}{'^' * max(1, min(span.length, len(text) - indent))}")
    if diagnostic.hint:
        lines.append(f"hint: {diagnostic.hint}")
    return "\n".join(lines)


def one_line(text: str) -> str:
    """With a space for each line break or control character, so that columns stay where they were."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def listed(names: Iterable[object], most: int = 12) -> str:
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


class Suggestion(str):
    """A hint for an unknown `word`. It keeps all the `choices`, which an editor offers as completions."""

    word: str
    choices: list[str]


def suggest(word: object, choices: Iterable[str], also: str = "") -> str:
    """A hint for an unknown name: the nearest choice, else all of them. `also` is further advice."""
    choices = list(choices)
    hint = Suggestion("; ".join(filter(None, [_nearest(word, choices), also])))
    hint.word, hint.choices = str(word), choices
    return hint


def _nearest(word: object, choices: list[str]) -> str:
    from difflib import get_close_matches
    from heapq import nlargest

    by_folded = {choice.casefold(): choice for choice in choices}
    folded = str(word).casefold()[:200]

    def shared_ends(choice: str) -> int:
        return sum(sum(takewhile(bool, map(eq, choice[::step], folded[::step]))) for step in (1, -1))

    # Among thousands, difflib alone would take seconds for each mistake.
    likely = nlargest(MOST_COMPARED, by_folded, key=shared_ends)
    if near := get_close_matches(folded, likely, n=1):
        return f"did you mean `{by_folded[near[0]]}`?"
    return f"the choices are {listed(by_folded.values())}" if by_folded else ""
