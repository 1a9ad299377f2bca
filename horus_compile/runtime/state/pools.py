"""Limits that hold across jobs on any engine: `max_concurrency`, `capacity`, and the cores behind `-j`.

A pool is a file, and each unit of it a byte that a job locks while its body runs. The kernel frees what a killed
job held.
"""

from __future__ import annotations

import fcntl
import os
import time
from functools import cache
from math import ceil, gcd

from ..disk import files
from ..disk.failure import Failure
from ..disk.names import digest_of
from .resources import for_attempt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from horus_compile.ir import Slurm, Task

    from .choices import Choices
    from .plan import Plan
    from .run import Run

AMOUNTS = ("cpus", "gpus", "vram_gb")
MEMORY = "memory_gb-"  # and then the thousandths that a unit of the pool stands for

_away: dict[str, set[int]] = {}  # the units of each pool, by its file, that this process has for jobs in SLURM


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
                sizes |= {name: getattr(totals, name) for name in AMOUNTS} | _memory_pool(totals.memory_gb, tasks)
                if totals.gpus and (listed := visible_devices()) is not None:
                    sizes["gpus"] = min(totals.gpus, len(listed))
    return {name: size for name, size in sizes.items() if size is not None}


def visible_devices() -> list[str] | None:
    """The user's own list of GPUs, if there is one."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return None if listed is None else [name for name in listed.replace(" ", "").split(",") if name not in ("", "-1")]


def _memory_pool(total: float | None, tasks: list[Task]) -> dict[str, int]:
    """Its unit divides all that is asked for, unless that would make very many."""
    if total is None:
        return {}
    asked = [gb for task in tasks for gb in (task.resources.memory_gb, *task.resources.later_memory_gb) if gb]
    whole = round(total * 1000)
    unit = max(gcd(whole, *(round(gb * 1000) for gb in asked)), ceil(total), 1)
    return {f"{MEMORY}{unit}": ceil(whole / unit)}


def _pool_of(target: Slurm) -> str:
    """Tasks share a target's `max_parallel`, whatever each asks of a node."""
    return "slurm-" + digest_of(repr([target.partition, target.account, target.qos, target.max_parallel]))[:8]


def needs_of(task: Task, sizes: dict[str, int], attempt: int = 1) -> dict[str, int]:
    needs = {"bodies": 1, f"task-{task.file}": 1}
    if task.slurm:
        needs[_pool_of(task.slurm)] = 1
    else:
        needs["cores"] = min(task.resources.cpus or 1, sizes.get("cores", 1))
        needs |= {name: getattr(task.resources, name) or 0 for name in AMOUNTS}
        memory = round((for_attempt(task, "memory_gb", attempt) or 0) * 1000)
        needs |= {name: ceil(memory / int(name.removeprefix(MEMORY))) for name in sizes if name.startswith(MEMORY)}
    return {name: amount for name, amount in needs.items() if amount and name in sizes}


def bodies_at_once(task: Task, jobs: int, pools: dict[str, int]) -> int:
    """How many of a map's bodies may overlap on this machine."""
    assert task.map
    limits = [pools[name] // amount for name, amount in needs_of(task, pools).items()]
    return max(1, min(jobs, task.map.max_concurrency or jobs, *limits))


def lanes_for(tasks: list[Task], jobs: int, pools: dict[str, int]) -> int:
    """Of the maps of one pipeline. One lane keeps all of their SLURM jobs in flight."""
    return 1 if tasks[0].slurm else min(jobs, sum(bodies_at_once(task, jobs, pools) for task in tasks))


class Share:
    """A task's claim on the pools, held `with` each of its bodies."""

    def __init__(self, run: Run, task: Task) -> None:
        self.task, self.sizes, self.attempt = task, run.pools, 0
        self.held: dict[str, set[int]] = {}  # the units of each pool that it has for its body
        self.depth = 0  # a plain task also holds it around all its attempts
        self.of_attempt(1)
        self.taken = {name: _away.setdefault(f"{run.layout.pools}/{name}", set()) for name in self.needs}
        self.pools = {name: _pool_file(f"{run.layout.pools}/{name}") for name in self.needs}

    def of_attempt(self, attempt: int) -> Share:
        """A later attempt may ask for more memory."""
        if attempt != self.attempt:
            self.needs = needs_of(self.task, self.sizes, attempt)
            for name, amount in self.needs.items():
                if amount > self.sizes[name]:
                    unit = int(name.removeprefix(MEMORY)) / 1000 if name.startswith(MEMORY) else 1
                    asked, there = f"{amount * unit:g} {name.partition('-')[0]}", self.sizes[name] * unit
                    within = " within CUDA_VISIBLE_DEVICES" if name == "gpus" and visible_devices() is not None else ""
                    raise Failure(f"it asks for {asked}, and `capacity` has {there:g}{within}")
            self.attempt = attempt
        return self

    def devices(self) -> str:
        """The GPUs that this process holds, as CUDA_VISIBLE_DEVICES names them."""
        if not self.task.resources.gpus or not (held := sorted(self.held.get("gpus", ()))):
            return ""
        listed = visible_devices()
        return ",".join(str(at) if listed is None else listed[at] for at in held)

    def __enter__(self) -> None:
        self.depth += 1
        if {name: len(units) for name, units in self.held.items()} == self.needs:
            return
        self._let_go()
        # Everyone takes pools in the same order, and one at a time gathers within a pool. So nobody deadlocks,
        # and a large claim is not starved by small ones.
        for name in sorted(self.needs, reverse=True):
            pool, size = self.pools[name], self.sizes[name]
            fcntl.lockf(pool, fcntl.LOCK_EX, 1, size)
            held = self.held[name] = set()
            pause = 0.001
            while not _gather(pool, size, self.needs[name], held):
                time.sleep(pause)
                pause = min(pause * 1.5, 0.1)
            fcntl.lockf(pool, fcntl.LOCK_UN, 1, size)

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if not self.depth:
            self._let_go()

    def _let_go(self) -> None:
        while self.held:
            fcntl.lockf(self.pools[self.held.popitem()[0]], fcntl.LOCK_UN)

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
def share_of(run: Run, task_id: str) -> Share:
    return Share(run, run.plan.task(task_id))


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
