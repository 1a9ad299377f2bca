"""The parts of a fingerprint that a body's code names: the project's modules, variables and packages."""

from __future__ import annotations

import os
from functools import lru_cache

from ..code.task_code import code_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from ..disk.digests import Digester
    from ..disk.stats import Stats
    from ..state.plan import Plan


def digesters(plan: Plan, task: Task) -> list[tuple[str, Digester]]:
    return _digesters(plan, task.id)


@lru_cache(maxsize=32)
def _digesters(plan: Plan, task_id: str) -> list[tuple[str, Digester]]:
    code = code_of(plan, task_id)
    task, reach, constants = code.task, code.reach, code.variables()
    found = []
    if reach:
        named = (*task.scripts, *task.words, *getattr(task.body, "code", ()), *(port.path for port in task.inputs))
        counted = set(map(plan.path, named))
        modules = sorted((shown, path) for path, shown in reach.modules.items() if path not in counted)
        found = [(f"module {shown}", _module_digester(plan, path)) for shown, path in modules]
        if task.track_packages:
            from ..code.packages import package_parts

            constants |= package_parts(_packages(plan, task_id))
    return found + [(name, _constant(digest)) for name, digest in constants.items()]


def _module_digester(plan: Plan, path: str) -> Digester:
    def digest_now(seen: Stats | None) -> str:
        return plan.digests(".").load().content(path, stats=seen) if os.path.exists(path) else "gone"

    return digest_now


def _constant(digest: str) -> Digester:
    return lambda _: digest


def _packages(plan: Plan, task_id: str) -> dict[str, str]:
    code = code_of(plan, task_id)
    spec = code.task.executor
    if not (spec and code.reach) or spec.kind == "docker" or spec.kind == "apptainer":
        return code.packages()
    from ..bodies.environments import prefix_of

    return code.packages(prefix_of(plan, spec))


def note_packages(plan: Plan, task: Task) -> None:
    """Records the versions with which bodies are about to run, in an environment that is built by now."""
    if code_of(plan, task.id).reach:
        from ..code.packages import note_versions

        note_versions(plan.layout.units(task.id), _packages(plan, task.id))
        if task.executor and task.track_packages:
            _digesters.cache_clear()


def changed_packages(plan: Plan, task_id: str) -> list[str]:
    """Names the packages whose versions are not those with which the task's results were made."""
    from ..code.packages import changed_versions

    return changed_versions(plan.layout.units(task_id), task_id, lambda: _packages(plan, task_id))
