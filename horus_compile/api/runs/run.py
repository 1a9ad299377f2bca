"""Compiling and running in one step."""

from __future__ import annotations

import os
import signal
from contextlib import ExitStack

from horus_compile.api.documents.any_workflow import document_of
from horus_compile.api.documents.document import Document
from horus_compile.api.documents.plans import current_plan
from horus_compile.api.runs.choices import choose
from horus_compile.api.runs.engine import EngineError, Launcher
from horus_compile.runtime.bodies.stopping import STOPS
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.engines.supervision import supervise
from horus_compile.runtime.state.run import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Unpack

    from horus_compile.api.documents.any_workflow import AnyWorkflow
    from horus_compile.api.documents.compile import Engine
    from horus_compile.api.history.progress import Progress
    from horus_compile.api.runs.choices import Work
    from horus_compile.api.runs.display import Display
    from horus_compile.runtime.state.choices import Choices
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.state.run import Run

CHATTER_SHOWN = 4000  # bytes


def run_workflow(
    document: AnyWorkflow,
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
    launcher = Launcher(engine, engine_arguments)
    try:
        document = launcher.read_settings(document_of(document))
    except EngineError:
        return 1
    plan = current_plan(document)
    choices = choose(plan, **work)
    if launcher.only_asks:
        return _ask_engine(launcher, document, plan, choices)
    launcher.choose(plan, choices)
    loud = debug or bool(engine_arguments)
    choices.log_level, choices.live = log_level, bool(display and display.live and not loud)
    launcher.write_file(document, plan)
    with ExitStack() as cleanup:
        follower = Follower(launcher, loud, None if loud else display, cleanup)
        handlers = {number: signal.getsignal(number) for number in STOPS}
        status = supervise(plan, choices, follower.schedule)
        if status == 130:  # they were ignored while bodies were ended
            for number, handler in handlers.items():
                signal.signal(number, handler)
    if follower.progress and follower.display and status != 130:
        follower.progress.update()
        follower.display.sum_up(follower.progress)
    return status


class Follower:
    """Starts the engine, if there is work, and shows how that goes. A `loud` engine speaks for itself."""

    def __init__(self, launcher: Launcher, loud: bool, display: Display | None, cleanup: ExitStack) -> None:
        self.launcher, self.loud, self.display, self.cleanup = launcher, loud, display, cleanup
        self.progress: Progress | None = None

    def schedule(self, run: Run) -> bool:
        from horus_compile.api.history.progress import Progress
        from horus_compile.api.runs.display import Display, watch

        self.progress, self.display = Progress(run), self.display or Display()
        if self.loud:
            return os.waitpid(self.launcher.start(run), 0)[1] == 0
        log = run.layout.engine_log
        reading, writing = os.pipe()
        # Kept open until the run is over: an engine that is being stopped would die of a closed pipe, before its jobs.
        self.cleanup.callback(os.close, reading)
        try:
            pid = self.launcher.start(run, writing, log)
        finally:
            os.close(writing)
        status, chatter = watch(pid, reading, self.progress, self.display)
        if status and not any(task.failed for task in self.progress.tasks.values()):
            said = (chatter + (files.read(log) or b""))[-CHATTER_SHOWN:].decode(errors="replace").rstrip()
            tell(f"the engine stopped with status {os.waitstatus_to_exitcode(status)}" + (said and f":\n{said}"))
        return status == 0


def _ask_engine(launcher: Launcher, document: Document, plan: Plan, choices: Choices) -> int:
    if choices.force or choices.limit is not None:
        raise Refusal("the engine knows nothing of `--force` or `--limit`; use `horus plan`, or the engine's own flags")
    launcher.write_file(document, plan)
    return launcher.ask([task.rule for task in plan.rules_of(choices.goals)], choices.jobs)
