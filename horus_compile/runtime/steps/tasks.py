"""A plain task: whether its one unit must run, and running it."""

from __future__ import annotations

import os

from ..disk.failure import Failure
from ..outputs.chains import too_late
from ..outputs.output import is_missing, within
from ..state.records import Records
from ..units.decision import decide, start_reason
from .step import Prediction, Step
from .task_unit import TaskUnit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from horus_compile.ir import Port, Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..units.decision import Decision, Parts
    from ..units.inputs import Observation
    from .step import ChainCheck


class TaskStep(Step):
    def __init__(self, plan: Plan, task: Task, choices: Choices, check_chain: ChainCheck) -> None:
        self.unit = TaskUnit(plan, task)
        super().__init__(plan, self.unit.task, choices, check_chain)

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        record = self.record()
        decision = self._decide(record, earlier, lambda: self.inputs.parts(self.pending_among(earlier)))
        return Prediction(*decision, record)

    def run(self, run: Run) -> Outcome:
        self.inputs.check()
        record = self.record()
        observed: Observation = {}

        def parts() -> Parts:
            observed.update(self.inputs.observe())
            return {name: digest for name, (digest, _) in observed.items()}

        action, reason = self._decide(record, self.left_out_so_far(run), parts)
        if action == "skip":
            return "skipped"
        overwritten = [port.source for port in self.task.inputs if port.overwritten]
        for before in [*overwritten, *(port.follows for port in self.task.outputs)]:
            if before and run.outcome(before) not in ("ran", "left out"):
                raise Failure(too_late(before))

        from ..units.worker import Worker

        run.announce(self.task.id, start_reason(record, reason))
        worker = Worker(run, self.inputs, self.records, observed)
        taken_over = self._taken_over() if self.task.retries else {}
        record = worker.perform(self.unit, record, reason, spoilt=lambda: self._taken_over() != taken_over)
        worker.close()
        self.records.settle({"": record})
        return "failed" if record["state"] == "failed" else "ran"

    def _taken_over(self) -> dict[str, str]:
        """What lies at the outputs that it changes in place, which no clearing can put back for another attempt."""
        ports = [port for port in self.task.outputs if port.follows or port.edited]
        return {name: signature for port in ports for name, signature in self.unit.output(port).found().items()}

    def record(self) -> Record | None:
        record = self.records.load().get("")
        if record is None and self.records.damaged:
            # It has run, and nobody knows what it wrote.
            paths = [port.path for port in self.task.outputs]
            return {"slot": "", "serial": 0, "state": "started", "parts": {}, "wrote": {}, "places": paths}
        return record

    def _decide(self, record: Record | None, earlier: Mapping[str, Prediction], parts: Callable[[], Parts]) -> Decision:
        forced = self.forced() or (None if self.task.outputs else "it has no outputs")
        decision = decide(record, forced, parts, self._lost)
        if decision[0] != "run" and self.task.chain:
            return self.check_chain(self.task, earlier) or decision
        return decision

    def _lost(self, record: Record) -> str | None:
        wrote = record["wrote"]
        theirs = [path for port in self.task.outputs if port.followers for path in self._handed_on(port, wrote)]
        if theirs := theirs + self.unit.other_places(record):
            wrote = {name: digest for name, digest in wrote.items() if not any(within(name, top) for top in theirs)}
        if not all(os.path.exists(self.plan.path(port.path)) for port in self.task.outputs):
            return "output deleted"  # or it is a link, and its target is gone
        if is_missing(self.plan.root, wrote):
            return "output deleted"
        if record.get("data") != self.unit.users_share(record["wrote"]):
            return "files that it works on in place changed"
        damages = (self.damage(self.unit.output(port, record), record, wrote) for port in self.task.outputs)
        return next(filter(None, damages), None)

    def _handed_on(self, port: Port, wrote: Mapping[str, str]) -> list[str]:
        """Where followers may have removed things. The last of them answers for it; a map, for its slots alone."""
        if len(port.followers) > 1 or not self.plan.task(port.followers[0]).map:
            return [port.path]
        slots = Records(self.plan.layout.units(port.followers[0])).load() if len(wrote) > 1 else ()
        return [path for slot in slots if (path := f"{port.path}/{slot}") in wrote]
