"""Calling the user's functions and classes inside a job's process."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable

from horus_compile.host.importer import imported
from horus_compile.runtime.state.plan import Plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TextIO


class Site:
    """The task whose body is called, and its plan."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self.plan, self.root = Plan(setup["state"]), setup["root"]
        self.task = task = self.plan.task_in(setup["file"])
        assert task.body.kind == "call"
        self.body = task.body
        self.ports = {port.id: port for port in (*task.inputs, *task.outputs)}
        self.outputs = [port.id for port in task.outputs]
        self.is_checked = False  # a typed body's code is known to be as it was compiled

    def custom(self, name: str, path: str) -> Any:
        """The artifact of a port that has a kind of the user's own, or None."""
        plugin = self.ports[name].plugin if name in self.ports else None
        return plugin and custom_artifact(plugin.ref, plugin.fields, self.root, name, path)


def answer_stream() -> TextIO:
    """Reserves standard output for the host's answer. What the user's code prints then goes to standard error."""
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return answer


def custom_artifact(ref: str, fields: str, root: str, artifact_id: str, path: str) -> Any:
    return imported(ref, root).model_validate({**json.loads(fields), "id": artifact_id, "path": path})


def awaited(result: Any) -> Any:
    """The result of a call to a function that may be `async`."""
    if not isinstance(result, Awaitable):
        return result
    import asyncio

    async def wait() -> Any:
        return await result

    return asyncio.run(wait())
