"""A plan's tasks as the user knows them.

They are its rules, but for typed workflows. One such plan ends in a rule that only writes the result. The other has
a single rule, whose slots are the tasks and their items.
"""

from __future__ import annotations

from horus_compile.runtime.scan.scan import Survey
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.events import unit_id
from horus_compile.runtime.steps.step import Outlook, SlotOutlook
from horus_compile.runtime.units.decision import COMPLETE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.steps.typed_tasks import Node


class Roster:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.names = plan, plan.outline.tasks
        self.own_rule = ""  # the rule that is no task
        self.inner: dict[str, Node] = {}  # the tasks inside it
        self._slots: dict[str, str] = {}
        if self.names and (last := plan.task(self.names[-1])).body.kind == "typed":
            from horus_compile.runtime.steps.typed_pipeline import typed_step, unit_slot

            self.own_rule = last.id
            self.inner = {node["name"]: node for node in typed_step(plan, last, Choices()).data["nodes"]}
            self.names = list(self.inner) or self.names[:-1]
            self._slots = {unit_slot(name): name for name in self.inner}

    def parts_of(self, name: str) -> Literal["slot", "round", ""]:
        """What a task's units are called, if it has several."""
        if self.inner:
            return "slot" if self.inner[name]["mapped"] else ""
        task = self.plan.task(name)
        return "slot" if task.map else "round" if task.loop else ""

    def unit_id(self, name: str, slot: str) -> str:
        return unit_id(name, slot, bool(slot and not self.inner and self.plan.task(name).loop))

    def waits_for(self, name: str) -> list[str]:
        if self.inner:
            return list(self.inner[name]["upstream"])
        return [link.task for link in self.plan.task(name).links if link.task]

    def unit(self, rule: str, slot: str) -> tuple[str, str]:
        """The task and slot of what the runtime calls by these names."""
        if not self.inner or not slot:
            return rule, slot
        for cut in [len(slot), *(at for at, letter in enumerate(slot) if letter == "[")]:
            if slot[:cut] in self._slots:
                return self._slots[slot[:cut]], slot[cut + 1 : -1]
        return rule, slot

    def log(self, name: str, slot: str) -> str:
        if name not in self.inner:
            return self.plan.log(self.plan.task(name), slot)
        from horus_compile.runtime.steps.typed_pipeline import unit_slot

        return self.plan.log(self.plan.task(self.own_rule), unit_slot(name, slot))

    def survey(self, choices: Choices) -> tuple[dict[str, Outlook], str]:
        """Each task's outlook, down to its slots; and why a run has work to do although no task has, or ""."""
        outlooks = Survey(self.plan, choices, thorough=True).outlooks
        own = outlooks.pop(self.own_rule, None)
        if own and self.inner:
            outlooks = self._unfolded(own)
        chore = own and own.pending and not any(outlook.pending for outlook in outlooks.values())
        return outlooks, f"the result will be written again: {own.reason}" if own and chore else ""

    def _unfolded(self, rule: Outlook) -> dict[str, Outlook]:
        if rule.slots is None:
            return dict.fromkeys(self.inner, rule)
        outlooks = {name: Outlook(*COMPLETE) for name in self.inner}
        for unit in rule.slots:
            name, slot = self.unit(self.own_rule, unit.slot)
            outlook = outlooks[name]
            if unit.action != "skip" and outlook.action != "run":
                outlook.action, outlook.reason = unit.action, unit.reason
            if slot:
                item = unit.label[len(name) + 1 : -1]
                outlook.slots = outlook.slots or []
                outlook.slots.append(SlotOutlook(slot, item, item, unit.action, unit.reason, unit.seconds))
            else:
                outlook.seconds = unit.seconds
        return outlooks
