"""The places at which one task's units write, and whether what a record says is still there."""

from __future__ import annotations

import os

from ..disk import looks
from ..disk.fences import Fence
from ..disk.names import digest_of
from ..items.bindings import holes_of
from ..items.values import breach, holds_value
from .output import Output, is_missing, within
from .rivals import Rivals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from horus_compile.ir import Port, Task

    from ..state.plan import Plan
    from ..state.records import Record
    from .output import Keeper

DELETED = "output deleted"
DAMAGED = "its record is damaged"


class Places:
    """A place is a path from the document's folder: a task's output, a slot's folder, or a file that names an item."""

    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task, self.slotted = plan, task, bool(task.map or task.loop)
        self.rivals = Rivals(task, plan.rivals[task.id]) if task.id in plan.rivals else None
        self.types = _types_of(task)
        self._fences: dict[str, tuple[Fence, Fence]] = {}

    def _port_of(self, place: str) -> Port | None:
        """A path that names items has no folder of its own, so for those the first that could fit will do."""
        outputs = [] if self.task.loop else self.task.outputs
        if not self.slotted:
            return next((port for port in outputs if place.removeprefix(port.path) in ("", *port.companions)), None)
        holding = [
            port
            for port in outputs
            if place.startswith(port.path.partition("${")[0] if port.pattern else port.path + "/")
        ]
        return max(holding, key=lambda port: len(port.path.partition("${")[0]), default=None)

    def fences(self, port: Port) -> tuple[Fence, Fence]:
        """What lies inside an output and is another task's, and what lies there and is a declared input."""
        if port.path not in self._fences:
            self._fences[port.path] = self.plan.fence(port), Fence(map(self.plan.path, port.guarded))
        return self._fences[port.path]

    def output(self, place: str, record: Record | None = None, port: Port | None = None) -> Output:
        """Only a link that the `record` knows for the user's is followed."""
        port, path = port or self._port_of(place), self.plan.path(place)
        output = Output(
            path, place, self.plan.digests(port.path if port else self.task.loop.folder if self.task.loop else place)
        )
        if port:
            output.fence, output.guarded = self.fences(port)
        output.exclusive, output.in_slot = self.slotted or bool(port and port.default), self.slotted
        if record and "links" in record and looks.islink(path) and record["links"].get(place) == looks.readlink(path):
            if looks.isdir(path):
                output.through_link = True
            else:
                output.path = os.path.realpath(path)
        return output

    def clear(
        self, places: Iterable[str], record: Record | None, keep: Keeper, delete: Callable[[str], None] | None = None
    ) -> None:
        for place in places:
            self.output(place, record).clear(self.rivals.merged(place, record) if self.rivals else record, keep, delete)

    def temporaries(self, record: Record) -> list[str]:
        """The places of the outputs that a record has digests to stand in for."""
        ports = [port for port in self.task.outputs if port.temp and port.id in record.get("stands", ())]
        return [place for port in ports for place in record.get("temps", {}).get(port.id, ())]

    def lasting(self, record: Record) -> Mapping[str, str]:
        """What must be there for a unit to be complete."""
        if "stands" not in record:
            return record["wrote"]
        passing = self.temporaries(record)
        return {name: digest for name, digest in record["wrote"].items() if not any(within(name, p) for p in passing)}

    def note_columns(self, columns: Iterable[tuple[str, str]]) -> None:
        """Add the types in the rows that a function takes whole. Until they are known, only its ports' are compared."""
        if self.task.body.kind == "call":
            self.types = _types_of(self.task) + digest_of(repr(sorted(columns)))[:8]

    def misfit(self, record: Record) -> str | None:
        """Why a result no longer suits its ports, after an edit that no fingerprint covers."""
        if not record.get("types", self.types).startswith(self.types):
            return "the type of an argument, a column or an output changed"
        if "values" not in record:
            return None
        for port in self.task.outputs:
            if not port.inline:
                return "a task now needs its values as files"
            if (value := record["values"].get(port.id)) is None:
                continue
            wanted = int if port.limits and port.limits.whole else float
            is_exact = isinstance(value, int | float) and abs(value) < 2**53  # a larger one is never converted
            retyped = port.kind == "number" and is_exact and not isinstance(value, wanted)
            if retyped or (port.limits and breach(value, port.limits)):
                return f"output `{port.id}` declared differently"
        return None

    def lost(self, record: Record, wrote: Mapping[str, str] | None = None) -> str | None:
        """Why what a unit wrote will no longer do. Without cause for doubt, a file that differs was edited by hand."""
        plan = self.plan
        if wrote is None:
            wrote = self.lasting(record) if "stands" in record else record["wrote"]
        if self.rivals and self.rivals.overtook(record):
            return "another task or document has written its output since"
        if self.types and (reason := self.misfit(record)):
            return reason
        if is_missing(plan.root, wrote):
            return DELETED
        if "root" in record and record["root"] != plan.root:
            return "its output links to the folder from which the project was copied"
        if "doubt" in record or plan.unsynced:
            outputs = [self.output(place, record) for place in record.get("places", ())]
            if "doubt" in record and not all(output.intact(wrote) for output in outputs):
                return DAMAGED
            if plan.unsynced and any(output.torn(wrote, plan.unsynced) for output in outputs):
                return "output lost when the machine went down"
        return None

    def links_of(self, outputs: Iterable[Output]) -> Record:
        """What a record says of the links that its body made."""
        links = [(link, looks.readlink(link)) for output in outputs for link in output.links]
        if not links:
            return {}
        direct = {os.path.normpath(os.path.join(os.path.dirname(link), target)) for link, target in links}
        facts: Record = {"targets": sorted(map(self.plan.shown, direct | set(map(os.path.realpath, direct))))}
        if any(within(target, self.plan.root) for _, target in links):
            facts["root"] = self.plan.root
        return facts


def _types_of(task: Task) -> str:
    """What decides how a body gets its arguments, and how the value that a function returns is written."""
    if task.body.kind != "call":  # a placeholder is either a value or a path
        spec = task.map or task.loop
        letters = {spec.index: "p"} if spec else {}
        letters |= {port.id: "v" if holds_value(port) else "p" for port in task.inputs}
        return "".join(letters.get(hole.name, "") for hole in holes_of(task) if not hole.field)
    arguments = [port for port in task.inputs if port.tracked and "." not in port.id]
    types = [
        (port.id, port.kind, sorted((column.name, column.type) for column in port.columns or ()))
        for port in (*arguments, *task.outputs)
    ]
    return digest_of(repr(sorted(types)))[:8]
