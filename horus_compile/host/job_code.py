"""Calling the user's functions and classes inside a job's process."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable

from horus_compile.host.importer import imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TextIO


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
