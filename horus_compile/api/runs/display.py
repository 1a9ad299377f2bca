"""Following an engine while it runs: its jobs' messages are passed on, and its own chatter is not."""

from __future__ import annotations

import os
import re
import select
import sys
import time
from contextlib import suppress

from horus_compile.api.figures import duration
from horus_compile.api.history.progress import Progress, TaskProgress
from horus_compile.runtime.disk.failure import printable
from horus_compile.runtime.state.run import tell

MAKE_CHATTER = re.compile(rb"^g?make(?:\[\d+\])?: .*\n", re.MULTILINE)
FIRST_WORD, LONGEST_SILENCE = 5.0, 300.0  # seconds between lines of progress, which grow further apart


class Display:
    """Plain lines on standard error. A display for terminals overrides this."""

    live = False  # it shows what starts, so jobs need not say it
    interval = 1.0  # seconds between updates

    def __init__(self) -> None:
        self.silence, self.last_word = FIRST_WORD, time.monotonic()

    def open(self, progress: Progress) -> None:
        """The engine has been started."""

    def write(self, text: str) -> None:
        """Whole lines from the jobs."""
        with suppress(OSError):  # a reader that has gone is no reason to abandon a run
            sys.stderr.write(text)
            sys.stderr.flush()

    def update(self, progress: Progress, ended: list[TaskProgress]) -> None:
        if time.monotonic() - self.last_word >= self.silence:
            self.silence, self.last_word = min(2 * self.silence, LONGEST_SILENCE), time.monotonic()
            for task in progress.tasks.values():
                if task.state == "running" and task.counts():
                    tell(printable(f"{task.task}: {task.progress(time.time())}"))

    def close(self) -> None:
        """The engine has ended, or is about to be stopped."""

    def sum_up(self, progress: Progress) -> None:
        tell(summary(progress))


def summary(progress: Progress) -> str:
    took = (
        f"{'done in' if progress.outcome == 'succeeded' else f'{progress.outcome} after'} {duration(progress.seconds)}"
    )
    return ": ".join(filter(None, [took, progress.counts()]))


def watch(pid: int, pipe: int, progress: Progress, display: Display) -> tuple[int, bytes]:
    """Until the engine that writes to `pipe` ends. Returns its wait status, and what was held back of its output."""
    waiting = select.poll()
    waiting.register(pipe, select.POLLIN)
    chatter, rest = [], b""
    status = None
    due = time.monotonic() + display.interval
    try:
        display.open(progress)
        while True:
            if waiting.poll(0 if status is not None else max(due - time.monotonic(), 0) * 1000):
                if not (data := os.read(pipe, 1 << 16)):
                    break
                lines, newline, rest = (rest + data).rpartition(b"\n")
                chatter += MAKE_CHATTER.findall(lines + newline)
                if text := MAKE_CHATTER.sub(b"", lines + newline):
                    display.write(text.decode(errors="replace"))
            elif status is not None:  # something that the engine left behind still holds the pipe
                break
            if time.monotonic() >= due:
                display.update(progress, progress.update())
                due = time.monotonic() + display.interval
                if status is None and (reaped := os.waitpid(pid, os.WNOHANG))[0]:
                    status = reaped[1]
        if rest:
            display.write(rest.decode(errors="replace") + "\n")
        if status is None:
            status = os.waitpid(pid, 0)[1]
        display.update(progress, progress.update())
    finally:
        display.close()
    return status, b"".join(chatter)
