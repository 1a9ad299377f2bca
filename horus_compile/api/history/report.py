"""The last run as one HTML page that needs no other file."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from horus_compile.api.authoring.graph import plan_picture
from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import unit_noun
from horus_compile.api.figures import count_list, counted, duration
from horus_compile.api.history.command_text import CommandText
from horus_compile.api.history.last_plan import last_plan
from horus_compile.api.history.logs import unreadable
from horus_compile.api.history.run_units import RunUnits
from horus_compile.api.history.task_rows import UNTOLD
from horus_compile.api.history.units import TaskUnits, masked_data
from horus_compile.api.history.units import Unit as OneUnit
from horus_compile.api.history.usage import USAGE
from horus_compile.backends.engine_file import is_sealed, seal
from horus_compile.backends.graph_layout import LINE, lay_out
from horus_compile.ir.drawing import Group, Node
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.state.run import Run
from horus_compile.runtime.state.secrets import masked
from horus_compile.shipped import shipped

if TYPE_CHECKING:
    from collections.abc import Hashable

    from horus_compile.api.documents.document import PathLike
    from horus_compile.api.history.run_units import Unit
    from horus_compile.runtime.state.plan import Plan

FIELDS = ("task", "slot", "item", "state", "reason", "start", "end", *USAGE, "error", "log", "cells", "words", "stale")
ALL_LOGS, LONGEST_LOG, SHORTEST_LOG = 8 << 20, 64 << 10, 400  # bytes of the ends of failures' logs
LONGEST_WORD = 4000  # characters of a cell, or of one value in a command
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\))")
CLOSING = b"-->\n"  # of the comment that holds the seal


def write_report(document: Document | PathLike, output: PathLike = "horus-report.html", force: bool = False) -> None:
    """`force` overwrites a file that is not a report as we wrote it."""
    page = report_page(document)
    if os.path.exists(output) and not os.path.isfile(output):
        raise Refusal(f"`{output}` is not a plain file; name the file to write")
    present = files.read(os.fspath(output))
    if present and not force and not is_sealed(present.replace(b"\r\n", b"\n").removesuffix(CLOSING)):
        raise Refusal(f"`{output}` exists, and is not a report as it was written; name another with -o, or add --force")
    files.replace(os.path.abspath(output), page)


def report_page(document: Document | PathLike) -> bytes:
    """The page that `write_report` writes."""
    plan = last_plan(Document.of(document))
    run = Run.latest(plan)
    if run is None:
        raise Refusal(f"{plan.document} has not run yet, so there is nothing to report")
    return seal(_page(RunUnits(run)).encode(errors="backslashreplace") + b"<!--") + CLOSING


def _page(ran: RunUnits) -> str:
    import jinja2

    plan, progress, units = ran.plan, ran.progress, list(ran)
    _attach_logs(plan, units)
    slots = dict(Counter(unit["task"] for unit in units if unit["slot"]))
    slots |= {task.task: task.slots for task in progress.tasks.values() if task.slots is not None}
    dropped = sum(unit["state"] == "dropped" for unit in units)
    data = {
        "began": progress.began,
        "seconds": progress.seconds,
        "loops": [task for task in plan.own_tasks if unit_noun(plan, task) == "round"],
        "tasks": {task: _describe(present, ran.tasks[task]) for task, present in ran.present.items()},
        "columns": FIELDS,
        "units": [[unit.get(field) for field in FIELDS] for unit in units],
    }
    picture = plan_picture(plan, slots)
    picture.members = _with_troubles(picture.members, ran)
    loader = jinja2.FileSystemLoader(shipped("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.get_template("report.html.jinja").render(
        name=plan.outline.name,
        document=plan.document,
        run=ran.run,
        state=progress.state,
        dropped=dropped and counted(dropped, "item"),
        took=duration(progress.seconds),
        notices=ran.notices,
        graph=lay_out(picture),
        line_height=LINE,
        states={(task,): ran.state_of(task) for task in plan.own_tasks},
        # No `<` is left, so nothing in the data can end its script element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _describe(present: TaskUnits, units: dict[str, Unit]) -> dict[str, Any]:
    """Gives each unit its cells and its part of the command. Returns what they share."""
    plan, shared = present.plan, dict[str, Any]()
    shared["columns"] = columns = list(present.rows.columns) if present.rows else []

    def told(text: str) -> str:
        """The page is passed on, and so must not say where the project lies."""
        text = masked(plan, text.replace(f"{plan.root}/", ""))
        return text if len(text) <= LONGEST_WORD else f"{text[:LONGEST_WORD]} [...]"

    has_slots = bool(unit_noun(plan, present.task.id))
    for slot, unit in units.items():
        if bool(slot) == has_slots:
            one = OneUnit(present, slot)
            cells = one.cells()
            unit["cells"] = [told(cells[name]) if name in cells else None for name in columns] if cells else None
            with suppress(*UNTOLD):
                shared["command"], words = CommandText(one).pieces()
                unit["words"] = list(map(told, words))
    return shared | {"command": masked_data(plan, shared.get("command"))}


def _with_troubles(members: list[Node | Group], ran: RunUnits) -> list[Node | Group]:
    """Each map with a line for its slots that went wrong, so that colour is not the only sign."""

    def marked(member: Node | Group) -> Node | Group:
        if isinstance(member, Group):
            return replace(member, members=_with_troubles(member.members, ran))
        states = Counter(unit["state"] for slot, unit in by_key.get(member.key, {}).items() if slot)
        troubles = count_list(*((states[state], state) for state in ("failed", "dropped", "held back")))
        return replace(member, lines=(*member.lines, troubles)) if troubles else member

    by_key: dict[Hashable, dict[str, Unit]] = {(task,): units for task, units in ran.tasks.items()}
    return list(map(marked, members))


def _attach_logs(plan: Plan, units: list[Unit]) -> None:
    """In place of each log's path, its end. The more failures, the shorter."""
    logged = [unit for unit in units if unit.get("log")]
    length = max(SHORTEST_LOG, min(LONGEST_LOG, ALL_LOGS // max(len(logged), 1)))
    for unit in logged:
        try:
            start, text = files.read_end(plan.path(unit["log"]), length)
            unit["log"] = f"[the first {start:,} bytes are only in {unit['log']}]\n" * bool(start) + _as_seen(text)
        except FileNotFoundError:
            unit["log"] = "[its log has been removed]"
        except OSError as error:
            unit["log"] = f"[{unreadable(error)}]"


def _as_seen(log: str) -> str:
    """Without colours, and of each line that was drawn again and again, as a progress bar is, only the last state."""
    lines = ESCAPES.sub("", log).split("\n")
    return "\n".join(next(filter(str.strip, reversed(line.split("\r"))), "") for line in lines)
