"""Telling that a file was written while a body ran, even if its content ended up the same."""

from __future__ import annotations

import os

Stats = list[int]  # the marks of the files behind a digest
TIME = (1 << 64) - 1  # the bits of one time in a mark


def stat_marks(status: os.stat_result) -> int:
    """One number, since a folder may have a million files: a hash of its size and inode, its mtime, and its ctime."""
    # Bodies do `ln` and `chmod +x` their inputs, which moves ctime and changes nothing.
    ctime = status.st_ctime_ns if status.st_nlink == 1 and not status.st_mode & 0o100 else 0
    return (hash((status.st_size, status.st_ino)) << 64 | max(status.st_mtime_ns, 0) & TIME) << 64 | ctime


def last_change(stats: Stats) -> int:
    return max((max(marks >> 64 & TIME, marks & TIME) for marks in stats), default=0)


def disturbed(before: Stats, after: Stats) -> bool:
    if before == after:
        return False
    return len(before) != len(after) or any(
        old >> 64 != new >> 64 or (old & TIME and new & TIME and old != new)
        for old, new in zip(before, after, strict=True)
    )
