"""What a power cut may have lost: a record can reach the disk before the files that it describes."""

from __future__ import annotations

import os
import time

from ..disk import files
from .layout import RunLayout

WRITE_BACK = 120 * 10**9  # ns; Linux holds written data for about 35 seconds


def booted_ns() -> int:
    return time.time_ns() - time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def unsynced_times(runs: str) -> list[range]:
    """The times, in ns, at which runs before this machine's start wrote what may never have reached the disk.

    Outputs are checked afterwards, since syncing each would cost more than a small body.
    """
    booted = booted_ns()
    earlier = []
    for run in (RunLayout(f"{runs}/{name}") for name in files.names_in(runs)):
        try:
            if (began := os.stat(run.settings).st_mtime_ns) < booted:
                heard = max(entry.stat().st_mtime_ns for entry in os.scandir(run.events))
                # A run that was cut short is marked as over by the next one, after the restart.
                ended = os.stat(run.flag("over")).st_mtime_ns if os.path.exists(run.flag("over")) else booted
                earlier.append((began, heard, min(ended + 1, booted)))
        except (OSError, ValueError):  # no run, or one that never got to a body
            continue
    since = max((heard for _, heard, _ in earlier), default=0) - WRITE_BACK
    return [range(max(began, since), ended) for began, _, ended in earlier if ended > since]
