"""A run's events, added up: for the live display, the summary, `horus status` and the report."""

from __future__ import annotations

import time

from horus_compile.api.figures import count_list, duration
from horus_compile.runtime.state.events import Events
from horus_compile.runtime.state.locks import is_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.runtime.state.events import Event
    from horus_compile.runtime.state.run import Run


# What becomes of a unit that runs no body, beyond being skipped. A `skip` event's reason, and the words for it.
FATES = {"restored": "restored", "left out": "left out", "held back": "held back", "waiting": "left waiting"}
LISTED_FATES = {"restored": "restored", "held": "held back", "waiting": "left waiting"}  # counts in a map's `start`
COUNTED = ("done", "skipped", "failed", "dropped", *FATES.values())


def _fate(event: Event) -> str:
    """The count that the end of a unit adds to."""
    if event["event"] == "skip":
        return FATES.get(event["reason"], "skipped")
    return "done" if event["event"] == "complete" else "dropped" if event["dropped"] else "failed"


class TaskProgress:
    """`state` is `waiting`, `running`, `ran`, `failed`, `skipped`, `blocked`, or one of the words in FATES."""

    def __init__(self, task: str) -> None:
        self.task, self.state, self.reason = task, "waiting", ""
        self.first = False  # it has never run before
        self.started = self.ended = 0.0
        self.slots: int | None = None  # of a map, once it is listed
        self.has_slots = False  # or rounds
        self.tally = dict.fromkeys(COUNTED, 0)  # of its units
        self.active: dict[str, Event] = {}  # the start of each slot that is under way

    def add(self, event: Event) -> None:
        kind, slot, tally = event["event"], event["slot"], self.tally
        self.started = self.started or event["time"]
        if kind == "start" and self.state == "waiting":
            self.state = "running"
        if slot:
            self.has_slots = True
            if kind == "start":
                self.active[slot] = event
            else:
                self.active.pop(slot, None)
                tally[_fate(event)] += 1
        elif kind == "start":
            self.reason, self.first = event.get("reason", self.reason), event.get("first", self.first)
            self.has_slots |= "reason" not in event
            if "slots" in event:
                tally |= {words: event.get(key, 0) for key, words in LISTED_FATES.items()}
                self.slots = event["slots"]
                tally["skipped"] = max(event["slots"] - event["stale"] - sum(tally[it] for it in FATES.values()), 0)
        else:
            self.ended = event["time"]
            how = {"complete": "ran", "fail": "failed"}.get(kind) or str(event["reason"])
            self.state = FATES.get(how, how)
            if kind == "fail":
                tally["failed"] += not event.get("summary")
            elif self.state in ("ran", "skipped", "restored") and not self.has_slots:
                tally[_fate(event)] += 1

    @property
    def failed(self) -> int:
        return self.tally["failed"]

    def counts(self) -> str:
        return count_list(*((count, fate) for fate, count in self.tally.items()))

    @property
    def slots_left(self) -> int:
        return 0 if self.slots is None else max(self.slots - sum(self.tally.values()), 0)

    def seconds_left(self, now: float) -> float | None:
        """How long a map will take yet, at its pace so far."""
        finished = self.tally["done"] + self.tally["failed"] + self.tally["dropped"]
        if self.slots is None or not finished:
            return None
        return self.slots_left * (now - self.started) / finished

    def progress(self, now: float) -> str:
        """`412 done, 3 skipped, 2 min 10 s left`."""
        left = self.seconds_left(now)
        return ", ".join(filter(None, [self.counts(), f"{duration(max(left, 1))} left" if left else ""]))


class Progress:
    """`outcome` is empty until the run ends, then `succeeded`, `failed` or `interrupted`."""

    def __init__(self, run: Run) -> None:
        self.run, self.events = run, Events(run.layout.folder)
        self.plan = run.plan
        self.tasks = {task: TaskProgress(task) for task in run.todo() if task != run.plan.outline.result}
        self.began = self.latest = 0.0
        self.outcome = ""

    def add(self, events: list[Event]) -> list[TaskProgress]:
        """Returns the tasks that these events end."""
        ended = []
        for event in events:
            self.began, self.latest = self.began or event["time"], max(self.latest, event["time"])
            if event["event"] == "end":
                self.outcome = event["outcome"]
            elif event["event"] in ("start", "complete", "fail", "skip"):
                name = event["task"]
                if name not in self.tasks and event["event"] != "fail":
                    continue
                task = self.tasks.get(name) or self.tasks.setdefault(name, TaskProgress(name))
                was = task.ended
                task.add(event)
                if task.ended and not was:
                    ended.append(task)
        return ended

    def update(self) -> list[TaskProgress]:
        return [task for events in self.events.news() for task in self.add(events)]

    @property
    def state(self) -> str:
        """The outcome, else `running`, or `killed` for a run that never got to say how it ended."""
        return self.outcome or ("running" if is_running(self.run.plan) else "killed")

    @property
    def seconds(self) -> float:
        return (time.time() if self.state == "running" else self.latest) - self.began if self.began else 0.0

    def counts(self) -> str:
        tasks = self.tasks.values()
        unreached = sum(task.state in ("waiting", "blocked") for task in tasks)
        return count_list(
            *((sum(task.tally[fate] for task in tasks), "ran" if fate == "done" else fate) for fate in COUNTED),
            (sum(task.slots_left for task in tasks), "left undone"),
            (unreached, f"task{'s' * (unreached != 1)} not started"),
        )
