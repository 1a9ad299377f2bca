"""Puts a body inside its environment or container, with its secrets."""

from __future__ import annotations

import os

from .processes import run_body

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.ir import Executor, Task

    from ..disk.digests import Digester
    from ..items.bindings import Binding
    from ..state.plan import Plan
    from ..state.run import Run
    from .containers import InContainer
    from .environments import InEnvironment
    from .processes import Exit

# A plan that a body starts must not take itself for part of this run.
OURS = (
    "HORUS_RUN", "HORUS_JOB", "HORUS_EXECUTABLE", "HORUS_PLAN", "HORUS_GOALS",
    "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES",
)  # fmt: skip


def caller_variables(run: Run) -> dict[str, str]:
    """The environment variables as the user had them, before an engine added its own."""
    merged = {**os.environ, **({} if run.choices.cluster else run.caller)}
    return {name: value for name, value in merged.items() if value is not None and name not in OURS}


def executor_digesters(plan: Plan, spec: Executor) -> Iterator[tuple[str, Digester]]:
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
    """Build a task's environment here, since a cluster's nodes may have no network, and report what is missing once."""
    from .programs import MissingProgram

    away = bool(task.slurm or run.choices.cluster)
    try:
        Placement(run, task, enter=not (away and hasattr(task.executor, "image")))
    except MissingProgram:
        if not away:  # the nodes may have it
            raise


class Placement:
    """Starts one task's bodies in their environment or container. A job makes it once, before the first."""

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

    def run(self, arguments: list[str], folder: str, log: int) -> Exit:
        """Run the command line that `wrap` gave."""
        ending = None
        try:
            if not self.secrets:
                ending = run_body(arguments, self.environment, folder, log, self.timeout)
                return ending
            from .secrecy import masking

            with masking(log, self.secrets.values()) as pipe:
                ending = run_body(arguments, self.environment, folder, pipe, self.timeout)
            return ending
        finally:
            if self.inside:
                self.inside.after(failed=not ending or ending.failed)
