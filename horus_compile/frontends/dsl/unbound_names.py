"""Finds a `$name` in a body that names a root or an output which its task does not take.

Left to the shell it is an unset variable, and inside `$(...)` or in Python code that does not even fail.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from horus_compile import ir
from horus_compile.diagnostics import suggest
from horus_compile.frontends.dsl.symbols import Symbols
from horus_compile.frontends.dsl.syntax import Mistake, Token
from horus_compile.passes.bodies import body_text
from horus_compile.passes.placeholders import PLACEHOLDER
from horus_compile.passes.quoting import HOLE, ShellScanner, python_openers
from horus_compile.passes.scope import Scope

# After these, or under a quoted here-document, any name may be the body's own.
OPAQUE = re.compile(r"""(?m)\b(source|eval)\s|(^|[;&|({])\s*\.\s|<<-?\s*['"\\]""")
SETS = (
    r"(?<![\w-])NAME(\[.*\])?(\+|:| *)="
    r"|\b(for|select|read|mapfile|readarray|getopts|local|declare|printf -v)\s[^\n;|&]*(?<![\w${-])NAME\b"
)


def unbound_names(task: ir.Task, symbols: Symbols, written: Token) -> Iterator[Mistake]:
    """Yields a mistake for each such name in a task's body, whose token is `written`."""
    text, scope = body_text(task).written, Scope(task)
    strangers = [m for m in PLACEHOLDER.finditer(text) if m[0] != "$$" and not scope.knows(m[1] or m[2], m[3] or "")]
    hints = {m.start(): hint for m in strangers if (hint := _cure(task, symbols, m[1] or m[2], dotted=bool(m[3])))}
    if not hints or HOLE in text or OPAQUE.search(text):
        return
    marked = PLACEHOLDER.sub(lambda match: HOLE if match.start() in hints else "_", text)
    surroundings = python_openers(marked) if task.body.kind == "code" else ShellScanner(marked, bash=True).scan()[1]
    for match, surrounding in zip((m for m in strangers if m.start() in hints), surroundings, strict=True):
        if surrounding not in (None, "single") and not text.endswith("\\", 0, match.start()):
            message = f"the body of `{task.id}` uses `{match[1] or match[2]}`, which it does not take"
            yield Mistake(written.part(match[0]), message, hints[match.start()])


def _cure(task: ir.Task, symbols: Symbols, name: str, dotted: bool) -> str:
    """The hint for an unbound name. It is empty if the name may well be a variable of the shell."""
    if reference := symbols.reference_to(name, task.id):
        cure = f"add `{reference}` to its arguments"
    elif dotted and symbols.has_rows(name):
        cure = f"name the item, as in `ITEM in {name}`" if task.map else f"add `{name}` to its arguments"
    elif name in symbols.outside:
        cure = f"declare `{name}` in the `sub` too, and pass it to the `sub` and to the task"
    elif dotted and task.body.kind != "code":
        own = [*(port.id for port in (*task.inputs, *task.outputs)), *(over.item for over in ir.overs_of(task))]
        return suggest(name, [*own, "task"])
    else:
        return ""
    variables = [*(secret.name for secret in task.secrets), *dict(task.executor.env if task.executor else ())]
    is_set = name.isupper() or name in variables or re.search(SETS.replace("NAME", name), body_text(task).written)
    return cure if dotted else "" if is_set else f"{cure}; a variable of the shell is `$${name}`"
