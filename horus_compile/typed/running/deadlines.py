"""Time limits that interrupt a call, and that nest."""

from __future__ import annotations

import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from horus_compile.typed.errors import TaskTimeoutError

SOONEST = 1e-6  # a timer of zero is no timer


@dataclass(frozen=True, slots=True)
class Deadline:
    at: float
    message: str

    @classmethod
    def after(cls, seconds: float | None, subject: str) -> Deadline | None:
        return None if seconds is None else cls(time.monotonic() + seconds, f"{subject} timed out after {seconds}s")


class _InForce(threading.local):
    def __init__(self) -> None:
        self.deadlines: list[Deadline] = []


_in_force = _InForce()


def raise_if_late(deadline: Deadline | None = None) -> None:
    """Raise for the outermost limit that has passed: those around the present call, then `deadline`."""
    for each in _in_force.deadlines if deadline is None else [*_in_force.deadlines, deadline]:
        if time.monotonic() >= each.at:
            raise TaskTimeoutError(each.message)


def _ring(*_: Any) -> None:
    raise_if_late()
    _set_alarm()


def _set_alarm() -> None:
    if _in_force.deadlines:
        left = min(deadline.at for deadline in _in_force.deadlines) - time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, min(max(left, SOONEST), 1e8))


@contextmanager
def limited(*limits: Deadline | None) -> Iterator[None]:
    """Interrupt the block with TaskTimeoutError when a limit passes, this block's or an enclosing one's."""
    added = [limit for limit in limits if limit is not None]
    if added and threading.current_thread() is not threading.main_thread():
        warnings.warn("a timeout cannot interrupt a task outside the main thread", RuntimeWarning, stacklevel=1)
        added = []
    if not added:
        yield
        return
    outer, began = _in_force.deadlines, time.monotonic()
    foreign_delay, foreign_interval = signal.setitimer(signal.ITIMER_REAL, 0)
    handler = signal.signal(signal.SIGALRM, _ring)
    try:
        _in_force.deadlines = [*outer, *added]
        _set_alarm()
        yield
    finally:
        try:
            signal.setitimer(signal.ITIMER_REAL, 0)
        finally:  # the alarm may ring just as it is being stopped
            _in_force.deadlines = outer
            signal.signal(signal.SIGALRM, handler)
            if outer:
                _set_alarm()
            elif foreign_delay:
                left = max(foreign_delay - (time.monotonic() - began), SOONEST)
                signal.setitimer(signal.ITIMER_REAL, left, foreign_interval)
