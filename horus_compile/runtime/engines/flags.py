"""What an engine's own flags ask of a run, in terms that both engines share."""

from __future__ import annotations

import os
import re

from ..disk.failure import Refusal, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from horus_compile.ir import Port

    from ..state.choices import Choices
    from ..state.plan import Plan


class Flags:
    """Tasks go by what the user typed: an id, a rule's name, or the path of an output."""

    def __init__(self) -> None:
        self.targets: list[str] = []
        self.forced: list[str] = []
        self.until: list[str] = []
        self.omitted: list[str] = []
        self.force_all = self.keep_going = self.keep_temp = self.touch = self.dry = False
        self.retries = 0
        self.settings: dict[str, str] = {}  # as for `--set`

    def apply(self, names: Names, choices: Choices) -> None:
        plan = names.plan
        choices.goals = list(dict.fromkeys([*choices.goals, *names.goals(self.targets)]))
        if self.until:
            reached = set(plan.needed(choices.goals)) & set(plan.needed(names.goals(self.until)))
            choices.goals = self._some([task_id for task_id in plan.outline.tasks if task_id in reached])
        if self.omitted:
            gone: set[str | None] = set(names.tasks(self.omitted))
            for task in map(plan.task, plan.needed(choices.goals)):
                if any(link.task in gone for link in task.links):
                    gone.add(task.id)
            choices.goals = self._some([task_id for task_id in plan.needed(choices.goals) if task_id not in gone])
        forced = plan.needed(choices.goals) if self.force_all else names.tasks(self.forced)
        if forced and choices.goals:
            choices.goals += [goal for goal in names.goals(self.forced) if goal not in choices.goals]
        choices.keep_temp |= self.keep_temp
        choices.force |= {task_id: [] for task_id in forced}

    @staticmethod
    def _some(goals: list[str]) -> list[str]:
        if not goals:
            raise Refusal("`--until` and `--omit-from` leave no task to run")
        return goals


class Names:
    """Finds the tasks that a user names. A path may start at any of the `folders`, or at the document's."""

    def __init__(self, plan: Plan, folders: Sequence[str] = ()) -> None:
        self.plan, self.folders = plan, [*folders, plan.root]

    def find(self, name: str) -> list[str]:
        """Empty if the name is not of this plan."""
        plan = self.plan
        tasks = list(map(plan.task, plan.outline.tasks))
        rule = re.sub(r"__(list|lane|slot)$", "", name)
        named = [task.id for task in tasks if task.id == name] or [task.id for task in tasks if task.rule == rule]
        if named or name == "all":
            return [task.id for task in tasks if not named or task.id in named or task.pipeline in named]
        for folder in self.folders:
            above, last = os.path.split(os.path.abspath(os.path.join(folder, name)))
            for path in dict.fromkeys([f"{above}/{last}", f"{os.path.realpath(above)}/{last}"]):
                # The innermost output that holds it is the one that makes it.
                ports = [(self._reach(port, path), task.id) for task in tasks for port in task.outputs]
                if best := max((reach for reach, _ in ports), default=0):
                    return list(dict.fromkeys(task_id for reach, task_id in ports if reach == best))
        return []

    def _reach(self, port: Port, path: str) -> int:
        """How much of a path an output accounts for, or 0."""
        parts = port.pattern or [port.path]
        spelt = self.plan.path("".join(part if isinstance(part, str) else "\0" for part in parts).replace("\0", "\1"))
        found = re.match(re.escape(spelt).replace("\1", ".+") + "(?=/|$)", path)
        return found.end() if found else 0

    def tasks(self, names: Iterable[str]) -> list[str]:
        found = []
        for name in names:
            if not (tasks := self.find(name)):
                from difflib import get_close_matches

                known = [
                    (task.id, *(port.path for port in task.outputs))
                    for task in map(self.plan.task, self.plan.own_tasks)
                ]
                near = get_close_matches(name, [word for words in known for word in words], n=1)
                what = "task that makes" if "/" in name or "." in name else "task"
                hint = f"; did you mean `{near[0]}`?" if near else ""
                raise Refusal(printable(f"{self.plan.document} has no {what} `{name}`{hint}"))
            found += tasks
        return found

    def goals(self, names: Sequence[str]) -> list[str]:
        """None stands for all."""
        if "all" in names and "all" not in self.plan.outline.tasks:
            self.tasks(name for name in names if name != "all")
            return []
        return list(dict.fromkeys(self.plan.task(task_id).pipeline for task_id in self.tasks(names)))
