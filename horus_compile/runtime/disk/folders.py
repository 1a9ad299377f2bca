"""The digest of a whole folder: a hash of one line for each thing in it."""

from __future__ import annotations

import os
from hashlib import sha256
from stat import S_ISDIR

from . import looks
from .large_files import LARGE
from .stats import stat_marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Protocol

    from .fences import Fence
    from .stats import Stats

    class Source(Protocol):
        """What a walk needs of `Digests`."""

        linked: dict[tuple[int, int, Fence], list[str]]

        def file(self, path: str, status: os.stat_result, patient: bool, key: str) -> str: ...
        def names(self, folder: str, key: str, status: os.stat_result) -> list[str]: ...
        def warm(self, paths: Iterable[str]) -> None: ...


MANY_FILES = 50  # a folder with more is not walked again for each body, or each link
MANY_LINES = 10_000  # more are hashed on the way, and not held to the end


class FolderWalk:
    """One walk through the folder `top`, whose name in the cache is `key`. `count` is how many lines it has made."""

    def __init__(self, source: Source, top: str, key: str, fence: Fence, stats: Stats | None, patient: bool) -> None:
        self.source, self.top, self.key, self.fence, self.stats, self.patient = source, top, key, fence, stats, patient
        self.hasher, self.count = sha256(b"folder"), 1
        self.lines: list[str] = []
        self.large: list[tuple[int, str, os.stat_result]] = []  # files whose lines wait to be read side by side

    def digest(self, status: os.stat_result) -> str:
        self._walk("", status, (status.st_ino,))
        self._hash_lines()
        return self.hasher.hexdigest()[:32]

    def _hash_lines(self) -> None:
        self._read_large()
        self.hasher.update("\0".join(["", *self.lines]).encode(errors="surrogatepass"))
        self.count += len(self.lines)
        self.lines.clear()

    def _read_large(self) -> None:
        if self.large:
            self.source.warm(self.top + child for _, child, _ in self.large)
            for line, child, status in self.large:
                self.lines[line] += self.source.file(self.top + child, status, self.patient, self.key + child)
            self.large.clear()

    def _walk(self, folder: str, status: os.stat_result, above: tuple[int, ...]) -> None:
        """`folder` starts at `top`, and `above` has the inodes of the folders that lead to it."""
        top, lines, source = self.top, self.lines, self.source
        try:
            names = source.names(top + folder, f"{self.key}{folder}/", status)
        except PermissionError:  # such as lost+found
            names = []
            lines.append(f"{folder}\0unreadable")
        for name in names:
            child = f"{folder}/{name}"
            path = top + child
            if self.fence.hides(path, name):
                continue
            if not folder and len(lines) > MANY_LINES:
                self._hash_lines()
            try:
                status = looks.stat(path)
            except OSError:
                if not looks.islink(path):
                    raise
                lines.append(f"{child}\0link {looks.readlink(path)}")
                continue
            if S_ISDIR(status.st_mode):
                self._enter(child, path, status, above)
                continue
            if self.stats is not None:
                self.stats.append(stat_marks(status))
            if status.st_size > LARGE:
                self.large.append((len(lines), child, status))
                lines.append(f"{child}\0")
            else:
                lines.append(f"{child}\0{source.file(path, status, self.patient, self.key + child)}")

    def _enter(self, child: str, path: str, status: os.stat_result, above: tuple[int, ...]) -> None:
        lines, linked = self.lines, self.source.linked
        if path not in self.fence.above:  # one on the way to somebody else's output comes and goes with that output
            lines.append(f"{child}\0folder")
        if linked and (inside := linked.get((status.st_dev, status.st_ino, self.fence))):
            lines.extend(child + line for line in inside)
        elif status.st_ino not in above or not _leads_back(path):
            start = len(lines)
            self._walk(child, status, (*above, status.st_ino))
            if len(lines) > start + MANY_FILES and looks.islink(path):
                self._read_large()
                linked[status.st_dev, status.st_ino, self.fence] = [line[len(child) :] for line in lines[start:]]


def _leads_back(path: str) -> bool:
    target = os.path.realpath(path)
    while (parent := os.path.dirname(path)) != path:
        path = parent
        if os.path.realpath(path) == target:
            return True
    return False
