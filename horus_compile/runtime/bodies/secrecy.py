"""Keeping secrets out of a body's log."""

from __future__ import annotations

import os
import re
import signal
import threading
from contextlib import contextmanager, suppress

from ..disk import files
from ..state import secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

MASK = secrets.MASK.encode()


class Masker:
    """Replaces secrets in a stream, wherever its chunks happen to end."""

    def __init__(self, spellings: Iterable[str]) -> None:
        self.pieces = sorted(map(os.fsencode, spellings), key=len, reverse=True)
        self.pattern = re.compile(b"|".join(map(re.escape, self.pieces)) or b"(?!)")
        self.held = b""

    def feed(self, chunk: bytes) -> bytes:
        """Holds back an end that may be the start of a secret."""
        text = self.held + chunk
        starts = range(max(0, len(text) - len(self.pieces[0]) + 1), len(text)) if self.pieces else ()
        cut = next((at for at in starts if any(piece.startswith(text[at:]) for piece in self.pieces)), len(text))
        cut = next((found.start() for found in self.pattern.finditer(text) if found.start() < cut < found.end()), cut)
        self.held = text[cut:]
        return self.pattern.sub(MASK, text[:cut])

    def flush(self) -> bytes:
        text, self.held = self.held, b""
        return self.pattern.sub(MASK, text)


@contextmanager
def masking(log: int, spellings: Iterable[str]) -> Iterator[int]:
    """A descriptor that leads to the log. No secret reaches the disk, so no kill can leave one there."""
    source, sink = os.pipe()
    marker, drained = os.urandom(16).hex().encode(), threading.Event()
    # A thread that took a signal would leave the main one waiting.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    threading.Thread(target=_copy, args=(source, os.dup(log), Masker(spellings), marker, drained), daemon=True).start()
    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
    try:
        yield sink
    finally:
        # The body may have left a daemon that holds the pipe, so its end is marked instead of awaited.
        os.write(sink, marker)
        os.close(sink)
        drained.wait()


def _copy(source: int, log: int, masker: Masker, marker: bytes, drained: threading.Event) -> None:
    # Each read takes all that the pipe holds, and a short write is atomic, so the marker comes whole.
    while chunk := os.read(source, 1 << 20):
        before, ended, after = chunk.partition(marker)
        with suppress(OSError):  # a full disk must not block the body
            files.write_all(log, masker.feed(before) + (masker.flush() + masker.feed(after) if ended else b""))
        if ended:
            drained.set()
    drained.set()
    os.close(source)
    os.close(log)
