"""Two ways in which a body succeeds and its output is cut short: the disk fills up, or the power fails."""

from __future__ import annotations

import errno
import os
import time

from . import files

PROBE = 1 << 20  # bytes
WRITE_BACK = 120 * 10**9  # ns; Linux holds written data for about 35 seconds


def is_full(path: str) -> bool:
    """Whether the disk that holds this file or folder has no room. Many programs ignore a write that fails."""
    try:
        if not os.statvfs(path).f_bavail:  # root may have room all the same, and some disks report nothing
            from tempfile import TemporaryFile

            with TemporaryFile(dir=path if os.path.isdir(path) else os.path.dirname(path)) as probe:
                probe.write(bytes(PROBE))
    except OSError as error:
        return error.errno == errno.ENOSPC
    return False


def booted_ns() -> int:
    return time.time_ns() - time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def unsynced_times(runs: str) -> list[range]:
    """When, in ns, the last runs before this machine's start wrote what may never have reached the disk.

    Syncing each output would cost more than a small body, so a record can get there before the files that it describes.
    """
    booted = booted_ns()
    earlier = []
    for run in (f"{runs}/{name}" for name in files.names_in(runs)):
        try:
            if (began := os.stat(f"{run}/run.json").st_mtime_ns) < booted:
                heard = max(entry.stat().st_mtime_ns for entry in os.scandir(f"{run}/events"))
                # A run that was cut short is marked as over by the next one, after the restart.
                ended = os.stat(f"{run}/over").st_mtime_ns if os.path.exists(f"{run}/over") else booted
                earlier.append((began, heard, min(ended + 1, booted)))
        except (OSError, ValueError):  # no run, or one that never got to a body
            continue
    since = max((heard for _, heard, _ in earlier), default=0) - WRITE_BACK
    return [range(max(began, since), ended) for began, _, ended in earlier if ended > since]
