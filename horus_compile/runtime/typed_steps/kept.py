"""The results of a typed task that are set aside in the store."""

from __future__ import annotations

import os

from ..disk import files
from ..disk.failure import printable
from ..disk.names import digest_of
from ..outputs.attic import Attic
from ..outputs.kept import Shelf
from .records import TypedRecords, data_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from ..outputs.kept import Kept
    from ..state.plan import Plan
    from ..state.records import Record
    from ..state.run import Run

PICKLE = "pickle"  # the name under which a shelf holds a record's value file


class TypedShelf(Shelf):
    """The kept results of one typed task. `identity` is the part of its fingerprint that names its class."""

    def __init__(self, plan: Plan, name: str, identity: str, records: TypedRecords) -> None:
        super().__init__(plan, f"typed-{digest_of(f'{identity} {name}')[:16]}")
        self.name, self.records = name, records
        self.moves = {"set aside": 0, "restored": 0}
        self.grew = False

    def value_file(self, entry: Kept) -> str:
        return self.plan.path(entry["roots"].get(PICKLE, ""))

    def set_aside(self, record: Record, why: Literal["left", "replaced"]) -> None:
        os.makedirs(self.plan.layout.kept, exist_ok=True)
        os.makedirs(self.folder, 0o700, exist_ok=True)  # records hold values, and are read as pickles
        data, path = data_of(record), self.records.value_file(record["slot"])
        roots, size = ({PICKLE: path}, os.path.getsize(path)) if "file" in data else ({}, len(data.get("pickle", "")))
        self.put(record, why, roots, [size], self.plan.layout.log(self.name, record["slot"]))
        self.moves["set aside"] += why == "left"
        self.grew = True

    def restore(self, entry: Kept) -> None:
        """Puts a result back, the record first. After a kill its value is missing, and the entry is still there."""
        slot = entry["result"]["slot"]
        self.records.put(entry["result"].copy())
        self.take(entry, {PICKLE: self.records.value_file(slot)}, self.plan.layout.log(self.name, slot))
        self.moves["restored"] += 1

    def report(self, run: Run) -> None:
        """Says what has moved since the last report."""
        said = [f"{what} {count:,} slot{'s' * (count > 1)}" for what, count in self.moves.items() if count]
        if said:
            message = f"{self.name}: {', and '.join(said)}" if self.records.mapped else f"restored {self.name}"
            run.say(printable(message))
        if self.grew:
            Attic(run).grew()
        self.moves, self.grew = dict.fromkeys(self.moves, 0), False
        self.index.close()

    def discard(self, slot: str) -> None:
        for entry in self.by_slot.pop(slot, ()):
            self.drop(entry, lambda path, _: files.remove(path))
