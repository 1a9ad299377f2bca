"""One call of `sbatch`, and the folder through which its jobs and their sender speak.

fate      a link to the id of the one array that may run, or to `void`. Whoever comes first makes it
N.log     what job N has to tell the user
N.end     its outcome, or `again ATTEMPT`, written as its last act; or `void`, once it has been given up
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from ..bodies.command import quote
from ..disk import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from ..state.run import Run

VOID = "void"


class Batch:
    """The work of one job: a batch of a map, or with no number a whole task."""

    def __init__(
        self, task: Task, number: int | None, units: list[tuple[str, str]], waits: list[tuple[str, int]]
    ) -> None:
        self.task, self.number, self.waits = task, number, waits
        self.units = units  # each slot with its item
        self.attempt = 1  # whose resources its job asks for
        self.losses = 0
        self.claim: dict[str, int] | None = None  # its share of the pools; None while it may not start
        self.since = 0.0  # when it was allowed to start
        self.unheard_since = 0.0

    @property
    def title(self) -> str:
        return self.task.id if self.number is None else f"{self.task.id}[{self.units[0][0]}]"


class Sending:
    """Batches of one task that ask for the same. `batches` holds those that have not ended, by their index."""

    def __init__(self, run: Run, batches: list[Batch]) -> None:
        self.run, self.task, self.batches = run, batches[0].task, dict(enumerate(batches))
        self.name = os.urandom(6).hex()
        self.folder = f"{run.layout.slurm}/{self.name}"
        self.count, self.id = len(batches), ""
        self.taken_at = float("inf")
        os.makedirs(self.folder)  # which also tells the next run, if this one is killed, to look for jobs

    def script(self) -> str:
        first = self.batches[0]
        numbers = ",".join(str(batch.number) for batch in self.batches.values() if batch.number is not None)
        arguments = [self.run.plan.layout.launcher, "placed", self.name, self.task.file, *filter(None, [numbers])]
        return (
            f'#!/bin/sh\nexec >> {quote(self.folder)}/"${{SLURM_ARRAY_TASK_ID:-0}}.log" 2>&1\n'
            f'python={quote(sys.executable)}\n[ -x "$python" ] || python=python3\n'
            # Since 22.05, `srun` does not take this from the job.
            '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"\n'
            f"export HORUS_RUN={self.run.id} HORUS_SENDING={first.attempt}\n"
            f'exec "$python" -I -S {" ".join(map(quote, arguments))}\n'
        )

    def id_of(self, index: int) -> str:
        return f"{self.id}_{index}" if self.count > 1 else self.id

    def ended(self) -> list[int]:
        """Listing the folder makes a network disk look afresh."""
        indexes = (int(name[:-4]) for name in files.names_in(self.folder) if name.endswith(".end"))
        return sorted(index for index in indexes if index in self.batches)

    def hear(self, index: int) -> str:
        """Pass on what a job has said, and return its last word."""
        with suppress(OSError):
            files.write_all(sys.stderr.fileno(), files.read(f"{self.folder}/{index}.log") or b"")
        return (files.read(f"{self.folder}/{index}.end") or b"").decode()

    def give_up(self, index: int) -> None:
        """SLURM may start a job again after it has shown it as ended."""
        files.replace(f"{self.folder}/{index}.end", VOID.encode())


def settle_fate(folder: str, wanted: str) -> str:
    """Returns the fate that holds. Making a link is atomic on every shared disk."""
    try:
        with suppress(FileExistsError):
            os.symlink(wanted, f"{folder}/fate")
        return os.readlink(f"{folder}/fate")
    except FileNotFoundError:
        return VOID


class Placed:
    """The same, as a job sees it on its node."""

    def __init__(self, run: Run, name: str, numbers: str) -> None:
        self.folder, index = f"{run.layout.slurm}/{name}", int(os.environ.get("SLURM_ARRAY_TASK_ID", 0))
        self.batch = numbers.split(",")[index] if numbers else None
        self.end = f"{self.folder}/{index}.end"

    def may_run(self) -> bool:
        """Not if another job has been sent in its place."""
        job = os.environ.get("SLURM_ARRAY_JOB_ID") or os.environ["SLURM_JOB_ID"]
        return settle_fate(self.folder, job) == job and os.path.basename(self.end) not in files.names_in(self.folder)

    def report(self, word: str) -> None:
        files.replace(self.end, word.encode())
