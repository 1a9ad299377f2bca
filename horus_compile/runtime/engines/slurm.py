"""SLURM through its own clients: submitting one run's jobs, and learning how they ended.

A job is known by its working folder, which is this run's alone. Ids are not trusted across runs, as SLURM reuses them.
"""

from __future__ import annotations

import sys
import time

from ..bodies.command import quote
from ..bodies.placement import caller_variables
from ..bodies.programs import ask, locate
from ..disk import files
from ..disk.failure import Failure, Refusal
from ..state.run import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from horus_compile.ir import Slurm, Task

    from ..state.run import Run

ENDED = frozenset(
    ("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT")
)
# A plan may itself run inside a job, whose shape must not pass to ours. These only say which SLURM to talk to.
CONNECTION = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
# Users' defaults for these would hide our jobs from us.
HIDING = ("SQUEUE_", "SCANCEL_", "SBATCH_WAIT", "SBATCH_ARRAY_INX")
OPTIONS = {
    "partition": "partition", "account": "account", "qos": "qos", "nodes": "nodes", "ntasks": "ntasks",
    "cpus_per_task": "cpus-per-task", "mem": "mem", "time_limit": "time", "gres": "gres",
}  # fmt: skip


def sbatch_options(target: Slurm) -> Iterator[str]:
    yield from (f"--{flag}={value}" for field, flag in OPTIONS.items() if (value := getattr(target, field)))
    yield from target.extra_args


class Cluster:
    def __init__(self, run: Run) -> None:
        self.run, self.folder = run, run.layout.slurm
        self.submitted: set[str] = set()
        self.variables = {
            name: value
            for name, value in caller_variables(run).items()
            if name in CONNECTION or not name.startswith(("SLURM_", *HIDING))
        }

    def _client(self, name: str) -> str:
        if found := locate(self.run.plan, name):
            return found
        raise Failure(f"its target is SLURM, and `{name}` is not on PATH; install SLURM's client, or use a login node")

    def submit(self, task: Task, name: str, title: str, job: list[str]) -> str:
        """Returns the id. The job writes NAME.log, and NAME.end as its last act."""
        assert task.slurm
        arguments = " ".join(map(quote, [self.run.plan.layout.launcher, "placed", name, *job]))
        script = (
            f'#!/bin/sh\npython={quote(sys.executable)}\n[ -x "$python" ] || python=python3\n'
            f'HORUS_RUN={self.run.id} exec "$python" -I -S {arguments}\n'
        )
        sbatch, log = self._client("sbatch"), f"{self.folder}/{name}.log"
        files.replace(log, b"")  # tells the next run, if this one is killed, to look for jobs
        # SLURM reads the path as a pattern, unless it holds a backslash, which it then takes for an escape.
        pattern = log.replace("\\", "\\\\") if "\\" in log else log.replace("%", "%%")
        ours = ["--parsable", f"--chdir={self.folder}", f"--output={pattern}", f"--error={pattern}"]
        answer = ask(
            [sbatch, f"--job-name={title}", "--export=ALL", *sbatch_options(task.slurm), *ours], self.variables, script
        )
        job_id = answer.stdout.strip().rpartition("\n")[2].partition(";")[0]
        if answer.returncode or not job_id:
            raise Failure(f"SLURM did not take its job: {answer.stderr.strip()}")
        self.submitted.add(job_id)
        return job_id

    def states(self) -> dict[str, str] | None:
        """Of this run's jobs that SLURM still remembers, by id. None if it does not answer."""
        command = [self._client("squeue"), "--me", "--all", "--noheader", "--states=all", "--format=%i %T %Z"]
        answer = ask(command, self.variables)
        if answer.returncode:
            return None
        rows = (line.split(" ", 2) for line in answer.stdout.split("\n"))
        return {row[0]: row[1] for row in rows if row[0] in self.submitted or row[2:] == [self.folder]}

    def cancel(self, ids: Collection[str], *filters: str) -> None:
        if ids:
            ask([self._client("scancel"), "--quiet", *filters, *ids], self.variables)

    def cancel_all(self) -> None:
        """Cancel all of a run's jobs, and wait until none can write any more."""
        told = False
        while locate(self.run.plan, "squeue"):
            states = self.states()
            if states is None:
                raise Refusal(
                    f"run {self.run.id} may still have jobs in SLURM, and `squeue` does not answer; try again"
                )
            if not (alive := [job for job, state in states.items() if state not in ENDED]):
                break
            if not told:
                tell(f"cancelling the {len(alive):,} SLURM job(s) left by run {self.run.id}")
            told = True
            self.cancel([job for job in alive if states[job] != "COMPLETING"])
            time.sleep(1)
        files.remove(self.folder)
