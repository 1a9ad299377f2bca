"""The scan that tells which tasks a run must visit."""

from __future__ import annotations

import gc
from contextlib import suppress

from ..disk.failure import Refusal, printable
from ..state.choices import Choices
from ..state.claims import Claims
from ..steps.prediction import Prediction
from ..units.decision import COMPLETE
from .proofs import Proofs
from .steps import Steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from horus_compile.ir import Task

    from ..state.plan import Plan
    from ..state.run import Run
    from ..steps.collections import Narrow


class Scan:
    """`todo` is the stale tasks and all that comes after them. Each of their jobs decides again for itself.

    A `thorough` scan also predicts the tasks after stale ones, and every slot. `for_a_run`, it leaves in `choices`
    the temporary outputs that must be made again. Only one that is `proving` writes anything. `narrow` gets the rows
    of each map, and returns those that are to be decided. The tasks that have `ended` count as complete.
    """

    def __init__(
        self,
        plan: Plan,
        choices: Choices,
        thorough: bool = False,
        for_a_run: bool = True,
        proving: bool = False,
        narrow: Narrow | None = None,
        ended: Collection[str] = (),
    ) -> None:
        self.narrow, self.ended = narrow, ended
        self.plan, self.choices, self.claims, self.proving = plan, choices, Claims(plan), proving
        tasks = list(map(plan.task, plan.needed(choices.goals)))
        choices.remake = {}
        thorough |= bool(choices.where or choices.accept) or choices.limit is not None
        collecting = gc.isenabled()
        gc.disable()  # it makes many rows and no garbage, so collections would only take a third of its time
        try:
            self._pass(tasks, thorough)
            if not thorough and any(plan.task(name).reads_temps for name in self.todo):
                self._pass(tasks, True)
            while for_a_run and not choices.accept and self._ask_for_temporaries():
                self._pass(tasks, True)
        finally:
            if collecting:
                gc.enable()
        if {each.is_chosen for each in self.predictions.values()} - {None} == {False}:
            asked = " ".join(f"--where {name}={value}" for name, values in choices.where.items() for value in values)
            raise Refusal(printable(f"no row fits `{asked}`"))
        self.left_out = [
            name for name, each in self.predictions.items() if each.action == "left out" and name not in self.todo
        ]

    def _pass(self, tasks: list[Task], thorough: bool) -> None:
        self.predictions: dict[str, Prediction] = {}
        self.steps = Steps(self.plan, self.choices, narrow=self.narrow)
        proofs = None if thorough else Proofs(self.plan, self.choices, self.proving)
        stale: set[str | None] = set()
        for task in tasks:
            waits = any(link.task in stale for link in task.links)
            if task.id in self.ended:
                self.predictions[task.id] = Prediction(*COMPLETE)
            elif thorough or not waits:
                self.predictions[task.id] = self.steps.predict(task, self.predictions, thorough, proofs)
                self.plan.unload_digests(task)
            if waits or self.predictions[task.id].pending:
                stale |= {task.id, task.pipeline}
        self.todo = [task.id for task in tasks if task.pipeline in stale]

    def _ask_for_temporaries(self) -> bool:
        """Returns whether a reader needs one that no earlier pass asked for, and whose unit would not run anyway."""
        wanted: dict[tuple[str, str], set[str | None]] = {}
        for prediction in self.predictions.values():
            for task, port, slot in prediction.needs:
                wanted.setdefault((task, port), set()).add(slot)
        grew = False
        for (task, port), slots in wanted.items():
            source, known = self.predictions[task], self.choices.remake.get(task, {}).get(port)
            units = [(slot.slot, slot) for slot in source.slots] if source.slots is not None else []
            if None in slots or source.slots is None:
                idle = (source.slots is None and source.action != "run") or any(
                    unit.action != "run" for _, unit in units
                )
                more: list[str] | None = [] if idle and known != [] else None
            else:
                fresh = [name for name, unit in units if name in slots and unit.action != "run"]
                more = (
                    sorted({*fresh, *(known or ())})
                    if fresh and known != [] and not set(fresh) <= set(known or ())
                    else None
                )
            if more is not None:
                self.choices.remake.setdefault(task, {})[port], grew = more, True
        return grew


def narrow_remakes(run: Run, maps: Collection[str]) -> None:
    """Ask again which temporaries of these maps are needed, now that the tasks before them have ended.

    Until a task has written their sheet or their reference, any reader may run, so the first scan asks for them all.
    """
    plan, choices = run.plan, Choices(**vars(run.choices))
    if any(run.outcome(link.task) for name in maps for link in plan.task(name).links if link.task):
        ended = {name for name in run.todo() if run.outcome(name) in ("ran", "skipped") and not plan.task(name).map}
        with suppress(Refusal):  # that no row fits `--where`, which then needs nothing
            Scan(plan, choices, thorough=True, ended=ended)
        run.choices.remake = choices.remake
