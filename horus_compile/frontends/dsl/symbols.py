"""What the arguments and conditions in one workflow can refer to."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from horus_compile import ir
from horus_compile.diagnostics import listed, suggest
from horus_compile.frontends.dsl.literals import text_in
from horus_compile.frontends.dsl.syntax import Mistake, Token


@dataclass
class Symbols:
    """The roots and outputs of one workflow, by name. None stands for a port whose type has a mistake."""

    in_sub: bool = False
    outside: frozenset[str] = frozenset()  # the roots of the workflows around it, which are out of its reach
    roots: dict[str, ir.Port | None] = field(default_factory=dict)
    outputs: dict[str, dict[str, ir.Port | None]] = field(default_factory=dict)  # by task

    def root(self, token: Token, asker: str) -> ir.Port | None:
        name = text_in(token)
        if name in self.roots:
            return self.roots[name]
        if name in self.outputs:
            choices = listed(f"{name}.{output}" for output in self.outputs[name])
            hint = f"name its output: {choices}" if choices else f"to wait for it, write the setting `after {name}`"
            raise Mistake(token, f"`{name}` is a task, not an input or a param", hint)
        meant = self.reference_to(name, asker)
        hint = f"did you mean `{meant}`?" if meant else suggest(name, self.roots)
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
