"""Compiling and running in one step."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import ExitStack

from horus_compile.api.choosing import choose
from horus_compile.api.document import Document
from horus_compile.api.plans import DraftPlan, compiler_id, current_plan
from horus_compile.runtime import files
from horus_compile.runtime.engines import NOTHING_TO_DO, engine_jobs, start_engine, supervise
from horus_compile.runtime.failure import Refusal
from horus_compile.runtime.run import tell
from horus_compile.runtime.survey import Survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Unpack

    from horus_compile.api.choosing import Work
    from horus_compile.api.compiling import Engine
    from horus_compile.api.document import PathLike
    from horus_compile.api.tally import Tally
    from horus_compile.api.watching import Display
    from horus_compile.runtime.choices import Choices
    from horus_compile.runtime.plan import Plan
    from horus_compile.runtime.run import Run
    from horus_compile.typed.job import Job
    from horus_compile.typed.workflow import Workflow

SUFFIXES = {"make": ".mk", "snakemake": ".smk"}
CHATTER_SHOWN = 4000  # bytes
# The options under which each engine runs no job. A short one may follow others that take no value, as in `-pn`.
QUESTIONS = {
    "make": r"-[BLRSbdeikmprsw]*[hnqtv].*|--(dry.*|just.*|recon|question|touch|version|help)",
    "snakemake": r"-[Ffkp]*[DShlntv].*|(-e|--executor=)?(dryrun|touch)|--(dry.*|touch|version|help|lint.*|list.*"
    r"|(d3)?dag(=.*)?|(rule|file)graph.*|(detailed-)?summary|print-compilation|unlock|report(=.*)?)",
}


def run_workflow(
    document: Document | PathLike | Job[Any] | Workflow,
    *,
    engine: Engine | None = None,
    engine_arguments: Sequence[str] = (),
    debug: bool = False,
    log_level: str | None = None,
    display: Display | None = None,
    **work: Unpack[Work],
) -> int:
    """Returns 0, 1 if a task failed, or 130 if interrupted. Raises Refused or Refusal if it cannot start.

    `work` is `tasks`, `trigger`, `force`, `force_all`, `limit` and `jobs`, as on the command line. The engine's own
    output is shown if `debug` is set or it is given arguments.
    """
    document = Document.of(document)
    plan = current_plan(document)
    choices = choose(plan, **work)
    make = _make_for(engine)
    if only_asks(engine, engine_arguments):
        return _ask_engine(document, plan, choices, make, engine_arguments)
    choices.log_level = log_level
    loud = debug or bool(engine_arguments)
    choices.live = bool(display and display.live and not loud)
    engine_file = _engine_file(document, plan, "make" if make else "snakemake")
    with ExitStack() as cleanup:
        launch = Launch(make, engine_file, engine_arguments, loud, display if not loud else None, cleanup)
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        status = supervise(plan, choices, launch.schedule)
        for number, handler in handlers.items() if status == 130 else ():  # they are ignored while bodies are ended
            signal.signal(number, handler)
    if launch.tally and launch.display and status != 130:
        launch.tally.update()
        launch.display.sum_up(launch.tally)
    elif choices.limit is not None and not launch.tally:
        tell(f"only the first {choices.limit:,} items of each map were looked at, so the results may be partial")
    return status


class Launch:
    """One start of an engine."""

    def __init__(
        self,
        make: str | None,
        engine_file: str,
        arguments: Sequence[str],
        loud: bool,
        display: Display | None,
        cleanup: ExitStack,
    ) -> None:
        self.make, self.engine_file, self.arguments = make, engine_file, arguments
        self.loud, self.display, self.cleanup = loud, display, cleanup
        self.tally: Tally | None = None

    def schedule(self, run: Run) -> bool:
        from horus_compile.api.tally import Tally
        from horus_compile.api.watching import Display, watch

        self.tally, self.display = Tally(run), self.display or Display()
        if self.loud:
            return os.waitpid(self._start(run, None, ""), 0)[1] == 0
        log = f"{run.folder}/engine.log"
        reading, writing = os.pipe()
        # Kept open until the run is over: an engine that is being stopped would die of a closed pipe, before its jobs.
        self.cleanup.callback(os.close, reading)
        try:
            pid = self._start(run, writing, log)
        finally:
            os.close(writing)
        status, chatter = watch(pid, reading, self.tally, self.display)
        if status and not any(task.failed for task in self.tally.tasks.values()):
            said = (chatter + (files.read(log) or b""))[-CHATTER_SHOWN:].decode(errors="replace").rstrip()
            tell(f"the engine stopped with status {os.waitstatus_to_exitcode(status)}" + (said and f":\n{said}"))
        return status == 0

    def _start(self, run: Run, output: int | None, log: str) -> int:
        common = ["-j", str(engine_jobs(run)), *self.arguments]
        if self.make:
            from horus_compile.runtime.make import start_make

            return start_make(run, [self.make, "-f", self.engine_file, *common], output)
        return start_engine([*_snakemake(self.engine_file, log), *common], {"HORUS_RUN": run.id}, output)


def _snakemake(engine_file: str, log: str = "") -> list[str]:
    program = [sys.executable, "-P", "-m", "horus_compile.api.quick_snakemake", log]
    return [*program, "-s", engine_file, "-d", os.path.dirname(engine_file)]


def only_asks(engine: Engine | None, arguments: Sequence[str]) -> bool:
    """Whether the engine, given these arguments, runs no job: a dry run, a listing, its help."""
    if not arguments:
        return False
    import re

    return any(re.fullmatch(QUESTIONS["make" if _make_for(engine) else "snakemake"], word) for word in arguments)


def _ask_engine(document: Document, plan: Plan, choices: Choices, make: str | None, arguments: Sequence[str]) -> int:
    """No run begins. The engine's file looks for the stale tasks itself, as it does under a bare engine."""
    from subprocess import run

    if choices.force or choices.limit is not None:
        raise Refusal("the engine's dry run knows nothing of forcing or of `--limit`; use `horus plan`")
    engine_file = _engine_file(document, plan, "make" if make else "snakemake")
    goals = [plan.task(name).rule for name in (Survey(plan, choices).todo if choices.goals else ())]
    if choices.goals and not goals:
        tell(NOTHING_TO_DO)
        return 0
    program = [make, "-f", engine_file] if make else _snakemake(engine_file)
    environment = {name: value for name, value in os.environ.items() if name != "HORUS_RUN"}
    command = [*program, *goals, "-j", str(choices.jobs), *arguments]
    return min(abs(run(command, env=environment | {"HORUS_PYTHON": sys.executable}).returncode), 1)


def _engine_file(document: Document, plan: Plan, engine: Engine) -> str:
    """Its name says what it was made from and by, so one that exists is up to date."""
    folder, stem = f"{plan.state}/engine", f"{plan.outline.id}-{compiler_id()[:8]}"
    path = f"{folder}/{stem}{SUFFIXES[engine]}"
    if isinstance(plan, DraftPlan) or not os.path.exists(path):
        from horus_compile.api.compiling import write_plan

        draft = plan if isinstance(plan, DraftPlan) else DraftPlan(document)
        write_plan(document, draft, path, engine)
        for note in draft.workflow.notes:
            tell(note)
        for name in files.names_in(folder):
            if name.endswith(tuple(SUFFIXES.values())) and not name.startswith(stem):
                files.remove(f"{folder}/{name}")
    return path


def _make_for(engine: Engine | None) -> str | None:
    """None if the engine is Snakemake."""
    make = find_make() if engine != "snakemake" else None
    if engine == "make" and not make:
        raise Refusal("GNU Make is not installed; install it, or use `--engine snakemake`")
    return make


def find_make() -> str | None:
    """On macOS and the BSDs, GNU's is `gmake`, and `make` is another or a very old one."""
    names = ("make", "gmake") if sys.platform == "linux" else ("gmake",)
    paths = (os.path.join(folder, name) for name in names for folder in os.get_exec_path())
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
