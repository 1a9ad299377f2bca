"""The runtime's side of a Snakefile."""

from __future__ import annotations

import json
import os
import shlex
import sys
import threading
from contextlib import contextmanager

from ..disk import files
from ..disk.failure import Refusal, describe
from ..disk.names import digest_of
from ..scan.scan import Scan
from ..state.choices import Choices
from ..state.locks import lead
from ..state.plan import Plan
from ..state.pools import lanes_for, pool_sizes
from ..state.queue import Queue
from ..state.run import Run, tell
from .leader import begin, finish, has_chores, new_run_id
from .supervision import require_fresh, usable_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

FEW_BATCHES = 8  # an engine job costs as much as twenty small bodies, so more than these go into lanes


@contextmanager
def _plainly() -> Iterator[None]:
    """Print an error and exit, since Snakemake would wrap it in a traceback."""
    try:
        yield
    except (Refusal, OSError) as error:
        tell(describe(error))
        raise SystemExit(2) from None


class SnakemakePlan:
    """Scans while the Snakefile is parsed, and writes nothing until `begin`.

    Stamps hold no state. They lie in a new folder for each run, so a killed run leaves no lock or
    incomplete file in the way of the next.
    """

    def __init__(self, state: str, workflow: Any, plan_id: str, command: str) -> None:
        self.plan, self.workflow = Plan(state), workflow
        self.batches: dict[str, dict[int, list[tuple[str, int]]]] = {}  # by a map's file: see `Queue.jobs`
        self.job = shlex.join([sys.executable, "-I", "-S", self.plan.layout.launcher])
        # `horus run` leads its own runs, and a cluster job parses the Snakefile of a run under way.
        self.leading = "HORUS_RUN" not in os.environ
        with _plainly():
            if self.leading:
                require_fresh(self.plan, plan_id, command)
                self.scan = Scan(self.plan, Choices())
                os.environ["HORUS_RUN"] = new_run_id()
            todo = self.scan.todo if self.leading else Run.current(self.plan).todo()
            self.todo = dict.fromkeys(task.rule for task in self.plan.rules_of(todo))
        self.stamps = f".snakemake/horus-{digest_of(self.plan.state)[:8]}"

    def stamp(self, name: str) -> str:
        return f"{self.stamps}/{os.environ['HORUS_RUN']}/{name}"

    def after(self, *rules: str) -> list[str]:
        return [self.stamp(rule) for rule in rules if rule in self.todo]

    def goal(self) -> list[str]:
        """The input of the rule `all`. A rule with no input always runs, which is wanted only if `begin` has chores."""
        return self.after(*self.todo) or ([] if self.leading and has_chores(self.plan) else [os.curdir])

    def begin(self) -> None:
        run_id = os.environ["HORUS_RUN"]
        cluster = self.workflow.non_local_exec
        if self.leading:
            with _plainly():
                lead(self.plan)  # held until Snakemake exits
                choices = Choices(usable_cores() if cluster else self.workflow.cores, cluster=cluster)
                begin(self.plan, run_id, choices, self.scan)
        elif cluster:  # `horus run` passed on an option that it does not know
            self._move_to_cluster(Run.current(self.plan))
        for name in set(files.names_in(self.stamps)) - {run_id}:
            files.remove(f"{self.stamps}/{name}")

    def _move_to_cluster(self, run: Run) -> None:
        settings = json.loads(files.read(run.layout.settings) or b"")
        run.choices.cluster = True
        settings |= {"choices": vars(run.choices), "pools": pool_sizes(self.plan, run.choices, run.todo())}
        files.replace(run.layout.settings, json.dumps(settings).encode())

    def fan_out(self, file: str, checkpoint: Any) -> list[str]:
        """The jobs of a map, once its checkpoint has listed the stale slots."""
        listed = list(checkpoint.get().output)
        run, task = Run.current(self.plan), self.plan.task_in(file)
        assert task.map
        queue, maps = Queue(run, task), self.plan.fused_with(task, run.todo())
        listed += self.after(*(self.plan.task(name).rule for name in task.rows_from if name in task.fused))
        sized = (task.resources.cpus or 1) > 1 or any(v for k, v in vars(task.resources).items() if k != "cpus")
        apart = (
            len(maps) == 1 and not task.slurm and not task.map.max_concurrency and (len(queue) <= FEW_BATCHES or sized)
        )
        if self.workflow.non_local_exec or apart:
            self.batches[file] = queue.jobs()
            if (
                cap := task.map.max_concurrency
            ):  # Snakemake limits a rule's jobs only by flag, so each waits for another
                numbers = list(self.batches[file])
                for earlier, number in zip(numbers, numbers[cap:], strict=False):
                    self.batches[file][number].append((task.id, earlier))
            return listed + [self.stamp(f"{task.rule}__slot.{number}") for number in self.batches[file]]
        lanes = min(len(queue), lanes_for(maps, run.choices.jobs, run.pools))
        return listed + [self.stamp(f"{self.plan.task(task.fused[0]).rule}__lane.{number}") for number in range(lanes)]

    def on_cluster(self, there: int) -> Callable[..., int]:
        """The threads of a task whose target is SLURM: without an executor, its job here only waits."""
        return lambda wildcards: there if self.workflow.non_local_exec else 1

    def turn(self, file: str, number: str) -> list[str]:
        """The input of a batch: the listing, and the batches that it waits for."""
        first = self.plan.task(self.plan.task_in(file).fused[0])
        waits = self.batches.get(file, {}).get(int(number), ())
        names = [f"{first.rule}__list", *(f"{self.plan.task(name).rule}__slot.{batch}" for name, batch in waits)]
        return list(map(self.stamp, names))

    def finish(self, succeeded: bool) -> None:
        # The scheduler is done, but a timer that it set to wake itself would hold up the exit by a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and "snakemake." in getattr(thread.function, "__module__", ""):
                thread.cancel()
        if self.leading and not finish(Run.current(self.plan), succeeded) and succeeded:
            raise SystemExit(1)
