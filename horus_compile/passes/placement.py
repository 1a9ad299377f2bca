"""A body can run where it is put, and its target knows what to ask for."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Generator, Iterator

from horus_compile.diagnostics import Diagnostic
from horus_compile.ir import Container, Environment, Slurm, Task, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.ir.placement import seconds_of

# Options of sbatch after which a job would not be one body that we can follow.
UNFOLLOWABLE = {
    r"--array|-a": "a map already sends a job for each item, or each `batch`",
    r"--clusters?|-M": "set the variable SLURM_CLUSTERS instead",
    r"--wrap|--wait|-W|--test-only": "leave it out",
}


def check_placement(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    tasks = []
    for task in workflow.tasks:
        yield from _check_variables(task)
        if isinstance(task.executor, Environment):
            task = replace(task, executor=_environment(task.executor))
        elif task.executor:
            yield from _check_container(task, task.executor)
        if task.slurm:
            yield from _check_target(task, task.slurm)
            task = replace(task, slurm=_with_resources(task, task.slurm))
        tasks.append(task)
    return replace(workflow, tasks=tuple(tasks))


def _check_variables(task: Task) -> Iterator[Diagnostic]:
    variables = [(task.span, secret.name, secret.value or "") for secret in task.secrets]
    variables += [(task.executor.span, *pair) for pair in task.executor.env] if task.executor else []
    for span, name, value in variables:
        if not re.fullmatch(r"[^=\0\s]+", name):
            yield Diagnostic(span, f"`{task.id}` cannot have an environment variable called `{name}`")
        elif "\0" in value:
            yield Diagnostic(span, f"the variable `{name}` of `{task.id}` holds a NUL character")


def _environment(spec: Environment) -> Environment:
    """Drops a relative `environment_dir`. It would lie in a scratch folder, and our environments are shared."""
    directory = spec.directory if spec.directory and spec.directory[0] in "/~" else None
    return replace(spec, directory=directory, file=spec.file and posixpath.normpath(spec.file))


def _check_container(task: Task, spec: Container) -> Iterator[Diagnostic]:
    if spec.image.startswith("-"):
        yield Diagnostic(spec.span, f"the image of `{task.id}`, `{spec.image}`, would be taken for an option")
    for host, inside in spec.mounts:
        if not inside.startswith("/"):
            message = f"`{task.id}` mounts `{host}` at `{inside}`, which is not an absolute path"
            yield Diagnostic(spec.span, message, "write `path on this machine: /path in the container`")


def _check_target(task: Task, target: Slurm) -> Iterator[Diagnostic]:
    for walltime in (task.resources.walltime, *task.resources.later_walltime):
        if walltime and not target.time_limit and seconds_of(walltime) is None:
            message = f"SLURM cannot take `{walltime}` as the walltime of `{task.id}`"
            yield Diagnostic(task.span, message, "write it as `01:30:00`, `2-12:00:00` or `90m`")
    for argument in target.extra_args:
        for option, hint in UNFOLLOWABLE.items():
            if re.fullmatch(option, argument.partition("=")[0] if argument[:2] == "--" else argument[:2]):
                yield Diagnostic(target.span, f"`{task.id}` cannot pass `{argument}` to sbatch", hint)


def _with_resources(task: Task, target: Slurm) -> Slurm:
    """Adds a task's CPUs and GPUs to its target. Memory and time depend on the attempt, so the run adds those."""
    resources = task.resources
    return replace(
        target,
        cpus_per_task=target.cpus_per_task or resources.cpus,
        gres=target.gres or (f"gpu:{resources.gpus}" if resources.gpus else None),
        max_parallel=target.max_parallel or None,
    )
