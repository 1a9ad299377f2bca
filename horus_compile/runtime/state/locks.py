"""The locks that keep two runs, or a run and the leftovers of a killed one, apart.

The kernel drops them with their holder, so nothing ever needs unlocking by hand. `run` is held by whoever leads a run,
`jobs` is shared by its jobs, and `bodies` also by all that those start.

They are POSIX record locks, which GPFS shares between nodes as it does not share `flock`, of the kind that belongs to
an open file and not to a process. Lustre may keep even those to one node, so a leader also keeps up a heartbeat.
"""

from __future__ import annotations

import fcntl
import os
import sys
import time
from contextlib import suppress

from ..disk import files
from ..disk.failure import Refusal, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan import Plan

GRACE = 1.0  # seconds that the processes of a run just killed get to vanish
BEAT = 3.0  # seconds between heartbeats
SILENCE = 75.0  # seconds without one after which a leader is dead; a node may cache what it saw for a minute
FLOCK = {fcntl.F_WRLCK: fcntl.LOCK_EX, fcntl.F_RDLCK: fcntl.LOCK_SH, fcntl.F_UNLCK: fcntl.LOCK_UN}


def _lock(descriptor: int, kind: int, wait: bool = False) -> bool:
    try:
        if sys.platform == "linux":
            whole_file = kind.to_bytes(2, sys.byteorder) + bytes(62)  # a `struct flock`, which starts with its type
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, whole_file)
        else:
            fcntl.flock(descriptor, FLOCK[kind] | (0 if wait else fcntl.LOCK_NB))
    except (BlockingIOError, PermissionError):
        return False
    return True


class Lock:
    def __init__(self, plan: Plan, name: str) -> None:
        self.path = plan.layout.lock(name)
        self.descriptor = files.create(self.path, os.O_RDWR)
        self.heartbeat: Heartbeat | None = None

    def take(self, patience: float = 0.0) -> bool:
        deadline = time.monotonic() + patience
        try:
            while not _lock(self.descriptor, fcntl.F_WRLCK, wait=patience == float("inf")):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.02)
        except OSError as error:
            raise Refusal(f"cannot lock {self.path}: {error.strerror}; its file system must support locks") from None
        return True

    def share(self) -> Lock:
        _lock(self.descriptor, fcntl.F_RDLCK, wait=True)
        return self

    def release(self) -> None:
        if self.heartbeat:
            self.heartbeat.stop()
        # Unlocking by name also frees the copies in daemons that a body started on purpose.
        _lock(self.descriptor, fcntl.F_UNLCK)
        os.close(self.descriptor)


class Heartbeat:
    """A file that names the leader's machine, and that the leader keeps touching."""

    def __init__(self, lock: str) -> None:
        self.path, self.lock, self.beating = f"{lock}.heartbeat", lock, False

    def elsewhere(self, now: float) -> tuple[str, float] | None:
        """The other machine that it names and its last beat, if that is recent."""
        try:
            with open(self.path, "rb") as file:  # opening makes a network disk look afresh
                beat, host = os.fstat(file.fileno()).st_mtime, os.fsdecode(file.read())
        except FileNotFoundError:
            return None
        return (host, beat) if host not in (files.HOST, "") and now - beat < SILENCE else None

    def outlast(self) -> str | None:
        """Wait until another machine's run shows that it is dead, or else return that machine's name."""
        first = None
        while os.path.exists(self.path):
            os.utime(self.lock)  # for the disk's clock, which need not be ours
            if not (seen := self.elsewhere(os.stat(self.lock).st_mtime)):
                files.remove(self.path)
            elif first is None:
                first = seen
                print(printable(f"horus: waiting to see whether the run on {seen[0]} is alive"), file=sys.stderr)
            elif seen != first:
                return seen[0]
            else:
                time.sleep(0.25)
        return None

    def start(self) -> bool:
        """False if another machine was quicker."""
        import _thread
        import signal

        try:
            descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        except OSError as error:  # a full disk must not stop `horus clean`
            return not isinstance(error, FileExistsError)
        with suppress(OSError):
            os.write(descriptor, os.fsencode(files.HOST))
            os.close(descriptor)
        self.beating = True
        # A thread that took a signal would leave the main one waiting.
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        _thread.start_new_thread(self._beat, ())
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        return True

    def _beat(self) -> None:
        while self.beating:
            with suppress(OSError):
                os.utime(self.path)
            time.sleep(BEAT)

    def stop(self) -> None:
        if self.beating:
            self.beating = False
            files.remove(self.path)


def lead(plan: Plan) -> Lock:
    """Become the only one who changes this workflow's state."""
    lock = Lock(plan, "run")
    lock.heartbeat = heartbeat = Heartbeat(lock.path)
    host = None
    try:
        if lock.take(GRACE) and not (host := heartbeat.outlast()) and heartbeat.start():
            return lock
        where = printable(f" on {host}") if host else ""
        raise Refusal(f"another run of {plan.document} is in progress{where}; wait for it to end, or stop it")
    except BaseException:
        os.close(lock.descriptor)
        raise


def is_running(plan: Plan) -> bool:
    try:
        descriptor = os.open(path := plan.layout.lock("run"), os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _lock(descriptor, fcntl.F_RDLCK) or Heartbeat(path).elsewhere(time.time()) is not None
    finally:
        os.close(descriptor)
