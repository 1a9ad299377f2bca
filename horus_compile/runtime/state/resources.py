"""What one attempt of a body gets."""

from __future__ import annotations

import os

from .run import THREAD_VARIABLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.ir import Task

    from .run import Run


def for_attempt(task: Task, name: str, attempt: int) -> Any:
    """The `memory_gb` or the `walltime` of an attempt, counted from 1. The last value holds from then on."""
    if name == "memory_gb" and os.environ.get("HORUS_MEM_MB", "").isdigit():  # by a flag of the engine
        return round(int(os.environ["HORUS_MEM_MB"]) / 1024, 3)
    values = [getattr(task.resources, name), *getattr(task.resources, f"later_{name}")]
    return values[min(attempt, len(values)) - 1]


def cpus_of(run: Run, task: Task) -> int | None:
    """None if the task does not say. On this machine it is at most `-j`."""
    if given := os.environ.get("HORUS_THREADS"):  # by a flag of the engine
        return int(given)
    if run.choices.cluster or task.slurm:
        return (task.slurm and task.slurm.cpus_per_task) or task.resources.cpus
    return task.resources.cpus and min(task.resources.cpus, run.choices.jobs)


def thread_variables(run: Run, task: Task) -> dict[str, str]:
    """For numeric libraries, which would each take every core. The others fall back on a user's own OMP_NUM_THREADS."""
    threads = cpus_of(run, task) or (1 if task.map else None)
    if not threads or run.caller.get("OMP_NUM_THREADS"):
        return {}
    return {name: str(threads) for name in THREAD_VARIABLES if not run.caller.get(name)}
