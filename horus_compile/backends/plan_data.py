"""The files that both engines' jobs read: the tasks as data, and the runtime."""

from __future__ import annotations

import json
import marshal
import os
import sys
from collections.abc import Sequence
from hashlib import sha256
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from types import CodeType

from horus_compile.ir import Task, Workflow
from horus_compile.ir.nodes import as_data
from horus_compile.shipped import PACKAGE, own_sources, shipped

CHECKED_BY_HASH = b"\3\0\0\0"  # the flags of a .pyc file, by PEP 552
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


def bytecode_file(name: str) -> str:
    """Where Python looks for the bytecode of one of the runtime's files in a plan."""
    folder, _, module = name.removesuffix(".py").rpartition("/")
    return f"{folder}/__pycache__/{module}.{sys.implementation.cache_tag}.pyc"


def bytecode(name: str, source: bytes) -> bytes:
    """Spares a plan's first run from compiling a module. Checked by hash, so it holds in a copy of the plan too.

    It is a cache and no part of the plan: Python does not promise the same bytes for the same code.
    """
    code = SourceFileLoader(name, f"{PACKAGE}/runtime/{name.removeprefix(RUNTIME)}").get_code(name)
    assert code
    return MAGIC_NUMBER + CHECKED_BY_HASH + source_hash(source) + marshal.dumps(_relocated(code, name))


def _relocated(code: CodeType, name: str) -> CodeType:
    inner = [_relocated(each, name) if type(each) is CodeType else each for each in code.co_consts]
    return code.replace(co_filename=name, co_consts=tuple(inner))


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
