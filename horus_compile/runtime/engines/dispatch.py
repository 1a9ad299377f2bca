"""Hands a task, or the batches of a pipeline's maps, to SLURM. One process keeps all of these jobs in flight.

The node runs the same job that would have run here, so it does its own hashing, logging and recording. Batches go as
arrays. One that must wait, for its rows or for a share of the pools, is sent held and released in its turn: unlike
SLURM's dependencies and throttles, that holds across arrays, failures and resent jobs.
"""

from __future__ import annotations

import os
import signal
import time
from functools import cache

from ..bodies.stopping import STOPS
from ..disk import files
from ..disk.failure import printable
from ..state.records import Records
from ..state.reporting import report_failure
from ..state.written import await_written
from .sender import Sender, Stage
from .slurm import ENDED, Cluster

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from ..state.run import Outcome, Run
    from .sendings import Batch, Sending
    from .slurm import Row

LONGEST_PAUSE = 1.0  # seconds between looks at the shared disk
LATENCY = 75.0  # seconds that a shared disk may take to show the last word of a job
PENDING_LONG = 10.0  # seconds after which the user is told why


class Dispatcher:
    def __init__(self, run: Run, tasks: list[Task]) -> None:
        self.run, self.cluster = run, Cluster(run)
        self.stages = {task.id: Stage(run, task) for task in tasks}
        self.sender = Sender(run, self.cluster, self.stages)
        self.is_map = bool(tasks[0].map)
        self.outcome: Outcome | None = None
        self.withdrawn_at = self.surveyed_at = 0.0
        self.reasons: set[tuple[str, str]] = set()
        self.recent = cache(lambda task_id: Records(run.plan.layout.units(task_id)).recent())

    def dispatch(self) -> Outcome | None:
        """Returns the outcome of a plain task. For maps, it is `failed` if a failure must stop the run."""
        news = time.monotonic()
        try:
            while any(stage.unfinished for stage in self.stages.values()):
                if self.run.flagged("over"):
                    return "failed"
                if not self.withdrawn_at and self.run.flagged("halted"):
                    self._withdraw()
                elif self._collect() | (not self.withdrawn_at and self.sender.advance()):
                    news = time.monotonic()
                else:  # the longer nothing has happened, the less often it is worth looking
                    time.sleep(min(0.02 + (time.monotonic() - news) / 20, LONGEST_PAUSE))
        finally:
            held = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)  # a second signal must stop neither us nor `scancel`
            self.sender.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, held)
        for stage in self.stages.values():
            await_written(self.run, stage.task, strict=True)
        return self.outcome

    def _withdraw(self) -> None:
        """Running bodies finish, and nothing more starts."""
        self.outcome = self.outcome if self.is_map else "blocked"
        self.sender.settle_doubt()
        self.sender.take_back_held()
        self.cluster.cancel([sending.id for sending in self.sender.sendings], "--state=PENDING")
        self.withdrawn_at = time.time()
        flying = [batch for sending in self.sender.sendings for batch in sending.batches.values()]
        for stage in self.stages.values():
            stage.unfinished = {batch.number for batch in flying if batch.task is stage.task}

    def _collect(self) -> bool:
        """Whether any job has ended."""
        if not (sendings := list(self.sender.sendings)):
            return False
        # Before the look at the disk, so that a job that has ended by now has had its last word.
        young = time.time() - min(sending.taken_at for sending in sendings) < 1
        survey = None if young else self.cluster.survey(fresh=time.time() - self.withdrawn_at < 5)
        before = sum(len(sending.batches) for sending in sendings)
        for sending in sendings:
            for index in sending.ended():
                word, batch = sending.hear(index), self.sender.land(sending, index)
                if word.startswith("again ") and not self.withdrawn_at:
                    self.stages[batch.task.id].send_again(batch, int(word.removeprefix("again ")))
                    continue
                self.outcome = "failed" if word.startswith("again ") else word or self.outcome  # type: ignore[assignment]
                self.stages[batch.task.id].unfinished.discard(batch.number)
        if survey and survey["rows"] is not None and survey["asked"] > self.surveyed_at:
            self.surveyed_at = survey["asked"]
            self.recent.cache_clear()
            self.sender.cancel_ghosts(survey["rows"])
            for sending in sendings:
                if sending.taken_at < survey["asked"]:
                    self._review(sending, survey["rows"].get(sending.name, []))
        return sum(len(sending.batches) for sending in sendings) < before

    def _review(self, sending: Sending, rows: list[Row]) -> None:
        known = {index: (state, reason) for job, index, state, reason in rows if job == sending.id}
        for index, batch in list(sending.batches.items()):
            state, reason = known.get(index, ("", ""))
            if state and state not in ENDED:
                batch.unheard_since = 0
                waited = self.surveyed_at - batch.since if batch.claim is not None else 0
                if state == "PENDING" and waited > PENDING_LONG and (batch.task.id, reason) not in self.reasons:
                    self.reasons.add((batch.task.id, reason))
                    self.run.say(printable(f"{batch.title}: SLURM job {sending.id_of(index)} is pending ({reason})"))
                continue
            if not state and f"{index}.log" not in files.names_in(sending.folder):
                state = "CANCELLED"  # SLURM forgets at once an array's job that is cancelled before it starts
            batch.unheard_since = batch.unheard_since or self.surveyed_at
            patience = LATENCY if state in ("", "COMPLETED") else 0 if index in known or self.withdrawn_at else 5
            if self.surveyed_at - batch.unheard_since >= patience:
                self._lose(sending, index, state)

    def _lose(self, sending: Sending, index: int, state: str) -> None:
        """Handle a job that ended without telling its outcome.

        Its start notes stay, so the next job or run clears up and runs those units again.
        """
        sending.hear(index)
        sending.give_up(index)
        if state in ("NODE_FAIL", "PREEMPTED", "BOOT_FAIL"):  # which SLURM may be about to requeue
            self.cluster.cancel([sending.id_of(index)])
        batch = self.sender.land(sending, index)
        run, task, stage = self.run, batch.task, self.stages[batch.task.id]
        cause = f"SLURM job {sending.id_of(index)} " + (
            "vanished" if state in ("", "COMPLETED") else f"ended as {state}"
        )
        if batch.losses < task.retries and state != "CANCELLED" and not self.withdrawn_at:
            batch.losses += 1
            run.say(printable(f"{batch.title}: {cause}; trying again"))
            stage.send_again(batch, batch.attempt + 1)
            return
        stage.unfinished.discard(batch.number)
        if not (self.withdrawn_at and state == "CANCELLED"):
            self._report(batch, cause)

    def _report(self, batch: Batch, cause: str) -> None:
        run, task = self.run, batch.task
        for slot, item in batch.units:
            record = self.recent(task.id).get(slot, {})
            state_now = record.get("state") if record.get("run") == run.id else None
            if state_now in (None, "started") or not task.map:
                log = run.plan.layout.log(task.id, slot)
                report_failure(run, task.id, cause, slot, item, log if state_now and os.path.exists(log) else "")
        if not task.map:
            self.outcome = "failed"
        elif task.map.on_item_failure == "fail" and not run.keep_going:
            run.flag("halted")
            self.outcome = "failed"
