"""Settings that the DSL and Horus YAML spell alike, and the IR in another way."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from horus_compile import ir
from horus_compile.ir.nodes import replace

IR_NAMES = {
    "conda": "program", "uv": "program", "exe": "program", "python_version": "python", "environment_file": "file",
    "environment_dir": "directory", "volumes": "mounts", "binds": "mounts", "extra_sbatch_args": "extra_args",
    "min_length": "shortest", "min_picks": "shortest", "min_items": "shortest",
    "max_length": "longest", "max_picks": "longest", "max_items": "longest",
}  # fmt: skip

Process = Literal["fresh", "reused"]
PROCESS_SETTINGS: dict[Process, str] = {"fresh": "fresh_process", "reused": "reuse_process"}

HOST_HINT = "name one host as `hostname` prints it, or `localhost` for wherever the plan runs"


def is_host_name(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]+", name))


def resources_of(memory_gb: Sequence[float] = (), walltime: Sequence[str] = (), **others: Any) -> ir.Resources:
    """Builds resources from a memory and a walltime for each attempt."""
    return ir.Resources(
        memory_gb=memory_gb[0] if memory_gb else None,
        walltime=walltime[0] if walltime else None,
        later_memory_gb=tuple(memory_gb[1:]),
        later_walltime=tuple(walltime[1:]),
        **others,
    )


def with_process(task: ir.Task, layers: Sequence[Mapping[str, bool]]) -> tuple[ir.Task, tuple[str, str] | None]:
    """Sets a task's process, and returns the message and hint of any mistake.

    Each layer says whether it wants the process `fresh` or `reused`. The last layer is the task's own. The others
    are shared with further tasks, so they hold only where they can.
    """
    for layer in layers:
        if layer.get("fresh") and layer.get("reused"):
            return task, (f"`{task.id}` cannot have both `fresh_process` and `reuse_process`", "remove one")
        for process, setting in PROCESS_SETTINGS.items():
            if layer.get(process) is False and task.process == process:
                task = replace(task, process="forked")
            elif layer.get(process) and not (obstacle := _obstacle(task, process)):
                task = replace(task, process=process)
            elif layer.get(process) and layer is layers[-1]:
                return task, (f"`{setting}` does not apply to `{task.id}`", obstacle)
    return task, None


def _obstacle(task: ir.Task, process: Process) -> str:
    if process == "fresh":
        return "a shell command always starts a new process" if task.body.kind == "command" else ""
    if task.body.kind != "call":
        return "only a function or a typed class can be called again in one process"
    return "" if task.map else "it is for a map, whose worker then calls item after item"
