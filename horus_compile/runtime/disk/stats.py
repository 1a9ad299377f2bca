"""Telling that a file was written while a body ran, even if its content ended up the same."""

from __future__ import annotations

import os

Stats = list[int]  # the marks of the files behind a digest
CTIME = (1 << 64) - 1  # the bits of a mark that hold it


def stat_marks(status: os.stat_result) -> int:
    """One number, since a folder may have a million files."""
    # Bodies do `ln` and `chmod +x` their inputs, which moves ctime and changes nothing.
    telling = status.st_nlink == 1 and not status.st_mode & 0o100
    return hash((status.st_size, status.st_mtime_ns, status.st_ino)) << 64 | (status.st_ctime_ns if telling else 0)


def disturbed(before: Stats, after: Stats) -> bool:
    if before == after:
        return False
    return len(before) != len(after) or any(
        old >> 64 != new >> 64 or (old & CTIME and new & CTIME and old != new)
        for old, new in zip(before, after, strict=True)
    )
