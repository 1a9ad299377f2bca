"""What a user's own kind of collection implements, and the files as it sees them."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from horus_compile.frontends.horus.artifacts import BaseArtifact


class ArtifactIterationError(Exception):
    """A collection's content cannot be split into items."""


class DirEntry(NamedTuple):
    name: str
    path: str
    is_dir: bool
    size: int


class BaseTarget:
    """The machine on which a collection is listed."""

    def path_on_target(self, artifact: BaseArtifact) -> str:
        return os.path.abspath(artifact.path)

    async def list_dir(self, path: str) -> list[DirEntry]:
        children = sorted(Path(path).iterdir())
        return [DirEntry(c.name, str(c), c.is_dir(), c.stat().st_size if c.is_file() else 0) for c in children]

    async def get_file(self, remote_path: str) -> bytes:
        return Path(remote_path).read_bytes()

    async def put_file(self, content: bytes | Path, remote_path: str) -> None:
        """A file that holds this already is left alone: collections are listed often, even while slots read them."""
        from horus_compile.runtime.disk import files

        data = content if isinstance(content, bytes) else content.read_bytes()
        if files.read(str(remote_path)) != data:
            files.replace(os.path.abspath(remote_path), data)

    async def mkdir(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    async def path_exists(self, path: str) -> bool:
        return os.path.exists(path)


class IterableArtifact(ABC):
    """Mixed into a subclass of BaseArtifact, it lets a map go over that kind."""

    @abstractmethod
    async def items(self, target: BaseTarget) -> Sequence[BaseArtifact]:
        """Artifacts that exist, in an order that the same content always gives. Raises ArtifactIterationError."""
