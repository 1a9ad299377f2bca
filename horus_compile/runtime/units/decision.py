"""Must this unit run, and why? Jobs, dry runs and `horus status` all ask here."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Literal

    from ..state.records import Record

    Action = Literal["run", "maybe", "skip", "left out"]
    Verdict = tuple[Action, str]
    # A part is None while it waits on a task that may run.
    Parts = Mapping[str, str | None]

DANGLING = "?"  # ends the digest of a link that led nowhere when it was written
COMPLETE: Verdict = ("skip", "complete")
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
    record: Record | None, forced: str, parts: Callable[[], Parts], lost: Callable[[Record], str] | None = None
) -> Verdict:
    """`forced` is a reason to run regardless. `parts` is called only if it matters, since it may read much."""
    if record is None:
        return "run", "never ran"
    if record["state"] != "complete":
        return "run", UNFINISHED.get(record["state"], "its record is damaged")
    if forced:
        return "run", forced
    now, then = parts(), record["parts"]
    waiting = ""
    if now != then:
        for name in {**now, **then}:
            if name in record.get("changed", ()):
                continue
            if now.get(name, "") is None:
                waiting = waiting or name
            elif now.get(name) != then.get(name):
                return "run", WORDING.get(name) or f"{spoken(name)} changed"
    if lost and (reason := lost(record)):
        return "run", reason
    if waiting:
        return "maybe", "the task before it may run" if waiting == "before" else f"{spoken(waiting)} may change"
    return COMPLETE


def spoken(part: str) -> str:
    """Parts are named `item`, `environment`, `input ID`, `script PATH` and so on."""
    kind, _, name = part.partition(" ")
    return f"{kind} `{name}`" if name else kind


def missing_output(base: str, wrote: Mapping[str, str]) -> str:
    """A link counts as missing once its target is, as when a project with absolute links has moved."""
    for name in wrote:
        path = name if name[0] == "/" else f"{base}/{name}"
        if not os.access(path, os.F_OK) and not (wrote[name].endswith(DANGLING) and os.path.islink(path)):
            return "output deleted"
    return ""
