"""Putting outputs back as they were, after a trial that had to use their real paths."""

from __future__ import annotations

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from horus_compile.runtime.disk import files
from horus_compile.runtime.state.layout import HOME
from horus_compile.runtime.state.locks import lead

if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.runtime.state.plan import Plan

FOLDER = ()


@contextmanager
def safeguarding(plan: Plan, paths: list[str], changes: str) -> Iterator[None]:
    """What is new or changed at `paths` afterwards moves into the folder `changes`. No run can start meanwhile.

    The copies wait in the attic, where the user finds them if we are killed.
    """
    if not paths:
        yield
        return
    lock, copies = lead(plan), f"{plan.layout.attic}/debug-{os.urandom(3).hex()}"

    def under(folder: str, path: str) -> str:
        place = f"{folder}/{plan.shown(path).lstrip('/')}"
        os.makedirs(os.path.dirname(place), exist_ok=True)
        return place

    try:
        before = _stats(paths)
        absent = {folder for path in paths for folder in Path(path).parents if not folder.exists()}
        for path in (path for path, stats in before.items() if stats != FOLDER):
            shutil.copy2(path, under(copies, path), follow_symlinks=False)
        try:
            yield
        finally:
            after = _stats(paths)
            for path, stats in reversed(after.items()):
                if stats != before.get(path):
                    files.remove_if_empty(path) if stats == FOLDER else shutil.move(path, under(changes, path))
            for path, stats in before.items():
                if stats != after.get(path):
                    os.makedirs(path if stats == FOLDER else os.path.dirname(path), exist_ok=True)
                    if stats != FOLDER:
                        shutil.move(under(copies, path), path)
            files.remove(copies)
            for folder in sorted(absent, reverse=True):
                files.remove_if_empty(str(folder))
    finally:
        lock.release()


def _stats(paths: list[str]) -> dict[str, tuple[int, ...]]:
    """Of all that lies at the paths, each folder before its content. A path that is a link counts by its target."""
    found: dict[str, tuple[int, ...]] = {}
    queue = [os.path.realpath(path) for path in paths if os.path.exists(path)]
    for path in queue:  # it grows on the way
        if os.path.isdir(path) and not os.path.islink(path):
            found[path] = FOLDER
            queue += [f"{path}/{name}" for name in files.names_in(path) if name != HOME]
        elif os.path.isfile(path) or os.path.islink(path):
            status = os.lstat(path)
            found[path] = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return found
