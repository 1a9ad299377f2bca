"""Telling, of the paths that a call is given and returns, which are its inputs and which its outputs.

A path is an output if the call wrote it: it is new, Python's audit events show the write, or the call returned it.
Any other that changes during the call makes the call run again.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

from horus_compile.host.paths import PathFinder
from horus_compile.runtime.code.paths import ABSENT, FILE, GLOB, IGNORED, RESTLESS, TypedFiles, regular_file, status_of
from horus_compile.runtime.disk.folders import MANY_FILES
from horus_compile.runtime.disk.looks import TICK, now_ns
from horus_compile.runtime.disk.stats import Stats, disturbed, last_change
from horus_compile.typed.running.store import INPUT_WATCHERS

# Each of these events may change the file that is its argument at this position.
WRITES = {
    "os.rename": 1, "os.link": 1, "os.symlink": 1, "os.remove": 0, "os.truncate": 0, "os.utime": 0, "os.mkdir": 0,
    "sqlite3.connect": 0,
}  # fmt: skip
NOT_DATA = {".horus", "__pycache__", "site-packages"}
Look = tuple[str, Stats]  # a digest, and the stats of the files behind it
Trust = tuple[str, int]  # a part that was not looked at again after a call, and the hash of its stats before

_watching: list[CallFiles] = []


@dataclass
class Findings:
    """What became of one call's paths. Each is named as its part of a fingerprint."""

    parts: dict[str, str] = field(default_factory=dict)  # its inputs
    made: dict[str, str] = field(default_factory=dict)  # its outputs, with no digest if other calls write there too
    disturbed: str = ""  # an input that changed during the call
    on_trust: list[Trust] = field(default_factory=list)


class TaskFiles:
    """What one process knows of the paths of one task's calls."""

    def __init__(self, files: TypedFiles, texts: list[str], covered: Collection[str] = ()) -> None:
        """`covered` is as for `PathFinder`."""
        self.files, self.texts, self.finder = files, texts, PathFinder(covered)
        self.large: dict[str, Look] = {}  # not walked again for each call, but only by `outdated`
        self.marks: dict[str, int] = {}  # the hash of the stats of each of those
        self.common: set[str] = set()  # what call after call writes

    def look(self, part: str) -> Look:
        if part in self.large:
            return self.large[part]
        stats: Stats = []
        look = self.files.digest(part, stats), stats
        if len(stats) > MANY_FILES:
            self.large[part], self.marks[part] = look, hash(tuple(stats))
        return look

    def outdated(self, trusted: Collection[Trust]) -> list[Trust]:
        """Walks large folders again. Returns those whose files were written since, even if to the same content."""
        for part in {part for part, _ in trusted}:
            self.large.pop(part, None)
            self.marks.pop(part, None)
            self.look(part)
        return [(part, mark) for part, mark in trusted if self.marks.get(part) != mark]


class CallFiles:
    """Watches one call. `own` are its item's texts, or None if it is no item; `wrote` has its last run's outputs."""

    def __init__(self, task: TaskFiles, own: list[str] | None, wrote: Collection[str]) -> None:
        self.task, self.files, self.own, self.wrote = task, task.files, own, wrote
        self.began = now_ns() - TICK
        self.texts = [*task.texts, *(own or ())]
        self.before: dict[str, Look] = {}
        self.read: dict[str, tuple[int, ...] | None] = {}  # each with its stamp at the time
        self.written: dict[str, bool] = {}  # and whether at its end only
        self.found = Findings()
        self._track(self.files.named(self.texts))

    def given(self, value: Any) -> None:
        """Adds the paths in a call's input."""
        if paths := self.task.finder.within(value):
            self._track(map(self._part, paths))

    def _part(self, path: Path) -> str:
        return FILE + self.files.name(os.path.abspath(path))

    def _track(self, parts: Iterable[str]) -> None:
        _watching.clear()  # our own reading is not the call's
        for part in parts:
            if part not in self.before:
                self.before[part] = (ABSENT, []) if part in self.task.common else self.task.look(part)
        if self.before:
            _listen()
            _watching.append(self)

    def __enter__(self) -> Self:
        INPUT_WATCHERS.append(self.given)
        return self

    def __exit__(self, *_: object) -> None:
        INPUT_WATCHERS.remove(self.given)
        _watching.clear()

    def finish(self, output: Any) -> Findings:
        """After the call, sorts the paths that it was given and has returned."""
        returned = set(map(self._part, self.task.finder.within(output)))
        for part in self.files.named(self.texts, globs=False):
            self.before.setdefault(part, (ABSENT, []))
        for part, before in self.before.items():
            self._judge(part, before, returned)
        for part in sorted(returned - self.before.keys()):
            digest, stats = (ABSENT, []) if part in self.task.common else self.task.look(part)
            if not (status := status_of(self._path(part))) or digest == IGNORED:
                continue
            latest = max(status.st_ctime_ns, last_change(stats))
            if latest >= self.began or part in self.task.common or self._path(part) in self.written:
                self._made(part, digest, shared=part in self.task.large or part in self.task.common)
            else:
                self.found.parts[part] = digest
        return self.found

    def places(self, output: Any) -> list[str]:
        """The paths that the call was given or has returned, any of which may be its output."""
        parts = {*self.before, *map(self._part, self.task.finder.within(output))}
        return [path for path in map(self._path, parts) if not self.files.is_restless(path)]

    def _path(self, part: str) -> str:
        return os.path.normpath(self.files.path(part.partition(" ")[2]))

    def _inside(self, part: str, paths: Collection[str]) -> list[str]:
        """Those of the `paths` that are the part's file, lie in its folder, or match its glob."""
        if not paths:
            return []
        places = set(self.files.matches(part[len(GLOB) :]) if part.startswith(GLOB) else [self._path(part)])
        places |= set(map(os.path.realpath, places))
        return [path for path in paths if path in places or not places.isdisjoint(map(str, Path(path).parents))]

    def _judge(self, part: str, before: Look, returned: set[str]) -> None:
        task, path = self.task, self._path(part)
        if part in task.common:
            return self._writes(part, "")
        digest, stats = task.look(part)
        if digest == RESTLESS:
            self.found.parts[part] = digest
            return self._opened_in(part)
        changed = digest != before[0] or disturbed(before[1], stats)
        if digest == IGNORED or not (changed or part in task.large):
            if digest != ABSENT or part.startswith(FILE):
                self.found.parts[part] = digest
            return None
        # If it read what was there and was not seen to write, the change came from outside, whatever it returns.
        outdated = any(self.read[each] not in (None, _stamp(each)) for each in self._inside(part, self.read))
        claimed = part in self.wrote or (changed and self._inside(part, [*map(self._path, returned)]))
        if not (before[0] == ABSENT or self._inside(part, self.written) or (claimed and not outdated)):
            self.found.parts[part] = before[0]
            self.found.on_trust += [(part, task.marks[part])] if part in task.large else []
            self.found.disturbed = self.found.disturbed or (part if changed else "")
        elif digest == ABSENT or (outdated and regular_file(path) and not self._is_shared(part)):
            self.found.parts[part] = digest  # it works on the file in place, so an edit matters to it
        else:
            self._writes(part, digest if before[0] == ABSENT or regular_file(path) else "")
        return None

    def _is_shared(self, part: str) -> bool:
        """Whether the map's other items get the path too: it is configured, or two calls in a row were given it."""
        if self.own is None:
            return False
        return part.partition(" ")[2] in self.task.texts or part in map(self._part, self.task.finder.repeated)

    def _writes(self, part: str, digest: str) -> None:
        self._made(part, digest, self._is_shared(part))
        if not regular_file(self._path(part)):
            self._opened_in(part)

    def _made(self, part: str, digest: str, shared: bool) -> None:
        if shared:
            self.task.common.add(part)
        if part.startswith(GLOB) or os.path.exists(self._path(part)):
            self.found.made[part] = "" if shared or self.written.get(self._path(part)) else digest

    def _opened_in(self, folder: str) -> None:
        """A folder that is written to cannot count as a whole, so the files that the call opened there count."""
        for path in self._inside(folder, {*self.read, *self.written}):
            part, steps = FILE + self.files.name(path), path.split("/")
            if not regular_file(path) or not NOT_DATA.isdisjoint(steps) or self.task.finder.is_covered(path):
                continue
            if path in self.written:
                self._made(part, "" if self.written[path] else self.files.digest(part), shared=False)
            else:
                self.found.parts.setdefault(part, self.files.digest(part))
                if self.read[path] not in (None, _stamp(path)):
                    self.found.disturbed = part


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if not _watching or (event != "open" and event not in WRITES):
        return
    if not isinstance(given := arguments[WRITES.get(event, 0)], str | bytes | os.PathLike):
        return
    call, path = _watching[0], os.path.abspath(os.fsdecode(given))
    flags = arguments[2] if event == "open" else os.O_RDWR if event == "sqlite3.connect" else os.O_WRONLY
    if flags & os.O_ACCMODE != os.O_WRONLY and not flags & os.O_TRUNC and path not in call.read:
        call.read[path] = None if path in call.written else _stamp(path)
    if flags & os.O_ACCMODE != os.O_RDONLY and not (event == "os.mkdir" and status_of(path)):
        call.written[path] = call.written.get(path, True) and bool(flags & os.O_APPEND)


def _stamp(path: str) -> tuple[int, ...] | None:
    return (status.st_size, status.st_mtime_ns, status.st_ino) if (status := regular_file(path)) else None
