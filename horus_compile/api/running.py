"""Compiling and running in one step."""

from __future__ import annotations

import os
import sys

from horus_compile.api.document import Document
from horus_compile.api.plans import DraftPlan, current_plan
from horus_compile.runtime import files
from horus_compile.runtime.choices import Choices
from horus_compile.runtime.engines import start_engine, supervise, usable_cores
from horus_compile.runtime.failure import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from horus_compile.api.compiling import Engine
    from horus_compile.api.document import PathLike
    from horus_compile.runtime.plan import Plan
    from horus_compile.runtime.run import Run

ENGINE_FILES = {"make": "Makefile", "snakemake": "Snakefile"}
# The default scheduler starts a solver in each round, and the default rate limiter holds up the exit by a second.
QUICKEST_SNAKEMAKE = ["--scheduler", "greedy", "--max-jobs-per-timespan", "100000/0s", "--quiet", "all"]


def run_workflow(
    document: Document | PathLike,
    *,
    jobs: int | None = None,
    engine: Engine | None = None,
    trigger: str | None = None,
    force: Sequence[str] = (),
    force_all: bool = False,
    engine_arguments: Sequence[str] = (),
) -> int:
    """Returns 0, 1 if a task failed, or 130 if interrupted. Raises Refused or Refusal if it cannot start."""
    document = Document.of(document)
    plan = current_plan(document)
    choices = Choices(jobs or usable_cores(), _triggered(plan, trigger) if trigger else None)
    choices.force = {task: [] for task in (plan.outline.tasks if force_all else [known_task(plan, n) for n in force])}
    make = find_make() if engine != "snakemake" else None
    if engine == "make" and not make:
        raise Refusal("GNU Make is not installed; install it, or use `--engine snakemake`")
    chosen: Engine = "make" if make else "snakemake"
    engine_file = f"{plan.state}/engine/{ENGINE_FILES[chosen]}"
    if isinstance(plan, DraftPlan) or plan.outline.id.encode() not in (files.read(engine_file) or b""):
        from horus_compile.api.compiling import write_plan

        write_plan(document, plan if isinstance(plan, DraftPlan) else DraftPlan(document), engine_file, chosen)

    def schedule(run: Run) -> bool:
        common = ["-j", str(choices.jobs), *engine_arguments]
        if make:
            from horus_compile.runtime.make import start_make

            pid = start_make(run, [make, "-f", engine_file, *common])
        else:
            where = ["-s", engine_file, "-d", os.path.dirname(engine_file)]
            pid = start_engine(
                [sys.executable, "-m", "snakemake", *where, *QUICKEST_SNAKEMAKE, *common], {"HORUS_RUN": run.id}
            )
        return os.waitpid(pid, 0)[1] == 0

    return supervise(plan, choices, schedule)


def find_make() -> str | None:
    """On macOS and the BSDs, GNU's is `gmake`, and `make` is another or a very old one."""
    names = ("make", "gmake") if sys.platform == "linux" else ("gmake",)
    paths = (os.path.join(folder, name) for name in names for folder in os.get_exec_path())
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def known_task(plan: Plan, task_id: str) -> str:
    if task_id not in plan.outline.tasks:
        from horus_compile.diagnostics import Refused, suggest

        raise Refused.because(f"{plan.document} has no task `{task_id}`", suggest(task_id, plan.outline.tasks))
    return task_id


def _triggered(plan: Plan, trigger: str) -> list[str]:
    """The trigger, or all of a sub-workflow, and what comes after it."""
    tasks = plan.outline.tasks
    reached = {name for name in tasks if name.startswith(f"{trigger}/")} or {known_task(plan, trigger)}
    for name in tasks:
        if any(link.task in reached for link in plan.task(name).links):
            reached.add(name)
    return [name for name in tasks if name in reached]
