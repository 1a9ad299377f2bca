"""The Snakefile."""

from __future__ import annotations

import json
import re
import shlex
from math import ceil

from horus_compile.backends.engine_file import Header, render
from horus_compile.ir import Slurm, Task, Workflow
from horus_compile.ir.placement import job_seconds, seconds_of

MEGABYTES = {"K": 1 / 1024, "": 1, "M": 1, "G": 1024, "T": 1024**2}
CONSTRAINT = re.compile(r"(?<!\S)'?(?:--constraint[= ]|-C ?)'?([^\s']+)'?")


def snakefile(workflow: Workflow, header: Header) -> bytes:
    filters = {"python": python, "threads": threads, "resources": resources}
    return render("Snakefile.jinja", workflow, header, filters)  # type: ignore[arg-type]


def python(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def threads(task: Task) -> str:
    cpus = (task.slurm.cpus_per_task if task.slurm else task.resources.cpus) or 1
    return f"plan.on_cluster({cpus})" if task.slurm and cpus > 1 else str(cpus)


def resources(task: Task) -> str:
    """What one job asks of an executor plugin, under Snakemake's standard names and those of its SLURM plugin."""
    declared, target = task.resources, task.slurm or Slurm()
    seconds = seconds_of(target.time_limit or "") or job_seconds(declared, task.map.batch if task.map else 1)
    size = re.fullmatch(r"(\d+)([KMGT]?)B?", (target.mem or f"{declared.memory_gb}G").upper())
    extra = shlex.join(target.extra_args)
    constraint = CONSTRAINT.search(extra)  # the plugin refuses it among the others
    wanted = {
        "mem_mb": size and ceil(int(size[1]) * MEGABYTES[size[2]]),
        "runtime": seconds and ceil(seconds / 60),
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
    return ", ".join(f"{name}={python(v) if isinstance(v, str) else v}" for name, v in wanted.items() if v)
