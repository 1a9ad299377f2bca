"""What all IR nodes share: places that ride along unseen, and their form as plain data."""

from __future__ import annotations

from dataclasses import field, fields, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from horus_compile.diagnostics import NOWHERE, Span


def place() -> Span:
    """A span field. It takes no part in equality, fingerprints or plans."""
    return field(default=NOWHERE, compare=False, repr=False, kw_only=True)


if TYPE_CHECKING:
    from dataclasses import replace as replace
else:

    def replace(node, /, **changes):
        """`dataclasses.replace` in a tenth of the time, for nodes without slots. Passes spend much of theirs here."""
        changed = object.__new__(node.__class__)
        changed.__dict__.update(node.__dict__, **changes)
        return changed


def as_data(node: Any) -> Any:
    """A node as JSON data, without the fields that it hides from its `repr`: places and secrets."""
    if node is None or isinstance(node, str | int | float):
        return node
    if is_dataclass(node):
        return {name: as_data(getattr(node, name)) for name in _shown(node.__class__)}
    return [as_data(element) for element in node]


@cache
def _shown(node_class: Any) -> list[str]:
    return [entry.name for entry in fields(node_class) if entry.repr]
