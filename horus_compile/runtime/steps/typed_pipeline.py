"""The steps of a typed workflow. They decide, list and gather here, and start the user's Python only to run tasks."""

from __future__ import annotations

import json
import os
from functools import cached_property

from ..disk import files
from ..disk.failure import Failure, Refusal
from ..state.choices import Choices
from ..units.decision import COMPLETE
from .step import Outlook, SlotOutlook, Step
from .typed_records import WHOLE, TypedRecords, data_of, holds_live, is_live, slot_of
from .typed_result import Result
from .typed_tasks import LIVE_NEEDED, Known, Units

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import TypedDict

    from horus_compile.ir import Task

    from ..state.plan import Plan
    from ..state.run import Outcome, Run
    from ..units.decision import Verdict
    from .typed_tasks import Node

    class Data(TypedDict):
        """The body of a typed rule."""

        format: int
        work: str  # the working folder, from the document's
        paths: list[str]  # likewise, what leads `sys.path`
        services: dict[str, str]  # digests of the document's own
        nodes: list[Node]  # one task; or all, in one process; or none, for the rule that writes the result
        result: tuple[str, bool]  # the result task, and whether it is a map
        one_process: bool
        shares_input: bool  # several tasks take the job's input
        always: str  # why the job runs even if no task is stale
        recipe: str  # a pickle of what the job needs, in base64


FORMAT = 2  # of `Data` and the queue. A plan has its own runtime, but runs tasks on the installed release
# The exit statuses of the user's Python. Any other, even 0, is a crash.
RAN, FAILED, START_AGAIN = 80, 81, 82


def typed_step(plan: Plan, task: Task, choices: Choices) -> TypedStep:
    if task.map:
        from .typed_maps import TypedMap

        return TypedMap(plan, task, choices)
    return TypedStep(plan, task, choices)


def begin_typed(run: Run, todo: list[str]) -> None:
    """Before any job of a run: a run that fails or is killed must leave no result."""
    typed_step(run.plan, run.plan.task(todo[-1]), run.choices).result.clear(run)


def unit_slot(name: str, slot: str = "") -> str:
    """In a plan of one rule, the tasks and their items are that rule's slots."""
    return slot_of(name) + (f"[{slot}]" if slot else "")


def marker(run: Run) -> str:
    """By which this job's processes are known, even after it has died."""
    return f"{run.folder}/{run.id}-{files.WRITER}-typed"


class TypedStep(Step):
    def __init__(self, plan: Plan, task: Task, choices: Choices) -> None:
        super().__init__(plan, task, choices)
        self._other_units: dict[str, Units | None] = {}

    @cached_property
    def data(self) -> Data:
        try:
            return json.loads(self.plan.read(f"typed/{self.task.file}.json") or b"")  # type: ignore[no-any-return]
        except ValueError:
            raise Refusal(f"the plan of {self.plan.document} is damaged; compile it again") from None

    @cached_property
    def units(self) -> dict[str, Units]:
        return {node["name"]: Units(self, node) for node in self.data["nodes"]}

    def units_of(self, name: str) -> Units | None:
        """Of any task of the workflow, in this rule or another. None if there is no such task."""
        if name not in self.units and name not in self._other_units:
            rule = TypedStep(self.plan, self.plan.task(name), self.choices) if name in self.plan.outline.tasks else self
            self._other_units[name] = rule.units.get(name)
        return self.units.get(name) or self._other_units[name]

    @cached_property
    def result(self) -> Result:
        return Result(self.plan, self.task, self.data)

    @property
    def writes_result(self) -> bool:
        return self.data["one_process"] or not self.data["nodes"]

    def forced_unit(self, name: str, *item: str) -> str:
        """Why a task, or its item with these names, runs even if it is complete, or ""."""
        if not self.choices.force:
            return ""
        if self.data["one_process"]:
            return self.forced(name, unit_slot(name), *(f"{name}[{each}]" for each in item))
        return self.forced(*item)

    def sources(self) -> dict[str, bool]:
        """The tasks of other rules whose outputs this one takes, and whether each is a map."""
        if self.data["one_process"]:
            return {}
        return self.data["nodes"][0]["upstream"] if self.data["nodes"] else dict([self.data["result"]])

    def known(self, pending: Collection[str] | None = None) -> Known:
        """As the rule begins. Only a scan gives `pending`; to a job, an upstream task with no record is a failure."""
        known = Known(self.data["services"])
        for name, mapped in self.sources().items():
            record = None if name in (pending or ()) else TypedRecords(self.plan, name, mapped).own
            known.outputs[name] = record["data"]["digests"] if record and record["state"] == "complete" else None
            if pending is None and known.outputs[name] is None:
                raise Failure(f"the record of `{name}` was lost during this run; run again")
        return known

    def foresee(self, earlier: Mapping[str, Outlook], thorough: bool) -> Outlook:
        needed: dict[str, Verdict] = {}
        while True:
            before, known = dict(needed), self.known(self.pending_among(earlier))
            outlook = self._walk(known, needed, thorough)
            if needed == before:
                break
        if self.writes_result and not outlook.pending:
            outlook.action, outlook.reason = self.result.verdict(known, self.data["always"] or self.forced())
        return outlook

    def _walk(self, known: Known, needed: dict[str, Verdict], thorough: bool) -> Outlook:
        """`needed` gains the tasks that a stale one would bring with it, for their live values."""
        outlook, inside = Outlook(*COMPLETE), self.data["one_process"]
        slots: list[SlotOutlook] = []
        live_outputs: set[str] = set()
        live_services: set[str] = set()
        for name, units in self.units.items():
            parts, own = units.parts(known), units.records.own
            verdict = units.verdict(parts, known)
            action, reason = needed[name] if name in needed and verdict[0] != "run" else verdict
            if action != "skip" and outlook.action != "run":
                outlook.action, outlook.reason = action, f"`{name}`: {reason}" if inside else reason
            if action == "run" and not thorough:
                return outlook
            for producer in live_services | (live_outputs & units.node["upstream"].keys()) if action != "skip" else ():
                if producer not in needed or action == "run":
                    needed[producer] = action, LIVE_NEEDED
            seconds = own.get("seconds") if own else None
            items = units.items(known) if thorough and units.node["mapped"] else None
            for (key, _, _), record, (its_action, why) in units.judge(parts, items) if items else ():
                if its_action == "skip" and action != "skip" and holds_live(data_of(record)):
                    its_action, why = action, LIVE_NEEDED
                slot, label = (unit_slot(name, slot_of(key)), f"{name}[{key}]") if inside else (slot_of(key), str(key))
                slots.append(
                    SlotOutlook(slot, label, label, its_action, why, record.get("seconds") if record else None)
                )
            if inside:
                slots.append(SlotOutlook(unit_slot(name), name, name, action, reason, seconds))
            outlook.seconds = None if inside else seconds
            outlook.slots = slots if thorough and (inside or items is not None) else None
            data = data_of(own)
            known.advance(units.node, data if action == "skip" else None)
            if action != "skip":
                known.services |= dict.fromkeys(data.get("services", ()))
            if is_live(data.get("digests", {}).get(WHOLE)):
                live_outputs.add(name)
            if any(map(is_live, data.get("services", {}).values())):
                live_services.add(name)
        return outlook

    def run(self, run: Run) -> Outcome:
        known = self.known()
        if not self.foresee({}, False).pending:
            return "skipped"
        if not self.data["nodes"] and (text := self.result.remembered_text()) is not None:
            self.result.write(run, known, text)
            return "ran"
        return self.in_python(run, "task")

    def in_python(self, run: Run, *arguments: str) -> Outcome:
        from ..bodies.command import body_python
        from ..bodies.placement import Placement
        from ..bodies.processes import SIDE_VARIABLE, run_body

        plan = self.plan
        work = plan.path(self.data["work"])
        environment = Placement(run, self.task).environment | {SIDE_VARIABLE: marker(run), "PWD": work}
        job = ["-P", "-m", "horus_compile.host.plan_job", plan.state, run.id, self.task.file, *arguments]
        os.makedirs(f"{plan.state}/units", exist_ok=True)
        os.chmod(f"{plan.state}/units", 0o700)  # records hold values, and are read as pickles
        while (ending := run_body([body_python(plan), *job], environment, work, 2, None)) != f"exit status {RAN}":
            if ending == f"exit status {FAILED}":
                return "failed"
            if ending != f"exit status {START_AGAIN}":
                raise Failure(f"its Python process ended early: {ending or 'exit status 0'}")
        return "ran"
