"""The files that both engines' jobs read: the tasks as data, and the runtime."""

from __future__ import annotations

import json
import marshal
import os
import sys
from _imp import _fix_co_filename  # type: ignore[attr-defined]
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.machinery import SourceFileLoader

from horus_compile.ir import Task, Workflow
from horus_compile.ir.nodes import as_data
from horus_compile.shipped import PACKAGE, own_sources, shipped

# Where `job.py` looks. Only the releases of one version share bytecode, and not its alphas.
BYTECODE = f"__pycache__/runtime.{sys.implementation.cache_tag}.{sys.hexversion & 0xFF:x}.pyc"
RUNTIME = "horus_jobs/"  # its folder in a plan
PRIVATE = "typed/"  # what lies here is for its owner's eyes only


def plan_files(
    workflow: Workflow, compiler: str, options: Sequence[str], sources: dict[str, str], code: dict[str, str]
) -> dict[str, bytes]:
    """The plan's files, by their paths in its folder. `sources` and `code` hold digests of documents and of modules."""
    files = {f"tasks/{task.file}.json": _json(as_data(task)) for task in workflow.tasks}
    files |= _runtime_modules()
    for task in workflow.tasks:
        if task.body.kind == "typed" and task.pipeline == task.id:
            files[f"{PRIVATE}{task.file}.json"] = task.body.data.encode()
    files["job.py"] = (shipped("templates") / "job.py").read_bytes()
    outline = {
        "name": workflow.name,
        "tasks": [task.id for task in workflow.tasks],
        "values": as_data([root for root in workflow.roots if root.value is not None]),
        "result": workflow.result,
        "keep_going": workflow.keep_going,
        "keep_gb": workflow.keep_gb,
        "max_concurrency": workflow.max_concurrency,
        "capacity": as_data(workflow.capacity),
    }
    # The id is of the work, not the text: after a comment is added and one plan compiled, the other is still good.
    plan_id = sha256(b"\0".join([_json(outline), *files.values()])).hexdigest()[:16]
    typed = any(task.body.kind == "typed" for task in workflow.tasks)
    origin = {
        "id": plan_id,
        "compiler": compiler,
        "options": list(options),
        "sources": list(sources.items()),
        "code": list(code.items()),
        "work": os.path.relpath(os.getcwd(), workflow.folder) if typed else None,
    }
    if any(map(_runs_python, workflow.tasks)):
        files["python"] = os.fsencode(sys.executable)  # only a hint: where it is gone, `python3` serves
    return files | {"plan.json": _json(origin | outline)}


@cache
def runtime_bytecode() -> bytes:
    """Each module of the runtime by its name, with its file and its code. `job.py` imports them from this.

    A job needs a hundred of them, and finding and checking a file for each would be a third of its start. It is a cache
    and no part of the plan: Python does not promise the same bytes for the same code.
    """
    modules = {}
    for file in _runtime_modules():
        name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        code = SourceFileLoader(name, f"{PACKAGE}/runtime/{file.removeprefix(RUNTIME)}").get_code(name)
        assert code
        _fix_co_filename(code, file)  # so that no path of this machine goes into the plan
        modules[name] = file, marshal.dumps(code)
    return marshal.dumps(modules)


def _runtime_modules() -> dict[str, bytes]:
    sources = own_sources().items()
    return {RUNTIME + name.removeprefix("runtime/"): text for name, text in sources if name.startswith("runtime/")}


def _runs_python(task: Task) -> bool:
    asks = any(link.condition and link.condition.ref for link in task.links)
    return asks or task.body.kind in ("script", "code", "call", "typed") or any(port.plugin for port in task.inputs)


def secrets_file(workflow: Workflow) -> bytes | None:
    secrets = {task.id: {s.name: s.value for s in task.secrets if s.value is not None} for task in workflow.tasks}
    return _json({name: values for name, values in secrets.items() if values}) if any(secrets.values()) else None


def _json(data: object) -> bytes:
    return json.dumps(data).encode() + b"\n"
