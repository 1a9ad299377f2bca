"""Stopping a run so that each process gets one signal. Many programs take a second as an order to skip their clean-up.

A terminal, `timeout` and SLURM signal a whole group, and `kill` signals the leader alone. So only the leader passes a
stop on, and only to those that it did not reach. A job that is signalled just waits for its body.
"""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress

from .process_table import descendants, ignores, parents, variable_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

SIDE_VARIABLE = "HORUS_SIDE_ARTIFACTS_DIR"  # its value marks a body's processes, and even a daemon keeps it
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE = 2.0  # seconds between the signal and SIGKILL
LED = "HORUS_LED"  # is set for the jobs of a leader that passes stops on

_stop = {"number": 0, "at": float("-inf")}


def interrupt_on_stop() -> None:
    """Make each signal that asks for a stop raise KeyboardInterrupt, unless it is ignored, as under `nohup`."""
    for number in STOPS:
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)


def _interrupt(number: int, _: object) -> None:
    # A stop often comes twice, since engines pass it on, and the second must not cut the clean-up short.
    if time.monotonic() - _stop["at"] > 5 * GRACE:
        _stop.update(number=number, at=time.monotonic())
        raise KeyboardInterrupt


class Witness:
    """An idle process in our group. If it dies of a signal, that signal went to the whole group."""

    def __init__(self) -> None:
        reading, self.pipe = os.pipe()
        actions = [(os.POSIX_SPAWN_DUP2, reading, 0), (os.POSIX_SPAWN_CLOSE, 1), (os.POSIX_SPAWN_CLOSE, 2)]
        self.pid = os.posix_spawn("/bin/sh", ["sh", "-c", "read _"], {}, file_actions=actions)
        os.close(reading)

    def dismiss(self) -> int:
        """Returns the signal that it got, or 0."""
        if not self.pid:
            return 0
        pid, self.pid = self.pid, 0
        os.close(self.pipe)
        status = os.waitpid(pid, 0)[1]
        return os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0


def end_processes(
    roots: Collection[int] | int = (),
    marker: str = "",
    reached: int = 0,
    bystander: bool = False,
    more: Callable[[], set[int]] = set,
) -> None:
    """End the trees of `roots`, and all whose side folder holds `marker`: with SIGTERM, and later by force.

    `reached` is a signal that our process group has had already. A `bystander` is a job that was itself signalled.
    `more` gives roots that have turned up meanwhile.
    """
    held = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    started, silent = time.monotonic(), bystander and LED in os.environ
    reached = int(_stop["number"]) or signal.SIGINT if bystander else reached
    known = {roots} if isinstance(roots, int) else set(roots)
    asked: set[int] = set()
    while (waited := time.monotonic() - started) < GRACE + 5:
        table, first = parents(), not asked
        marked = {pid for pid in table if marker and os.fsencode(marker) in variable_of(pid, SIDE_VARIABLE)}
        # Parents first, or a shell would go on to its next command when its child dies.
        doomed = [pid for pid in descendants(known | marked | more(), table) if pid != os.getpid()]
        if not doomed:
            break
        known = set(doomed)
        for pid in doomed:
            with suppress(ProcessLookupError, PermissionError):
                if waited > GRACE:
                    os.kill(pid, signal.SIGKILL)
                # What a process starts after its signal is its clean-up.
                elif pid not in asked and (first or table[pid] not in known or _slipped(pid, table)):
                    asked.add(pid)
                    if not silent and not (first and reached and _has_had(pid, reached)):
                        os.kill(pid, signal.SIGTERM)
        time.sleep(0.02)
    signal.pthread_sigmask(signal.SIG_SETMASK, held)


def _slipped(pid: int, table: dict[int, int]) -> bool:
    """Whether it is a body that a job started as the stop came."""
    return not variable_of(table[pid], SIDE_VARIABLE) and bool(variable_of(pid, SIDE_VARIABLE))


def _has_had(pid: int, number: int) -> bool:
    """A shell's background commands ignore SIGINT, and a daemon has left the group."""
    return os.getpgid(pid) == os.getpgrp() and not ignores(pid, number)
