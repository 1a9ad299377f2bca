"""Starting a body, and ending it along with everything that it started.

Bodies stay in the engine's process group, so a kill of the group reaches them. A tree is found by ancestry, and,
where there is a /proc, also by the side folder in its environment, which even a daemon keeps.
"""

from __future__ import annotations

import os
import signal
import time

from ..disk import files
from ..disk.failure import Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SIDE_VARIABLE = "HORUS_SIDE_ARTIFACTS_DIR"
GRACE = 2.0  # seconds between SIGTERM and SIGKILL
DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and bodies would inherit that


class Exit:
    """How a process ended. A negative `status` is a signal."""

    def __init__(self, status: int, timeout: float | None = None) -> None:
        self.status, self.timeout = status, timeout
        self.failed = bool(status or timeout)

    def __str__(self) -> str:
        if self.timeout:
            return f"timed out after {self.timeout:g}s"
        if self.status < 0:
            return f"killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exit status {self.status}"


def run_body(
    arguments: list[str], environment: Mapping[str, str], folder: str, log: int, timeout: float | None
) -> Exit:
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
    expired = []
    if timeout:

        def expire(*_: object) -> None:
            expired.append(True)
            end_processes(os.getpid(), environment[SIDE_VARIABLE])

        signal.signal(signal.SIGALRM, expire)
        signal.setitimer(signal.ITIMER_REAL, timeout)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if timeout:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return Exit(status, timeout if expired else None)


def interrupt_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def end_processes(root: int | None = None, marker: str = "") -> None:
    """End the tree of `root`, but for ourselves, and all whose side folder holds `marker`: politely, then by force."""
    held = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    started = time.monotonic()
    doomed: set[int] = set()
    while (waited := time.monotonic() - started) < GRACE + 5:
        asked, doomed = doomed, _find({root, *doomed}, marker)
        if not doomed:
            break
        # Parents first, or a shell would go on to its next command when its child dies.
        for pid in sorted(doomed if waited > GRACE else doomed - asked):
            try:
                os.kill(pid, signal.SIGKILL if waited > GRACE else signal.SIGTERM)
            except (ProcessLookupError, PermissionError):
                continue
        time.sleep(0.02)
    signal.pthread_sigmask(signal.SIG_SETMASK, held)


def _find(roots: set[int | None], marker: str) -> set[int]:
    parents = _parents()
    found = {pid for pid in parents if pid in roots or (marker and _marked(pid, marker))}
    while grown := {pid for pid, above in parents.items() if above in found} - found:
        found |= grown
    return found - {os.getpid()}


def _parents() -> dict[int, int]:
    """Each living process and its parent."""
    if not os.path.exists("/proc/self/stat"):
        from subprocess import PIPE, Popen

        with Popen(["ps", "-A", "-o", "pid=,ppid=,stat="], stdout=PIPE) as ps:
            rows = [line.split() for line in ps.communicate()[0].splitlines()]
        return {int(pid): int(above) for pid, above, state in rows if state[:1] != b"Z" and int(pid) != ps.pid}
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        fields = _peek(f"/proc/{name}/stat").rpartition(b")")[2].split()
        if fields and fields[0] != b"Z":
            parents[int(name)] = int(fields[1])
    return parents


def _marked(pid: int, marker: str) -> bool:
    side = _peek(f"/proc/{pid}/environ").partition(SIDE_VARIABLE.encode() + b"=")[2].partition(b"\0")[0]
    return os.fsencode(marker) in side


def _peek(path: str) -> bytes:
    try:
        return files.read(path) or b""
    except OSError:  # gone, or another user's
        return b""
