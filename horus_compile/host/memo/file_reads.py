"""Noticing that somebody else changed a named file after a call had read it.

Named files are hashed after the call, so that one which it writes causes no rerun. Alone, that would file an output
made from the old content under the new. Python's audit events tell the two cases apart.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from horus_compile.runtime.steps.typed_tasks import regular_file

# Each of these events may change the file that is its argument at this position.
WRITES = {"os.rename": 1, "os.link": 1, "os.symlink": 1, "os.remove": 0, "os.truncate": 0, "sqlite3.connect": 0}
STARTS_A_PROCESS = {"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn"}
EVENTS = {"open", *WRITES, *STARTS_A_PROCESS}
_watching: list[FileReads] = []


class FileReads:
    """Watches these paths from now until `finish`."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.before = {path: stamp for path in paths if (stamp := _stamp(path))}
        self.read: set[Any] = set()
        self.written: set[Any] = set()
        self.started_a_process = False
        if self.before:
            _listen()
            _watching.append(self)

    def finish(self) -> bool:
        """Whether a file has changed that the call read, and cannot have written."""
        _watching.clear()
        changed = [path for path, stamp in self.before.items() if _stamp(path) != stamp]
        if not changed or self.started_a_process:
            return False
        return bool(_real(changed) & _real(self.read) - _real(self.written))


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in EVENTS:
        return
    for reads in _watching:
        if event in STARTS_A_PROCESS:
            reads.started_a_process = True
        elif isinstance(path := arguments[WRITES.get(event, 0)], str | bytes | os.PathLike):
            only_reads = event == "open" and arguments[2] & os.O_ACCMODE == os.O_RDONLY
            (reads.read if only_reads else reads.written).add(os.fspath(path))


def _real(paths: Iterable[Any]) -> set[str]:
    return {os.path.realpath(text) for text in map(os.fsdecode, paths) if "\0" not in text}


def _stamp(path: str) -> tuple[int, ...] | None:
    return (status.st_size, status.st_mtime_ns, status.st_ino) if (status := regular_file(path)) else None
