"""A `$name` in a body that means an input, a param or another task's output, which the task does not take.

Left to the shell it is an unset variable, and inside `$(...)` or in Python code that does not even fail.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from horus_compile import ir
from horus_compile.frontends.dsl.offers import Offers
from horus_compile.frontends.dsl.syntax import Mistake, Token
from horus_compile.passes.bodies import PLACEHOLDER, body_text
from horus_compile.passes.quoting import HOLE, ShellScanner, python_openers
from horus_compile.passes.scope import Scope

# After these, or under a quoted here-document, any name may be the body's own.
OPAQUE = re.compile(r"""(?m)\b(source|eval)\s|(^|[;&|({])\s*\.\s|<<-?\s*['"\\]""")
SETS = (
    r"(?<![\w-])NAME(\[.*\])?(\+|:| *)="
    r"|\b(for|select|read|mapfile|readarray|getopts|local|declare|printf -v)\s[^\n;|&]*(?<![\w${-])NAME\b"
)


def unpassed_names(task: ir.Task, offers: Offers, written: Token) -> Iterator[Mistake]:
    """`written` is the body's token."""
    text, scope = body_text(task).written, Scope(task)
    variables = {secret.name for secret in task.secrets} | set(dict(task.executor.env) if task.executor else ())

    def is_unpassed(match: re.Match[str]) -> bool:
        name = match[1] or match[2]
        if not name or scope.knows(name, match[3] or "") or not offers.reference_to(name, task.id):
            return False
        escaped = text.endswith("\\", 0, match.start())
        return not (name.isupper() or name in variables or escaped or re.search(SETS.replace("NAME", name), text))

    found = {match.start(): match for match in PLACEHOLDER.finditer(text) if is_unpassed(match)}
    if not found or HOLE in text or OPAQUE.search(text):
        return
    marked = PLACEHOLDER.sub(lambda match: HOLE if match.start() in found else "_", text)
    surroundings = python_openers(marked) if task.body.kind == "code" else ShellScanner(marked, bash=True).scan()[1]
    expanded = (match for match, one in zip(found.values(), surroundings, strict=True) if one not in (None, "single"))
    for name, placeholder in {match[1] or match[2]: match[0] for match in expanded}.items():
        hint = f"add `{offers.reference_to(name, task.id)}` to its arguments; a variable of the shell is `$${name}`"
        yield Mistake(written.part(placeholder), f"the body of `{task.id}` uses `{name}`, which it does not take", hint)
