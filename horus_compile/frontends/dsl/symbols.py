"""What the arguments and conditions in one workflow can refer to."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from horus_compile import ir
from horus_compile.diagnostics import listed, suggest
from horus_compile.frontends.dsl.literals import text_in
from horus_compile.frontends.dsl.syntax import Collection, Mistake, Port, Rows, Token


class Symbols:
    """The roots and outputs of one workflow, by name. None stands for a port whose type has a mistake."""

    def __init__(self, in_sub: bool) -> None:
        self.in_sub = in_sub
        self.outside: frozenset[str] = frozenset()  # the roots of the workflows around it, which are out of its reach
        self.roots: dict[str, ir.Port | None] = {}
        self.outputs: dict[str, dict[str, ir.Port | None]] = {}  # by task
        self.maps: set[str] = set()
        self.rows: dict[str, Rows] = {}
        self.used_rows: set[str] = set()

    def has_rows(self, name: str) -> bool:
        """Whether a bare name stands for the rows of a map or of `rows`. An input of that name comes first."""
        return name not in self.roots and (name in self.maps or name in self.rows)

    def rows_named(self, source: object) -> str | None:
        """The map or the `rows` that a collection's source names, if any."""
        if not isinstance(source, Port) or not source.is_mention or len(source.reference or ()) > 1:
            return None
        return name if self.has_rows(name := text_in(source.name)) else None

    def is_column(self, source: Port, earlier: Iterable[Collection]) -> bool:
        """Whether a collection's source is an earlier item, or a column of one. Inputs and outputs come first."""
        if not source.is_mention:
            return False
        head, *rest = map(text_in, source.reference or ())
        if (item := next((one for one in earlier if text_in(one.item) == head), None)) is None:
            return False
        is_other = ".".join(rest) in self.outputs.get(head, ()) if rest else head in self.roots
        return not is_other or self.rows_named(item.source) == head

    def root(self, token: Token, asker: str) -> ir.Port | None:
        name = text_in(token)
        if name in self.roots:
            return self.roots[name]
        if name in self.rows:
            raise Mistake(token, f"`{name}` stands for rows, not an input or a param", f"write `ITEM in {name}`")
        if name in self.outputs:
            choices = listed(f"{name}.{output}" for output in self.outputs[name])
            hint = f"name its output: {choices}" if choices else f"to wait for it, write the setting `after {name}`"
            raise Mistake(token, f"`{name}` is a task, not an input or a param", hint)
        meant, names = self.reference_to(name, asker), [*self.roots, *self.rows, *sorted(self.maps - {asker})]
        hint = f"did you mean `{meant}`?" if meant else suggest(name, names)
        raise Mistake(token, f"there is no input or param `{name}`", hint or f'declare it: input {name}: file = "..."')

    def reference_to(self, name: str, asker: str) -> str | None:
        """The argument that would give a task something of this name."""
        if name in self.roots:
            return name
        return next((f"{task}.{name}" for task in self._makers.get(name, ()) if task != asker), None)

    @cached_property
    def _makers(self) -> dict[str, list[str]]:
        makers: dict[str, list[str]] = {}
        for task, ports in self.outputs.items():
            for name in ports:
                makers.setdefault(name, []).append(task)
        return makers
