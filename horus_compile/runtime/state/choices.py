"""What the user asked of one run."""

from __future__ import annotations


class Choices:
    def __init__(
        self,
        jobs: int = 1,
        goals: list[str] | None = None,
        force: dict[str, list[str]] | None = None,
        limit: int | None = None,
        cluster: bool = False,
        log_level: str | None = None,
        live: bool = False,
    ) -> None:
        self.jobs = jobs  # the local cores that bodies may use
        self.goals = goals or []  # task ids; none is all
        self.force = force or {}  # task id to slots or items; none is the whole task
        self.limit = limit  # only the first so many items of each map
        self.cluster = cluster  # the engine sends jobs to other machines
        self.log_level = log_level  # for typed tasks
        self.live = live  # a live display shows what starts, so jobs do not say it

    def forces(self, task_id: str, *names: str) -> bool:
        """Whether a task, or its unit that goes by these names, must run even if it is complete."""
        wanted = self.force.get(task_id)
        return wanted is not None and (not wanted or any(name in wanted for name in names))
