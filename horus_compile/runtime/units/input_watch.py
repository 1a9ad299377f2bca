"""Whether a task's inputs hold still while its bodies run. A record counts as complete only if they did."""

from __future__ import annotations

import time

from ..disk.failure import Failure, printable
from ..disk.stats import disturbed
from .decision import spoken
from .inputs import is_large
from .large_folders import LargeFolders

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
        self.made: set[str] = set()  # the files that a body names, and that were not there until it ran
        self.unchecked: list[Record] = []  # since the last look at the large folders
        self.of_rows = LargeFolders()  # a map's lane puts its own here
        self.next_check = 0.0

    def conclude(self, unit: Unit, before: Observation, record: Record, started: Record) -> bool:
        """Give the record its fingerprint and its state. Returns whether an input has new content."""
        try:
            self.shared = self.inputs.observe(self.shared)
            after = self.shared | unit.observe()
        except (Failure, OSError):
            after = {}
        record["parts"] = parts = {name: seen[0] for name, seen in before.items()}
        moved = []
        for name in differences(before, after):
            if name in self.edited and name in after:
                parts[name] = after[name][0]
            elif name.startswith("file ") and name not in before:
                self.made.add(name)
            elif name not in self.made:
                moved.append(name)
        if made := sorted(name for name in self.made if name in before or name in after):
            record["changed"] = made
            record["parts"] = {name: digest for name, digest in parts.items() if name not in self.made}
        if "reached" in record:
            record["parts"] = record["reached"] | record["parts"]
        if any(name in before and before[name][0] != after.get(name, "?")[0] for name in moved):
            record["consumed"] = True
        if record["state"] != "failed":
            record["state"] = "disturbed" if moved else "complete"
            if moved:
                self._say(moved[0] if after else "", started, unit.suffix)
        return bool(moved and after)

    def follow(self, record: Record) -> None:
        """A walk through large folders after each small body would cost too much, so they get a tenth of the time."""
        if is_large(self.shared) or self.of_rows.unchecked:
            self.unchecked.append(record)
            if (started := time.monotonic()) >= self.next_check:
                self.catch_up()
                self.next_check = time.monotonic() + 10 * (time.monotonic() - started)

    def catch_up(self) -> None:
        """Observe the large folders too, and amend the records that took them on trust."""
        before, suspects, self.unchecked = self.shared, self.unchecked, []
        if not suspects:
            return
        try:
            self.shared = self.inputs.observe()
            moved = [name for name in differences(before, self.shared) if name not in self.edited | self.made]
        except (Failure, OSError):
            moved = [""]
        moved += [f"folder {self.run.plan.shown(path)}" for path in self.of_rows.changed()]
        if moved:
            self._say(moved[0], {"serial": suspects[0]["serial"] - int(1e6 * (suspects[0]["seconds"] + 1))})
        for record in suspects:
            if moved:
                record["consumed"] = True
            if record["state"] == "complete":
                record["state"] = "disturbed" if moved else "complete"
                record["parts"] |= {name: self.shared[name][0] for name in self.edited & self.shared.keys()}
            if moved or self.edited:
                self.records.add(record, record)

    def _say(self, part: str, started: Record, suffix: str = "") -> None:
        what = spoken(part) if part else "an input"
        file = self.inputs.culprit(part, started).removeprefix(": ")
        cure = "If the body itself changes it, name that file in `ignores`"
        ran = f"changed while {self.task.id}{suffix} ran"
        self.run.say(printable(f"{what} {ran}{file and f' ({file})'}; it will run again next time. {cure}"))


def differences(before: Observation, after: Observation) -> list[str]:
    return [
        name
        for name in {**before, **after}
        if name not in before
        or name not in after
        or before[name][0] != after[name][0]
        or (before[name][1] is not after[name][1] and disturbed(before[name][1], after[name][1]))
    ]
