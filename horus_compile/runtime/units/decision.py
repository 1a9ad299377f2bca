"""Must this unit run, and why? Jobs, dry runs and `horus status` all ask here."""

from __future__ import annotations

from ..outputs.places import DAMAGED as DAMAGED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Literal

    from ..state.records import Record

    Action = Literal["run", "maybe", "restore", "skip", "left out", "wait"]
    Decision = tuple[Action, str]
    # A part is None while it waits on a task that may run.
    Parts = Mapping[str, str | None]

COMPLETE: Decision = ("skip", "complete")
FIRST_RUN = "first run"
UNFINISHED = {
    "started": "interrupted last time",
    "failed": "failed last time",
    "cleaned": "cleaned",
    "disturbed": "an input changed while it last ran",
}
WORDING = {
    "body": "body edited",
    "outputs": "outputs declared differently",
    "before": "the task before it ran",
    "followers": "other tasks change its output in place than before",
}


def decide(
    record: Record | None,
    forced: str | None,
    parts: Callable[[], Parts],
    lost: Callable[[Record], str | None],
    detail: Callable[[str, Record], str] = lambda *_: "",
) -> Decision:
    """`forced` is a reason to run regardless. `parts` is called only if it matters, since it may read much.

    `detail` names the file behind a part that has changed.
    """
    if record is None:
        return "run", "never ran"
    if record["state"] != "complete":
        return "run", UNFINISHED.get(record["state"], DAMAGED)
    if forced:
        return "run", forced
    now, then = parts(), record["parts"]
    waiting = None
    if now != then:
        for name in {**now, **then}:
            if name in record.get("changed", ()):
                continue
            if now.get(name, "") is None:
                waiting = waiting or name
            elif now.get(name) != then.get(name):
                return "run", WORDING.get(name) or f"{spoken(name)} changed{detail(name, record)}"
    if reason := lost(record):
        return "run", reason
    if waiting:
        return "maybe", "the task before it may run" if waiting == "before" else f"{spoken(waiting)} may change"
    return COMPLETE


def spoken(part: str) -> str:
    """Parts are named `item`, `environment`, `input ID`, `script PATH` and so on."""
    kind, _, name = part.partition(" ")
    return f"{kind} `{name}`" if name else kind


def start_reason(record: Record | None, reason: str) -> str:
    """The reason as a run announces it."""
    return FIRST_RUN if record is None else reason
