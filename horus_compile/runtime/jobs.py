"""The command line of one engine job. FILE is a task's name on disk.

task FILE                           a plain task or a loop
list FILE, lane FILE, gather FILE   the steps of a map; `batch FILE N` runs one batch, in place of lanes
team NAME                           several tasks in turn: see `relays.py`
placed NAME ...                     `task` or `batch`, on the node where SLURM has put it
make ...                            a whole run, for a bare Makefile: see `make.py`
"""

from __future__ import annotations

import os
import signal
import time

from .bodies.processes import end_processes, interrupt_on_sigterm
from .disk.failure import Failure, Refusal, describe
from .disk.files import WRITER, replace
from .scan.conditions import takes_part
from .state.locks import Lock
from .state.queue import Queue
from .state.run import Run, tell
from .steps.step import FanOut, step_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from .state.plan import Plan
    from .state.run import Outcome
    from .steps.step import Step


def main(plan: Plan, arguments: list[str]) -> int:
    interrupt_on_sigterm()
    try:
        if arguments[0] == "make":
            from .engines.make import lead_make

            return lead_make(plan, *arguments[1:])
        run = Run.current(plan)
        Lock(plan, "jobs").share()
        if arguments[0] == "placed":
            return _placed_job(run, *arguments[1:])
        return _team_job(run, arguments[1]) if arguments[0] == "team" else _job(run, *arguments)
    except Refusal as refusal:
        tell(str(refusal))
        return 2
    except OSError as error:
        tell(describe(error))
        return 1
    except KeyboardInterrupt:
        end_processes(os.getpid(), f"/{os.environ.get('HORUS_RUN', 'no run')}-{WRITER}-")
        return 130


def _team_job(run: Run, name: str) -> int:
    """Jobs one after another, which stop where Make would have stopped starting them."""
    from .engines.relays import claim_relays, make_letters

    keeps_going, status, first = "k" in make_letters(), 0, True
    for relay in claim_relays(run, name):
        for file in relay:
            if not (first or keeps_going) and run.flagged("halted"):
                return 1
            first = False
            if _job(run, "gather" if run.plan.task_in(file).map else "task", file):
                status = 1
                break
    return status


def _job(run: Run, action: str, file: str, batch: str | None = None) -> int:
    task = run.plan.task_in(file)
    if run.flagged("over"):
        return 1
    outcome = _attempt(run, task, action, batch)
    if outcome:
        run.mark(task.id, outcome)
    if outcome in ("skipped", "blocked", "left out"):
        run.events.emit("skip", task.id, reason=outcome)
    if outcome == "failed" and not run.keep_going:
        run.flag("halted")
        return 1
    # Under `failure_policy: continue` the engine must carry on, with no flag. The leader gives the verdict.
    return 0


def _placed_job(run: Run, name: str, action: str, file: str, batch: str | None = None) -> int:
    """The job that sent it holds its share of the pools, and passes its outcome on."""
    if run.flagged("over"):
        return 1
    run.choices.cluster, run.pools = True, {}
    outcome = _attempt(run, run.plan.task_in(file), action, batch)
    replace(f"{run.folder}/slurm/{name}.end", (outcome or "").encode())
    return 1 if outcome == "failed" else 0


def _attempt(run: Run, task: Task, action: str, batch: str | None) -> Outcome | None:
    if run.choices.cluster:
        # SLURM ends a job with SIGCONT to all and then SIGTERM, to the body first. Waiting for our own SIGTERM keeps
        # us from recording that death as the body's failure, or, if it traps the signal, as its success.
        signal.signal(signal.SIGCONT, lambda *_: time.sleep(2))
    bodies = Lock(run.plan, "bodies").share()
    os.set_inheritable(bodies.descriptor, True)
    try:
        outcome = _do(run, task, action, None if batch is None else int(batch))
    except (Failure, OSError) as error:
        from .state.reporting import report_failure

        report_failure(run, task.id, describe(error))
        outcome = "failed"
    bodies.release()
    run.plan.put_digests_away()
    return outcome


def _do(run: Run, task: Task, action: str, batch: int | None) -> Outcome | None:
    if action in ("task", "list"):
        outcomes = {link.task: run.outcome(link.task) for link in task.links if link.task}
        if not {"failed", "blocked"}.isdisjoint(outcomes.values()):
            return "blocked"
        if not takes_part(run.plan, task, lambda name: outcomes.get(name) != "left out", lambda _: False):
            return "left out"
    elif action == "gather" and run.outcome(task.id):
        return None
    step = step_of(run.plan, task, run.choices)
    if task.slurm and not run.choices.cluster and action in ("task", "lane"):
        from .engines.dispatch import dispatch

        return dispatch(run, step)
    if not isinstance(step, FanOut):
        return _in_turn(run, step) if run.pools and step.foresee({}, False).pending else step.run(run)
    queue = Queue(run, task)
    if action == "gather":
        return step.gather(run, queue)
    if action == "list":
        step.list_slots(run, queue)
        if (task.executor or task.secrets) and len(queue):
            from .bodies.placement import prepare

            try:
                prepare(run, task)
            except Failure:
                queue.publish([])  # or each lane would report the same
                raise
        return None
    return None if step.work(run, queue, batch) else "failed"


def _in_turn(run: Run, step: Step) -> Outcome:
    """A task waits for its share before it clears anything, and does not start if another has failed meanwhile."""
    from .state.pools import Share

    already = run.flagged("halted")  # then the engine was told to keep going
    with Share(run, step.task):
        if not already and run.flagged("halted"):
            return "blocked"
        pools, run.pools = run.pools, {}  # or its worker would wait for a second share
        try:
            outcome = step.run(run)
        finally:
            run.pools = pools
        if outcome == "failed" and not run.keep_going:
            run.flag("halted")
        return outcome
