"""What every call of a task is given beside its input: an id, a logger, a scratch folder and services."""

from __future__ import annotations

import hashlib
import logging
import re
from functools import cached_property
from pathlib import Path
from typing import Any

LONGEST_SAFE_NAME = 100


class ExecutionContext:
    def __init__(
        self,
        correlation_id: str | None = None,
        logger: logging.Logger | None = None,
        scratch_dir: Path | str | None = None,
        *,
        parent_correlation_id: str | None = None,
    ) -> None:
        self.logger = logger or logging.getLogger("horus_compile")
        self.parent_correlation_id = parent_correlation_id
        self.services: dict[str, Any] = {}
        if correlation_id:
            self.correlation_id = correlation_id
        if scratch_dir is not None:
            self.scratch_dir = Path(scratch_dir)

    @cached_property
    def correlation_id(self) -> str:
        import uuid

        return str(uuid.uuid4())

    @cached_property
    def scratch_dir(self) -> Path:
        """A task that uses the folder creates it."""
        import tempfile

        return Path(tempfile.gettempdir(), self.correlation_id)

    def register(self, key: str, service: Any) -> None:
        self.services[key] = service

    def resolve(self, key: str) -> Any:
        return self.services[key]

    def child(self, *, task_name: str, item_key: str | int) -> ExecutionContext:
        return _ItemContext(self, task_name, item_key)


class _ItemContext(ExecutionContext):
    """The context of a map's item. Its id and folder are computed on demand: they cost more than a small item."""

    def __init__(self, parent: ExecutionContext, task_name: str, key: str | int) -> None:
        self.logger, self.services, self.parent_correlation_id = parent.logger, parent.services, parent.correlation_id
        self._parent, self._item = parent, (task_name, str(key))

    @cached_property
    def _names(self) -> tuple[str, str]:
        safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", ":".join(self._item)).strip("._")[:LONGEST_SAFE_NAME] or "item"
        return safe, hashlib.sha256(ascii(self._item).encode()).hexdigest()[:16]

    @cached_property
    def correlation_id(self) -> str:
        return ":".join((self._parent.correlation_id, *self._names))

    @cached_property
    def scratch_dir(self) -> Path:
        return self._parent.scratch_dir / "-".join(self._names)
