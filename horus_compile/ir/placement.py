"""Where a body runs, inside what, and with how much."""

from __future__ import annotations

import re
from dataclasses import field
from typing import Literal

from horus_compile.diagnostics import Span
from horus_compile.ir.nodes import Node, place

Pairs = tuple[tuple[str, str], ...]


class Resources(Node):
    cpus: int | None = None
    gpus: int | None = None
    memory_gb: float | None = None
    vram_gb: int | None = None
    walltime: str | None = None
    # For the second attempt, the third, and so on. The last holds from then on.
    later_memory_gb: tuple[float, ...] = ()
    later_walltime: tuple[str, ...] = ()


def seconds_of(walltime: str) -> int | None:
    """In any of SLURM's forms, where a bare number is minutes, or with units, as `1h30m`. None if it is neither."""
    if found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", walltime.strip()):
        numbers = [int(number) for number in found[2].split(":")]
        units = (3600, 60, 1) if found[1] or len(numbers) == 3 else (60, 1)
        return int(found[1] or 0) * 86400 + sum(number * unit for number, unit in zip(numbers, units, strict=False))
    if re.fullmatch(r"(\d+ ?[dhms] ?)+", walltime):
        sizes = {"d": 86400, "h": 3600, "m": 60, "s": 1}
        return sum(int(number) * sizes[unit] for number, unit in re.findall(r"(\d+) ?([dhms])", walltime))
    return None


class Secret(Node):
    name: str
    value: str | None = field(repr=False)  # None: taken from the caller's environment


class Environment(Node):
    kind: Literal["conda", "uv", "virtualenv"]
    program: str | None = None  # the conda or uv to use
    python: str | None = None
    requirements: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    conda_requirements: tuple[str, ...] = ()
    file: str | None = None
    env: Pairs = ()
    recreate: bool = False
    directory: str | None = None
    span: Span = place()


class Container(Node):
    kind: Literal["docker", "apptainer"]
    image: str
    program: str | None = None
    env: Pairs = ()
    mounts: Pairs = ()  # host, container
    working_dir: str | None = None
    network: str | None = None
    entrypoint: tuple[str, ...] | None = None
    user: str | None = None
    gpus: str | None = None
    ports: Pairs = ()
    tty: bool = False
    dockerfile: str | None = None
    build_context: str | None = None
    auto_remove: bool = True
    extra_args: tuple[str, ...] = ()
    span: Span = place()


Executor = Environment | Container


class Slurm(Node):
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    nodes: int = 1
    ntasks: int = 1
    cpus_per_task: int | None = None
    mem: str | None = None
    time_limit: str | None = None
    gres: str | None = None
    extra_args: tuple[str, ...] = ()
    max_parallel: int | None = None
    span: Span = place()
