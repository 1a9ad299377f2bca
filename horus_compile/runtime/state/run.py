"""One run as its jobs see it: its choices, and what they tell each other and the user."""

from __future__ import annotations

import json
import os
import sys

from ..disk import files
from ..disk.failure import Refusal, printable
from .choices import Choices
from .events import Events
from .layout import RunLayout
from .secrets import masked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from .plan import Plan

    Outcome = Literal[
        "ran", "skipped", "failed", "blocked", "left out", "partial"
    ]  # the last, of a map with rows undone
    Flag = Literal[
        "troubled",  # a unit failed
        "halted",  # lanes take no more slots
        "over",  # no job does anything more
        "bulky",  # most slots of a large map were stale
    ]

THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "GOTO_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)  # fmt: skip


class Run:
    def __init__(self, plan: Plan, run_id: str, folder: str = "") -> None:
        self.plan, self.id = plan, run_id
        self.layout = RunLayout(folder or f"{plan.layout.runs}/{run_id}")
        settings = files.read(self.layout.settings) if run_id else None
        if settings is None:
            raise Refusal("this job belongs to no run; start the plan with its engine")
        self.events = Events(self.layout.folder)
        self.engine: int | None = None  # its process, for the leader that started it
        self.written: set[str] = set()  # the outputs of this job, if it is on a cluster
        self._take(json.loads(settings))

    def _take(self, stored: dict[str, Any]) -> None:
        self._stored = stored
        self.choices = Choices(**stored["choices"])
        self.keep_going: bool = stored["keep_going"]
        self.pools: dict[str, int] = stored["pools"]
        self.caller: dict[str, str | None] = stored["caller"]  # variables that an engine overwrites
        self.claims: dict[str, Any] = stored.get(
            "claims", {}
        )  # what the leader found out about whose records are whose
        self.retries: int = stored.get("retries", 0)  # for the tasks that declare none

    def amend(self, **settings: object) -> None:
        """Add what only the engine's flags tell, before any job starts."""
        self._take(self._stored | settings)
        files.replace(self.layout.settings, json.dumps(self._stored).encode())

    @classmethod
    def current(cls, plan: Plan) -> Run:
        return cls(plan, os.environ.get("HORUS_RUN", ""))

    @classmethod
    def aside(cls, plan: Plan, choices: Choices, folder: str) -> Run:
        """For trying a body outside any run. What a run would note goes into `folder`, which the caller removes."""
        caller = {name: os.environ.get(name) for name in THREAD_VARIABLES}
        settings = {"choices": vars(choices), "keep_going": False, "pools": {}, "caller": caller}
        files.replace(RunLayout(folder).settings, json.dumps(settings).encode())
        return cls(plan, f"aside-{os.urandom(3).hex()}", folder)

    @classmethod
    def latest(cls, plan: Plan) -> Run | None:
        run_id = (files.read(plan.layout.latest_run) or b"").decode(errors="replace")
        try:
            return cls(plan, run_id)
        except (Refusal, ValueError):
            return None

    def todo(self) -> list[str]:
        return json.loads(files.read(self.layout.todo) or b"[]")  # type: ignore[no-any-return]

    def say(self, message: str) -> None:
        message = masked(self.plan, message)
        self.events.emit("notice", message=message)
        tell(message)

    def announce(self, task_id: str, what: str) -> None:
        """Say that a task starts, unless a live display shows it."""
        if not self.choices.live:
            tell(printable(f"running {task_id} ({what})"))

    def mark(self, task_id: str, outcome: Outcome) -> None:
        files.replace(self.layout.outcome(task_id), outcome.encode())

    def outcome(self, task_id: str) -> Outcome | None:
        """None for a task that had no job in this run, or has not ended."""
        return (files.read(self.layout.outcome(task_id)) or b"").decode() or None  # type: ignore[return-value]

    def flag(self, name: Flag) -> None:
        os.close(files.append_to(self.layout.flag(name)))

    def close(self) -> None:
        """Stop its jobs from taking more work."""
        self.flag("halted")
        self.flag("over")

    def flagged(self, name: Flag) -> bool:
        return os.access(self.layout.flag(name), os.F_OK)


def tell(message: str) -> None:
    """Print a message in one write, so that parallel jobs do not interleave."""
    try:
        sys.stderr.write(f"horus: {message}\n")
        sys.stderr.flush()
    except OSError:
        pass  # the job of a killed engine has nobody to tell, and still has work to record
