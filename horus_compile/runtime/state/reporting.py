"""Telling the user, and the run, that a unit failed."""

from __future__ import annotations

from ..disk import files
from ..disk.failure import printable
from .run import tell
from .secrets import masked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .run import Run

TAIL_LINES = 12
TAIL_BYTES = 4000


def tail(log: str) -> list[str]:
    try:
        text = files.read_end(log, TAIL_BYTES)[1]
    except OSError:
        return []
    return [printable(line.expandtabs()) for line in text.rstrip().splitlines()[-TAIL_LINES:]]


def report_failure(
    run: Run,
    task_id: str,
    error: str,
    slot: str = "",
    item: str = "",
    log: str = "",
    dropped: bool = False,
    **facts: object,
) -> None:
    """`log` is given only if a body ran. `dropped` failures do not fail the run."""
    error = masked(run.plan, error)
    about = f" (item {item})" if item and item != slot else ""
    head = printable(f"{run.plan.unit_id(task_id, slot)}{about} failed{', and is dropped' if dropped else ''}")
    lines = [f"{head}: " + "\n".join(map(printable, error.split("\n")))]
    if log:
        lines += [f"  | {line}" for line in tail(log) if line != printable(f"horus: {error}")]
        lines.append(f"  full log: {printable(log if run.choices.cluster else run.plan.shown(log))}")
    message = "\n".join(lines)
    tell(message)
    run.flag("troubled")
    shown_log = run.plan.shown(log) or None
    run.events.emit(
        "fail", task_id, slot, item=item, error=error, log=shown_log, dropped=dropped, message=message, **facts
    )
