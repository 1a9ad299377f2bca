"""Runs a map's items in forked children. The parent sends the events and stores the outputs."""

from __future__ import annotations

import multiprocessing
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from multiprocessing.connection import Connection, wait

from horus_compile.runtime.forks.lifetime import inherited_randomness, reseed
from horus_compile.typed import pickling
from horus_compile.typed.errors import TaskExecutionError, TaskTimeoutError, as_failure, error_text
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.running.deadlines import Deadline, limited, raise_if_late
from horus_compile.typed.running.store import Attempt, Stage

PATIENCE = 1.0  # seconds between looks at children that are silent, since a grandchild may hold a dead one's pipe


class Child:
    def __init__(self, node: TaskNode, call: Stage, siblings: list[Child]) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        ours = [self.pipe, *(sibling.pipe for sibling in siblings)]
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=(node, call, theirs, ours))
        self.process.start()
        theirs.close()
        self.attempt: Attempt | None = None

    def answer(self) -> Attempt:
        """The child's attempt, with its output or its error."""
        attempt, self.attempt = self.attempt, None
        assert attempt
        try:
            data = self.pipe.recv_bytes() if self.pipe.poll() else b""
        except (EOFError, OSError):
            data = b""
        if not data:
            self.process.join()
            code = self.process.exitcode or 0
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            attempt.error = TaskExecutionError(f"the process of {attempt.name} {how}")
            return attempt
        try:
            attempt.output, attempt.error, attempt.facts = pickle.loads(data)
        except Exception as problem:
            attempt.error = _not_portable(attempt, problem)
        return attempt

    def stop(self) -> None:
        self.pipe.close()
        self.process.join(0 if self.attempt else PATIENCE)
        self.process.kill()
        self.process.join()


def in_children(
    attempts: Iterator[Attempt], start: Stage, call: Stage, deadline: Deadline | None, at_once: int
) -> Iterator[Attempt]:
    """Yields each attempt as it ends. The next is taken only when a child is free for it."""
    children: list[Child] = []
    try:
        while True:
            busy = [child for child in children if child.attempt]
            if len(busy) < at_once and (attempt := next(attempts, None)):
                try:
                    start(attempt)
                    child = next((each for each in children if not each.attempt and each.process.is_alive()), None)
                    if child is None:
                        children.append(child := Child(attempt.node, call, children))
                    child.pipe.send(attempt.key)
                    child.attempt = attempt
                except Exception as error:
                    attempt.error = error
                    yield attempt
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
                child.attempt.error = late
                yield child.attempt
        raise
    finally:
        for child in children:
            child.stop()


def _serve(node: TaskNode, call: Stage, pipe: Connection, parents: list[Connection]) -> None:
    for end in parents:  # so that the pipe reads as closed when the parent dies
        end.close()
    # Each item's numbers follow from the parent's and its key, so a seeded program repeats itself in whichever child.
    inherited = inherited_randomness()
    try:
        while True:
            attempt = Attempt(node, pipe.recv())
            if inherited:
                reseed(int.from_bytes(sha256(inherited + ascii(attempt.name).encode()).digest()[:8]))
            answer = _perform(attempt, call)
            sys.stdout.flush()
            pipe.send_bytes(answer)
    except (EOFError, OSError, KeyboardInterrupt):
        return


def _perform(attempt: Attempt, call: Stage) -> bytes:
    try:
        attempt.build()
        call(attempt)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return pickling.dumps((None, _portable(as_failure(error)), None))
    try:
        return pickling.dumps((attempt.output, None, attempt.facts), faithful=True)
    except Exception as problem:
        return pickling.dumps((None, _not_portable(attempt, problem), None))


def _portable(error: BaseException) -> BaseException:
    with suppress(Exception):
        if str(pickle.loads(pickling.dumps(error))) == str(error):
            return error
    return TaskExecutionError(f"{type(error).__name__}: {error_text(error)}")


def _not_portable(attempt: Attempt, problem: Exception) -> Exception:
    message = f"the output of {attempt.name} does not pickle ({problem}), so it cannot leave its process"
    return TaskExecutionError(f"{message}; set max_concurrency to 1")
