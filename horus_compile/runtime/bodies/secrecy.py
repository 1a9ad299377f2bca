"""A task's secrets: where their values come from, and keeping them out of its log."""

from __future__ import annotations

import json
import os
import re
import signal
import threading
from contextlib import contextmanager, suppress

from ..disk import files
from ..disk.failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from horus_compile.ir import Task

    from ..state.plan import Plan

REFERENCE = re.compile(r"\$\{secret:([^}]+)\}")
ONE_LINE = re.compile(r""" +(?:("(?:[^"\\\n]|\\.)*")|'((?:[^'\n]|'')*)'|([^\s"'|>&*!#\[{].*?))(?:[ \t]+#.*)?[ \t]*""")
MASK = b"********"


def secrets_of(plan: Plan, task: Task) -> dict[str, str]:
    stored = json.loads(files.read(plan.layout.secrets) or b"{}").get(task.id, {})
    values = {}
    for secret in task.secrets:
        value = stored.get(secret.name)
        reference = REFERENCE.fullmatch(value or "")
        if reference or value is None:
            value = _look_up(secret.name, reference[1] if reference else secret.name)
        values[secret.name] = value
    return values


def _look_up(name: str, reference: str) -> str:
    variable = "HORUS_SECRET_" + re.sub(r"\W", "_", reference).upper()
    value = os.environ.get(variable)
    if value is None and (path := os.environ.get("HORUS_SECRETS_FILE")):
        value = _in_file(path, reference)
    value = os.environ.get(name) if value is None else value
    if value is None:
        raise Failure(
            f"its secret `{name}` has no value; set the variable {name} or {variable}, "
            f"or put `{reference}` in the file that HORUS_SECRETS_FILE names"
        )
    return value


def _in_file(path: str, reference: str) -> str | None:
    """The file is a JSON object, or YAML with one `name: value` a line: a job has no YAML library."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if text.lstrip().startswith("{"):
            value = json.loads(text).get(reference)
            return None if value is None else str(value)
        entry = re.search(rf"""(?m)^(["']?){re.escape(reference)}\1 *:(.*(?:\n+[ \t]+[^\s#].*)*)""", text)
        if entry is None:
            return None
        if found := ONE_LINE.fullmatch(entry[2]):
            return str(json.loads(found[1])) if found[1] else found[3] or found[2].replace("''", "'")
    except ValueError:
        pass
    raise Failure(f"cannot read `{reference}` in {path}; write a JSON object, or one `name: value` a line")


class Masker:
    """Replaces secrets in a stream, wherever its chunks happen to end."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # Line by line, since a program may print the lines of a key with other text between them.
        lines = {os.fsencode(line.strip()) for secret in secrets for line in secret.splitlines()} - {b""}
        self.pieces = sorted(lines, key=len, reverse=True)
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
def masking(log: int, secrets: Iterable[str]) -> Iterator[int]:
    """A descriptor that leads to the log. No secret reaches the disk, so no kill can leave one there."""
    source, sink = os.pipe()
    marker, drained = os.urandom(16).hex().encode(), threading.Event()
    # A thread that took a signal would leave the main one waiting.
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    threading.Thread(target=_copy, args=(source, os.dup(log), Masker(secrets), marker, drained), daemon=True).start()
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
