"""A plain task: whether its one unit must run, and running it."""

from __future__ import annotations

import os

from ..disk.failure import Failure
from ..outputs.chains import too_late
from ..outputs.output import within
from ..scan.scan import left_out_before, stale_in_chain
from ..state.records import Records
from ..units.decision import decide, missing_output
from .step import Outlook, Step
from .task_unit import TaskUnit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from horus_compile.ir import Port, Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..units.decision import Parts, Verdict
    from ..units.inputs import Look


class TaskStep(Step):
    def __init__(self, plan: Plan, task: Task, choices: Choices) -> None:
        self.unit = TaskUnit(plan, task)
        super().__init__(plan, self.unit.task, choices)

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

        from ..units.worker import Worker

        run.announce(self.task.id, reason)
        worker = Worker(run, self, look)
        taken_over = self._taken_over() if self.task.retries else {}
        record = worker.perform(self.unit, record, reason, spoilt=lambda: self._taken_over() != taken_over)
        worker.close()
        self.records.settle({"": record})
        return "failed" if record["state"] == "failed" else "ran"

    def _taken_over(self) -> dict[str, str]:
        """What lies at the outputs that it changes in place, which no clearing can put back for another attempt."""
        ports = [port for port in self.task.outputs if port.follows or port.edited]
        return {name: stamp for port in ports for name, stamp in self.unit.place(port).found().items()}

    def record(self) -> Record | None:
        record = self.records.load().get("")
        if record is None and self.records.damaged:
            # It has run, and nobody knows what it wrote.
            paths = [port.path for port in self.task.outputs]
            return {"slot": "", "serial": 0, "state": "started", "parts": {}, "wrote": {}, "places": paths}
        return record

    def _decide(self, record: Record | None, earlier: Mapping[str, Outlook], parts: Callable[[], Parts]) -> Verdict:
        forced = self.forced() or ("" if self.task.outputs else "it has no outputs")
        verdict = decide(record, forced, parts, self._lost)
        if verdict[0] != "run" and self.task.chain:
            return stale_in_chain(self.plan, self.choices, self.task, earlier) or verdict
        return verdict

    def _lost(self, record: Record) -> str:
        wrote = record["wrote"]
        theirs = [path for port in self.task.outputs if port.followers for path in self._handed_on(port, wrote)]
        if theirs := theirs + self.unit.other_places(record):
            wrote = {name: digest for name, digest in wrote.items() if not any(within(name, top) for top in theirs)}
        if not all(os.path.exists(self.plan.path(port.path)) for port in self.task.outputs):
            return "output deleted"  # or it is a link, and its target is gone
        if reason := missing_output(self.plan.root, wrote):
            return reason
        if record.get("data") != self.unit.users_share(record["wrote"]):
            return "files that it works on in place changed"
        return max(self.damage(self.unit.place(port, record), record, wrote) for port in self.task.outputs)

    def _handed_on(self, port: Port, wrote: Mapping[str, str]) -> list[str]:
        """Where followers may have removed things. The last of them answers for it; a map, for its slots alone."""
        if len(port.followers) > 1 or not self.plan.task(port.followers[0]).map:
            return [port.path]
        slots = Records(self.plan.units_folder(port.followers[0])).load() if len(wrote) > 1 else ()
        return [path for slot in slots if (path := f"{port.path}/{slot}") in wrote]
