"""From what the user asks for to the choices of a run. `horus plan` and `horus run` share it."""

from __future__ import annotations

from horus_compile.api.documents.naming import (
    no_such_slot,
    several,
    slots_named,
    split_unit,
    tasks_named,
    unit_noun,
    waits_for,
)
from horus_compile.api.documents.predictions import look_at, look_at_slots
from horus_compile.runtime.disk.failure import Refusal, printable
from horus_compile.runtime.engines.supervision import usable_cores
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.run import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import TypedDict

    from horus_compile.api.documents.naming import Names
    from horus_compile.runtime.state.plan import Plan

    class Work(TypedDict, total=False):
        """The keywords of `choose`."""

        tasks: Sequence[str]
        trigger: str | None
        force: Sequence[str]
        force_all: bool
        limit: int | None
        jobs: int | None
        where: Mapping[str, str | Sequence[str]]
        keep_temp: bool


def choose(
    plan: Plan,
    tasks: Sequence[str] = (),
    trigger: str | None = None,
    force: Sequence[str] = (),
    force_all: bool = False,
    limit: int | None = None,
    jobs: int | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    keep_temp: bool = False,
) -> Choices:
    for name, number in (("limit", limit), ("jobs", jobs)):
        if number is not None and number < 1:
            raise Refusal(f"`{name}` must be at least 1, not {number}")
    choices = Choices(jobs or usable_cores(), limit=limit, keep_temp=keep_temp)
    if where:
        from horus_compile.api.documents.row_filters import filter_rows

        filter_rows(plan, choices, where)
    choices.force = {task: [] for task in plan.outline.tasks if force_all}
    if not (tasks or trigger or force):
        return choices
    goals = [task for name in several(tasks) for task in tasks_named(plan, name)]
    goals += _triggered(plan, trigger) if trigger else []
    if plan.in_one_process and tasks:
        raise Refusal(f"all the tasks of {plan.document} run in one process, so a run cannot stop at one of them")
    choices.goals = [] if plan.in_one_process else goals
    forced = units_named(plan, force, limit)
    for task in sorted(forced.keys() - plan.needed(choices.goals)):
        tell(printable(f"`{task}` is forced, but does not run: the tasks asked for do not need it"))
    choices.force = forced | choices.force
    if any(forced.values()) and (where or limit):
        _tell_of_unchosen(plan, choices)
    return choices


def _tell_of_unchosen(plan: Plan, choices: Choices) -> None:
    """`--where` and `--limit` hold for forced slots too."""
    for task, prediction in look_at(plan, choices).predictions.items():
        if prediction.slots is not None and plan.task(task).map:
            running = {slot.slot for slot in prediction.slots if slot.pending}
            for unit in (plan.unit_id(task, slot) for slot in choices.force.get(task, ()) if slot not in running):
                tell(printable(f"`{unit}` is forced, but does not run: it is not among the rows asked for"))


def units_named(plan: Plan, names: Sequence[str], limit: int | None = None) -> dict[str, list[str]]:
    """Each task with the slots that are meant. None is all of them."""
    whole, asked = list[str](), dict[str, list[str]]()
    for written in several(names):
        task, slot = split_unit(plan, written)
        if slot is None:
            whole += tasks_named(plan, task)
        else:
            asked.setdefault(task, []).append(slot)
    return {task: _slots_meant(plan, task, asked[task], limit) for task in asked} | {task: [] for task in whole}


def _triggered(plan: Plan, trigger: str) -> list[str]:
    """The trigger, and what comes after it."""
    reached = set(tasks_named(plan, trigger))
    for name in plan.own_tasks:
        if not reached.isdisjoint(waits_for(plan, name)):
            reached.add(name)
    return [name for name in plan.own_tasks if name in reached]


def _slots_meant(plan: Plan, task: str, names: list[str], limit: int | None) -> list[str]:
    if not (noun := unit_noun(plan, task)):
        raise Refusal(printable(f"`{task}` is not a map, so it has no slot `{names[0]}`"))
    listed = look_at_slots(plan, task, names, limit).predictions[task].slots
    known: list[Names]
    if listed is None or noun == "round":
        # The collection is not known yet. A slot that has no record runs anyway.
        known = [(it["slot"], it.get("label", it["slot"])) for it in plan.records(plan.task(task)).each()]
        return [slot for name, meant in slots_named(names, known).items() for slot in meant or [name]]
    known = [(slot.slot, slot.key, slot.label) for slot in listed]
    slots = []
    for name, meant in slots_named(names, known).items():
        if not meant:
            raise no_such_slot(task, name, known, "" if limit is None else f"among the first {limit:,}")
        slots += meant
    return slots
