"""Puts a body inside its environment or container, with its secrets."""

from __future__ import annotations

import os

from ..disk import files
from .processes import run_body

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.ir import Executor, Task

    from ..items.bindings import Binding
    from ..state.plan import Plan
    from ..state.run import Run
    from ..units.inputs import Measure
    from .containers import InContainer
    from .environments import InEnvironment

# A plan that a body starts must not take itself for part of this run.
OURS = (
    "HORUS_RUN", "HORUS_JOB", "HORUS_EXECUTABLE", "HORUS_PLAN", "HORUS_GOALS",
    "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES",
)  # fmt: skip


def caller_variables(run: Run) -> dict[str, str]:
    """As the user had them, before an engine added its own."""
    merged = {**os.environ, **({} if run.choices.cluster else run.caller)}
    return {name: value for name, value in merged.items() if value is not None and name not in OURS}


def executor_measures(plan: Plan, spec: Executor) -> Iterator[tuple[str, Measure]]:
    """The parts of a fingerprint that lie behind the names in an executor."""
    from functools import partial

    if spec.kind == "docker" or spec.kind == "apptainer":
        from .images import image_version

        yield f"image {spec.image}", partial(image_version, plan, spec)
    else:
        from .environments import defining_digest, defining_files

        for name in defining_files(plan, spec):
            yield f"environment {name}", partial(defining_digest, plan, name)


def prepare(run: Run, task: Task) -> None:
    """Meet a missing program or secret once, and build here: the nodes of a cluster may have no network."""
    from .programs import MissingProgram

    away = bool(task.slurm or run.choices.cluster)
    try:
        Placement(run, task, enter=not (away and hasattr(task.executor, "image")))
    except MissingProgram:
        if not away:  # the nodes may have it
            raise


def end_what_went_away(run: Run) -> None:
    """End the containers and SLURM jobs that a stopped run left behind."""
    if files.names_in(f"{run.folder}/containers"):
        from .containers import end_containers

        end_containers(run)
    if files.names_in(f"{run.folder}/slurm"):
        from ..engines.slurm import Cluster

        Cluster(run).recall()


class Placement:
    """Made once by each job that has a body to run, before the first."""

    def __init__(self, run: Run, task: Task, enter: bool = True) -> None:
        self.timeout = task.timeout
        self.secrets: dict[str, str] = {}
        self.inside: InContainer | InEnvironment | None = None
        caller, spec = caller_variables(run), task.executor if enter else None
        if task.secrets:
            from .secrecy import secrets_of

            self.secrets = secrets_of(run.plan, task)
        if spec is None:
            self.environment = caller | self.secrets
            return
        if spec.kind == "docker" or spec.kind == "apptainer":
            from . import containers

            self.inside = containers.InContainer(run, task, spec, caller, self.secrets)
        else:
            from . import environments

            self.inside = environments.InEnvironment(run, spec, caller, self.secrets)
        self.environment = self.inside.variables

    def wrap(self, arguments: list[str], bindings: Mapping[str, Binding], scratch: str) -> list[str]:
        return self.inside.wrap(arguments, bindings, scratch) if self.inside else arguments

    def run(self, arguments: list[str], folder: str, log: int) -> str:
        """Run what `wrap` gave. Returns why it failed, or ""."""
        error = "interrupted"
        try:
            if not self.secrets:
                error = run_body(arguments, self.environment, folder, log, self.timeout)
                return error
            from .secrecy import masking

            with masking(log, self.secrets.values()) as pipe:
                error = run_body(arguments, self.environment, folder, pipe, self.timeout)
            return error
        finally:
            if self.inside:
                self.inside.after(bool(error))
