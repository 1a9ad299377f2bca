"""Deleting temporary outputs once all their readers are complete or left out."""

from __future__ import annotations

from ..disk import looks
from ..disk.failure import Failure
from ..disk.fences import OPEN, Fence
from ..items.made import Made
from ..items.rows import DROPPED, STUCK, Row
from ..outputs.places import Places
from ..units.item_inputs import ItemInputs
from ..units.worker import standing_in
from .collections import Collections, Evaluation
from .slot_decisions import needs_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.ir import Port, Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.records import Record
    from ..state.run import Run


def delete_temporary(places: Places, port: Port, record: Record, linked: Fence, dry_run: bool = False) -> bool:
    """Returns whether there was one to delete. It stays if it is not as it was written, or if a link leads to it."""
    names = record.get("temps", {}).get(port.id, ())
    outputs = [places.output(name, record, port) for name in names if looks.lexists(places.plan.path(name))]
    if not outputs or record["state"] != "complete" or record.get("consumed"):
        return False
    for output in outputs:
        above = {output.name[:at] for at, letter in enumerate(output.name) if letter == "/"}
        if output.name in linked.paths or output.name in linked.above or above & linked.paths:
            return False
        if any(output.audit(record["wrote"])[1:]):
            return False
    if not dry_run:
        for output in outputs:
            output.clear(record, lambda *_: None)
    return True


class Sweep:
    """For the temporaries that no lane could delete. With no `run`, nothing is stale, and it only looks."""

    def __init__(self, plan: Plan, choices: Choices, run: Run | None = None) -> None:
        self.plan, self.choices, self.run, self.collections = plan, choices, run, Collections(plan, choices, run)
        self.visited, self.todo = set(plan.needed(choices.goals)), run.todo() if run else []
        self.rows: dict[str, dict[str, Row]] = {}

    def _outcome(self, name: str) -> str | None:
        outcome = self.run.outcome(name) if self.run else None
        return outcome or ("skipped" if name in self.visited and name not in self.todo else None)

    def sweep(self, task: Task) -> bool:
        """Returns whether it found any."""
        found = False
        for port in task.outputs:
            outcomes = {self._outcome(name) for name in (task.id, *port.readers)}
            if port.readers and not self.choices.keep_temp and outcomes <= {"ran", "skipped", "partial", "left out"}:
                try:
                    found |= self._sweep(task, port)
                except (Failure, OSError):  # they only stay a while longer
                    continue
        return found

    def _sweep(self, task: Task, port: Port) -> bool:
        places, records = Places(self.plan, task), self.plan.records(task)
        present = [r for r in records.each() if any(looks.lexists(self.plan.path(p)) for p in self._places(port, r))]
        if not present:
            return False
        held = {slot for reader in port.readers for slot in self._held(self.plan.task(reader), task, port)}
        everyone = (
            record for name in (task.id, *port.readers) for record in self.plan.records(self.plan.task(name)).each()
        )
        linked, found = Fence(path for record in everyone for path in record.get("targets", ())), False
        if None not in held:
            for record in present:
                if record["slot"] not in held:
                    if port.id not in record.get("stands", ()) and self.run:
                        self._stand_in(task, port, record)
                        records.add(record, record)
                    found |= delete_temporary(places, port, record, linked, dry_run=not self.run)
        records.close()
        return found

    def _row(self, task: Task, record: Record) -> Row | None:
        if not task.map:
            return Row("", "", "", "", ())
        if task.id not in self.rows:
            self.rows[task.id] = {row.name: row for row in self.collections.ended(task) if row.flags == 0}
        return self.rows[task.id].get(record["slot"])

    def _places(self, port: Port, record: Record) -> list[str]:
        """A record from before the output was temporary does not say which of its places those are."""
        return record["temps"].get(port.id, []) if "temps" in record else record.get("places", [])

    def _stand_in(self, task: Task, port: Port, record: Record) -> None:
        if record["state"] == "complete" and (row := self._row(task, record)):
            more = standing_in([Made(self.plan, task, port)], row, {})
            record["stands"], record["temps"] = (
                record.get("stands", {}) | more["stands"],
                record.get("temps", {}) | more["temps"],
            )

    def _held(self, reader: Task, task: Task, port: Port) -> Iterator[str | None]:
        """The slots that a reader's failed, dropped or waiting units need. None stands for all."""
        if not reader.map or self._outcome(reader.id) == "left out":
            return
        rows = [row for row in self.collections.ended(reader) if row.flags & (STUCK | DROPPED)]
        if rows and any(each.temp and each.tracked and each.source == task.id for each in reader.inputs):
            yield None
        elif rows:
            evaluation = Evaluation(self.collections, reader, {}, has_ended=True)
            evaluation.slots()
            items = ItemInputs.listing(self.plan, reader, evaluation.item_schemas, OPEN)
            needs = (need for row in rows for need in needs_of(items, items.cells(row), certain=True))
            yield from (slot for name, output, slot in needs if (name, output) == (task.id, port.id))
