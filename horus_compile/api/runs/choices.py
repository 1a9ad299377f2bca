"""From what the user asks for to the choices of a run. `horus plan` and `horus run` share it."""

from __future__ import annotations

from horus_compile.api.documents.naming import no_such_slot, several, slots_named, split_unit, tasks_named
from horus_compile.api.documents.roster import Roster
from horus_compile.runtime.disk.failure import Refusal, printable
from horus_compile.runtime.engines.supervision import usable_cores
from horus_compile.runtime.scan.scan import needed
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.events import unit_id
from horus_compile.runtime.state.records import Records
from horus_compile.runtime.state.run import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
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


def choose(
    plan: Plan,
    tasks: Sequence[str] = (),
    trigger: str | None = None,
    force: Sequence[str] = (),
    force_all: bool = False,
    limit: int | None = None,
    jobs: int | None = None,
) -> Choices:
    for name, number in (("limit", limit), ("jobs", jobs)):
        if number is not None and number < 1:
            raise Refusal(f"`{name}` must be at least 1, not {number}")
    choices = Choices(jobs or usable_cores(), limit=limit)
    choices.force = {task: [] for task in plan.outline.tasks if force_all}
    if not (tasks or trigger or force):
        return choices
    roster = Roster(plan)
    goals = [task for name in several(tasks) for task in tasks_named(roster, name)]
    goals += _triggered(roster, trigger) if trigger else []
    if roster.inner and tasks:
        raise Refusal(f"all the tasks of {plan.document} run in one process, so a run cannot stop at one of them")
    choices.goals = [] if roster.inner else goals
    whole, slots = [], []
    for written in several(force):
        task, slot = split_unit(roster, written)
        if slot is None:
            whole += tasks_named(roster, task)
        else:
            slots.append((task, slot))
    forced = _forced_slots(roster, slots, limit)
    forced |= {task: [] for task in whole}
    if forced and roster.inner:
        forced = {roster.own_rule: [unit_id(task, slot) for task, slots in forced.items() for slot in slots or [""]]}
    for task in sorted(forced.keys() - needed(plan, choices.goals)):
        tell(printable(f"`{task}` is forced, but does not run: the tasks asked for do not need it"))
    choices.force = forced | choices.force
    return choices


def _triggered(roster: Roster, trigger: str) -> list[str]:
    """The trigger, and what comes after it."""
    reached = set(tasks_named(roster, trigger))
    for name in roster.names:
        if not reached.isdisjoint(roster.waits_for(name)):
            reached.add(name)
    return [name for name in roster.names if name in reached]


def _forced_slots(roster: Roster, asked: list[tuple[str, str]], limit: int | None) -> dict[str, list[str]]:
    if not asked:
        return {}
    outlooks, _ = roster.survey(Choices(goals=[task for task, _ in asked if not roster.inner], limit=limit))
    forced: dict[str, list[str]] = {}
    for task, name in asked:
        listed = outlooks[task].slots
        if not roster.parts_of(task):
            raise Refusal(printable(f"`{task}` is not a map, so it has no slot `{name}`"))
        if listed is None or roster.parts_of(task) == "round":
            # The collection is not known yet. A slot that has no record runs anyway.
            records = Records(roster.plan.units_folder(task)).load()
            slots: list[Names] = [(slot, record.get("label", slot)) for slot, record in records.items()]
            found = slots_named(name, slots) or [name]
        else:
            slots = [(slot.slot, slot.key, slot.label) for slot in listed]
            if not (found := slots_named(name, slots)):
                raise no_such_slot(task, name, slots, "" if limit is None else f"among the first {limit:,}")
        forced.setdefault(task, []).extend(found)
    return forced
