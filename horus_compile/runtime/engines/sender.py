"""Getting batches into SLURM and started, with a controller that is now and then away or full."""

from __future__ import annotations

import time
from collections import deque
from itertools import islice

from ..disk import files
from ..disk.failure import Failure, printable
from ..state.pools import Share
from ..state.queue import Queue
from .sendings import VOID, Batch, Sending, settle_fate
from .slurm import LARGEST_ARRAY, ArrayTooLarge, QueueFull, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.ir import Task

    from ..state.run import Run
    from .slurm import Cluster, Row

MOST_QUEUED = 2 * LARGEST_ARRAY  # jobs of one map; by default SLURM takes 10,000 in all
LONGEST_WAIT = 30.0  # seconds between tries of `sbatch`
LONGEST_OUTAGE = 900.0  # seconds after which a controller is taken to be gone
RELEASE_EVERY = 0.25  # seconds


class Stage:
    """The batches of one task."""

    def __init__(self, run: Run, task: Task) -> None:
        self.task, self.share = task, Share(run, task)
        self.limit = task.map and task.map.max_concurrency
        self.queued = self.started = 0  # jobs in SLURM, and those of them that are not held
        self.waiting: deque[Batch] = deque()
        self.unfinished: set[int | None] = {None}
        self._unread: Iterator[Batch] = iter([Batch(task, None, [("", "")], [])])
        if task.map:
            queue = Queue(run, task)
            jobs = queue.jobs()
            self.unfinished = set(jobs)
            self._unread = (Batch(task, number, self._units(queue, number), jobs[number]) for number in jobs)

    def _units(self, queue: Queue, number: int) -> list[tuple[str, str]]:
        units = (row["units"].get(self.task.id) if "units" in row else row for row in queue.entries(number))
        return [(unit["slot"], unit.get("label", unit["slot"])) for unit in units if unit] or [("", "")]

    def upcoming(self, count: int) -> list[Batch]:
        self.waiting += islice(self._unread, max(0, count - len(self.waiting)))
        return list(islice(self.waiting, count))

    def send_again(self, batch: Batch, attempt: int) -> None:
        batch.attempt, batch.unheard_since = attempt, 0
        self.waiting.appendleft(batch)

    def admit(self, batch: Batch) -> bool:
        """Let it start, if the limits allow one more."""
        if not self.limit or self.started < self.limit:
            batch.claim, batch.since = self.share.try_take(), time.time()
            self.started += batch.claim is not None
        return batch.claim is not None

    def dismiss(self, batch: Batch) -> None:
        if batch.claim is not None:
            self.share.give_back(batch.claim)
            batch.claim, self.started = None, self.started - 1


class Sender:
    def __init__(self, run: Run, cluster: Cluster, stages: Mapping[str, Stage]) -> None:
        self.run, self.cluster, self.stages = run, cluster, stages
        self.sendings: list[Sending] = []
        self.doubtful: Sending | None = None  # `sbatch` failed, and SLURM may have taken it nevertheless
        self.ghosts: list[Sending] = []  # such ones that have been replaced
        self.unreleased: list[tuple[Sending, int]] = []
        many = any(len(stage.unfinished) > 1 for stage in stages.values())
        self.largest = self.size = cluster.largest_array() if many else 1
        self.crowded = False  # a limit of the site's was met, so no place in its queue is spent on a held job
        self.pause = self.next_send = self.next_release = self.away_since = 0.0
        self.told: set[type] = set()

    def advance(self) -> bool:
        """Release and send what can be. Later stages go first, so that rows get through. Returns whether it sent."""
        if time.monotonic() >= self.next_release:
            self._release()
        if time.monotonic() < self.next_send:
            return False
        self.settle_doubt()
        stages = list(self.stages.values())
        return any(self._send(stage, hold=False) for stage in reversed(stages)) or (
            not self.crowded and self.cluster.can_hold and any(self._send(stage, hold=True) for stage in stages)
        )

    def _startable(self, batches: list[Batch]) -> Iterator[Batch]:
        """Admits those of one stage's batches whose rows have arrived, while there is room."""
        for batch in batches:
            if not any(name in self.stages and number in self.stages[name].unfinished for name, number in batch.waits):
                if not self.stages[batch.task.id].admit(batch):
                    return
                yield batch

    def _release(self) -> None:
        for sending in sorted(self.sendings, key=lambda sending: -list(self.stages).index(sending.task.id)):
            held = {batch: index for index, batch in sending.batches.items() if batch.claim is None}
            self.unreleased += [(sending, held[batch]) for batch in self._startable(list(held))]
        self.unreleased = [(sending, index) for sending, index in self.unreleased if index in sending.batches]
        if self.unreleased:
            indexes: dict[Sending, list[str]] = {}
            for sending, index in self.unreleased:
                indexes.setdefault(sending, []).append(str(index))
            ids = [f"{one.id}_[{','.join(listed)}]" if one.count > 1 else one.id for one, listed in indexes.items()]
            if self.cluster.release(ids):
                self.unreleased = []
            self.next_release = time.monotonic() + (5 if self.unreleased else RELEASE_EVERY)

    def _send(self, stage: Stage, hold: bool) -> bool:
        """One array. It waits for room for a whole one, unless a job must be sent again."""
        if time.monotonic() < self.next_send or (hold and not stage.task.map):
            return False
        upcoming = stage.upcoming(self.largest)
        if upcoming and upcoming[0].attempt == 1 and MOST_QUEUED - stage.queued < min(self.size, len(upcoming)):
            return False
        batches: list[Batch] = []
        shape = None
        for batch in upcoming if hold else self._startable(upcoming):
            own = batch.attempt, self.cluster.options(stage.task, batch.attempt, len(batch.units))
            if own != (shape := shape or own):
                stage.dismiss(batch)
                continue
            batches.append(batch)
            if len(batches) == self.size:
                break
        if not shape:
            return False
        chosen = set(batches)
        stage.waiting = deque(batch for batch in stage.waiting if batch not in chosen)
        self._submit(Sending(self.run, batches), [*shape[1], *(["--hold"] if hold else [])])
        return True

    def _submit(self, sending: Sending, options: list[str]) -> None:
        title = printable(sending.task.id if sending.count > 1 else sending.batches[0].title)
        self.doubtful = sending  # also if we are stopped meanwhile
        try:
            job = self.cluster.submit(
                sending.folder, title, options, sending.script(), sending.count, bool(self.sendings)
            )
        except Unreachable as error:
            self.away_since = self.away_since or time.monotonic()
            if time.monotonic() - self.away_since > LONGEST_OUTAGE:
                raise
            self._wait(sending, error, "trying again")
        except (QueueFull, ArrayTooLarge) as error:
            self.doubtful, self.away_since, self.size = None, 0, max(1, sending.count // 2)
            self._return(sending)
            files.remove(sending.folder)
            if isinstance(error, ArrayTooLarge):
                self.largest = self.size
                return
            self.crowded = True
            if not any(stage.started for stage in self.stages.values()):
                self.take_back_held()  # they wait for the job that has no place
            if sending.count == 1:
                self._wait(sending, error, "waiting for a place")
        except Failure as error:
            self.doubtful = None
            files.remove(sending.folder)
            raise Failure(f"for `{sending.task.id}`, {error}") if len(self.stages) > 1 else error from None
        else:
            self._accept(sending, job)

    def _wait(self, sending: Sending, error: Failure, what: str) -> None:
        self.pause = min(max(1, 2 * self.pause), LONGEST_WAIT)
        self.next_send = time.monotonic() + self.pause
        if type(error) not in self.told:
            self.told.add(type(error))
            self.run.say(printable(f"{sending.task.id}: {' '.join(str(error).split())}; {what}"))

    def _accept(self, sending: Sending, job: str) -> None:
        sending.id, sending.taken_at = job, time.time()
        self.sendings.append(sending)
        self.stages[sending.task.id].queued += sending.count
        self.doubtful, self.away_since, self.pause = None, 0, 0
        self.size = min(self.largest, 2 * self.size)

    def _return(self, sending: Sending) -> None:
        stage = self.stages[sending.task.id]
        for batch in reversed(sending.batches.values()):
            stage.dismiss(batch)
            stage.waiting.appendleft(batch)

    def settle_doubt(self) -> None:
        """Keep the jobs of a failed `sbatch` if SLURM shows them or one has started. Else none of them may ever run."""
        if sending := self.doubtful:
            rows = (self.cluster.survey(fresh=True)["rows"] or {}).get(sending.name)
            if (job := settle_fate(sending.folder, rows[0][0] if rows else VOID)) != VOID:
                self._accept(sending, job)
                return
            self.doubtful = None
            self.ghosts.append(sending)
            self._return(sending)

    def cancel_ghosts(self, rows: Mapping[str, list[Row]]) -> None:
        self.cluster.cancel(
            {job for one in self.ghosts for job, _, state, _ in rows.get(one.name, ()) if state == "PENDING"}
        )

    def take_back_held(self) -> None:
        ids = []
        for sending in list(self.sendings):
            for index in [index for index, batch in sending.batches.items() if batch.claim is None]:
                ids.append(sending.id_of(index))
                self.stages[sending.task.id].waiting.append(self.land(sending, index))
        self.cluster.cancel(ids)

    def land(self, sending: Sending, index: int) -> Batch:
        """A job is out of SLURM's hands."""
        batch, stage = sending.batches.pop(index), self.stages[sending.task.id]
        stage.dismiss(batch)
        stage.queued -= 1
        if self.crowded and not self.doubtful:  # its place is about to be free
            self.pause, self.next_send = 0, min(self.next_send, time.monotonic() + 1)
        if not sending.batches:
            self.sendings.remove(sending)
            files.remove(sending.folder)
        return batch

    def close(self) -> None:
        """Cancel whatever is left."""
        self.settle_doubt()
        self.cluster.cancel([sending.id for sending in self.sendings])
        if self.ghosts and (rows := self.cluster.survey(fresh=True)["rows"]) is not None:
            self.cancel_ghosts(rows)
            for ghost in self.ghosts:
                files.remove(ghost.folder)
