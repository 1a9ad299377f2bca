"""Digests of files and folders, each content read once."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from itertools import islice
from stat import S_ISDIR, S_ISREG

from . import files, looks
from .fences import OPEN
from .folders import FolderWalk
from .large_files import LARGE
from .looks import TICK, tick_of
from .names import digest_of
from .stats import stat_marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from .fences import Fence
    from .large_files import LargeFiles
    from .stats import Stats

    Digester = Callable[[Stats | None], str]  # gives one part of a fingerprint, and adds to the stats

SMALL = 1 << 16  # a file that is quicker read than looked up in a cache not yet loaded
FEW_NAMES = 32
MOST_READERS = 16
MANY_ENTRIES = 50_000
CHUNK = 1 << 20
PAIRS_IN_A_LINE = 10_000


class Digests:
    """The digests of what lies at one declared path, with their cache.

    Each line of the cache lists pairs, `[file, "SIGNATURE digest"]` or `[folder/, "SIGNATURE /name/name"]`.

    Losing any of it costs only time.
    """

    def __init__(self, top: str, cache: str, large: LargeFiles | None = None) -> None:
        self.top, self.cache, self.large = top, cache, large
        self.linked: dict[tuple[int, int, Fence], list[str]] = {}  # what lies in the large folders that links lead to
        self.fresh: dict[str, str] = {}
        self.walked = 0  # how many entries the latest `content` had
        self.known: dict[str, str] = {}
        self.learnt: list[str] = []  # the keys of those that are not saved yet
        self.loaded = self.bloated = False
        self.unsaved_bytes = 0

    def load(self) -> Digests:
        if not self.loaded:
            self.loaded = True
            stored = 0
            with suppress(OSError), open(self.cache, "rb") as cache:
                for line in cache:
                    with suppress(ValueError, TypeError):
                        self.known.update(entries := json.loads(line))
                        stored += len(entries) + 1
            self.bloated = stored > 1.5 * len(self.known) + 50
        return self

    def unload(self) -> None:
        """Free the memory of a large cache. What is still to be saved stays."""
        if len(self.known) > MANY_ENTRIES:
            self.known, self.loaded, self.bloated = {key: self.known[key] for key in self.learnt}, False, False

    def save(self) -> None:
        if self.bloated:
            alive = (key for key in self.known if looks.exists(os.path.normpath(self.top + key)))
            files.replace_in_pieces(self.cache, self._lines(alive))
        elif self.learnt:
            descriptor = files.append_to(self.cache)
            for line in self._lines(iter(self.learnt)):
                files.write_all(descriptor, line)
            os.close(descriptor)
        self.learnt, self.bloated, self.unsaved_bytes = [], False, 0
        if not self.loaded:  # as in a lane, which never comes back to a file
            self.unload()

    def _lines(self, keys: Iterator[str]) -> Iterator[bytes]:
        while pairs := [(key, self.known[key]) for key in islice(keys, PAIRS_IN_A_LINE)]:
            yield b"\n" + json.dumps(pairs).encode()

    def _learn(self, key: str, entry: str) -> None:
        self.known[key] = entry
        self.learnt.append(key)

    def _key(self, path: str) -> str:
        if path.startswith(self.top):
            return path[len(self.top) :]
        # Only a file that a sheet names lies elsewhere, and mostly beside it.
        beside = self.top.rpartition("/")[0] + "/"
        return "/../" + path[len(beside) :] if path.startswith(beside) else "/" + os.path.relpath(path, self.top)

    def file(self, path: str, status: os.stat_result, patient: bool = False, key: str | None = None) -> str:
        """`patient` waits out the tick in which the file changed, so that any later change shows in its times."""
        size = status.st_size
        if size > SMALL:
            self.load()
        key, signature = key or self._key(path), _signature(status)
        entry = self.known.get(key)
        if entry is not None and entry[:-32] == signature:
            return entry[-32:]
        if self.fresh and (entry := self.fresh.get(path)) and entry[:-32] == signature:
            return entry[-32:]
        if not S_ISREG(status.st_mode):
            return "special"  # reading a pipe or a device would eat it, or never end
        large = self.large if size > LARGE else None
        if large and (digest := large.recall(status, signature)):
            return digest
        tick, wait = _unsettled(status)
        while 0 < wait <= tick and (patient or (size > CHUNK and tick == TICK)):
            time.sleep(wait / 1e9)
            wait = _unsettled(status)[1]
        try:
            digest = _read_digest(path, size)
        except PermissionError:  # nor can a body read it, so its times will do
            return digest_of(signature)
        if wait <= 0 and large:
            large.remember(status, signature + digest)
        elif wait <= 0:
            self._learn(key, signature + digest)
            self.unsaved_bytes += size + 4096
        return digest

    def hand_on(self, path: str, status: os.stat_result, digest: str) -> None:
        """Spare the next step of a row from reading a file again that is too fresh for the cache."""
        if status.st_size > SMALL and S_ISREG(status.st_mode):
            if len(self.fresh) > FEW_NAMES:
                self.fresh.clear()
            self.fresh[path] = _signature(status) + digest

    def names(self, folder: str, key: str, status: os.stat_result) -> list[str]:
        """A folder's children, from the cache if it can.

        Listing a map's slots one by one would be a third of a run with nothing to do.
        """
        signature = _signature(status)
        entry = self.known.get(key)
        if entry is not None and entry.startswith(signature):
            return entry.split("/")[1:]
        settled = _unsettled(status)[1] <= 0
        # A mounted bucket makes its folders' times up. The disk that holds our own files does not.
        telling = settled and status.st_dev == self.home_device
        names = sorted(looks.unnoted(looks.listdir, folder) if telling else looks.listdir(folder))
        if telling and len(names) <= FEW_NAMES:
            self._learn(key, "/".join([signature, *names]))
        return names

    @cached_property
    def home_device(self) -> int | None:
        state = os.path.dirname(os.path.dirname(self.cache))
        return looks.unnoted(looks.stat, state).st_dev if looks.unnoted(looks.isdir, state) else None

    def warm(self, paths: Iterable[str]) -> None:
        """Read the large files among these side by side, so that their digests are known when they are asked for."""
        statuses = {}
        for path in paths:
            try:
                if (status := looks.stat(path)).st_size > LARGE and S_ISREG(status.st_mode):
                    statuses[status.st_dev, status.st_ino] = path, status
            except OSError:
                continue
        large = self.large
        unknown = [pair for pair in statuses.values() if large and not large.recall(pair[1], _signature(pair[1]))]
        if len(unknown) > 1:
            from concurrent.futures import ThreadPoolExecutor

            self.load()
            with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_READERS)) as pool:
                for path, status in unknown:
                    pool.submit(self.file, path, status)

    def content(self, path: str, fence: Fence = OPEN, stats: Stats | None = None, patient: bool = True) -> str:
        """The digest of a file or a whole folder, through links. `stats` collects what `disturbed` compares."""
        status, patient = looks.stat(path), patient and stats is not None
        self.walked = 0
        if S_ISDIR(status.st_mode):
            walk = FolderWalk(self, path, self._key(path), fence, stats, patient)
            digest, self.walked = walk.digest(status), walk.count
            return digest
        if stats is not None:
            stats.append(stat_marks(status))
        return self.file(path, status, patient)


def _signature(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} "


def _unsettled(status: os.stat_result) -> tuple[int, int]:
    """The tick of a file's clock, and how long a further change could still leave its times as they are."""
    tick = tick_of(status)
    return tick, status.st_ctime_ns + tick - looks.now_ns()


def _read_digest(path: str, size: int) -> str:
    hasher = sha256()
    descriptor = os.open(path, os.O_RDONLY)
    try:
        while chunk := os.read(descriptor, CHUNK if size > SMALL else SMALL):
            hasher.update(chunk)
    finally:
        os.close(descriptor)
    return hasher.hexdigest()[:32]
