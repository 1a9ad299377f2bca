"""A `.horus` file as it stands in an editor, and what the compiler makes of it."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, pairwise

from horus_compile import ir
from horus_compile.diagnostics import Diagnostic, Refused, Source, Span
from horus_compile.frontends.dsl.parsing import Parsed, parse
from horus_compile.frontends.dsl.reading import read
from horus_compile.frontends.dsl.syntax import BLOCKS, DECLARATIONS, Declaration, Statement, Token, first_token
from horus_compile.frontends.dsl.tokens import tokenize
from horus_compile.ir.nodes import replace
from horus_compile.passes import CHECKS, run_passes

MOST_REPAIRS = 3


class Draft:
    """Places in it are offsets into its `text`, whose lines all end in a plain newline."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, re.sub(r"\r\n?", "\n", re.sub(r"\A\ufeff", " ", text))
        self.folder = os.path.dirname(path)
        self.source = Source(path, self.text)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.source.lines)]

    def offset(self, line: int, column: int) -> int:
        """Lines and columns count from 1, as in a span."""
        return self.line_starts[line - 1] + column - 1

    def span(self, offset: int, length: int) -> Span:
        line = bisect_right(self.line_starts, offset)
        return Span(self.source, line, offset - self.line_starts[line - 1] + 1, length)

    def starts_a_statement(self, offset: int) -> bool:
        return self.text[self.text.rfind("\n", 0, offset) + 1 : offset].rstrip()[-1:] in ("", "{")

    def mention_of(self, path: str) -> Span:
        """The text that names an included file, or else the start of the draft."""
        name = os.path.basename(path) + '"'
        token = next((one for one in self.tokens if path and one.type == "STRING" and one.endswith(name)), None)
        return self.span(token.start, len(token)) if token else Span(self.source)

    def mistakes(self) -> list[tuple[Diagnostic, bool]]:
        """Each mistake, and whether it is only a root with no `=`, which `--set` or an including file may supply."""
        unset: set[Span] = set()

        def noting(workflow: ir.Workflow) -> ir.Workflow:
            unset.update(root.span for root in workflow.roots if not root.path and root.value is None)
            return workflow

        return [(mistake, mistake.span in unset) for mistake in self.check(noting)[1]]

    def check(
        self, adjust: Callable[[ir.Workflow], ir.Workflow] = lambda workflow: workflow
    ) -> tuple[ir.Workflow | None, list[Diagnostic]]:
        """Returns the workflow as far as it could be read, with the mistakes that `horus check` finds outside code."""
        try:
            workflow, problems = read(self.source, imports=False, parsed=self.parsed)
        except Refused as refused:
            return None, refused.diagnostics
        workflow = replace(workflow, document=os.path.basename(self.path), folder=os.path.realpath(self.folder))
        workflow, more = run_passes(adjust(workflow), CHECKS)
        return workflow, Refused(problems + more).diagnostics

    @cached_property
    def parsed(self) -> Parsed:
        """Raises Refused for a mistake of syntax."""
        return parse(self.source)

    @cached_property
    def tokens(self) -> list[Token]:
        try:
            return tokenize(self.source)
        except Refused:
            return []

    def token_at(self, offset: int) -> Token | None:
        """The word, text or comment that holds an offset, or else ends there."""
        index = bisect_right(self.tokens, offset, key=lambda token: token.start)
        near = reversed(self.tokens[max(0, index - 2) : index])
        kinds = ("NAME", "STRING", "COMMENT")
        return next((one for one in near if one.type in kinds and offset <= one.start + len(one)), None)

    def statement_around(self, offset: int) -> tuple[int, int]:
        """The extent of an outermost statement. It goes by the layout, which a mistake of syntax leaves intact."""
        words = {*DECLARATIONS, *BLOCKS, "workflow"}
        starts = [0, *(one.start for one in self.tokens if one.column == 1 and one in words), len(self.text) + 1]
        start, end = next(pair for pair in pairwise(starts) if offset < pair[1])
        return start, end - 1

    def readable(self) -> Draft | None:
        """The draft with blanks in place of the statements that do not parse, so that the others stay usable."""
        draft = self
        for _ in range(MOST_REPAIRS):
            try:
                return draft if draft.parsed else None
            except Refused as refused:
                text = draft.text
                for span in (mistake.span for mistake in refused.diagnostics if mistake.span.line):
                    start, end = draft.statement_around(draft.offset(span.line, span.column))
                    text = text[:start] + re.sub(r".", " ", text[start:end]) + text[end:]
                draft = Draft(self.path, text)
        return None


def enclosing(statements: list[Statement], offset: int) -> tuple[list[Statement], Statement | None]:
    """The statements of the workflow or `sub` around an offset, and the one of them that holds it."""
    found = next((one for one in reversed(statements) if first_token(one).start <= offset), None)
    if isinstance(found, Declaration) and found.keyword == "sub":
        inner, member = enclosing(found.block, offset)
        if member and first_token(member) not in ("after", "when"):
            return inner, member
    return statements, found
