"""The Snakefile."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from math import ceil

from horus_compile.backends.engine_file import Header, render, walltimes
from horus_compile.ir import Slurm, Task, Workflow
from horus_compile.ir.placement import seconds_of

MEGABYTES = {"K": 1 / 1024, "": 1, "M": 1, "G": 1024, "T": 1024**2}
CONSTRAINT = re.compile(r"(?<!\S)'?(?:--constraint[= ]|-C ?)'?([^\s']+)'?")


def snakefile(workflow: Workflow, header: Header) -> bytes:
    filters = {"python": python, "threads": threads, "resources": resources}
    return render("Snakefile.jinja", workflow, header, filters)  # type: ignore[arg-type]


def python(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def threads(task: Task) -> str:
    cpus = (task.slurm.cpus_per_task if task.slurm else task.resources.cpus) or 1
    return f"horus.on_cluster({cpus})" if task.slurm and cpus > 1 else str(cpus)


def resources(task: Task) -> str:
    """What one job asks of an executor plugin, under Snakemake's standard names and those of its SLURM plugin."""
    declared, target = task.resources, task.slurm or Slurm()
    batch = task.map.batch if task.map else 1
    times = [seconds_of(target.time_limit)] if target.time_limit else [batch * each for each in walltimes(task)]
    memories = [gb for gb in (declared.memory_gb, *declared.later_memory_gb) if gb]
    size = re.fullmatch(r"(\d+)([KMGT]?)B?", (target.mem or "").upper())
    sizes = [int(size[1]) * MEGABYTES[size[2]]] if size else [gb * 1024 for gb in memories]
    extra = shlex.join(target.extra_args)
    constraint = CONSTRAINT.search(extra)  # the plugin refuses it among the others
    wanted = {
        "gpu": not target.gres and declared.gpus,
        "gres": target.gres,
        "nodes": target.nodes > 1 and target.nodes,
        "tasks": target.ntasks > 1 and target.ntasks,
        "slurm_partition": target.partition,
        "slurm_account": target.account,
        "qos": target.qos,
        "slurm_extra": CONSTRAINT.sub("", extra).strip(),
        "constraint": constraint and constraint[1],
    }
    written = {"mem_mb": _by_attempt(sizes), "runtime": _by_attempt([seconds / 60 for seconds in times if seconds])}
    written |= {
        name: python(value) if isinstance(value, str) else str(value) for name, value in wanted.items() if value
    }
    return ", ".join(f"{name}={value}" for name, value in written.items() if value)


def _by_attempt(amounts: Sequence[float]) -> str:
    listed = ", ".join(str(ceil(amount)) for amount in amounts)
    return f"horus.by_attempt({listed})" if len(amounts) > 1 else listed
