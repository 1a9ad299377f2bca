"""Puts a body inside its environment or container, with its secrets."""

from __future__ import annotations

import os

from ..state.resources import thread_variables
from ..state.run import THREAD_VARIABLES
from ..state.secrets import secrets_of
from .processes import Family
from .stopping import LED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from horus_compile.ir import Executor, Task

    from ..disk.digests import Digester
    from ..items.bindings import Binding
    from ..state.plan import Plan
    from ..state.run import Run
    from .containers import InContainer
    from .environments import InEnvironment
    from .processes import Exit, Start

# A plan that a body starts must not take itself for part of this run.
OURS = (
    "HORUS_RUN", "HORUS_JOB", "HORUS_EXECUTABLE", "HORUS_PLAN", "HORUS_GOALS", LED,
    "HORUS_THREADS", "HORUS_MEM_MB", "HORUS_SENDING",
    "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES",
)  # fmt: skip


def caller_variables(run: Run) -> dict[str, str]:
    """The environment variables as the user had them, before an engine added its own."""
    # A node has temporary folders of its own.
    restored = {
        name: value for name, value in run.caller.items() if name in THREAD_VARIABLES or not run.choices.cluster
    }
    merged = {**os.environ, **restored}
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
        secrets, spec = secrets_of(run.plan), task.executor if enter else None
        self.timeout, self.spellings = task.timeout, secrets.spellings()
        self.inside: InContainer | InEnvironment | None = None
        self.is_client = spec is not None and spec.kind == "docker"  # of a daemon, which runs the body
        own, withheld, threads = secrets.values(task.id), secrets.withheld(task.id), thread_variables(run, task)
        caller = {name: value for name, value in caller_variables(run).items() if name not in withheld}
        if spec is None:
            self.environment = caller | threads | own
            return
        if spec.kind == "docker" or spec.kind == "apptainer":
            from . import containers

            self.inside = containers.InContainer(run, task, spec, caller, own)
            if threads or run.caller.get("OMP_NUM_THREADS"):
                self.inside.given = {name: caller[name] for name in THREAD_VARIABLES if name in caller} | threads
        else:
            from . import environments

            self.inside = environments.InEnvironment(run, spec, caller, own, threads)
        self.environment = self.inside.variables

    def assign(self, devices: str) -> None:
        """Give the next body these GPUs, if any."""
        if devices:
            self.environment["CUDA_VISIBLE_DEVICES"] = devices
            if self.inside:
                self.inside.given["CUDA_VISIBLE_DEVICES"] = devices

    def wrap(self, arguments: list[str], bindings: Mapping[str, Binding], scratch: str, terminal: bool) -> list[str]:
        return self.inside.wrap(arguments, bindings, scratch, terminal) if self.inside else arguments

    def run(
        self, start: Start, arguments: list[str], folder: str, log: int, outputs: list[str], say: Callable[[str], None]
    ) -> Exit:
        """Run the command line that `wrap` gave."""

        def see_out(sink: int) -> Exit:
            family, watched = Family(self.timeout), None if self.is_client else outputs
            return family.see_out(lambda: start(arguments, self.environment, folder, sink), watched, say)

        ending = None
        try:
            if self.spellings:
                from .secrecy import masking

                with masking(log, self.spellings) as pipe:
                    ending = see_out(pipe)
            else:
                ending = see_out(log)
            if self.is_client:
                ending.cpu_seconds = None
            return ending
        finally:
            if self.inside:
                self.inside.after(failed=not ending or ending.failed)
