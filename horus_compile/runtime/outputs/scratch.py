"""The fresh folder that a body starts in, with the side folder for its by-products."""

from __future__ import annotations

import os

from ..disk import files, looks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from ..state.plan import Plan
    from ..state.run import Run


def scratch_root(plan: Plan, task: Task) -> str:
    return plan.layout.scratch(plan.path(task.scratch or "."), task.id)


class Scratch:
    """A folder that its body left empty is still fresh, and serves the job's next body. Any other is kept."""

    def __init__(self, run: Run, task: Task) -> None:
        self.root = scratch_root(run.plan, task)
        self.prefix = f"{run.id}-{files.WRITER}"
        self.made = 0
        self.name = self.path = ""

    def open(self) -> None:
        if not self.name:
            self.made += 1
            self.name = f"{self.prefix}-{self.made}"
            self.path = f"{self.root}/{self.name}"
            os.makedirs(f"{self.path}/work")
            os.mkdir(f"{self.path}/side")

    def release(self) -> str:
        """The name of the folder, if the body left something there."""
        try:
            if not looks.listdir(f"{self.path}/work") and not looks.listdir(f"{self.path}/side"):
                return ""
        except OSError:
            pass
        kept, self.name = self.name, ""
        return kept

    def close(self) -> None:
        if self.name:
            for folder in ("work", "side"):
                files.remove_if_empty(f"{self.path}/{folder}")
            if not files.remove_if_empty(self.path):
                files.remove(self.path)
