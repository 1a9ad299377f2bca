"""What could be typed at a place.

A name that nobody has is put there, and the compiler's complaint holds the choices. So the two cannot disagree.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product, takewhile
from typing import NamedTuple

from horus_compile import ir
from horus_compile.diagnostics import Refused, Source, Suggestion
from horus_compile.frontends.dsl.literals import as_name, text_in
from horus_compile.frontends.dsl.parsing import keywords_after, parse
from horus_compile.frontends.dsl.syntax import Collection, Declaration, Port, Rows, Statement, Token, named
from horus_compile.frontends.dsl.tokens import CLOSERS, OPENERS
from horus_compile.ir.nodes import replace
from horus_compile.lsp.draft import Draft, enclosing
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.items.sheets import read_sheet

PROBE = "q0z9q0z9"
LARGEST_SHEET = 2**21  # bytes; a larger one would hold up the typing
CLOSING = {"(": ")", "[": "]", "{": "}"}
BODY = ' { run "" }'


class Completions(NamedTuple):
    start: int  # of the text that each of them replaces
    words: list[str]


def complete(draft: Draft, offset: int) -> Completions:
    text, token = draft.text, draft.token_at(offset)
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    start = offset - len(re.findall(r"\w*$", line)[0])
    end = offset + len(re.findall(r"^\w*", text[offset : offset + 200])[0])
    if token and token.type == "COMMENT" and offset > token.start:
        return Completions(start, [])
    if placeholder := re.search(r"(?<!\$)(?:\$\$)*\$(\{(\w+\.[\w.]*)?)?\w*$", line):
        words = _in_a_placeholder(draft, start, end, braced=bool(placeholder[1]), dotted=bool(placeholder[2]))
    elif token and token.type == "STRING" and token.start < offset < token.start + len(token):
        words = []
    else:
        words = _in_a_statement(draft, start, end)
    return Completions(start, [word for word in dict.fromkeys(words) if PROBE not in word])


def _in_a_placeholder(draft: Draft, start: int, end: int, braced: bool, dotted: bool) -> list[str]:
    closer = "}" if braced and not re.match(r"[\w.]*\}", draft.text[end : end + 200]) else ""
    if not (probed := _with_probe(draft, start, end, PROBE + closer, quotes=("", '"', '"""'))):
        return []
    statement = enclosing(probed.parsed.statements, start)[1]
    if not dotted and isinstance(statement, Declaration) and statement.block and statement.block[0][0].start < start:
        return [*_bound_names(statement), *["task"] * braced]
    return _choices(probed)


def _in_a_statement(draft: Draft, start: int, end: int) -> list[str]:
    before = [token for token in draft.tokens if token.start < start and token.type not in ("_NEWLINE", "COMMENT")]
    last = before[-1] if before else ""
    words: list[str] = []
    # A lone key may be a column that is not declared, so only one of several is sure to be refused.
    for probe in (PROBE, f"({PROBE}, key)")[: 2 if last == "by" else 1]:
        if not words and (probed := _with_probe(draft, start, end, probe)):
            scope, statement = enclosing(probed.parsed.statements, start)
            words = [*map(_as_written, _choices(_with_a_use(probed, statement)))]
            words += _further_names(scope, statement, before, start)
    return words or keywords_after(draft.text[draft.statement_around(start)[0] : start])


def _with_a_use(draft: Draft, statement: Statement | None) -> Draft:
    """Adds a task that uses the `rows` being written, since the compiler checks `rows` only where they are used."""
    if not isinstance(statement, Rows):
        return draft
    start = statement.keyword.start
    return Draft(draft.path, f"{draft.text[:start]}task _{PROBE}({statement.name}){BODY}\n{draft.text[start:]}")


def _as_written(word: str) -> str:
    return word if word in ("true", "false") else ".".join(map(as_name, word.split(".")))


def _bound_names(declaration: Declaration) -> Iterator[str]:
    for node in (*declaration.arguments, *declaration.outputs):
        yield text_in(node[0])
    for setting in named(declaration.block, "index", "index_input"):
        yield from (text_in(value) for value in setting.values if isinstance(value, Token))


def _further_names(scope: list[Statement], statement: Statement | None, before: list[Token], start: int) -> list[str]:
    """Offers the tasks and earlier items where a reference starts, since the compiler's choices there lack them."""
    if not isinstance(statement, Declaration | Rows) or not before:
        return []
    last, nodes = before[-1], statement.collections if isinstance(statement, Rows) else statement.arguments
    sources = (node.source if isinstance(node, Collection) else node for node in nodes)
    starts_a_source = any(isinstance(one, Port) and one.reference and one.reference[0] == PROBE for one in sources)
    tasks = [one.name for one in scope if isinstance(one, Declaration) and one is not statement]
    items = [node.item for node in nodes if isinstance(node, Collection) and node.item.start < start]
    if starts_a_source or last == "when":
        return [*tasks, *(items[:-1] if last == "in" else [])]
    return [*items[:-1]] if last.type == "COMPARISON" else []


def _with_probe(draft: Draft, start: int, end: int, probe: str, quotes: tuple[str, ...] = ("",)) -> Draft | None:
    """The draft with the probe in place of a word, and with its statement finished if that is half written."""
    first, last = draft.statement_around(start)
    head, tail = draft.text[first:start] + probe, draft.text[end:last]
    brackets, blocks = _closers([token for token in draft.tokens if first <= token.start < start])
    joins = ("", " on key")
    endings = [join + tail for join in joins]
    endings += [f"{quote}{join}{brackets}{body}{blocks}" for quote, join, body in product(quotes, joins, ("", BODY))]
    for ending in endings:
        with suppress(Refused):
            parse(Source("", head + ending))
            return Draft(draft.path, draft.text[:first] + head + ending + draft.text[last:]).readable()
    return None


def _closers(tokens: list[Token]) -> tuple[str, str]:
    """The marks that close the open brackets, and those that close the open blocks."""
    opened: list[str] = []
    for token in takewhile(lambda token: token != '"', tokens):  # what follows an unclosed quote is text
        if token.type in OPENERS:
            opened.insert(0, CLOSING[token])
        elif token.type in CLOSERS:
            opened = opened[1:]
    return "".join(opened).replace("}", ""), "}" * opened.count("}")


def _choices(probed: Draft) -> list[str]:
    """What the compiler would take in place of the probe."""
    hints = (mistake.hint for mistake in probed.check(_with_known_columns)[1])
    choices = []
    for hint in hints:
        if isinstance(hint, Suggestion) and PROBE in hint.word:
            typed = hint.word.partition(PROBE)[0]
            choices += [choice.removeprefix(typed) for choice in hint.choices if choice.startswith(typed)]
    return choices


def _with_known_columns(workflow: ir.Workflow, folder: str = "") -> ir.Workflow:
    """Gives columns to the collections that declare none, since the compiler takes any name for one of theirs."""
    folder = folder or workflow.folder
    fed = {(edge.target, edge.input) for edge in workflow.edges}

    def known(port: ir.Port, task: str = "") -> ir.Port:
        inherits = port.kind == "table" and (task, port.id) in fed
        if port.kind not in ("table", "json") or port.columns or inherits:
            return port
        names = _header(os.path.join(folder, port.path)) if port.kind == "table" else []
        return replace(port, columns=tuple(ir.Column(name, "str") for name in names or [f"_{PROBE}"]))

    def of_task(task: ir.Task) -> ir.Task:
        inputs = tuple(known(port, task.id) for port in task.inputs)
        return replace(task, inputs=inputs, outputs=tuple(map(known, task.outputs)))

    return replace(
        workflow,
        roots=tuple(map(known, workflow.roots)),
        tasks=tuple(map(of_task, workflow.tasks)),
        children=tuple(replace(sub, workflow=_with_known_columns(sub.workflow, folder)) for sub in workflow.children),
    )


def _header(path: str) -> list[str]:
    with suppress(Failure, OSError, ValueError):
        if os.path.isfile(path) and os.path.getsize(path) < LARGEST_SHEET and not path.endswith(".jsonl"):
            return [cell.strip() for cell in read_sheet(path, path, [])[0][1] if cell.strip()]
    return []
