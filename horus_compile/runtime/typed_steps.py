"""The steps of a typed workflow."""

from __future__ import annotations

from .failure import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from .choices import Choices
    from .plan import Plan
    from .run import Run
    from .step import Step


def typed_step(plan: Plan, task: Task, choices: Choices) -> Step:
    raise Refusal("typed workflows cannot run in a plan yet")


def begin_typed(run: Run, todo: list[str]) -> None:
    """Called by the leader, before any job of a run that has typed tasks to visit."""
