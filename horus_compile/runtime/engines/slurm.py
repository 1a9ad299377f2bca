"""SLURM through its own clients: sending one run's jobs, and learning how they fare.

A job is known by its working folder, which belongs to one call of `sbatch`. Ids are not trusted across runs, as SLURM
reuses them, and a call that times out gives none.
"""

from __future__ import annotations

import json
import os
import re
import time
from functools import cached_property
from math import ceil

from ..bodies.placement import caller_variables
from ..bodies.programs import ask, locate
from ..disk import files
from ..disk.failure import Failure, Refusal, printable
from ..state.locks import Lock
from ..state.resources import for_attempt
from ..state.run import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from subprocess import CompletedProcess
    from typing import TypedDict

    from horus_compile.ir import Task

    from ..state.run import Run

    Row = tuple[str, int, str, str]  # the id of a job or its array, its index there, its state, and the reason

    class Survey(TypedDict):
        asked: float
        rows: dict[str, list[Row]] | None  # by the name of the working folder; None if SLURM did not answer
        failures: int  # in a row


ENDED = frozenset(
    ("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT")
)
# A plan may itself run inside a job, whose shape must not pass to ours. These only say which SLURM to talk to.
CONNECTION = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
# Users' defaults for these would hide our jobs from us.
DROPPED = ("SLURM_", "SQUEUE_", "SCANCEL_", "SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SRUN_CPUS_PER_TASK")
OF_AN_OUTER_JOB = ("SRUN_", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
OPTIONS = {
    "partition": "partition", "account": "account", "qos": "qos", "nodes": "nodes", "ntasks": "ntasks",
    "cpus_per_task": "cpus-per-task", "gres": "gres",
}  # fmt: skip
LARGEST_ARRAY = 1000
LONGEST_SILENCE = 30.0  # seconds between calls of `squeue`, in a run that has lasted long
# What `sbatch` says when it could not reach the controller, or lost it. The job may have been taken all the same.
PASSING = (
    r"(?i)unable to contact|timed out|zero bytes|connect(ion)? (fail|refused|reset)|transport endpoint|standby mode"
    r"|communication \w+ failure|message (send|receive) failure|unexpected (missing socket|message)|i/o error"
    r"|protocol authentication error"
)
FULL = r"(?i)(max|grp)submit|temporarily (unable|unavailable)"


class Unreachable(Failure):
    pass


class QueueFull(Failure):
    """The user may have no more jobs, or not so many more."""


class ArrayTooLarge(Failure):
    pass


class Cluster:
    def __init__(self, run: Run) -> None:
        self.run, self.folder = run, run.layout.slurm
        dropped = DROPPED + (OF_AN_OUTER_JOB if "SLURM_JOB_ID" in os.environ else ())
        self.variables = {
            name: value
            for name, value in caller_variables(run).items()
            if name in CONNECTION or not name.startswith(dropped)
        }
        self.began = os.path.getmtime(run.layout.settings)
        self._survey: Survey = {"asked": 0, "rows": None, "failures": 0}

    def _ask(self, client: str, *arguments: str, text: str = "") -> CompletedProcess[str]:
        if found := locate(self.run.plan, client):
            return ask([found, *arguments], self.variables, text)
        raise Failure(
            f"its target is SLURM, and `{client}` is not on PATH; install SLURM's client, or use a login node"
        )

    @cached_property
    def can_hold(self) -> bool:
        return bool(locate(self.run.plan, "scontrol"))

    def largest_array(self) -> int:
        """If the controller does not tell, `sbatch` will."""
        config = self._ask("scontrol", "show", "config").stdout if self.can_hold else ""
        return max(
            1, min([LARGEST_ARRAY, *map(int, re.findall(r"(?:MaxArraySize *= *|max_array_tasks=)(\d+)", config))])
        )

    @cached_property
    def _walltimes(self) -> dict[str, list[int]]:
        return json.loads(self.run.plan.read("walltimes.json") or b"{}")  # type: ignore[no-any-return]

    def options(self, task: Task, attempt: int, bodies: int) -> tuple[str, ...]:
        """What a job asks for. A walltime is for one body, and a job runs its bodies in turn."""
        target = task.slurm
        assert target
        gb, times = for_attempt(task, "memory_gb", attempt), self._walltimes.get(task.id, [0])
        seconds = times[min(attempt, len(times)) - 1] * bodies
        asked = {flag: getattr(target, field) for field, flag in OPTIONS.items()}
        asked["mem"] = target.mem or (gb and f"{ceil(gb * 1024)}M")
        asked["time"] = target.time_limit or (
            seconds and f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        )
        return (*(f"--{flag}={value}" for flag, value in asked.items() if value), *target.extra_args)

    def submit(self, folder: str, title: str, options: Iterable[str], script: str, count: int, crowded: bool) -> str:
        """Returns the id. `crowded` says that SLURM already holds jobs like these, so that a refusal may be a limit."""
        # SLURM reads the path as a pattern, unless it holds a backslash. Then its own remarks are lost.
        log = os.devnull if "\\" in folder else f"{folder.replace('%', '%%')}/{'%a' if count > 1 else 0}.log"
        ours = ["--parsable", f"--chdir={folder}", f"--output={log}", f"--error={log}", "--open-mode=append"]
        ours += [f"--array=0-{count - 1}"] if count > 1 else []
        answer = self._ask("sbatch", f"--job-name={title}", "--export=ALL", *options, *ours, text=script)
        job_id = answer.stdout.strip().rpartition("\n")[2].partition(";")[0]
        if not answer.returncode and job_id:
            return job_id
        said = answer.stderr.strip()
        kind = Failure
        if count > 1 and "job array specification" in said:
            kind = ArrayTooLarge
        elif re.search(FULL, said) or ("job submit limit" in said and "\n" not in said and (crowded or count > 1)):
            kind = QueueFull
        elif re.search(PASSING, said) or answer.returncode < 0:
            kind = Unreachable
        raise kind(f"SLURM did not take its job: {said}")

    def release(self, ids: Collection[str]) -> bool:
        return not self._ask("scontrol", "release", *ids).returncode

    def cancel(self, ids: Collection[str], *filters: str) -> None:
        if ids:
            self._ask("scancel", "--quiet", *filters, *ids)

    def survey(self, fresh: bool = False) -> Survey:
        """The run's jobs that SLURM still remembers. All tasks share one answer, and ask ever more rarely."""

        def is_due() -> bool:
            pause = min(1 + (time.time() - self.began) / 10, 5 if self._survey["failures"] else LONGEST_SILENCE)
            return not 0 <= time.time() - self._survey["asked"] < (0.5 if fresh else pause)

        if is_due():
            lock, path = Lock(self.run.plan, "squeue"), f"{self.run.layout.queues}/squeue.json"
            try:
                lock.take(float("inf"))
                self._survey = json.loads(files.read(path) or b"null") or self._survey
                if is_due():
                    asked, (rows, said) = time.time(), self._rows()
                    failures = self._survey["failures"] + 1 if rows is None else 0
                    self._survey = {"asked": asked, "rows": rows, "failures": failures}
                    files.replace(path, json.dumps(self._survey).encode())
                    if failures == 2:
                        self.run.say(printable(f"`squeue` keeps failing, so a lost job would go unnoticed: {said}"))
            finally:
                lock.release()
        return self._survey

    def _rows(self) -> tuple[dict[str, list[Row]] | None, str]:
        answer = self._ask(
            "squeue", "--me", "--all", "--array", "--noheader", "--states=all", "--format=%F|%K|%T|%r|%Z"
        )
        if answer.returncode:
            return None, answer.stderr.strip()
        rows: dict[str, list[Row]] = {}
        # Not by the whole path, which SLURM shows as best it can.
        for found in re.finditer(rf"(?m)^(\d+)\|(.*?)\|(\w+)\|(.*?)\|.*/{self.run.id}/slurm/([^/\n]+)$", answer.stdout):
            job, index, state, reason, name = found.groups()
            rows.setdefault(name, []).append((job, int(index) if index.isdigit() else 0, state, reason))
        return rows, ""

    def cancel_all(self) -> None:
        """Cancel all of a run's jobs, and wait until none can write any more."""
        told = False
        while locate(self.run.plan, "squeue"):
            if (rows := self._rows()[0]) is None:
                raise Refusal(
                    f"run {self.run.id} may still have jobs in SLURM, and `squeue` does not answer; try again"
                )
            if not (alive := [row for listed in rows.values() for row in listed if row[2] not in ENDED]):
                break
            if not told:
                tell(f"cancelling the {len(alive):,} SLURM job(s) left by run {self.run.id}")
            told = True
            self.cancel({job for job, _, state, _ in alive if state != "COMPLETING"})
            time.sleep(1)
        files.remove(self.folder)
