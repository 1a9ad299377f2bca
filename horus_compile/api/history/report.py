"""The last run as one HTML page that needs no other file."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from horus_compile.api.authoring.graph import plan_picture
from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import unit_noun
from horus_compile.api.figures import duration
from horus_compile.api.history.last_plan import last_plan
from horus_compile.api.history.progress import Progress
from horus_compile.backends.engine_file import is_sealed, seal
from horus_compile.backends.graph_layout import LINE, lay_out
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.state.queue import Queue
from horus_compile.runtime.state.records import Records
from horus_compile.runtime.state.run import Run
from horus_compile.shipped import shipped

if TYPE_CHECKING:
    from collections.abc import Collection

    from horus_compile.api.documents.document import PathLike
    from horus_compile.runtime.state.events import Event
    from horus_compile.runtime.state.plan import Plan

    Unit = dict[str, Any]

COLUMNS = ("task", "slot", "item", "state", "reason", "start", "end", "seconds", "error", "log")
ALL_LOGS, LONGEST_LOG, SHORTEST_LOG = 8 << 20, 64 << 10, 400  # bytes of the ends of failures' logs
SKIPS = {
    "skipped": {"state": "skipped", "reason": "its inputs came out the same"},
    "blocked": {"state": "not run", "reason": "a task before it failed"},
    "left out": {"state": "left out", "reason": "a condition leaves it out"},
}
COMPLETE = {"state": "skipped", "reason": "complete"}
UNREACHED = {"state": "not run", "reason": "the run did not get this far"}
CLOSING = b"-->\n"  # of the comment that holds the seal


def write_report(document: Document | PathLike, output: PathLike = "horus-report.html", force: bool = False) -> None:
    """`force` overwrites a file that is not a report as we wrote it."""
    plan = last_plan(Document.of(document))
    run = Run.latest(plan)
    if run is None:
        raise Refusal(f"{plan.document} has not run yet, so there is nothing to report")
    if os.path.exists(output) and not os.path.isfile(output):
        raise Refusal(f"`{output}` is not a plain file; name the file to write")
    present = files.read(os.fspath(output))
    if present and not force and not is_sealed(present.replace(b"\r\n", b"\n").removesuffix(CLOSING)):
        raise Refusal(f"`{output}` exists, and is not a report as it was written; name another with -o, or add --force")
    page = _page(plan, run).encode(errors="backslashreplace")
    files.replace(os.path.abspath(output), seal(page + b"<!--") + CLOSING)


def _page(plan: Plan, run: Run) -> str:
    import jinja2

    progress = Progress(run)
    handled: dict[str, dict[str, Unit]] = {task: {} for task in progress.plan.own_tasks}
    notices = []
    for events in progress.events.news():
        progress.add(events)
        _note(handled, progress, events)
        notices += [event["message"] for event in events if event["event"] == "notice"]
    units = _all_units(plan, progress, handled)
    _attach_logs(plan, units)
    by_task: dict[str, list[Unit]] = {}
    for unit in units:
        by_task.setdefault(unit["task"], []).append(unit)
    slots = {task: sum(bool(unit["slot"]) for unit in its) for task, its in by_task.items() if its[0]["slot"]}
    slots |= {task.task: task.slots for task in progress.tasks.values() if task.slots is not None}
    picture = plan_picture(progress.plan, slots)
    data = {
        "began": progress.began,
        "seconds": progress.seconds,
        "loops": [task for task in progress.plan.own_tasks if unit_noun(progress.plan, task) == "round"],
        "columns": COLUMNS,
        "units": [[unit.get(column) for column in COLUMNS] for unit in units],
    }
    loader = jinja2.FileSystemLoader(shipped("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html.jinja").render(
        name=plan.outline.name,
        document=plan.document,
        run=run,
        state=progress.state,
        took=duration(progress.seconds),
        notices=notices,
        graph=lay_out(picture),
        line_height=LINE,
        states={(task,): _task_state(progress, task, by_task.get(task, [])) for task in progress.plan.own_tasks},
        # No `<` is left, so nothing in the data can end its script element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _task_state(progress: Progress, task: str, units: list[Unit]) -> str:
    states = {unit["state"] for unit in units}
    if task in progress.tasks and progress.tasks[task].state in ("ran", "failed"):
        return progress.tasks[task].state
    return next((state for state in ("failed", "running", "interrupted", "not run", "skipped") if state in states), "")


def _note(handled: dict[str, dict[str, Unit]], progress: Progress, events: list[Event]) -> None:
    """Add what these events tell to the units that the run handled, by task and slot."""
    for event in events:
        kind, task, slot = event["event"], event["task"], event["slot"]
        of_a_whole_map = task in progress.tasks and progress.tasks[task].has_slots and not slot
        known = task in handled or task in progress.tasks
        if not known or kind == "notice" or event.get("summary") or (of_a_whole_map and kind != "fail"):
            continue
        unit = handled.setdefault(task, {}).setdefault(slot, {"task": task, "slot": slot})
        time = round(event["time"] - progress.began, 4)
        if kind == "start":
            unit |= {"state": "running", "item": event.get("item"), "reason": event.get("reason"), "start": time}
        elif kind == "skip":
            unit |= SKIPS.get(event["reason"]) or {"state": "skipped", "reason": event["reason"]}
        elif kind in ("complete", "fail"):
            state = "ran" if kind == "complete" else "dropped" if event.get("dropped") else "failed"
            unit |= {"state": state, "end": time} | {key: event.get(key) for key in ("seconds", "error", "log")}


def _all_units(plan: Plan, progress: Progress, handled: dict[str, dict[str, Unit]]) -> list[Unit]:
    """With those that the run had no need to handle, from their records."""
    if progress.state != "running":
        for unit in (unit for units in handled.values() for unit in units.values() if unit["state"] == "running"):
            unit["state"] = "interrupted"
    visited = set(plan.needed([goal for goal in progress.run.choices.goals if goal in plan.outline.tasks]))
    for task in filter(visited.__contains__, progress.plan.own_tasks):
        units, seen = handled[task], progress.tasks.get(task)
        if progress.run.outcome(task) == "left out":
            units[""] = {"task": task, "slot": ""} | SKIPS["left out"]
        elif seen is None or seen.has_slots or (seen.state == "skipped" and not units):
            for slot, item, stale in _untouched(progress, task, units):
                units[slot] = {"task": task, "slot": slot, "item": item} | (UNREACHED if stale else COMPLETE)
        elif not units:
            units[""] = {"task": task, "slot": ""} | UNREACHED
    return [unit for units in handled.values() for _, unit in sorted(units.items())]


def _untouched(progress: Progress, task: str, handled: Collection[str]) -> list[tuple[str, str | None, bool]]:
    """Each unit's slot and item, and whether it was to run. A run that stopped early has kept its queue."""
    run = progress.run
    records = Records(run.plan.layout.units(task)).load()
    if (listing := Queue(run, run.plan.task(task)).listing()) and listing["slots"]:
        stale, keys = set(listing["stale"]), dict(listing["slots"])
    else:
        stale, keys = set(), {slot: slot for slot, record in records.items() if record["state"] == "complete"}
        if run.choices.limit is not None and (index := files.read(run.plan.layout.slot_index(task))):
            keys = dict(json.loads(index))
    return [
        (slot, records.get(slot, {}).get("label", key), slot in stale)
        for slot, key in keys.items()
        if slot not in handled
    ]


def _attach_logs(plan: Plan, units: list[Unit]) -> None:
    """In place of each log's path, its end. The more failures, the shorter."""
    logged = [unit for unit in units if unit.get("log")]
    length = max(SHORTEST_LOG, min(LONGEST_LOG, ALL_LOGS // max(len(logged), 1)))
    for unit in logged:
        try:
            start, text = files.read_end(plan.path(unit["log"]), length)
            unit["log"] = f"[the first {start:,} bytes are only in {unit['log']}]\n{text}" if start else text
        except FileNotFoundError:
            unit["log"] = "[its log has been removed]"
