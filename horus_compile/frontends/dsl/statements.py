"""Reading one file's statements, and noting their mistakes instead of stopping at the first."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from horus_compile.diagnostics import MOST_SHOWN, Diagnostic, Refused, Source, Span, suggest
from horus_compile.frontends.dsl.literals import span_of
from horus_compile.frontends.dsl.settings import Table
from horus_compile.frontends.dsl.syntax import Mistake, Port, Setting, Statement, Token, Value, first_token

# What people write who know another language.
MEANT = {
    "command": "run", "cmd": "run", "func": "function", "threads": "cpus", "cores": "cpus", "memory": "memory_gb",
    "resources": "cpus", "singularity": "apptainer", "container": "docker", "image": "docker", "depends_on": "after",
    "needs": "after", "target": "slurm",
}  # fmt: skip


class Reader:
    """Collects the mistakes of one file. As a context manager, it turns a Mistake into a diagnostic and goes on."""

    def __init__(self, source: Source, problems: list[Diagnostic], folder: Path | None) -> None:
        self.source, self.problems = source, problems
        self.folder = folder  # the document's, where the user's modules are; None if they must not be imported

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: object, _traceback: object) -> bool:
        if isinstance(error, Mistake):
            self.report(error)
        return isinstance(error, Mistake)

    def span(self, token: Token) -> Span:
        return span_of(self.source, token)

    def report(self, mistake: Mistake) -> None:
        self.note(mistake.token, mistake.message, mistake.hint)

    def note(self, at: Value | Statement | Port, message: str, hint: str = "") -> None:
        span = self.span(first_token(at))
        self.problems.append(Diagnostic(span, message, hint))
        # No more would be shown, and looking for the nearest name takes long among thousands.
        if len(self.problems) >= MOST_SHOWN - 1:
            raise Refused([*self.problems, Diagnostic(span, "there are too many mistakes to read on")])

    def settings(
        self, statements: Iterable[Statement] | None, entries: Table, owner: str, others: Iterable[str] = ()
    ) -> dict[str, Any]:
        """Reads a block's settings into a dict by IR field. `others` are the names that the caller reads itself."""
        found: dict[str, Any] = {}
        seen: dict[str, Token] = {}
        for statement in statements or ():
            if not isinstance(statement, Setting):
                self.note(statement, f"`{statement.keyword}` cannot stand in {owner}", "is a `}` missing above?")
                continue
            name = statement.name
            if (entry := entries.get(name)) is None:
                known = [*entries, *others]
                hint = suggest(MEANT[name] if MEANT.get(name) in known else name, known)
                self.note(name, f"{owner} has no setting `{name}`", hint)
            elif statement.block is not None:
                self.note(name, f"`{name}` takes no block")
            elif seen.setdefault(name, name) is not name and not entry.repeats:
                self.note(name, f"`{name}` is set twice in {owner}", f"the first is on line {seen[name].line}")
            else:
                with self:
                    value = entry.read(statement)
                    found[entry.field] = found.get(entry.field, ()) + value if entry.repeats else value
        return found
