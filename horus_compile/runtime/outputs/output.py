"""Telling what a unit wrote from what is the user's, so that a rerun starts clean and loses nothing."""

from __future__ import annotations

import os
from stat import S_IRWXU, S_ISDIR, S_ISLNK, S_ISREG

from ..disk import files
from ..disk.digests import BOOKKEEPING
from ..disk.names import digest_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Mapping

    from ..disk.digests import Digests
    from ..state.records import Record

    # Gets a path, and why it is in the way.
    Keeper = Callable[[str, str], None]

DANGLING = "?"  # ends the digest of a link that led nowhere when it was written
FOLDER = "folder"
MIXED = "mixed"  # a file of the user's that the body changed: it matches no digest, so it is never deleted


class Output:
    """One output on disk. Its contents go by `name/...` in records, or by their bare names if `name` is empty."""

    def __init__(self, path: str, name: str, digests: Digests, skip: Collection[str] = ()) -> None:
        self.path, self.name, self.digests, self.skip = path, name, digests, skip

    def _children(self, folder: str, name: str) -> Iterator[tuple[str, str]]:
        try:
            children = os.listdir(folder)
        except PermissionError:
            return
        for child in children:
            path = f"{folder}/{child}"
            if child not in BOOKKEEPING and path not in self.skip:
                yield path, f"{name}/{child}" if name else child

    def _walk(self, follow: bool) -> Iterator[tuple[str, str, os.stat_result]]:
        """`follow` enters the output itself if it is a link, as users make to a larger disk."""
        stack = [(self.path, self.name)]
        while stack:
            path, name = stack.pop()
            if not name:
                stack.extend(self._children(path, name))
                continue
            try:
                status = os.stat(path) if follow and path == self.path else os.lstat(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            yield path, name, status
            if S_ISDIR(status.st_mode):
                stack.extend(self._children(path, name))

    def _digest(self, path: str, status: os.stat_result) -> str:
        if S_ISDIR(status.st_mode):
            return FOLDER
        if S_ISLNK(status.st_mode):
            return digest_of(f"link {os.readlink(path)}")
        try:
            return self.digests.file(path, status)
        except PermissionError:  # a container may leave files that only its own user can read
            return digest_of(_signature(status))

    def found(self) -> dict[str, str]:
        """What is there before a body starts."""
        return {name: _signature(status) for _, name, status in self._walk(os.path.isdir(self.path))}

    def written(self, found: Mapping[str, str], inherited: Mapping[str, str]) -> dict[str, str]:
        """What the body made or changed, along with what is left of the `inherited`, which was ours already."""
        wrote = {}
        for path, name, status in self._walk(found.get(self.name) == FOLDER):
            if name not in found:
                wrote[name] = self._digest(path, status)
            elif found[name] != _signature(status):
                wrote[name] = MIXED if inherited.get(name, MIXED) == MIXED else self._digest(path, status)
            elif name in inherited:
                wrote[name] = inherited[name]
            if S_ISLNK(status.st_mode) and wrote.get(name, MIXED) != MIXED and not os.path.exists(path):
                wrote[name] = wrote[name].rstrip(DANGLING) + DANGLING
        return wrote

    def intact(self, wrote: Mapping[str, str]) -> bool:
        return all(
            wrote[name].rstrip(DANGLING) in (MIXED, self._digest(path, status))
            for path, name, status in self._walk(False)
            if name in wrote
        )

    def torn(self, wrote: Mapping[str, str], times: list[range]) -> bool:
        """Whether a file differs from what was written, and was last touched at one of these times."""
        for name, digest in wrote.items():
            if digest not in (FOLDER, MIXED) and (not self.name or within(name, self.name)):
                path = self.path + name[len(self.name) :] if self.name else f"{self.path}/{name}"
                status = os.lstat(path)
                if S_ISREG(status.st_mode) and any(status.st_ctime_ns in span for span in times):
                    self.digests.load()
                    if self._digest(path, status) != digest:
                        return True
        return False

    def clear(self, record: Record | None, keep: Keeper, delete: Callable[[str], None] | None = None) -> None:
        """Delete what is exactly as the unit wrote it, and hand `keep` whatever else is in the way.

        What the record does not know is in the way if it lies in a slot, or in a folder that the unit made, or if a
        killed body may have left it. Anywhere else it is the user's, and stays.
        """
        wrote = record["wrote"] if record else {}
        killed = record and record["state"] == "started" and (not self.name or self.name in record.get("places", ()))
        found = record.get("found", {}) if record else {}
        stray = "left by an interrupted run" if killed else "not written by its task"

        def sweep(path: str, name: str, inside_ours: bool) -> None:
            try:
                status = os.lstat(path)
            except (FileNotFoundError, NotADirectoryError):
                return None
            known = wrote.get(name)
            in_the_way = inside_ours or (killed and found.get(name) != _signature(status))
            linked = path == self.path and name and known is None and (not killed or name in found)
            if S_ISDIR(status.st_mode) or (linked and os.path.isdir(path)):
                shared = linked and not S_ISDIR(status.st_mode)
                shared = shared or any(other.startswith(path + "/") for other in self.skip)
                if known != FOLDER and name and not shared and (in_the_way or known):
                    if os.listdir(path):
                        return keep(path, stray)
                    known = FOLDER
                ours = known == FOLDER or not name
                if ours and ~status.st_mode & S_IRWXU:  # as `cp -r` makes of read-only data
                    os.chmod(path, status.st_mode | S_IRWXU)
                try:
                    for child, child_name in self._children(path, name):
                        sweep(child, child_name, ours)
                except PermissionError:
                    if not ours or shared or not os.access(path, os.W_OK):
                        raise
                    return keep(path, "it holds what only another user may delete")
                if ours:
                    (delete or files.remove_if_empty)(path)
            elif known is not None and known.rstrip(DANGLING) == self._digest(path, status):
                (delete or os.unlink)(path)
            elif known is not None:
                keep(
                    path, "it was there before its task first ran" if known == MIXED else "edited since it was written"
                )
            elif in_the_way:
                keep(path, stray)
            return None

        sweep(self.path, self.name, not self.name)


def is_missing(base: str, wrote: Mapping[str, str]) -> bool:
    """Whether any of these is gone. A link is gone once its target is, as when a project with links has moved."""
    for name in wrote:
        path = name if name[0] == "/" else f"{base}/{name}"
        if not os.access(path, os.F_OK) and not (wrote[name].endswith(DANGLING) and os.path.islink(path)):
            return True
    return False


def within(name: str, top: str) -> bool:
    return name == top or name.startswith(top + "/")


def _signature(status: os.stat_result) -> str:
    return FOLDER if S_ISDIR(status.st_mode) else f"{status.st_size} {status.st_mtime_ns}"
