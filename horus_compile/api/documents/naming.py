"""What the names that a user types stand for: tasks, sub-workflows, slots and items."""

from __future__ import annotations

import os
import re

from horus_compile.runtime.disk.failure import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from horus_compile.runtime.state.plan import Plan

    Names = Sequence[str]  # a slot, then what else its item goes by


def unknown(message: str, word: str, choices: Iterable[str]) -> Exception:
    from horus_compile.diagnostics import Refused, suggest

    return Refused.because(printable(message), printable(suggest(word, choices)))


def several(names: Sequence[str]) -> Sequence[str]:
    """The names as a list, since a program may pass just one."""
    return [names] if isinstance(names, str) else names


def unit_noun(plan: Plan, task_id: str) -> str:
    """What a task's units are called if it has several: `slot` or `round`. Empty for a plain task."""
    task = plan.task(task_id)
    return "slot" if task.map else "round" if task.loop else ""


def waits_for(plan: Plan, task_id: str) -> list[str]:
    return list(dict.fromkeys(link.task for link in plan.task(task_id).links if link.task))


def split_unit(plan: Plan, written: str) -> tuple[str, str | None]:
    """`dock[aspirin]` and `refine#2` as a task and what names its slot. A task's own id may hold such signs."""
    if written not in plan.own_tasks:
        for sign in re.finditer(r"\[(?=.+\]$)|#(?=\d+$)", written, re.DOTALL):
            if written[: sign.start()] in plan.own_tasks:
                return written[: sign.start()], written[sign.end() : -1 if sign[0] == "[" else None]
    return written, None


def tasks_named(plan: Plan, name: str) -> list[str]:
    """One task, or all of a sub-workflow."""
    tasks = plan.own_tasks
    found = [name] if name in tasks else [task for task in tasks if task.startswith(f"{name}/")]
    if not found:
        task = name.partition("[")[0]
        if task in tasks:
            raise unknown(f"`{name}` is not a task, and only a whole task can be named here", task, [task])
        raise unknown(f"{plan.document} has no task `{task}`", task, tasks)
    return found


def slots_named(names: Iterable[str], slots: Sequence[Names]) -> dict[str, list[str]]:
    """The slots that each name means: by the slot's name, else the item's, else a short form. One may mean none."""
    found: dict[str, list[str]] = {name: [] for name in names}
    for spellings in (lambda slot: slot[:1], lambda slot: slot, _short_forms):
        if unmatched := {name for name, meant in found.items() if not meant}:
            for slot in slots:
                for name in unmatched.intersection(spellings(slot)):
                    found[name].append(slot[0])
    return found


def _short_forms(names: Names) -> Iterator[str]:
    """Without a suffix, quotes or leading noughts."""
    for name in names:
        yield from (os.path.splitext(name)[0], name.partition(".")[0], name.strip('"'), name.lstrip("0") or name[:1])


def no_such_slot(task: str, name: str, slots: Sequence[Names], which: str = "") -> Exception:
    message = f"`{task}` has no slot or item `{name}` {which}".rstrip()
    return unknown(message, name, dict.fromkeys(names[-1] for names in slots))


def unit_title(unit_id: str, slot: str, item: str) -> str:
    """A unit's id, and its item where the id does not tell it."""
    return printable(unit_id + (f" ({item})" if item and slot not in (item, os.path.splitext(item)[0]) else ""))
