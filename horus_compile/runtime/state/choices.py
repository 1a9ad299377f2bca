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
        where: dict[str, list[str]] | None = None,
        unfiltered: list[str] | None = None,
        keep_temp: bool = False,
        accept: dict[str, list[str]] | None = None,
        remake: dict[str, dict[str, list[str]]] | None = None,
    ) -> None:
        self.jobs = jobs  # the local cores that bodies may use
        self.goals = goals or []  # task ids; none is all
        self.force = force or {}  # task id to slots or items; none is the whole task
        self.limit = limit  # only the first so many rows of each collection that no map makes
        self.cluster = cluster  # the engine sends jobs to other machines
        self.log_level = log_level  # for typed tasks
        self.live = live  # a live display shows what starts, so jobs do not say it
        self.where = where or {}  # column to patterns, of which a row must fit one
        self.unfiltered = unfiltered or []  # the maps that have none of those columns, and that the chosen rows need
        self.keep_temp = keep_temp
        self.accept = accept or {}  # as `force`: the units that count as complete, whatever was edited
        self.remake = (
            remake or {}
        )  # from the scan: by task and temporary output, the slots that are needed; none is all

    def forces(self, task_id: str, *names: str) -> bool:
        """Whether a task, or its unit that goes by these names, must run even if it is complete."""
        return _holds(self.force.get(task_id), names)

    def accepts(self, task_id: str, *names: str) -> bool:
        return _holds(self.accept.get(task_id), names)


def _holds(wanted: list[str] | None, names: tuple[str, ...]) -> bool:
    return wanted is not None and (not wanted or any(name in wanted for name in names))
