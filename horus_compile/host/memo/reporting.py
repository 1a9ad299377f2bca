"""What a typed job tells the run and the user: events, each unit's log, and failures."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from pydantic import ValidationError

from horus_compile.host.tracebacks import LOG_FORMAT, in_words, users_traceback
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import printable
from horus_compile.runtime.state.reporting import report_failure, tail
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.typed_steps.records import slot_of
from horus_compile.runtime.units.decision import FIRST_RUN
from horus_compile.typed.errors import as_failure
from horus_compile.typed.running.store import Attempt

LONGEST_SUMMARY = 2000


class Reporter(logging.Handler):
    """Reports on calls. As a logging handler, it shows messages at once, even while a call's output goes to its log."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run
        self.terminal = os.dup(2)
        self.logged: int | None = None  # during a call: how much of its log the user has seen
        # An empty log and its path, by process: a forked child must not take its parent's.
        self.spares: dict[int, tuple[int, str]] = {}
        self.begun: set[str] = set()
        self.with_failed_items: set[str] = set()
        self.setFormatter(logging.Formatter(LOG_FORMAT))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._show_and_log(self.format(record))
        except Exception:
            self.handleError(record)

    def say(self, attempt: Attempt, message: str) -> None:
        self._show_and_log(printable(f"horus: {attempt.name}: {message}"))

    def _show_and_log(self, message: str) -> None:
        line = self._show(message)
        if self.logged is not None:
            self.logged += os.write(2, line)

    def _show(self, message: str) -> bytes:
        self.run.events.emit("notice", message=message)
        line = message.encode(errors="backslashreplace") + b"\n"
        files.write_all(self.terminal, line)
        return line

    def _log(self, attempt: Attempt) -> str:
        return self.run.plan.layout.log(attempt.node.name, slot_of(attempt.key))

    def started(self, attempt: Attempt, reason: str, first: bool) -> None:
        name, key = attempt.node.name, attempt.key
        if not first:
            files.remove(self._log(attempt))  # the unit may fail before it gets to write a new one
        item = "" if key is None else str(key)
        self.run.events.emit("start", name, slot_of(attempt.key), item=item, reason=reason, first=first)
        if key is None:
            self.begun.add(name)
            self.run.announce(name, FIRST_RUN if first else reason)

    def listed(self, name: str, items: int, stale: int, restored: int) -> None:
        self.run.events.emit("start", name, slots=items, stale=stale, restored=restored)

    def restored(self, name: str) -> None:
        self.begun.add(name)
        self.run.events.emit("skip", name, reason="restored")

    def skipped(self, names: Iterable[str]) -> None:
        """Report those tasks that did not start. Only at the end is that known, since the walk may begin again."""
        for name in names:
            if name not in self.begun:
                self.run.events.emit("skip", name, reason="skipped")

    def completed(self, attempt: Attempt) -> None:
        self.run.events.emit("complete", attempt.node.name, slot_of(attempt.key), seconds=round(attempt.seconds, 4))

    def _open_log(self, path: str) -> int:
        """Most small items print nothing. Renaming the last one's empty log is far cheaper than making a file."""
        if spare := self.spares.pop(os.getpid(), None):
            try:
                os.rename(spare[1], path)
                return spare[0]
            except OSError:
                os.close(spare[0])
        return files.create(path, os.O_WRONLY | os.O_APPEND | os.O_TRUNC)

    @contextmanager
    def capturing(self, attempt: Attempt) -> Iterator[None]:
        """Send what a call prints, and its traceback, to its log."""
        path = self._log(attempt)
        log, empty = self._open_log(path), False
        _redirect(log)
        self.logged = 0
        try:
            yield
        except BaseException as error:
            _flush()
            files.write_all(log, users_traceback(error).encode(errors="backslashreplace"))
            if (failure := as_failure(error)) is not error:
                raise failure from error
            raise
        else:
            _flush()
            size = os.lseek(log, 0, os.SEEK_END)
            empty = not size
            if size > self.logged:
                self._show("\n".join(f"{printable(attempt.name)} | {line}" for line in tail(path)))
        finally:
            self.logged = None
            _redirect(self.terminal)
            if empty and attempt.key is not None:
                self.spares[os.getpid()] = log, path
            else:
                os.close(log)

    def failed(self, attempt: Attempt) -> None:
        name, key, error = attempt.node.name, attempt.key, attempt.error
        assert error is not None
        text, slot = in_words(error), slot_of(attempt.key)
        summary = key is None and name in self.with_failed_items  # a map, whose items were reported already
        self.with_failed_items.add(name)
        if summary and len(text) > LONGEST_SUMMARY:
            text = text[:LONGEST_SUMMARY] + " ..."
        problems = error.errors() if isinstance(error, ValidationError) else []
        issues = [{"field": ".".join(map(str, problem["loc"])), "code": problem["type"]} for problem in problems]
        facts = {"summary": summary, "type": type(error).__name__, "issues": issues}
        log = self._log(attempt)
        log = log if os.path.exists(log) and os.path.getsize(log) else ""
        item = "" if key is None else str(key)
        report_failure(self.run, name, text, slot, item, log, False, seconds=round(attempt.seconds, 4), **facts)


def _flush() -> None:
    for stream in sys.stdout, sys.stderr:
        with suppress(ValueError):  # a task has closed it
            stream.flush()


def _redirect(descriptor: int) -> None:
    _flush()
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
