"""A typed workflow's result file, which exists only while all of its tasks are complete."""

from __future__ import annotations

import os

from ..code.paths import RESULT as RESULT
from ..disk import files
from ..disk.names import digest_of
from ..outputs.attic import Attic
from ..outputs.owned import Owned
from ..state.records import Records
from ..units.decision import decide
from .records import TypedRecords, data_of, slot_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from ..state.plan import Plan
    from ..state.records import Record
    from ..state.run import Run
    from ..units.decision import Decision
    from .data import PipelineData
    from .tasks import Known


class Result:
    def __init__(self, plan: Plan, task: Task, data: PipelineData) -> None:
        self.plan, (self.source, self.mapped) = plan, data["result"]
        self.name = os.path.normpath(f"{data['work']}/{RESULT}")
        self.path = plan.path(self.name)
        self.records = Records(plan.layout.units(task.id))

    def _parts(self, known: Known) -> dict[str, str | None]:
        return {"result": known.digest(self.source)}

    def decide(self, known: Known, forced: str | None) -> Decision:
        def lost(record: Record) -> str | None:
            if not os.path.isfile(self.path):
                return "output deleted"
            return None if record["wrote"] == {self.name: digest_of(files.read(self.path) or b"")} else "output edited"

        return decide(self.records.load().get(""), forced, lambda: self._parts(known), lost)

    def clear(self, run: Run) -> None:
        if os.path.lexists(self.path):
            owned = Owned(self.plan, RESULT, Attic(run))
            owned.write({}, prune=True)
            if os.path.lexists(self.path):  # not ours: writing over it sends it to the attic
                owned.write({self.name: b""})
                owned.write({}, prune=True)

    def write(self, run: Run, known: Known, text: str) -> None:
        data = text.encode() + b"\n"
        Owned(self.plan, RESULT, Attic(run)).write({self.name: data})
        record: Record = {"slot": "", "serial": 1, "state": "complete", "run": run.id}
        record["parts"] = {name: digest or "" for name, digest in self._parts(known).items()}
        record["wrote"] = {self.name: digest_of(data)}
        self.records.settle({"": record})

    def remembered_text(self) -> str | None:
        """The JSON that the result task's calls left in their records, which saves starting the user's Python."""
        records = TypedRecords(self.plan, self.source, self.mapped)
        data = data_of(records.own)
        if not self.mapped:
            return data.get("json")
        members = [data_of(records.get(slot_of(key))).get("json", "") for key in data["keys"]]
        if not all(members):
            return None
        return "{\n" + ",\n".join(member[2:-2] for member in members) + "\n}" if members else "{}"
