"""The user's Python inside a job's process."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Awaitable
from importlib import import_module
from typing import Any

from horus_compile.runtime.scan.conditions import IN_A_JOB


def imported(ref: str, root: str) -> Any:
    """`ref` is `module:name`, after a folder and a slash if the module lies in neither `root` nor a library."""
    folder, _, address = ref.rpartition("/")
    module, _, name = address.partition(":")
    sys.path[:0] = [os.path.normpath(os.path.join(root, folder)), root]
    os.environ[IN_A_JOB] = ref
    found: Any = import_module(module)
    del os.environ[IN_A_JOB]
    for step in name.split("."):
        found = getattr(found, step)
    return found


def custom_artifact(ref: str, fields: str, root: str, artifact_id: str, path: str) -> Any:
    return imported(ref, root).model_validate({**json.loads(fields), "id": artifact_id, "path": path})


def settled(result: Any) -> Any:
    """The result of a call to a function that may be `async`."""
    if not isinstance(result, Awaitable):
        return result
    import asyncio

    async def wait() -> Any:
        return await result

    return asyncio.run(wait())
