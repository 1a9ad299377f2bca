"""What a power cut may have lost.

Syncing each output would cost more than a small body, so a record can reach the disk before the files that it
describes. Instead, after the machine has started again, the last files of the run before are checked.
"""

from __future__ import annotations

import os
import time

from . import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan import Plan

WRITE_BACK = 120 * 10**9  # ns; Linux holds written data for about 35 seconds


def booted_ns() -> int:
    return time.time_ns() - time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def unsynced_times(plan: Plan) -> range:
    """The times, in ns, at which the last run before this machine's start wrote what may never have been stored."""
    booted, runs = booted_ns(), f"{plan.state}/runs"
    spans = []
    for name in files.names_in(runs):
        try:
            began = os.stat(f"{runs}/{name}/run.json").st_mtime_ns
            if began < booted:
                heard = max(entry.stat().st_mtime_ns for entry in os.scandir(f"{runs}/{name}/events"))
                # The next run also marks a killed one as over, which then tells nothing of when it stopped.
                ended = os.stat(f"{runs}/{name}/over").st_mtime_ns if os.path.exists(f"{runs}/{name}/over") else booted
                spans.append(range(max(began, heard - WRITE_BACK), min(ended + 1, booted)))
        except (OSError, ValueError):  # no run, or one that never got to any body
            continue
    return max(spans, key=lambda span: span.start, default=range(0))
