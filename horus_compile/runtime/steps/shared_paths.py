"""The paths that name a map's items, which lie among those of the user and of other tasks."""

from __future__ import annotations

import os

from ..disk import looks
from ..disk.failure import Failure
from ..disk.fences import Fence
from ..items.made import Made
from ..items.rows import ABSENT, PLACEHOLDER, UNSURE
from ..items.slot_paths import check_clashes
from ..outputs.places import Places
from ..outputs.results import Results
from .collections import Evaluation
from .prediction import Prediction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from horus_compile.ir import Task

    from ..items.rows import Row
    from ..outputs.attic import Attic
    from ..state.plan import Plan
    from ..state.run import Run


class SharedPaths:
    """Maps that are neighbours are listed one at a time, so each finds the others' records as they are."""

    def __init__(self, run: Run, evaluation: Evaluation, rows: Sequence[Row]) -> None:
        self.run, self.plan, self.task, self.evaluation = run, run.plan, evaluation.task, evaluation
        self.own = list(_written(self.plan, self.task, rows, ABSENT | PLACEHOLDER))
        self.paths = dict.fromkeys(path for path, _ in self.own)
        self.neighbours = list(map(self.plan.task, self.task.neighbours))
        self.in_the_way: list[str] = []  # files where its items name a folder

    def check(self) -> None:
        plan, tasks = self.plan, list(map(self.plan.task, self.plan.outline.tasks))
        inputs = {plan.path(port.path) for task in tasks for port in task.inputs if not port.source}
        inputs |= {plan.path(name) for task in tasks for name in task.scripts} | {plan.path(plan.document)}
        for evaluation in self.evaluation.shared.evaluations:
            for item in (item for listed in evaluation.listed.values() for item in listed.items):
                inputs.update(map(os.path.normpath, [item.path] if item.kind == "child" else item.files.values()))
        check_clashes([*self._others(), *self.own], inputs, self.paths, plan.shown)
        self._check_folders(inputs)

    def _check_folders(self, inputs: set[str]) -> None:
        plan, ports = self.plan, (port for port in self.task.outputs if port.pattern)
        fixed = Fence(plan.path(port.path.partition("${")[0] + "x") for port in ports).above
        parents = Fence(path.rpartition("/")[0] for path in self.paths)
        self.in_the_way = [
            path for path in parents.paths | parents.above if not looks.isdir(path) and looks.lexists(path)
        ]
        for path in self.in_the_way:
            if not looks.exists(path):
                raise Failure(f"its outputs go into {plan.shown(path)}, which is a link to nothing")
            if path in inputs or path in fixed:
                raise Failure(f"its outputs go into {plan.shown(path)}, which is no folder")

    def _others(self) -> Iterator[tuple[str, str]]:
        """What the neighbours write, as far as that can be told now."""
        plan, earlier = self.plan, self.evaluation.earlier
        for other in self.neighbours:
            yield from ((plan.path(port.path), f"`{other.id}`") for port in other.outputs if not port.pattern)
            if any(port.pattern for port in other.outputs) and self.task.id not in plan.needed([other.id]):
                try:
                    rows = earlier[other.id].rows if other.id in earlier else self._rows_of(other)
                except (Failure, OSError):  # it meets this map's paths when its own turn comes
                    continue
                yield from _written(plan, other, rows or (), ABSENT | PLACEHOLDER | UNSURE)

    def _rows_of(self, task: Task) -> Sequence[Row]:
        todo, earlier = self.run.todo(), self.evaluation.earlier
        waiting = (link.task for link in task.links if link.task in todo and not self.run.outcome(link.task))
        so_far = {name: earlier.get(name) or Prediction("maybe", "") for name in waiting if name}
        return Evaluation(self.evaluation.shared, task, so_far).slots()

    def take_over(self, attic: Attic) -> None:
        """Set aside the neighbours' results at paths that have passed to this map, before their own turn comes."""
        for other in self.neighbours:
            results = Results(Places(self.plan, other), self.plan.records(other))
            if other.map:
                for record in results.records.load().values():
                    if any(self.plan.path(place) in self.paths for place in record.get("places", ())):
                        results.leave(record, attic)
            results.records.close()
        for path in filter(looks.isfile, self.in_the_way):
            attic.take(path, "a folder belongs here")


def _written(plan: Plan, task: Task, rows: Sequence[Row], unless: int) -> Iterator[tuple[str, str]]:
    for made in (Made(plan, task, port) for port in task.outputs if port.pattern):
        for row in rows:
            if row.paths and not row.flags & unless:
                yield from ((plan.path(place), f"{task.id}[{row.name}]") for place in made.places(row))
