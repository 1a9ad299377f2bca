"""What the next run will do about a task, or one of its slots."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from ..items.rows import Row
    from ..state.queue import Fate
    from ..state.records import Record
    from ..units.decision import Action, Decision

    Need = tuple[str, str, str | None]  # a task, its temporary output, and a slot or None for all


class UnitPrediction:
    """`record` is from the unit's last run."""

    __slots__ = ("action", "failed", "reason", "seconds")

    def __init__(self, action: Action, reason: str, record: Record | None = None) -> None:
        self.action, self.reason = action, reason
        self.seconds = record.get("seconds") if record else None
        self.failed = record is not None and record["state"] == "failed"

    @property
    def pending(self) -> bool:
        return self.action in ("run", "maybe", "restore")


class SlotPrediction(UnitPrediction):
    __slots__ = ("key", "label", "slot")

    def __init__(self, slot: str, key: str, label: str, decision: Decision, record: Record | None) -> None:
        super().__init__(*decision, record)
        self.slot, self.key, self.label = slot, key, label


class Prediction(UnitPrediction):
    slots: list[SlotPrediction] | None = None  # after a thorough scan of a map whose collection is known
    is_narrowed = False  # the scan took only some of the map's rows, and this is true of those alone
    doubtful = False  # a condition that cannot be told yet may leave it out
    is_proven = False  # it is complete as it was before, and its rows were not listed
    withdraws = False  # it is left out, and has outputs that others must not see
    remaking = False  # it runs only to make temporary outputs again
    has_spare_temporaries = False  # it is complete, and some are still there
    is_chosen: bool | None = None  # whether `--where` fits any row of a map
    leaving = 0  # how many results will be set aside
    rows: Sequence[Row] | None = None  # of a map, for those that take them
    fates: dict[str, Fate] | None = None  # of the slots that cannot be complete in this run
    amended: Sequence[Record] = ()
    accepted: Sequence[str] = ()  # the slots that are complete only since the user has accepted them
    needs: Collection[Need] = ()

    @property
    def pending(self) -> bool:
        return self.withdraws or super().pending
