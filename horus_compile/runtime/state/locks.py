"""The locks that keep two runs, or a run and the leftovers of a killed one, apart.

They are flocks, which the kernel drops with their holder, so nothing ever needs unlocking by hand.
`run` is held by whoever leads a run, `jobs` is shared by its jobs, and `bodies` also by all that those start.
"""

from __future__ import annotations

import fcntl
import os
import time

from ..disk import files
from ..disk.failure import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .plan import Plan

GRACE = 1.0  # seconds that the processes of a run just killed get to vanish


class Lock:
    def __init__(self, plan: Plan, name: str) -> None:
        self.path = plan.layout.lock(name)
        self.descriptor = files.create(self.path, os.O_RDWR)

    def take(self, patience: float = 0.0) -> bool:
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.02)
            except OSError as error:
                raise Refusal(
                    f"cannot lock {self.path}: {error.strerror}; its file system must support flock"
                ) from None
            else:
                return True

    def share(self) -> Lock:
        fcntl.flock(self.descriptor, fcntl.LOCK_SH)
        return self

    def release(self) -> None:
        # Unlocking by name also frees the copies in daemons that a body started on purpose.
        fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        os.close(self.descriptor)


def lead(plan: Plan) -> Lock:
    """Become the only one who changes this workflow's state."""
    lock = Lock(plan, "run")
    if not lock.take(GRACE):
        os.close(lock.descriptor)
        raise Refusal(f"another run of {plan.document} is in progress; wait for it to end, or stop it")
    return lock


def is_running(plan: Plan) -> bool:
    try:
        descriptor = os.open(plan.layout.lock("run"), os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
