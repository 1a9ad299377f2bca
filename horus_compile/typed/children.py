"""A map's items in forked children. The parent keeps the order of events, and all that is remembered."""

from __future__ import annotations

import multiprocessing
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from horus_compile.typed import pickling
from horus_compile.typed.deadlines import Deadline, limited, raise_if_late
from horus_compile.typed.errors import TaskExecutionError, TaskTimeoutError, error_text
from horus_compile.typed.runner import Attempt, unit_name
from horus_compile.typed.step import Step

End = tuple[Attempt, Any, Exception | None]
Call = Callable[[Attempt], Any]
PATIENCE = 1.0  # seconds between looks at children that are silent, since a grandchild may hold a dead one's pipe


class Child:
    def __init__(self, step: Step, call: Call, siblings: list[Child]) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        ours = [self.pipe, *(sibling.pipe for sibling in siblings)]
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=(step, call, theirs, ours))
        self.process.start()
        theirs.close()
        self.attempt: Attempt | None = None

    def answer(self) -> End:
        attempt, self.attempt = self.attempt, None
        assert attempt
        name = unit_name(attempt.step, attempt.key)
        try:
            data = self.pipe.recv_bytes() if self.pipe.poll() else b""
        except (EOFError, OSError):
            data = b""
        if not data:
            self.process.join()
            code = self.process.exitcode or 0
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            return attempt, None, TaskExecutionError(f"the process of {name} {how}")
        try:
            output, error = pickle.loads(data)
        except Exception as problem:
            return attempt, None, _not_portable(name, problem)
        return attempt, output, error

    def stop(self) -> None:
        self.pipe.close()
        self.process.join(0 if self.attempt else PATIENCE)
        self.process.kill()
        self.process.join()


def in_children(
    step: Step,
    attempts: Iterator[Attempt],
    start: Callable[[Attempt], None],
    call: Call,
    at_once: int,
    deadline: Deadline | None,
) -> Iterator[End]:
    """Each attempt as it ends. The next is taken only when a child is free for it."""
    children: list[Child] = []
    try:
        while True:
            busy = [child for child in children if child.attempt]
            if len(busy) < at_once and (attempt := next(attempts, None)):
                try:
                    start(attempt)
                    child = next((each for each in children if not each.attempt and each.process.is_alive()), None)
                    if child is None:
                        children.append(child := Child(step, call, children))
                    child.pipe.send(attempt.key)
                    child.attempt = attempt
                except Exception as error:
                    yield attempt, None, error
                    raise_if_late(deadline)
                continue
            if not busy:
                return
            with limited(deadline):
                ready = wait([child.pipe for child in busy], PATIENCE)
            for child in busy:
                if child.pipe in ready or not (ready or child.process.is_alive()):
                    yield child.answer()
                    raise_if_late(deadline)
    except TaskTimeoutError as late:
        for child in children:
            if child.attempt:
                child.process.kill()
                yield child.attempt, None, late
        raise
    finally:
        for child in children:
            child.stop()


def _serve(step: Step, call: Call, pipe: Connection, parents: list[Connection]) -> None:
    for end in parents:  # so that the pipe reads as closed when the parent dies
        end.close()
    try:
        while True:
            attempt = Attempt(step, pipe.recv())
            answer = _perform(attempt, call)
            sys.stdout.flush()
            pipe.send_bytes(answer)
    except (EOFError, OSError, KeyboardInterrupt):
        return


def _perform(attempt: Attempt, call: Call) -> bytes:
    name = unit_name(attempt.step, attempt.key)
    try:
        attempt.build()
        output = call(attempt)
    except SystemExit as leaving:
        return pickle.dumps((None, TaskExecutionError(f"{name} called sys.exit({leaving.code!r})")))
    except Exception as error:
        with suppress(Exception):
            data = pickling.dumps((None, error))
            if str(pickle.loads(data)[1]) == str(error):
                return data
        return pickle.dumps((None, TaskExecutionError(f"{type(error).__name__}: {error_text(error)}")))
    try:
        return pickling.dumps((output, None))
    except Exception as problem:
        return pickle.dumps((None, _not_portable(name, problem)))


def _not_portable(name: str, problem: Exception) -> Exception:
    message = f"the output of {name} does not pickle ({problem}), so it cannot leave its process"
    return TaskExecutionError(f"{message}; set max_concurrency to 1")
