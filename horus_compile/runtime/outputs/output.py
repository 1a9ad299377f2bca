"""Telling what a unit wrote from what is the user's, so that a rerun starts clean and loses nothing."""

from __future__ import annotations

import os
from stat import S_IRWXU, S_ISDIR, S_ISLNK, S_ISREG

from ..disk import files, looks
from ..disk.fences import BOOKKEEPING, OPEN, is_litter
from ..disk.names import digest_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    from ..disk.digests import Digests
    from ..disk.fences import Fence
    from ..state.records import Record

    # Gets a path, and why it is in the way.
    Keeper = Callable[[str, str], None]

DANGLING = "?"  # ends the digest of a link that led nowhere when it was written
FOLDER = "folder"
MIXED = "mixed"  # a file of the user's that the body changed: it matches no digest, so it is never deleted
ONLY_COPY = "its body used up an input, so it may be the only copy"


class Output:
    """One output on disk. Its contents go by `name/...` in records."""

    def __init__(self, path: str, name: str, digests: Digests, fence: Fence = OPEN) -> None:
        self.path, self.name, self.digests, self.fence = path, name, digests, fence
        self.exclusive = False  # nothing but the unit's result belongs here
        self.in_slot = False
        self.through_link = False  # it is the user's link to a folder, as on a larger disk
        self.guarded = OPEN  # declared inputs, which are never in the way
        self.links: list[str] = []  # those that `written` has met

    def _children(self, folder: str, name: str) -> Iterator[tuple[str, str]]:
        try:
            children = looks.listdir(folder)
        except PermissionError:
            return
        for child in children:
            path = f"{folder}/{child}"
            if child not in BOOKKEEPING and path not in self.fence.paths:
                yield path, f"{name}/{child}"

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return looks.stat(path) if self.through_link and path == self.path else looks.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _walk(self, known: Mapping[str, str] | None = None) -> Iterator[tuple[str, str, os.stat_result]]:
        """With `known`, it enters only the folders in that."""
        stack = [(self.path, self.name)]
        while stack:
            path, name = stack.pop()
            if status := self._status(path):
                yield path, name, status
                if S_ISDIR(status.st_mode) and (known is None or name in known):
                    stack.extend(self._children(path, name))

    def _digest(self, path: str, status: os.stat_result) -> str:
        if S_ISDIR(status.st_mode):
            return FOLDER
        if S_ISLNK(status.st_mode):
            return digest_of(f"link {looks.readlink(path)}")
        try:
            return self.digests.file(path, status)
        except PermissionError:  # a container may leave files that only its own user can read
            return digest_of(_signature(status))

    def found(self) -> dict[str, str]:
        """What is there before a body starts."""
        return {name: _signature(status) for _, name, status in self._walk()}

    def written(self, found: Mapping[str, str], inherited: Mapping[str, str]) -> dict[str, str]:
        """What the body made or changed, along with what is left of the `inherited`, which was ours already."""
        wrote = {}
        for path, name, status in self._walk():
            if name not in found or (found[name] == FOLDER and S_ISLNK(status.st_mode)):
                wrote[name] = self._digest(path, status)
                self.digests.hand_on(path, status, wrote[name])
            elif found[name] != _signature(status):
                wrote[name] = MIXED if inherited.get(name, MIXED) == MIXED else self._digest(path, status)
            elif name in inherited:
                wrote[name] = inherited[name]
            if S_ISLNK(status.st_mode) and wrote.get(name, MIXED) != MIXED:
                self.links.append(path)
                if not looks.exists(path):
                    wrote[name] = wrote[name].rstrip(DANGLING) + DANGLING
        return wrote

    def intact(self, wrote: Mapping[str, str]) -> bool:
        return all(
            wrote[name].rstrip(DANGLING) in (MIXED, self._digest(path, status))
            for path, name, status in self._walk()
            if name in wrote
        )

    def audit(self, wrote: Mapping[str, str], since_ns: int = 0) -> tuple[dict[str, int], list[str], list[str]]:
        """The names that are as they were written, with their sizes; the paths that are not; and those of strays.

        A file that nothing has touched since `since_ns` is not read.
        """
        sound, edited, strays = {}, [], []
        for path, name, status in self._walk(wrote):
            if name not in wrote:
                strays.append(path)
            elif (status.st_ctime_ns < since_ns and wrote[name] != MIXED) or wrote[name].rstrip(
                DANGLING
            ) == self._digest(path, status):
                sound[name] = -1 if S_ISDIR(status.st_mode) else status.st_size
            else:
                edited.append(path)
        return sound, edited, strays

    def torn(self, wrote: Mapping[str, str], times: list[range]) -> bool:
        """Whether a file differs from what was written, and was last touched at one of these times."""
        for path, name, status in self._walk():
            fresh = S_ISREG(status.st_mode) and any(status.st_ctime_ns in span for span in times)
            if fresh and wrote.get(name, MIXED) not in (MIXED, self.digests.load().file(path, status)):
                return True
        return False

    def is_shared(self, path: str) -> bool:
        """Whether a folder leads to something that is not the unit's, and so cannot be moved whole."""
        return path in self.fence.above or path in self.guarded.above

    def clear(self, record: Record | None, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        """Delete what is exactly as the unit wrote it, and hand `keep` whatever else is in the way.

        What the record does not know is in the way if the output is exclusive, if it lies in a folder that the unit
        made, or if a killed body may have left it. Anywhere else it is the user's, and stays.
        """
        wrote = record["wrote"] if record else {}
        killed = record and record["state"] == "started" and self.name in record.get("places", ())
        found = record.get("found", {}) if record else {}
        consumed = record and record.get("consumed")
        stray = "left by an interrupted run" if killed else "not written by its task" if record else "of unknown origin"

        def sweep(path: str, name: str, inside_ours: bool) -> None:
            if not (status := self._status(path)):
                return None
            known, top = wrote.get(name), path == self.path
            left_over = killed and found.get(name) != _signature(status)
            hidden = not self.in_slot and name.startswith(f"{self.name}/.") and not is_litter(os.path.basename(name))
            if known is None and not left_over and (hidden or path in self.guarded.paths):
                return None
            if S_ISDIR(status.st_mode):
                linked = top and self.through_link
                ours = known == FOLDER or (top and self.exclusive)
                if not ours and not linked and not self.is_shared(path) and (inside_ours or left_over or known):
                    if looks.listdir(path):
                        return keep(path, stray)
                    ours = True
                if ours and ~status.st_mode & S_IRWXU:  # as `cp -r` makes of read-only data
                    os.chmod(path, status.st_mode | S_IRWXU)
                try:
                    for child, child_name in self._children(path, name):
                        sweep(child, child_name, ours)
                except PermissionError:
                    if not ours or linked or self.is_shared(path) or not os.access(path, os.W_OK):
                        raise
                    return keep(path, "it holds what only another user may delete")
                if ours and not linked:
                    (delete or files.remove_if_empty)(path)
            elif known is not None and known.rstrip(DANGLING) == self._digest(path, status):
                keep(path, ONLY_COPY) if consumed else (delete or os.unlink)(path)
            elif known is not None:
                keep(
                    path, "it was there before its task first ran" if known == MIXED else "edited since it was written"
                )
            elif inside_ours or left_over:
                keep(path, stray)
            return None

        sweep(self.path, self.name, self.exclusive)


def is_missing(base: str, wrote: Mapping[str, str]) -> bool:
    """Whether any of these is gone. A link is gone once its target is, as when a project with links has moved."""
    proven = ""  # a name inside a folder proves the folder too
    for name in reversed(list(wrote)) if len(wrote) > 1 else wrote:
        if proven and proven.startswith(name) and proven[len(name)] == "/":
            continue
        path = name if name[0] == "/" else f"{base}/{name}"
        if looks.exists(path):
            proven = name
        elif not (wrote[name].endswith(DANGLING) and looks.islink(path)) and not any(map(is_litter, name.split("/"))):
            return True
    return False


def within(name: str, top: str) -> bool:
    return name == top or name.startswith(top + "/")


def _signature(status: os.stat_result) -> str:
    return FOLDER if S_ISDIR(status.st_mode) else f"{status.st_size} {status.st_mtime_ns}"
