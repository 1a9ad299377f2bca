"""What the plans of both engines share: leading an engine through a run."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

from ..bodies.processes import DEFAULT_SIGNALS
from ..bodies.stopping import LED, STOPS, Witness, end_processes
from ..disk.failure import Refusal, printable
from ..scan.scan import Scan
from ..state.locks import lead
from ..state.run import tell
from .leader import begin, end_what_went_away, finish, has_chores, left_undone, new_run_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.run import Run

NOTHING_TO_DO = "nothing to do: all is up to date"
MOST_WAITING = 100


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def accept_all(plan: Plan, choices: Choices) -> int:
    """An engine's `--touch`. Returns the exit status."""
    from .accepting import accept

    choices.accept, choices.force = {name: [] for name in plan.needed(choices.goals)}, {}
    acceptance = accept(plan, choices)
    for unit, reason in acceptance.refused.items():
        tell(printable(f"{unit} cannot be accepted: {reason}"))
    tell(f"accepted {len(acceptance.accepted):,} as complete")
    return 0


def engine_jobs(run: Run) -> int:
    """The engine's `-j`. A job that only waits for SLURM takes no core, and the pool of cores holds back the rest."""
    return run.choices.jobs + (MOST_WAITING if any(run.plan.task(task_id).slurm for task_id in run.todo()) else 0)


def supervise(plan: Plan, choices: Choices, engine: Callable[[Run], bool]) -> int:
    """Lead a whole run, in which `engine` does the scheduling. Returns the exit status."""
    lock = lead(plan)
    try:
        scan = Scan(plan, choices, proving=True)
        if not scan.todo:
            tell(NOTHING_TO_DO)
            if not has_chores(scan):
                for note in left_undone(scan):
                    tell(note)
                plan.save_digests()
                return 0
        run = begin(plan, new_run_id(), choices, scan)
        witness = Witness()
        try:
            succeeded = not scan.todo or engine(run)
        except KeyboardInterrupt:
            for number in STOPS:  # an impatient second Ctrl-C must leave no orphan
                signal.signal(number, signal.SIG_IGN)
            run.flag("over")
            # Not all of our children, as we may be a call in somebody's program. And if this machine is a node, the
            # sweep for orphans must wait for SLURM, or it would end a body behind its job's back.
            marker, away = f"/{run.id}-", os.path.exists(run.layout.slurm)
            end_processes(run.engine or (), "" if away else marker, reached=witness.dismiss())
            with suppress(Refusal):  # the next run asks again
                end_what_went_away(run)
            end_processes(marker=marker)
            finish(run, False, interrupted=True)
            tell("interrupted; the same command goes on from here")
            return 130
        finally:
            witness.dismiss()
        return 0 if finish(run, succeeded) else 1
    finally:
        lock.release()


def start_engine(run: Run, arguments: list[str], variables: dict[str, str], output: int | None = None) -> int:
    """Start an engine in our own process group, so that a kill of the group reaches it. Returns its process id."""
    actions = [] if output is None else [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
    environment = os.environ | variables | {"HORUS_RUN": run.id, LED: "1"}
    run.engine = os.posix_spawnp(arguments[0], arguments, environment, file_actions=actions, setsigdef=DEFAULT_SIGNALS)
    return run.engine
