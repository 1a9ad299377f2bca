"""Puts a body inside its environment or container, and onto its target."""

from __future__ import annotations

import json
import os

from . import files
from .failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Task

    from .bindings import Binding
    from .run import Run

# A plan that a body starts must not take itself for part of this run.
OURS = (
    "HORUS_RUN", "HORUS_JOB", "HORUS_EXECUTABLE", "HORUS_PLAN", "HORUS_GOALS",
    "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES",
)  # fmt: skip


def secrets_of(run: Run, task: Task) -> dict[str, str]:
    if not task.secrets:
        return {}
    stored = json.loads(files.read(f"{run.plan.state}/secrets.json") or b"{}").get(task.id, {})
    for secret in task.secrets:
        if secret.name not in stored and secret.name not in os.environ:
            raise Failure(f"its secret `{secret.name}` has no value; set the environment variable of that name")
    return {secret.name: stored.get(secret.name, os.environ.get(secret.name)) for secret in task.secrets}


class Placement:
    """Made once by each job that has a body to run, before the first."""

    def __init__(self, run: Run, task: Task) -> None:
        self.secrets = secrets_of(run, task)
        merged = {**os.environ, **({} if run.choices.cluster else run.caller), **self.secrets}
        self.environment = {name: value for name, value in merged.items() if value is not None and name not in OURS}
        if task.executor or task.slurm:
            raise Failure("environments, containers and SLURM targets are not supported yet")

    def wrap(self, arguments: list[str], unit: str, bindings: Mapping[str, Binding], scratch: str) -> list[str]:
        return arguments
