"""The runtime's side of a Makefile.

Make has no hook for the start or end of a run. So the Makefile hands over to `lead_make`, which scans, takes the
lock, and runs the same Makefile again with the list of stale tasks.
"""

from __future__ import annotations

import os
import re
import signal
import sys

from ..bodies.process_table import descendants, parents
from ..disk import files
from ..scan.scan import Scan
from ..state.choices import Choices
from ..state.pools import lanes_for, pool_sizes
from ..state.run import tell
from .configuring import require_fresh
from .flags import Names
from .make_flags import flags_of_bare_make, make_letters
from .relays import publish_team, teams_of
from .supervision import NOTHING_TO_DO, accept_all, start_engine, supervise, usable_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from horus_compile.ir import Task

    from ..state.plan import Plan
    from ..state.run import Run
    from .relays import Team


def lead_make(plan: Plan, *arguments: str) -> int:
    make, makefile, plan_id, command = arguments
    plan = require_fresh(plan, plan_id, command, os.curdir, {})
    parent = int(os.environ.pop("HORUS_MAKE"))  # from the recipe, since it may be dead by now
    flags = flags_of_bare_make(plan, parent)
    jobs = re.search(r"(?:^| )-j(\d*)", os.environ.get("MAKEFLAGS", "").partition(" -- ")[0])
    choices = Choices(int(jobs[1] or usable_cores()) if jobs else 1)
    flags.apply(Names(plan, [os.environ.get("OLDPWD", ""), os.curdir]), choices)
    if flags.dry:
        return _dry_run(plan, choices, [make, "-f", makefile], quiet="q" in make_letters())
    if flags.touch:
        return accept_all(plan, choices)
    begun: list[Run] = []

    def notice_orphaning(*_: object) -> None:
        if not _is_above(parent):  # the make that the user started was killed: let the next one in
            for run in begun:
                run.close()
            os._exit(1)

    def engine(run: Run) -> bool:
        begun.append(run)
        try:
            return os.waitpid(start_make(run, [make, "-f", makefile], flags.keep_going), 0)[1] == 0
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)  # the end of a run must not be cut short

    signal.signal(signal.SIGALRM, notice_orphaning)
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
    return supervise(plan, choices, engine)


def _is_above(pid: int) -> bool:
    """Whether this process descends from that one. HORUS_PYTHON may be a wrapper that stays between them."""
    return os.getppid() == pid or os.getpid() in descendants([pid], parents())


def _variables(plan: Plan, teams: list[Team], jobs: int, pools: dict[str, int]) -> list[str]:
    """The lines of a small makefile that tells the real one what is stale."""
    lines = ["TODO :="]
    pipelines: dict[str, list[Task]] = {}
    for team in teams:
        first, last = team[0][0], team[0][-1]
        rules = " ".join(relay[0].rule for relay in team[:jobs])
        # What waits for one relay of a team waits for all.
        lines += [f"TODO += {rules}", f"todo.{last.rule} := {rules}"]
        if first.map:
            pipelines.setdefault(plan.task(first.fused[0]).rule, []).append(first)
    for rule, maps in pipelines.items():
        lines.append(f"lanes.{rule} := " + " ".join(f"{rule}__lane{n}" for n in range(lanes_for(maps, jobs, pools))))
    return lines


def _command(make: Sequence[str], variables: str) -> list[str]:
    return [make[0], "-r", "--no-print-directory", "-f", variables, *make[1:]]


def start_make(run: Run, make: Sequence[str], keep_going: bool, output: int | None = None) -> int:
    if keep_going:
        run.amend(keep_going=True)
    jobs, variables = run.choices.jobs, run.layout.make_variables
    teams = teams_of(run.plan.rules_of(run.todo()), jobs)
    lines = _variables(run.plan, teams, jobs, run.pools)
    for team in teams:
        if len(team) > 1 or len(team[0]) > 1:
            name = publish_team(run, team)
            lines += [f"team.{relay[0].rule} := team {name}" for relay in team[:jobs]]
    files.replace(variables, "\n".join(lines).encode())
    exported = {"HORUS_JOB": run.plan.layout.launcher, "HORUS_EXECUTABLE": sys.executable}
    return start_engine(run, _command(make, variables), exported, output)


def _dry_run(plan: Plan, choices: Choices, make: list[str], quiet: bool) -> int:
    from subprocess import run

    from .previews import tell_work

    todo = Scan(plan, choices).todo
    if quiet:
        return 1 if todo else 0
    if not todo:
        tell(NOTHING_TO_DO)
        return 0
    tell_work(plan, choices)
    lines = _variables(plan, [[[task]] for task in plan.rules_of(todo)], choices.jobs, pool_sizes(plan, choices, todo))
    return run(_command(make, "-"), input="\n".join(lines).encode(), close_fds=False).returncode
