"""The typed tasks that share a job: one, or all of a workflow. Deciding about them needs no user's Python."""

from __future__ import annotations

import json
import os
from functools import cached_property

from ..disk import files
from ..disk.failure import Failure, Refusal
from ..steps.step import Prediction, SlotPrediction
from .others import lenders, take_over
from .records import WHOLE, TypedRecords, data_of, holds_live, is_live, slot_of
from .result import Result
from .tasks import LIVE_NEEDED, Known, TypedTask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from horus_compile.ir import Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.run import Outcome, Run
    from ..units.decision import Decision
    from .data import PipelineData

FORMAT = 4  # of `PipelineData` and the queue. A plan has its own runtime, but runs tasks on the installed release
# The exit statuses of the host. Any other, even 0, is a crash.
RAN, FAILED, START_AGAIN = 80, 81, 82


def marker(run: Run) -> str:
    """The text by which this job's processes are known, even after it has died."""
    return f"{run.layout.folder}/{run.id}-{files.WRITER}-typed"


class TypedPipeline:
    """`task` is the pipeline's last task, under whose name the plan holds its data."""

    def __init__(self, plan: Plan, task: Task, choices: Choices) -> None:
        self.plan, self.task, self.choices = plan, task, choices
        self.variables = dict(os.environ)  # before the user's code can change them
        if choices.accept:  # which rewrites records
            take_over(plan)
        if not plan.layout.elsewhere:
            plan.layout.elsewhere = {name: other.units(name) for name, other in lenders(plan).items()}
        self._others: dict[str, TypedTask] = {}
        self._predictions: dict[str, Prediction] | None = None

    @cached_property
    def data(self) -> PipelineData:
        try:
            return json.loads(self.plan.read(f"typed/{self.task.file}.json") or b"")  # type: ignore[no-any-return]
        except ValueError:
            raise Refusal(f"the plan of {self.plan.document} is damaged; compile it again") from None

    @cached_property
    def tasks(self) -> dict[str, TypedTask]:
        data = self.data
        return {
            node["name"]: TypedTask(self.plan, self.choices, data, node, self.find, self.variables)
            for node in data["nodes"]
        }

    def find(self, name: str) -> TypedTask | None:
        """Any task of the workflow, in this pipeline or another."""
        if name not in self.tasks and name not in self._others and name in self.plan.own_tasks:
            self._others |= TypedPipeline(self.plan, self.plan.task(name), self.choices).tasks
        return self.tasks.get(name) or self._others.get(name)

    @cached_property
    def result(self) -> Result:
        return Result(self.plan, self.task, self.data)

    @property
    def writes_result(self) -> bool:
        return self.task.id == self.plan.outline.result

    def sources(self) -> dict[str, bool]:
        """The tasks of other pipelines whose outputs this one takes, and whether each is a map."""
        if self.data["one_process"]:
            return {}
        return self.data["nodes"][0]["upstream"] if self.data["nodes"] else dict([self.data["result"]])

    def known(self, pending: Collection[str] | None = None) -> Known:
        """The digests as the pipeline begins. Only a scan gives `pending`; to a job, a missing record is a failure."""
        known = Known(self.data["services"])
        for name, mapped in self.sources().items():
            record = None if name in (pending or ()) else TypedRecords(self.plan, name, mapped).own
            known.outputs[name] = data_of(record)["digests"] if record and record["state"] == "complete" else None
            if pending is None and known.outputs[name] is None:
                raise Failure(f"the record of `{name}` was lost during this run; run again")
        return known

    def predict(self, pending: Collection[str], thorough: bool) -> dict[str, Prediction]:
        """Predicts each of its tasks, once. Unless `thorough`, it stops at the first that must run."""
        if self._predictions is None:
            needed: dict[str, Decision] = {}
            while True:
                before, known = dict(needed), self.known(pending)
                predictions = dict(self._walk(known, needed, thorough))
                if needed == before:
                    break
            if self.writes_result:
                first = next((each for each in predictions.values() if each.pending), None)
                forced = self.data["always"] or ("forced" if self.choices.forces(self.task.id) else None)
                decision = (first.action, first.reason) if first else self.result.decide(known, forced)
                predictions[self.task.id] = Prediction(*decision)
            self._predictions = predictions
        return self._predictions

    def _walk(self, known: Known, needed: dict[str, Decision], thorough: bool) -> Iterator[tuple[str, Prediction]]:
        """`needed` gains the tasks that a stale one would bring with it, for their live values."""
        live_outputs: set[str] = set()
        live_services: set[str] = set()
        for name, task in self.tasks.items():
            accepted = task.accept(known) if name in self.choices.accept else []
            parts, data = task.parts(known), data_of(task.records.own)
            decision = task.decide(parts, known)
            action, reason = decision if decision[0] == "run" else needed.get(name, decision)
            prediction = Prediction(action, reason, task.records.own)
            prediction.accepted = accepted
            yield name, prediction
            if action == "run" and not thorough:
                return
            if prediction.pending and action != "restore":
                for producer in live_services | (live_outputs & task.node["upstream"].keys()):
                    if producer not in needed or action == "run":
                        needed[producer] = action, LIVE_NEEDED
            if thorough and task.node["mapped"] and (items := task.items(known)) is not None:
                prediction.slots, prediction.leaving = [], len(task.leaving(items))
                for (key, _, _), record, decision in task.decide_items(parts, items):
                    if decision[0] == "skip" and prediction.pending and holds_live(data_of(record)):
                        decision = action, LIVE_NEEDED
                    prediction.slots.append(SlotPrediction(slot_of(key), str(key), str(key), decision, record))
            known.advance(task.node, None if prediction.pending else data)
            if prediction.pending:
                known.services |= dict.fromkeys(data.get("services", ()))
            if is_live(data.get("digests", {}).get(WHOLE)):
                live_outputs.add(name)
            if any(map(is_live, data.get("services", {}).values())):
                live_services.add(name)

    def in_host(self, run: Run, *arguments: str) -> Outcome:
        """Have the user's Python do one of the actions of `host/plan_job.py`."""
        from ..bodies.command import HOST, body_python
        from ..bodies.placement import Placement
        from ..bodies.processes import SIDE_VARIABLE, run_body

        plan = self.plan
        work = plan.path(self.data["work"])
        environment = Placement(run, self.task).environment | {SIDE_VARIABLE: marker(run), "PWD": work}
        command = [body_python(plan), *HOST, "pipeline", plan.state, run.id, self.task.file, *arguments]
        os.chmod(plan.layout.all_units, 0o700)  # records hold values, and are read as pickles
        while (ending := run_body(command, environment, work, 2, None)).status != RAN:
            if ending.status == FAILED:
                return "failed"
            if ending.status != START_AGAIN:
                once = "; `--retries` holds only for a call that raises an error" if run.retries else ""
                raise Failure(f"its Python process ended early: {ending}{once}")
        return "ran"
