"""A plain task: one unit, whose outputs may be shared with the user and with other tasks."""

from __future__ import annotations

import os

from . import files
from .chains import latest_at, left_by, left_out_before, too_late
from .decision import decide, missing_output
from .failure import Failure
from .names import task_file
from .outputs import Place
from .records import Records
from .step import Outlook, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from horus_compile.ir import Port

    from .attic import Attic
    from .bindings import Binding
    from .decision import Parts, Verdict
    from .inputs import Look
    from .outputs import Keeper
    from .records import Record
    from .run import Outcome, Run


class TaskStep(Step):
    slot = label = suffix = ""

    def foresee(self, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
        record = self.record()
        verdict = self._decide(record, earlier, lambda: self.inputs.parts(self.pending_among(earlier)))
        return Outlook(*verdict, record.get("seconds") if record else None)

    def run(self, run: Run) -> Outcome:
        self.inputs.check()
        record = self.record()
        look: Look = {}

        def parts() -> Parts:
            look.update(self.inputs.look())
            return {name: seen[0] for name, seen in look.items()}

        action, reason = self._decide(record, left_out_before(run, self.task), parts)
        if action == "skip":
            return "skipped"
        overwritten = [port.source for port in self.task.inputs if port.overwritten]
        for before in [*overwritten, *(port.follows for port in self.task.outputs)]:
            if before and run.outcome(before) not in ("ran", "left out"):
                raise Failure(too_late(before))

        from .worker import Worker

        run.announce(self.task.id, reason)
        worker = Worker(run, self, look)
        taken_over = self._taken_over() if self.task.retries else {}
        record = worker.perform(self, record, reason, spoilt=lambda: self._taken_over() != taken_over)
        worker.close()
        self.records.settle({"": record})
        return "failed" if record["state"] == "failed" else "ran"

    def _taken_over(self) -> dict[str, str]:
        """What lies at the outputs that it changes in place, which no clearing can put back for another attempt."""
        ports = [port for port in self.task.outputs if port.follows or port.edited]
        return {name: stamp for port in ports for name, stamp in self.place(port).found().items()}

    def record(self) -> Record | None:
        record = self.records.load().get("")
        if record is None and self.records.damaged:
            # It has run, and nobody knows what it wrote.
            places = [port.path for port in self.task.outputs]
            return {"slot": "", "serial": 0, "state": "started", "parts": {}, "wrote": {}, "places": places}
        return record

    def _decide(self, record: Record | None, earlier: Mapping[str, Outlook], parts: Callable[[], Parts]) -> Verdict:
        forced = self.forced() or ("" if self.task.outputs else "it has no outputs")
        verdict = decide(record, forced, parts, self._lost)
        if verdict[0] != "run" and self.task.chain:
            from .survey import stale_in_chain

            return stale_in_chain(self.plan, self.choices, self.task, earlier) or verdict
        return verdict

    def _lost(self, record: Record) -> str:
        wrote = record["wrote"]
        for port in self.task.outputs:
            if port.followers:
                theirs = self._handed_on(port, wrote)
                wrote = {name: digest for name, digest in wrote.items() if not any(_within(name, t) for t in theirs)}
        if not all(os.path.exists(self.plan.path(port.path)) for port in self.task.outputs):
            return "output deleted"  # or it is a link, and its target is gone
        if reason := missing_output(self.plan.root, wrote):
            return reason
        if record.get("data") != self._users_share(record["wrote"]):
            return "files that it works on in place changed"
        doubted = record.get("doubt") and not all(self.place(port).intact(wrote) for port in self.task.outputs)
        return "its record is damaged" if doubted else ""

    def _handed_on(self, port: Port, wrote: Mapping[str, str]) -> list[str]:
        """Where followers may have removed things. The last of them answers for it; a map, for its slots alone."""
        if len(port.followers) > 1 or not self.plan.task(port.followers[0]).map:
            return [port.path]
        slots = Records(self.plan.units_folder(port.followers[0])).load() if len(wrote) > 1 else ()
        return [path for slot in slots if (path := f"{port.path}/{slot}") in wrote]

    def _users_share(self, wrote: Mapping[str, str]) -> list[str] | None:
        """At the end of a chain: digests of what no task of it wrote. No input covers that."""
        ends = [self.place(port) for port in self.task.outputs if port.follows and not port.followers]
        return [
            place.digests.load().content(place.path, {*place.skip, *map(self.plan.path, wrote)})
            for place in ends
            if place.name not in wrote and os.path.exists(place.path)
        ] or None

    def place(self, port: Port) -> Place:
        skip = {self.plan.path(other) for other in port.skip}
        return Place(self.plan.path(port.path), port.path, self.plan.digests(port.path), skip)

    def _own_outputs(self) -> list[Port]:
        ports = [port for port in self.task.outputs if not port.edited]
        return [
            port for port in ports if not any(port is not o and _within(port.path, o.path) for o in self.task.outputs)
        ]

    def clear(self, record: Record | None, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        for port in self._own_outputs():
            place = self.place(port)
            if port.follows or not os.path.lexists(place.path):
                continue
            own = record if record and port.path in record.get("places", ()) else self._former_writer(port)
            place.clear(latest_at(self.plan, port, own), keep, delete)

    def _former_writer(self, port: Port) -> Record | None:
        """The record of a task that wrote this output and has since been renamed or removed."""
        present = set(map(task_file, self.plan.outline.tasks))
        for name in set(files.names_in(f"{self.plan.state}/units")) - present:
            record = Records(f"{self.plan.state}/units/{name}").load().get("")
            if record and port.path in record.get("places", ()):
                return record
        return None

    # What a worker needs of a unit.

    def bindings(self) -> dict[str, Binding]:
        return {}

    def look(self) -> Look:
        return {}

    def prepare(self, record: Record | None, attic: Attic) -> Record:
        self.clear(record, attic.take)
        found: dict[str, str] = {}
        inherited: dict[str, str] = {}
        for port in self._own_outputs():
            there = self.place(port).found()
            before = left_by(self.plan, port.follows) if port.follows else record
            found |= there
            inherited |= {name: digest for name, digest in (before["wrote"] if before else {}).items() if name in there}
        for port in self.task.outputs:
            path = self.plan.path(port.path)
            made = port.kind == "folder" and self.task.habits.make_folders
            os.makedirs(path if made else os.path.dirname(path), exist_ok=True)
        return {"found": found, "wrote": inherited, "places": [port.path for port in self._own_outputs()]}

    def collect(self, note: Record) -> Record:
        record: Record = {"wrote": {}}
        for port in self._own_outputs():
            record["wrote"] |= self.place(port).written(note["found"], note["wrote"])
        for port in self.task.outputs:
            path = self.plan.path(port.path)
            if not os.path.exists(path):
                record.setdefault("error", f"it did not write its output `{port.id}`: {port.path}")
            elif port.kind == "folder" and not os.path.isdir(path):
                record.setdefault("error", f"its output `{port.id}` is not a folder: {port.path}")
        if share := self._users_share(record["wrote"]):
            record["data"] = share
        return record


def _within(name: str, top: str) -> bool:
    return name == top or name.startswith(top + "/")
