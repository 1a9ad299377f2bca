"""The runtime's side of a Makefile.

Make has no hook for the start or end of a run. So the Makefile hands over to `lead_make`, which scans, takes the
lock, and runs the same Makefile again with the list of stale tasks.
"""

from __future__ import annotations

import os
import re
import signal
import sys
from collections import Counter

from . import files
from .choices import Choices
from .engines import NOTHING_TO_DO, lanes_for, require_fresh, start_engine, supervise, usable_cores
from .failure import Refusal
from .pools import pool_sizes
from .run import tell
from .survey import Survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from horus_compile.ir import Task

    from .plan import Plan
    from .run import Run

LONGEST_RELAY = 40


def lead_make(plan: Plan, *arguments: str) -> int:
    make, makefile, plan_id, command = arguments
    require_fresh(plan, plan_id, command)
    flags = os.environ.get("MAKEFLAGS", "").partition(" -- ")[0]
    letters = "" if flags[:1] in " -" else flags.split()[0]
    jobs = re.search(r"(?:^| )-j(\d*)", flags)
    choices = Choices(int(jobs[1] or usable_cores()) if jobs else 1, _goals(plan))
    if "B" in letters:
        choices.force = {task_id: [] for task_id in plan.outline.tasks}
    if "t" in letters:
        raise Refusal("`make -t` cannot pass work off as done: a task is complete only by its record")
    if "n" in letters or "q" in letters:
        return _dry_run(plan, choices, [make, "-f", makefile], quiet="q" in letters)
    parent = os.getppid()

    def engine(run: Run) -> bool:
        def notice_orphaning(*_: object) -> None:
            if os.getppid() != parent:  # the make that the user started was killed: let the next one in
                run.flag("halted")
                run.flag("over")
                os._exit(1)

        signal.signal(signal.SIGALRM, notice_orphaning)
        signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
        try:
            return os.waitpid(start_make(run, [make, "-f", makefile]), 0)[1] == 0
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    return supervise(plan, choices, engine)


def _goals(plan: Plan) -> list[str]:
    goals = os.environ.get("HORUS_GOALS", "").split()
    if not goals or ("all" in goals and "all" not in plan.outline.tasks):
        return []
    ids = {plan.task(name).rule: name for name in plan.outline.tasks} | {name: name for name in plan.outline.tasks}
    for goal in goals:
        if goal not in ids:
            from difflib import get_close_matches

            near = get_close_matches(goal, ids, n=1)
            raise Refusal(f"{plan.document} has no task `{goal}`" + (f"; did you mean `{near[0]}`?" if near else ""))
    return [ids[goal] for goal in goals]


def _relays(tasks: list[Task]) -> list[list[Task]]:
    """Tasks that can only run one after another share a job, since starting Python takes longer than a small body."""
    local = {task.id for task in tasks if not (task.slurm or task.body.kind == "typed")}
    waits = {task.id: {link.task for link in task.links if link.task} for task in tasks}
    waits = {name: before & waits.keys() for name, before in waits.items()}
    followers = Counter(name for before in waits.values() for name in before)
    by_last: dict[str, list[Task]] = {}
    for task in tasks:
        before = min(waits[task.id]) if len(waits[task.id]) == 1 else ""
        joins = not task.map and {task.id, before} <= local and followers[before] == 1
        joins = joins and len(by_last[before]) < LONGEST_RELAY
        by_last[task.id] = [*by_last.pop(before), task] if joins else [task]
    return list(by_last.values())


def _variables(relays: list[list[Task]], jobs: int, pools: dict[str, int]) -> bytes:
    """A small makefile that tells the real one what is stale."""
    lines = ["TODO := " + " ".join(relay[0].rule for relay in relays)]
    for task, *rest in relays:
        lines.append(f"todo.{(rest[-1] if rest else task).rule} := {task.rule}")
        if rest:
            lines.append(f"then.{task.rule} := then " + " ".join(later.file for later in rest))
        if task.map:
            lanes = " ".join(f"{task.rule}__lane{number}" for number in range(lanes_for(task, jobs, pools)))
            lines.append(f"lanes.{task.rule} := {lanes}")
    return "\n".join([*lines, ""]).encode()


def _command(make: Sequence[str], variables: str) -> list[str]:
    return [make[0], "-r", "--no-print-directory", "-f", variables, *make[1:]]


def start_make(run: Run, make: Sequence[str], output: int | None = None) -> int:
    variables = f"{run.folder}/todo.mk"
    files.replace(variables, _variables(_relays(list(map(run.plan.task, run.todo()))), run.choices.jobs, run.pools))
    exported = {"HORUS_RUN": run.id, "HORUS_JOB": f"{run.plan.state}/plan/job.py", "HORUS_EXECUTABLE": sys.executable}
    return start_engine(_command(make, variables), exported, output)


def _dry_run(plan: Plan, choices: Choices, make: list[str], quiet: bool) -> int:
    from subprocess import run

    todo = Survey(plan, choices).todo
    if quiet:
        return 1 if todo else 0
    if not todo:
        tell(NOTHING_TO_DO)
        return 0
    variables = _variables([[plan.task(task_id)] for task_id in todo], choices.jobs, pool_sizes(plan, choices, todo))
    return run(_command(make, "-"), input=variables, close_fds=False).returncode
