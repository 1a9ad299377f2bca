"""The looks at the disk that a decision rests on. While a trail is open, it notes what each of them saw.

A later scan that repeats the looks and sees the same would decide the same, so it need not decide at all.
"""

from __future__ import annotations

import os
import sys
import time
from contextvars import ContextVar
from hashlib import sha256
from operator import attrgetter
from stat import S_ISDIR, S_ISLNK, S_ISREG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Literal, TypeVar

    T = TypeVar("T")
    Kind = Literal["stat", "lstat", "exists", "names"]
    Stretch = tuple[Kind, str, list[int]]  # many looks of a kind: their paths between NULs, and what each saw

COARSE_CLOCK = 5  # Linux stamps files from this one
TICK = 1_000_000 + int(1e9 * (time.clock_getres(COARSE_CLOCK) if sys.platform == "linux" else 0.01))  # ns
SLOW_TICK = 2_000_000_000  # for a file system that keeps whole seconds
STRETCH = 20_000  # looks

_marks = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
_trail: ContextVar[Trail | None] = ContextVar("trail", default=None)


def tick_of(status: os.stat_result) -> int:
    """How long after a file's last change a further one could leave its times as they are."""
    return TICK if status.st_ctime_ns % 1_000_000_000 else SLOW_TICK


def now_ns() -> int:
    """The time, but under a tick ahead of the clock that stamps files. On a busy machine that one can fall behind."""
    now = time.time_ns()
    return min(now, time.clock_gettime_ns(COARSE_CLOCK) + TICK - 1) if sys.platform == "linux" else now


def wait_a_tick() -> None:
    """Until all that has been written so far is old enough for a trail."""
    end = time.time_ns() + TICK
    while now_ns() < end:
        time.sleep(0.001)


class Trail:
    """The looks that were made `with` it. It is not `sound` if a change could hide from them."""

    def __init__(self) -> None:
        self.began, self.sound, self.count = now_ns(), True, 0
        self.stretches: list[Stretch] = []
        self._seen: dict[Kind, dict[str, int]] = {kind: {} for kind in LOOKS}

    def __enter__(self) -> Trail:
        self._outer = _trail.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _trail.reset(self._outer)
        for kind in LOOKS:
            self._pack(kind)

    def note(self, kind: Kind, path: str, seen: int) -> None:
        known = self._seen[kind]
        if known.setdefault(path, seen) != seen:
            self.sound = False
        if len(known) == STRETCH:
            self._pack(kind)

    def _pack(self, kind: Kind) -> None:
        if known := self._seen[kind]:
            self.stretches.append((kind, "\0".join(known), list(known.values())))
            self.count += len(known)
            known.clear()


def still_sees(stretches: Iterable[Stretch]) -> bool:
    return all(list(map(LOOKS[kind], paths.split("\0"))) == seen for kind, paths, seen in stretches)


def spoil_trail() -> None:
    """For a look that cannot be repeated, such as one by the user's own code."""
    if trail := _trail.get():
        trail.sound = False


def stat(path: str, kind: Literal["stat", "lstat"] = "stat") -> os.stat_result:
    look, trail = os.stat if kind == "stat" else os.lstat, _trail.get()
    if trail is None:
        return look(path)
    try:
        status = look(path)
    except OSError as error:
        trail.note(kind, path, error.errno or 0)
        raise
    trail.note(kind, path, hash(_marks(status)))
    if status.st_ctime_ns + SLOW_TICK > trail.began and status.st_ctime_ns + tick_of(status) > trail.began:
        trail.sound = False
    return status


def lstat(path: str) -> os.stat_result:
    return stat(path, "lstat")


def exists(path: str) -> bool:
    found = _exists(path)
    if trail := _trail.get():
        trail.note("exists", path, found)
    return found


def listdir(path: str) -> list[str]:
    """A later scan lists it again, since a mounted bucket makes its folders' times up."""
    if trail := _trail.get():
        try:
            names = os.listdir(path)
        except OSError as error:
            trail.note("names", path, error.errno or 0)
            raise
        trail.note("names", path, _of_names(names))
        return names
    return os.listdir(path)


def unnoted(look: Callable[[str], T], path: str) -> T:
    """For a cache, on which no decision rests."""
    outer = _trail.set(None)
    try:
        return look(path)
    finally:
        _trail.reset(outer)


def before_reading(path: str) -> str:
    """Returns the path, for `open`."""
    if _trail.get():
        _mode(path, "stat")
    return path


def lexists(path: str) -> bool:
    return bool(_mode(path, "lstat"))


def isdir(path: str) -> bool:
    return S_ISDIR(_mode(path, "stat"))


def isfile(path: str) -> bool:
    return S_ISREG(_mode(path, "stat"))


def islink(path: str) -> bool:
    return S_ISLNK(_mode(path, "lstat"))


def readlink(path: str) -> str:
    lstat(path)
    return os.readlink(path)


def _mode(path: str, kind: Literal["stat", "lstat"]) -> int:
    try:
        return stat(path, kind).st_mode
    except (OSError, ValueError):
        return 0


def _exists(path: str) -> bool:
    try:
        return os.access(path, os.F_OK)
    except ValueError:
        return False


def _of_names(names: list[str]) -> int:
    return int.from_bytes(sha256("\0".join(names).encode(errors="surrogatepass")).digest()[:8])


def _repeater(look: Callable[[str], os.stat_result]) -> Callable[[str], int]:
    def again(path: str) -> int:
        try:
            return hash(_marks(look(path)))
        except OSError as error:
            return error.errno or 0

    return again


def _names_again(path: str) -> int:
    try:
        return _of_names(os.listdir(path))
    except OSError as error:
        return error.errno or 0


LOOKS: dict[Kind, Callable[[str], int]] = {
    "names": _names_again,
    "stat": _repeater(os.stat),
    "lstat": _repeater(os.lstat),
    "exists": _exists,
}
