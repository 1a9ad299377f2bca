"""What other tasks, of this document as it was or of another, have written at a task's paths."""

from __future__ import annotations

from bisect import bisect_left
from functools import cached_property

from ..disk import looks
from ..state.records import Records
from .output import FOLDER, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from horus_compile.ir import Task

    from ..state.plan import Plan, Rival
    from ..state.records import Record


class Rivals:
    def __init__(self, task: Task, rivals: Sequence[Rival]) -> None:
        self.task, self.rivals = task, rivals

    @cached_property
    def _writers(self) -> dict[str, list[tuple[Record, bool]]]:
        """Each name with the records that have it, and whether those lie wholly inside ours and are another task's."""
        writers: dict[str, list[tuple[Record, bool]]] = {}
        ours = tuple(f"{port.path}/" for port in self.task.outputs)
        for folder, claim in self.rivals:
            lodger = claim["task"] != self.task.id and all(path.startswith(ours) for path in claim["paths"])
            for record in Records(folder, claim["paths"][0]).each():
                for name in {*record["wrote"], *record.get("places", ())}:
                    writers.setdefault(name, []).append((record, lodger))
        return writers

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self._writers)

    def _under(self, place: str) -> Iterator[str]:
        yield from [place] * (place in self._writers)
        yield from self._names[bisect_left(self._names, place + "/") : bisect_left(self._names, place + "0")]

    def overtook(self, record: Record) -> bool:
        """Whether one of them has since written what this record has."""
        others = (
            other for name in {*record["wrote"], *record.get("places", ())} for other in self._writers.get(name, ())
        )
        return any(other["serial"] > record["serial"] for other, _ in others)

    def superseded(self, plan: Plan) -> Iterator[str]:
        """The folders of this document's former tasks that no longer speak for any file."""
        former = [(folder, claim) for folder, claim in self.rivals if folder.startswith(plan.state + "/")]
        ours = {name for record in plan.records(self.task).each() for name in record["wrote"]} if former else set()
        for folder, claim in former:
            records = Records(folder, claim["paths"][0]).each()
            names = (name for record in records for name, digest in record["wrote"].items() if digest != FOLDER)
            if not any(name not in ours and looks.lexists(plan.path(name)) for name in names):
                yield folder

    def plain_tasks_at(self, place: str, since: int) -> list[Record]:
        """The records of the plain tasks that have had a place for their output, after a serial."""
        return [other for other, _ in self._writers.get(place, ()) if not other["slot"] and other["serial"] > since]

    def merged(self, place: str, own: Record | None) -> Record | None:
        """A record of what lies at a place: `own`, brought up to date by those who came since."""
        since, wrote, latest = own["serial"] if own else 0, dict(own["wrote"]) if own else {}, own
        consumed = bool(own and own.get("consumed"))
        for name in self._under(place):
            newer = [
                other
                for other, lodger in self._writers[name]
                if other["serial"] > since and (not lodger or name in wrote)
            ]
            if other := max(newer, key=lambda other: other["serial"], default=None):
                consumed |= bool(other.get("consumed"))
                wrote |= {name: other["wrote"][name]} if name in other["wrote"] else {}
                if not latest or (
                    other["serial"] > latest["serial"] and any(within(place, p) for p in other["places"])
                ):
                    latest = other
        return latest and {**latest, "wrote": wrote, "consumed": consumed}
