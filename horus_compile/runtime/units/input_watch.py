"""Whether a task's inputs hold still while its bodies run. A record counts as complete only if they did."""

from __future__ import annotations

import time

from ..disk.digests import disturbed
from ..disk.failure import Failure, printable
from .decision import spoken
from .inputs import is_large
from .named_files import NamedFiles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.records import Record, Records
    from ..state.run import Run
    from .inputs import Inputs, Observation
    from .unit import Unit


class InputWatch:
    """Watches the inputs of one worker's units. `shared` is the latest observation of what they all read."""

    def __init__(self, run: Run, inputs: Inputs, records: Records, observed: Observation | None) -> None:
        self.run, self.task, self.inputs, self.records = run, inputs.task, inputs, records
        self.shared = inputs.observe(observed)
        self.edited = {f"input {port.id}" for port in self.task.inputs if port.edited}
        self.named_files = NamedFiles(run.plan, self.task)
        self.unchecked: list[Record] = []  # since the last look at the large folders
        self.next_check = 0.0

    def conclude(self, unit: Unit, before: Observation, record: Record, again: bool) -> bool:
        """Give the record its fingerprint and its state. Returns whether an input has new content.

        `again` tells that the unit was disturbed when it last ran.
        """
        try:
            self.shared = self.inputs.observe(self.shared)
            after = self.shared | unit.observe()
        except (Failure, OSError):
            after = {}
        record["parts"] = parts = {name: seen[0] for name, seen in before.items()}
        changed = _differences(before, after)
        by_products = self.named_files.by_products(changed, before, after, record, again) if after else []
        for name, earlier in self.named_files.refuted(changed):
            earlier["changed"].remove(name)
            if earlier["state"] == "complete":
                earlier["state"] = "disturbed"
            self.records.add(earlier, earlier)
        moved = []
        for name in changed:
            if name in self.edited and name in after:
                parts[name] = after[name][0]
            elif name in by_products:
                parts.pop(name, None)
                record.setdefault("changed", []).append(name)
            else:
                moved.append(name)
        if record["state"] != "failed":
            record["state"] = "disturbed" if moved else "complete"
            if moved:
                self._say(spoken(moved[0]) if after else "an input", unit.suffix)
        return bool(moved and after)

    def follow(self, record: Record) -> None:
        """A walk through large folders after each small body would cost too much, so they get a tenth of the time."""
        if is_large(self.shared):
            self.unchecked.append(record)
            if (started := time.monotonic()) >= self.next_check:
                self.catch_up()
                self.next_check = time.monotonic() + 10 * (time.monotonic() - started)

    def catch_up(self) -> None:
        """Observation at the large folders too, and amend the records that took them on trust."""
        before, suspects, self.unchecked = self.shared, self.unchecked, []
        if not suspects:
            return
        try:
            self.shared = self.inputs.observe()
            moved = [spoken(name) for name in _differences(before, self.shared) if name not in self.edited]
        except (Failure, OSError):
            moved = ["an input"]
        if moved:
            self._say(moved[0])
        for record in suspects:
            if record["state"] == "complete" and (moved or self.edited):
                record["state"] = "disturbed" if moved else "complete"
                record["parts"] |= {name: self.shared[name][0] for name in self.edited & self.shared.keys()}
                self.records.add(record, record)

    def _say(self, what: str, suffix: str = "") -> None:
        self.run.say(printable(f"{what} changed while {self.task.id}{suffix} ran; it will run again next time"))


def _differences(before: Observation, after: Observation) -> list[str]:
    return [
        name
        for name in {**before, **after}
        if name not in before
        or name not in after
        or before[name][0] != after[name][0]
        or (before[name][1] is not after[name][1] and disturbed(before[name][1], after[name][1]))
    ]
