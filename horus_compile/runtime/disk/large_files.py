"""The digests of large files, remembered by inode, so that each is read once whatever leads to it."""

from __future__ import annotations

import os
from contextlib import suppress

from . import files, looks

LARGE = 1 << 22  # bytes; reading one costs a hundred times what a note of its own does


class LargeFiles:
    """Each has a note in `folder`. A command that only looks leaves one too, or each would read the data again."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def _note(self, status: os.stat_result) -> str:
        return f"{self.folder}/{status.st_ino}"

    def recall(self, status: os.stat_result, signature: str) -> str | None:
        try:
            entry = (looks.unnoted(files.read, self._note(status)) or b"").decode(errors="replace")
        except OSError:
            return None
        return entry[-32:] if entry[:-32] == signature else None

    def remember(self, status: os.stat_result, entry: str) -> None:
        if os.path.isdir(os.path.dirname(self.folder)):
            with suppress(OSError):  # a torn note matches no signature
                descriptor = files.create(self._note(status), os.O_WRONLY | os.O_TRUNC)
                try:
                    files.write_all(descriptor, entry.encode())
                finally:
                    os.close(descriptor)
