"""What an engine's dry run and summary cannot know: the tasks' own work and outputs."""

from __future__ import annotations

import json
import os
import time

from ..disk.failure import printable
from ..scan.scan import Scan
from ..state.run import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.choices import Choices
    from ..state.plan import Plan


def commands_of(plan: Plan) -> dict[str, list[str]]:
    """The lines of each task's body, as they are written."""
    return json.loads(plan.read("commands.json") or b"{}")  # type: ignore[no-any-return]


def tell_work(plan: Plan, choices: Choices) -> None:
    for task_id, prediction in Scan(plan, choices, thorough=True).predictions.items():
        if prediction.pending:
            slots = prediction.slots or ()
            count = f"{sum(slot.pending for slot in slots):,} of {len(slots):,} slots; " if slots else ""
            outputs = ", ".join(port.path for port in plan.task(task_id).outputs)
            verb = "would" if prediction.action != "maybe" else "may"
            tell(printable(f"{verb} run {task_id} ({count}{prediction.reason})" + (outputs and f" -> {outputs}")))


def print_summary(plan: Plan, choices: Choices, detailed: bool) -> None:
    """In the columns of `snakemake --summary`."""
    more, commands = ["input-file(s)", "shellcmd"] if detailed else [], commands_of(plan)
    print("output_file", "date", "rule", "log-file(s)", *more, "status", "plan", sep="\t")
    for task_id, prediction in Scan(plan, choices, thorough=True).predictions.items():
        task = plan.task(task_id)
        log = plan.layout.log(task_id, "*" if task.map or task.loop else "")
        command = "; ".join(line.strip() for line in commands.get(task_id, ()))
        more = [",".join(port.path for port in task.inputs) or "-", command] if detailed else []
        verdict = [prediction.reason, "update pending"] if prediction.pending else ["ok", "no update"]
        for path in [port.path for port in task.outputs] or ["-"]:
            date = time.ctime(os.path.getmtime(plan.path(path))) if os.path.exists(plan.path(path)) else "-"
            print(*map(printable, [path, date, task.rule, plan.shown(log), *more, *verdict]), sep="\t")
