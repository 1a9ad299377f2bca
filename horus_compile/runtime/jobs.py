"""The command line of one engine job. FILE is the name on disk of a pipeline's last task.

task FILE                           a pipeline with no axis
list FILE, lane FILE, gather FILE   the jobs of a pipeline over slots; `batch FILE N` runs one batch, in place of lanes
team NAME                           several tasks in turn: see `relays.py`
placed NAME FILE [N,N...]           `task`, or one of these batches, on the node where SLURM has put it
make ...                            a whole run, for a bare Makefile: see `make.py`
"""

from __future__ import annotations

import os
import signal
import time

from .bodies.attempts import NeedsAnotherJob
from .bodies.stopping import end_processes, interrupt_on_stop
from .disk.failure import Failure, Refusal, describe
from .disk.files import WRITER
from .scan.conditions import takes_part
from .scan.steps import Steps
from .state.locks import Lock
from .state.run import Run, tell
from .steps.pipeline import Pipeline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from .state.plan import Plan
    from .state.run import Outcome


def main(plan: Plan, arguments: list[str]) -> int:
    interrupt_on_stop()
    try:
        if arguments[0] == "make":
            from .engines.make import lead_make

            return lead_make(plan, *arguments[1:])
        run = Run.current(plan)
        plan.layout.elsewhere = {name: plan.path(folder) for name, folder in run.claims.get("elsewhere", {}).items()}
        plan.rivals = run.claims.get("rivals", {})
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
        end_processes(os.getpid(), f"/{os.environ.get('HORUS_RUN', 'no run')}-{WRITER}-", bystander=True)
        return 130
    except NeedsAnotherJob:  # which the engine sends when this one fails
        return 1


def _team_job(run: Run, name: str) -> int:
    """Do several jobs one after another, and stop where the engine would have stopped starting them."""
    from .engines.relays import claim_relays

    status, first = 0, True
    for relay in claim_relays(run, name):
        for file in relay:
            if not first and run.flagged("halted"):
                return 1
            first = False
            if _job(run, "gather" if run.plan.task_in(file).map else "task", file):
                status = 1
                break
    return status


def _job(run: Run, action: str, file: str, batch: str | None = None) -> int:
    task = run.plan.task_in(file)
    # An executor sends a failed job again, though its body has had all its attempts.
    if run.flagged("over") or (run.choices.cluster and action == "task" and run.outcome(task.id) == "failed"):
        return 1
    outcome = _attempt(run, task, action, batch)
    # The jobs that fused maps share speak for none of them.
    if outcome and (action in ("task", "gather") or len(task.fused) == 1):
        _conclude(run, task, outcome)
    if outcome == "failed" and not run.keep_going:
        run.flag("halted")
        return 1
    # Under `failure_policy: continue` the engine must carry on, with no flag. The leader fails the run.
    return 0


def _conclude(run: Run, task: Task, outcome: Outcome) -> None:
    run.mark(task.id, outcome)
    if outcome in ("skipped", "blocked", "left out"):
        run.events.emit("skip", task.id, reason=outcome)
    if task.reads_temps and outcome not in ("failed", "blocked"):
        from .steps.temporaries import Sweep

        list(map(Sweep(run.plan, run.choices, run).sweep, map(run.plan.task, task.reads_temps)))


def _placed_job(run: Run, name: str, file: str, numbers: str = "") -> int:
    """Run on a SLURM node. The job that sent this one holds its share of the pools, and passes its outcome on."""
    from .engines.sendings import Placed

    placed = Placed(run, name, numbers)
    if run.flagged("over") or not placed.may_run():
        return 1
    run.choices.cluster, run.pools = True, {}
    try:
        outcome = _attempt(run, run.plan.task_in(file), "batch" if numbers else "task", placed.batch)
    except NeedsAnotherJob as need:
        placed.report(f"again {need.attempt}")
        return 1
    placed.report(outcome or "")
    return 1 if outcome == "failed" else 0


def _attempt(run: Run, task: Task, action: str, batch: str | None) -> Outcome | None:
    if run.choices.cluster:
        # SLURM ends a job with SIGCONT to all and then SIGTERM, to the body first. Waiting for our own SIGTERM keeps
        # us from recording that death as the body's failure, or, if it traps the signal, as its success.
        signal.signal(signal.SIGCONT, lambda *_: time.sleep(2))
    bodies = Lock(run.plan, "bodies").share()
    os.set_inheritable(bodies.descriptor, True)
    if run.retries:
        for member in map(run.plan.task, task.fused or [task.id]):
            member.retries = member.retries or run.retries  # type: ignore[misc]
    number = None if batch is None else int(batch)
    try:
        _await_inputs(run, task, action, number)
        outcome = _do(run, task, action, number)
    except (Failure, OSError) as error:
        from .state.reporting import report_failure

        report_failure(run, task.id, describe(error))
        outcome = "failed"
    finally:
        if run.choices.cluster and action in ("task", "batch"):
            from .state.written import note_written

            note_written(run, task, number)
    bodies.release()
    run.plan.put_digests_away()
    return outcome


def _await_inputs(run: Run, task: Task, action: str, batch: int | None) -> None:
    """On a cluster, the last job may have been on another machine. A job that sends others has waited for those."""
    if not run.choices.cluster:
        return
    from .state.queue import Queue
    from .state.written import await_written

    if action == "gather":
        await_written(run, task, strict=True)
        return
    members = list(map(run.plan.task, task.fused)) if action == "list" else [task]
    for name in {link.task for member in members for link in member.links if link.task} - set(task.fused):
        await_written(run, run.plan.task(name))
    if batch is not None:
        for earlier, number in Queue(run, task).batches_before(batch):
            await_written(run, earlier, number)


def _is_blocked(run: Run, task: Task) -> bool:
    outcomes = {link.task: run.outcome(link.task) for link in task.links if link.task}
    return any(
        one in ("failed", "blocked") or (one == "partial" and name not in task.rows_from)
        for name, one in outcomes.items()
    )


def _kept_out(run: Run, steps: Steps, task: Task) -> Outcome | None:
    """Why a task does not start, if it does not."""
    if _is_blocked(run, task):
        return "blocked"
    if takes_part(run.plan, task, lambda name: run.outcome(name) != "left out", lambda _: False):
        return None
    if task.seen:
        steps.of(task).withdraw(run)
    return "left out"


def _do(run: Run, task: Task, action: str, batch: int | None) -> Outcome | None:
    steps = Steps(run.plan, run.choices, run)

    def admit(member: Task) -> bool:
        if outcome := _kept_out(run, steps, member):
            _conclude(run, member, outcome)
        return not outcome

    if action == "task" and (outcome := _kept_out(run, steps, task)):
        return outcome
    if action == "gather" and (run.outcome(task.id) or _is_blocked(run, task)):
        return None if run.outcome(task.id) else "blocked"
    pipeline = Pipeline(task, steps.of)
    if task.slurm and not run.choices.cluster and action in ("task", "lane"):
        return _dispatch(run, pipeline)
    if action == "task":
        return _in_turn(run, pipeline) if run.pools and pipeline.is_stale() else pipeline.run(run)
    if action == "gather":
        return pipeline.gather(run)
    if action == "list":
        if not run.choices.remake.keys().isdisjoint(task.fused):
            from .scan.scan import narrow_remakes

            narrow_remakes(run, task.fused)
        return None if pipeline.list_slots(run, admit) else "failed"
    return None if pipeline.work(run, batch) else "failed"


def _dispatch(run: Run, pipeline: Pipeline) -> Outcome | None:
    from .bodies.placement import prepare
    from .engines.dispatch import Dispatcher

    task = pipeline.task
    if not task.map:  # a place in the queue may take hours, so all that can be settled here is
        pipeline.step.inputs.check()
        if not pipeline.is_stale():
            return "skipped"
        prepare(run, task)
    return Dispatcher(run, run.plan.fused_with(task, run.todo()) if task.map else [task]).dispatch()


def _in_turn(run: Run, pipeline: Pipeline) -> Outcome:
    """A task waits for its share before it clears anything, and does not start if another has failed meanwhile."""
    from .state.pools import share_of

    with share_of(run, pipeline.task.id):
        if run.flagged("halted"):
            return "blocked"
        outcome = pipeline.run(run)
        if outcome == "failed" and not run.keep_going:
            run.flag("halted")
        return outcome
