"""Lists the items of a user's own kind of collection, and gives its `items` method access to the files."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from horus_compile.host.job_code import answer_stream, awaited, custom_artifact
from horus_compile.runtime.disk import files


@runtime_checkable
class Located(Protocol):
    """What the host needs of an artifact."""

    @property
    def kind(self) -> str: ...
    @property
    def path(self) -> Path: ...


class ArtifactIterationError(Exception):
    """A collection's content cannot be split into items."""


class DirEntry(NamedTuple):
    name: str
    path: str
    is_dir: bool
    size: int


class BaseTarget:
    """Gives `items` access to the files of the machine on which a collection is listed."""

    def path_on_target(self, artifact: Located) -> str:
        return os.path.abspath(artifact.path)

    async def list_dir(self, path: str) -> list[DirEntry]:
        children = sorted(Path(path).iterdir())
        return [DirEntry(c.name, str(c), c.is_dir(), c.stat().st_size if c.is_file() else 0) for c in children]

    async def get_file(self, remote_path: str) -> bytes:
        return Path(remote_path).read_bytes()

    async def put_file(self, content: bytes | Path, remote_path: str) -> None:
        """Leaves a file alone if it has this content: collections are listed often, even while slots read them."""
        data = content if isinstance(content, bytes) else content.read_bytes()
        if files.read(str(remote_path)) != data:
            files.replace(os.path.abspath(remote_path), data)

    async def mkdir(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    async def path_exists(self, path: str) -> bool:
        return os.path.exists(path)


def main(ref: str, fields: str, artifact_id: str, path: str) -> None:
    """Prints each item's kind and path as JSON."""
    with answer_stream() as answer:
        try:
            items = list(awaited(custom_artifact(ref, fields, os.getcwd(), artifact_id, path).items(BaseTarget())))
        except ArtifactIterationError as error:
            sys.exit(str(error))
        if others := [item for item in items if not isinstance(item, Located)]:
            sys.exit(f"`items` must return artifacts, and gave a {type(others[0]).__name__}")
        json.dump([(item.kind, os.path.abspath(item.path)) for item in items], answer)
