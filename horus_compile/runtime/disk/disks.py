"""Telling that a disk is full, since a body may then succeed with its output cut short."""

from __future__ import annotations

import errno
import os

PROBE = 1 << 20  # bytes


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
