"""What a worker needs of a task, a slot or a round, as far as they differ."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from ..items.bindings import Binding
    from ..items.rows import Row
    from ..outputs.attic import Attic
    from ..state.records import Record
    from .inputs import Observation

    class Unit(Protocol):
        slot: str
        label: str  # its item, as the user knows it
        suffix: str  # what its id adds to the task's: `[07]`, `#2`
        row: Row  # by which its outputs are found

        def bindings(self) -> dict[str, Binding]:
            """What its own names stand for in the body."""

        def observe(self) -> Observation:
            """The parts of its fingerprint that it does not share."""

        def clear(self, record: Record | None, attic: Attic) -> None:
            """Remove what is at its outputs."""

        def prepare(self, record: Record | None, attic: Attic) -> Record:
            """Clear the way. Returns what the start note adds."""

        def collect(self, note: Record, values: dict[str, object]) -> Record:
            """Returns what the record adds, with an `error` if an output is missing. `values` were returned."""
