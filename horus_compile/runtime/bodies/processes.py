"""Starting a body, and seeing it to its end along with everything that it started.

Bodies stay in the engine's process group, so a kill of the group reaches them. On Linux a job adopts their orphans, so
one system call tells whether a body left any process behind.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from _signal import signal as set_handler  # type: ignore[import-not-found]  # `signal.signal` raises inside each time
from functools import cache

from ..disk.failure import Failure
from .process_table import children, has_children, open_for_writing
from .stopping import SIDE_VARIABLE as SIDE_VARIABLE
from .stopping import end_processes as end_processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping

    # Starts a command line with its variables, in a folder, with its output going to a descriptor.
    Start = Callable[[list[str], Mapping[str, str], str, int], "Child"]

DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and bodies would inherit that
PATIENCE = 5.0  # seconds for which a unit waits for any process that its body left behind
TICK = 0.25  # seconds between burials of orphans
PR_SET_CHILD_SUBREAPER = 36
RSS_PER_MB = 1 << (20 if sys.platform == "darwin" else 10)

HELPERS: set[int] = set()  # children of this job that belong to no body, such as hosts. Their owners wait for them
_spared: set[int] = set()  # what earlier bodies left running


class Exit:
    """How a process ended. A negative `status` is a signal."""

    def __init__(self, status: int, cpu_seconds: float | None = None, max_rss: int = 0) -> None:
        """`max_rss` is as `wait4` gives it."""
        self.status, self.cpu_seconds, self.peak_memory_mb = status, cpu_seconds, max_rss / RSS_PER_MB
        self.timeout: float | None = None

    @property
    def failed(self) -> bool:
        return bool(self.status or self.timeout)

    def __str__(self) -> str:
        if self.timeout:
            return f"timed out after {self.timeout:g}s"
        if self.status < 0:
            return f"killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        if self.status == 128 + signal.SIGPIPE:
            return "exit status 141 (a broken pipe: a command still wrote after its reader, such as `head`, had ended)"
        return f"exit status {self.status}"


class Child:
    """A running body. One that a helper has forked overrides `wait`."""

    def __init__(self, pid: int) -> None:
        self.pid = pid

    def wait(self) -> Exit:
        _, status, usage = os.wait4(self.pid, 0)
        return Exit(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)

    def leftovers(self) -> set[int]:
        """The processes that it has left behind and that are no orphans, since a reused worker lives on."""
        return set()


def spawn(arguments: list[str], environment: Mapping[str, str], folder: str, log: int) -> Child:
    actions = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, log, 1),
        (os.POSIX_SPAWN_DUP2, log, 2),
    ]
    os.chdir(folder)
    try:
        pid = os.posix_spawnp(arguments[0], arguments, environment, file_actions=actions, setsigdef=DEFAULT_SIGNALS)
    except FileNotFoundError:
        raise Failure(f"the program `{arguments[0]}` is not installed, or not on PATH") from None
    return Child(pid)


def run_body(
    arguments: list[str], environment: Mapping[str, str], folder: str, log: int, timeout: float | None
) -> Exit:
    """Run a program whose leftovers are none of our business: a builder, a container's client."""
    return Family(timeout).see_out(lambda: spawn(arguments, environment, folder, log))


class Family:
    """One body and all that descends from it. Make it before the body starts."""

    def __init__(self, timeout: float | None) -> None:
        self.timeout, self.expired, self.deadline = timeout, False, float("inf")
        self.others = children() if has_children() else set()
        self.child: Child | None = None

    def see_out(
        self, start: Callable[[], Child], outputs: Collection[str] | None = None, say: Callable[[str], None] = print
    ) -> Exit:
        """With `outputs`, what the body leaves behind is awaited after a success, and ended after a failure."""
        _adopt_orphans(os.getpid())
        try:
            self.child = start()
            self.deadline = time.monotonic() + (self.timeout or self.deadline)
            set_handler(signal.SIGALRM, self._tick)
            signal.setitimer(signal.ITIMER_REAL, min(self.timeout or TICK, TICK), TICK)
            try:
                ending = self.child.wait()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            child, self.child = self.child, None
            if outputs is not None and has_children():
                self._settle(lambda: child.leftovers() | self._roots(), ending, outputs, say)
        except KeyboardInterrupt:
            end_processes(self._roots(), bystander=True, more=self._roots)
            raise
        ending.timeout = self.timeout if self.expired else None
        return ending

    def _roots(self) -> set[int]:
        """The body and its living orphans. Dead ones are buried, since a body may be waiting for a daemon to vanish."""
        body = {self.child.pid} if self.child else set()
        orphans = children() - self.others - HELPERS - body
        dead = set(filter(_bury, orphans | _spared))
        _spared.difference_update(dead)
        self.others -= dead
        return body | (orphans - dead)

    def _tick(self, *_: object) -> None:
        if self.expired:
            return
        self.expired = time.monotonic() >= self.deadline
        roots = self._roots()
        if self.expired:
            end_processes(roots, more=self._roots)

    def _settle(
        self, living: Callable[[], set[int]], ending: Exit, outputs: Collection[str], say: Callable[[str], None]
    ) -> None:
        if not ending.failed and not self.expired:
            roots = await_leftovers(living, outputs, say, self.deadline)
            self.expired = bool(roots) and time.monotonic() >= self.deadline
            if not self.expired:
                _spared.update(roots)
                return
        if roots := living():
            end_processes(roots, more=living)
            living()  # which buries them


def await_leftovers(
    living: Callable[[], set[int]], outputs: Collection[str], say: Callable[[str], None], deadline: float = float("inf")
) -> set[int]:
    """Waits a while for any of the processes, and then for those that can write to an output. Returns the rest."""
    since, told = time.monotonic(), False
    while (roots := living()) and time.monotonic() < deadline:
        if (waited := time.monotonic() - since) > PATIENCE:
            if not (writer := open_for_writing(roots, outputs)):
                break
            if not told:
                say(f"its body has ended, and it waits for {writer}")
            told = True
        time.sleep(min(0.001 + waited / 10, TICK))
    return roots


def _bury(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return True


@cache
def _adopt_orphans(_pid: int) -> None:
    """Once in each process: a fork does not inherit it."""
    if sys.platform != "linux":
        return
    try:
        # What `ctypes` is built on, which takes a third of the time to import.
        from _ctypes import call_function, dlopen, dlsym

        call_function(dlsym(dlopen(""), "prctl"), (PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
    except (ImportError, OSError):  # a Python built without libffi, or linked statically
        pass
