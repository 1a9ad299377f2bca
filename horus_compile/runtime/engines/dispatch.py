"""Hands a task, or each batch of a map, to SLURM. One process keeps all of a task's jobs in flight.

The node runs the same job that would have run here, so it does its own hashing, logging and recording.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from functools import cache

from ..bodies.placement import prepare
from ..bodies.stopping import STOPS
from ..disk import files
from ..disk.failure import Failure, printable
from ..state.pools import Share, bodies_at_once
from ..state.queue import Queue
from ..state.records import Records
from ..state.reporting import report_failure
from .slurm import ENDED, Cluster

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.ir import Task

    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..steps.pipeline import Pipeline

LONGEST_PAUSE = 1.0  # seconds between looks at the shared disk
LONGEST_SILENCE = 30.0  # seconds between questions to SLURM
LATENCY = 60.0  # seconds that a shared disk may take to show the last word of a job


def dispatch(run: Run, pipeline: Pipeline) -> Outcome | None:
    """Returns the outcome of a plain task. For a map, it is `failed` if a failure must stop the run."""
    if not pipeline.task.map:  # a place in the queue may take hours, so all that can be settled here is
        pipeline.step.inputs.check()
        if not pipeline.is_stale():
            return "skipped"
        prepare(run, pipeline.task)
    return Dispatcher(run, pipeline.task).dispatch()


class SlurmJob:
    def __init__(self, task: Task, batch: int | None, units: list[tuple[str, str]], claim: dict[str, int]) -> None:
        self.name = task.file if batch is None else f"{task.file}.{batch}"
        self.arguments = ["task", task.file] if batch is None else ["batch", task.file, str(batch)]
        self.title = printable(task.id if batch is None else f"{task.id}[{units[0][0]}]")
        self.units, self.claim = units, claim  # each slot with its item; its share of the pools
        self.id, self.retries = "", task.retries
        self.unheard_since: float | None = None


class Dispatcher:
    def __init__(self, run: Run, task: Task) -> None:
        assert task.slurm
        self.run, self.task, self.cluster, self.share = run, task, Cluster(run), Share(run, task)
        self.window = bodies_at_once(task, run.choices.jobs, run.pools) if task.map else 1
        self.flying: dict[str, SlurmJob] = {}
        self.outcome: Outcome | None = None
        self.withdrawn = False

    def dispatch(self) -> Outcome | None:
        waiting = self._batches()
        upcoming = next(waiting, None)
        started = news = asked = time.monotonic()
        # An engine starts a plain task after a failure only if it was told to keep going.
        stoppable = self.task.map or not self.run.flagged("halted")
        try:
            while upcoming or self.flying:
                if self.run.flagged("over"):
                    return "failed"
                if stoppable and not self.withdrawn and self.run.flagged("halted"):
                    self.outcome = self.outcome if self.task.map else "blocked"
                    upcoming, self.withdrawn = None, True
                    self.cluster.cancel([job.id for job in self.flying.values()], "--state=PENDING")
                if upcoming and len(self.flying) < self.window and (claim := self.share.try_take()) is not None:
                    try:
                        self._submit(SlurmJob(self.task, *upcoming, claim))
                        upcoming, news = next(waiting, None), time.monotonic()
                    except Failure as refusal:
                        if not self.flying:
                            raise
                        self.window = len(self.flying)  # it took the same job before, so this is a limit of the site's
                        self.run.say(printable(f"{self.task.id}: {refusal}; keeping to {self.window:,} jobs at once"))
                    continue
                # The longer nothing has happened, the less often it is worth looking.
                time.sleep(min(0.02 + (time.monotonic() - news) / 20, LONGEST_PAUSE))
                now = time.monotonic()
                due = self.flying and now - asked > min(2 + (now - started) / 10, LONGEST_SILENCE)
                states = self.cluster.states() if due else None  # first, so that an ended job has had its last word
                asked = now if due else asked
                if self._collect(states):
                    news = now
        finally:
            # After Ctrl-C comes the engine's SIGTERM, which must stop neither us nor `scancel`.
            held = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
            self.cluster.cancel([job.id for job in self.flying.values()])
            signal.pthread_sigmask(signal.SIG_SETMASK, held)
        return self.outcome

    def _batches(self) -> Iterator[tuple[int | None, list[tuple[str, str]]]]:
        if not self.task.map:
            yield None, [("", "")]
            return
        queue = Queue(self.run, self.task)
        for number in range(len(queue)):
            if units := [(entry["slot"], entry["label"]) for entry in queue.entries(number)]:
                yield number, units

    def _submit(self, job: SlurmJob) -> None:
        try:
            job.id, job.unheard_since = self.cluster.submit(self.task, job.name, job.title, job.arguments), None
        except Failure:
            self.share.give_back(job.claim)
            raise
        self.flying[job.name] = job

    def _collect(self, states: dict[str, str] | None) -> bool:
        """Whether any job has ended. Listing the folder makes a network disk look afresh."""
        present, before = set(files.names_in(self.cluster.folder)), len(self.flying)
        recent = cache(Records(self.run.plan.layout.units(self.task.id)).recent)  # many may be lost at once
        for job in list(self.flying.values()):
            if f"{job.name}.end" in present:
                word = self._take(f"{job.name}.end").decode()
                self.outcome = word or self.outcome  # type: ignore[assignment]
                self._land(job)
                self.share.give_back(job.claim)
            elif states is not None and (state := states.get(job.id, "COMPLETED")) in ENDED:
                job.unheard_since = job.unheard_since or time.monotonic()
                if state != "COMPLETED" or time.monotonic() - job.unheard_since > LATENCY:
                    self._lose(job, state, recent())
        return len(self.flying) < before

    def _take(self, name: str) -> bytes:
        data = files.read(f"{self.cluster.folder}/{name}") or b""
        files.remove(f"{self.cluster.folder}/{name}")
        return data

    def _land(self, job: SlurmJob) -> None:
        del self.flying[job.name]
        if said := self._take(f"{job.name}.log"):
            files.write_all(sys.stderr.fileno(), said)

    def _lose(self, job: SlurmJob, state: str, records: dict[str, Record]) -> None:
        """Handle a job that ended without telling its outcome.

        Its start notes stay, so the next run clears up and runs those units again.
        """
        self._land(job)
        run, task = self.run, self.task
        cause = f"SLURM job {job.id} " + ("vanished" if state == "COMPLETED" else f"ended as {state}")
        if job.retries and state != "CANCELLED" and not self.withdrawn:
            job.retries -= 1
            run.say(f"{job.title}: {cause}; trying again")
            self._submit(job)
            return
        self.share.give_back(job.claim)
        if self.withdrawn and state == "CANCELLED":
            return
        for slot, item in job.units:
            record = records.get(slot, {})
            state_now = record.get("state") if record.get("run") == run.id else None
            if state_now in (None, "started") or not task.map:
                log = run.plan.layout.log(task.id, slot)
                report_failure(run, task.id, cause, slot, item, log if state_now and os.path.exists(log) else "")
        if not task.map:
            self.outcome = "failed"
        elif task.map.on_item_failure == "fail" and not run.keep_going:
            run.flag("halted")
            self.outcome = "failed"
