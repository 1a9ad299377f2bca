"""Limits that hold across jobs on any engine: `max_concurrency`, `capacity`, and the cores behind `-j`.

A pool is a file, and each unit of it a byte that a job locks while its body runs. The kernel frees what a killed
job held.
"""

from __future__ import annotations

import fcntl
import os
import time
from functools import cache

from ..disk import files
from ..disk.failure import Failure
from ..disk.names import digest_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from horus_compile.ir import Slurm, Task

    from .choices import Choices
    from .plan import Plan
    from .run import Run

IN_FLIGHT = 100  # SLURM jobs of one map, unless the document says; sites limit how many a user may queue
AMOUNTS = ("cpus", "gpus", "memory_gb", "vram_gb")


def pool_sizes(plan: Plan, choices: Choices, todo: Iterable[str]) -> dict[str, int]:
    """The size of each pool that can make a body wait. Most runs have none."""
    sizes = {"bodies": plan.outline.max_concurrency}
    tasks = list(map(plan.task, todo))
    sizes |= {_pool_of(task.slurm): task.slurm.max_parallel for task in tasks if task.slurm}
    if not choices.cluster:
        fused = [task for task in tasks if task.map and len(task.fused) > 1]
        sizes |= {f"task-{task.file}": task.map.max_concurrency for task in fused if task.map}
        if any((task.resources.cpus or 1) > 1 or task.slurm or task.branches for task in tasks):
            sizes["cores"] = choices.jobs
        for host, totals in plan.outline.capacity:
            if host in ("localhost", files.HOST, os.uname().nodename):
                sizes |= {name: getattr(totals, name) for name in AMOUNTS}
    return {name: size for name, size in sizes.items() if size is not None}


def _pool_of(target: Slurm) -> str:
    """Tasks share a target's `max_parallel`, whatever each asks of a node."""
    return "slurm-" + digest_of(repr([target.partition, target.account, target.qos, target.max_parallel]))[:8]


def needs_of(task: Task, sizes: dict[str, int]) -> dict[str, int]:
    needs = {"bodies": 1, f"task-{task.file}": 1}
    if task.slurm:
        needs[_pool_of(task.slurm)] = 1
    else:
        needs["cores"] = min(task.resources.cpus or 1, sizes.get("cores", 1))
        needs |= {name: getattr(task.resources, name) or 0 for name in AMOUNTS}
    return {name: amount for name, amount in needs.items() if amount and name in sizes}


def bodies_at_once(task: Task, jobs: int, pools: dict[str, int]) -> int:
    """How many of a map's bodies may overlap. Every way of running a map takes its width from here."""
    assert task.map
    if task.slurm:
        return task.map.max_concurrency or task.slurm.max_parallel or IN_FLIGHT
    limits = [pools[name] // amount for name, amount in needs_of(task, pools).items()]
    return max(1, min(jobs, task.map.max_concurrency or jobs, *limits))


def lanes_for(tasks: list[Task], jobs: int, pools: dict[str, int]) -> int:
    """Of the maps of one pipeline. One lane keeps all of their SLURM jobs in flight."""
    return 1 if tasks[0].slurm else min(jobs, sum(bodies_at_once(task, jobs, pools) for task in tasks))


class Share:
    """A task's claim on the pools, held `with` each of its bodies."""

    def __init__(self, run: Run, task: Task) -> None:
        self.sizes = run.pools
        self.needs = needs_of(task, run.pools)
        for name, amount in self.needs.items():
            if amount > self.sizes[name]:
                raise Failure(f"it asks for {amount} {name}, and `capacity` has {self.sizes[name]}")
        self.taken: dict[str, set[int]] = {name: set() for name in self.needs}
        self.pools = {name: _pool_file(f"{run.layout.pools}/{name}") for name in self.needs}

    def __enter__(self) -> None:
        # Everyone takes pools in the same order, and one at a time gathers within a pool. So nobody deadlocks,
        # and a large claim is not starved by small ones.
        for name in sorted(self.needs, reverse=True):
            pool, size = self.pools[name], self.sizes[name]
            fcntl.lockf(pool, fcntl.LOCK_EX, 1, size)
            held: set[int] = set()
            pause = 0.001
            while not _gather(pool, size, self.needs[name], held):
                time.sleep(pause)
                pause = min(pause * 1.5, 0.1)
            fcntl.lockf(pool, fcntl.LOCK_UN, 1, size)

    def __exit__(self, *_: object) -> None:
        for pool in self.pools.values():
            fcntl.lockf(pool, fcntl.LOCK_UN)

    def try_take(self) -> dict[str, int] | None:
        """One more unit of each pool, or None, for a job that has several bodies away at once."""
        claim: dict[str, int] = {}
        for name, pool in self.pools.items():
            size, byte = self.sizes[name], None
            if _try_lock(pool, size):  # else another is waiting, and goes first
                byte = next((at for at in range(size) if at not in self.taken[name] and _try_lock(pool, at)), None)
                fcntl.lockf(pool, fcntl.LOCK_UN, 1, size)
            if byte is None:
                self.give_back(claim)
                return None
            claim[name] = byte
            self.taken[name].add(byte)
        return claim

    def give_back(self, claim: dict[str, int]) -> None:
        for name, byte in claim.items():
            self.taken[name].remove(byte)
            fcntl.lockf(self.pools[name], fcntl.LOCK_UN, 1, byte)


@cache
def _pool_file(path: str) -> int:
    """Open a pool once: closing any descriptor of a file drops all that the process has locked in it."""
    return files.create(path, os.O_RDWR)


def _try_lock(pool: int, byte: int) -> bool:
    try:
        fcntl.lockf(pool, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _gather(pool: int, size: int, amount: int, held: set[int]) -> bool:
    for byte in range(size):
        if _try_lock(pool, byte):
            held.add(byte)
            if len(held) == amount:
                return True
    return False
