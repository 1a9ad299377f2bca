"""A map over files, lists, sheets or other maps: what its slots must do, and its folders."""

from __future__ import annotations

from ..disk import files, looks
from ..disk.failure import printable
from ..disk.json_lines import encode
from ..items.clauses import removal_note
from ..items.rows import STUCK, WAITING
from ..outputs.map_folder import folders_of
from ..state.claims import CLAIM
from ..state.fates import Fates
from ..units.decider import Decider
from ..units.decision import COMPLETE
from ..units.item_inputs import ItemInputs
from .collections import Evaluation
from .prediction import Prediction, SlotPrediction
from .slot_decisions import SlotDecisions
from .slot_unit import MapShape, SlotUnit
from .step import FanOut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from horus_compile.ir import Task

    from ..items.rows import Row
    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.queue import Fate, Listing
    from ..state.records import Record
    from ..state.run import Run
    from .collections import Collections
    from .step import ChainCheck

RESTART = "the tasks that change its folder in place start afresh"
URGENCY = {"run": 3, "maybe": 2, "restore": 1}


class MapStep(FanOut):
    def __init__(
        self, collections: Collections, plan: Plan, task: Task, choices: Choices, check_chain: ChainCheck
    ) -> None:
        super().__init__(plan, task, choices, check_chain)
        self.collections, self.folders, self.index = (
            collections,
            folders_of(self.places),
            plan.layout.slot_index(task.id),
        )
        self.shape: MapShape | None = None  # once its rows have been listed

    @property
    def is_overtaken(self) -> bool:
        return any(folder.overtaken for folder in self.folders)

    def decisions(self, evaluation: Evaluation, rows: Sequence[Row]) -> SlotDecisions:
        items = ItemInputs.listing(self.plan, self.task, evaluation.item_schemas, self.inputs.fence)
        self.shape = MapShape(self.places, items)
        decider = Decider(self.inputs, self.places, self.choices, self.pending_among(evaluation.earlier))
        if self.is_overtaken:
            decider.lost = lambda _: None
        decisions = SlotDecisions(self.shape, decider, self.results, rows)
        if self.choices.where and self.task.id not in self.choices.unfiltered:
            from ..items.selection import Selection

            selection = Selection(self.collections.reader, evaluation.schema, self.choices.where)
            decisions.chosen = selection.chooses if selection.tests else lambda _: False
        return decisions

    def unit(self, row: Row) -> SlotUnit:
        """One of the rows that it has just predicted."""
        assert self.shape
        return SlotUnit(self.shape, row, self.shape.items.cells(row))

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        prediction = self._predict_slots(earlier, thorough)
        if prediction.action != "run" and self.task.chain:
            decision = self.check_chain(self.task, earlier)
            prediction.action, prediction.reason = decision or (prediction.action, prediction.reason)
        if prediction.pending and self.is_overtaken:
            prediction.rows = None
            for slot in prediction.slots or ():
                if slot.action == "skip":
                    slot.action, slot.reason = prediction.action, RESTART
        return prediction

    def _predict_slots(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        if not thorough and not set(files.names_in(self.records.folder)) - {CLAIM}:
            return Prediction("run", "never ran")
        evaluation = Evaluation(self.collections, self.task, earlier)
        listed = evaluation.slots()
        rows = self.collections.narrow(evaluation, listed) if self.collections.narrow else listed
        decisions, predicted = self.decisions(evaluation, rows), {}
        prediction = Prediction(*COMPLETE)
        # The rows of a narrowed map are narrowed for the maps that take them too.
        above = (earlier[name].is_narrowed for name in self.task.rows_from if name in earlier)
        prediction.is_narrowed = len(rows) < len(listed) or any(above)
        for slot, record, ruling in decisions.each(prediction.is_narrowed):
            if ruling.action in ("run", "restore") and not thorough:
                return Prediction(ruling.action, ruling.reason)
            if ruling.action == "wait":
                prediction.leaving += bool(record and slot.flags & WAITING and not self.choices.where)
            elif thorough or ruling.action != "skip":
                predicted[slot.name] = SlotPrediction(
                    slot.name, slot.key, slot.label, (ruling.action, ruling.reason), record
                )
        self.plan.unload_digests(self.task)  # what follows needs the memory
        in_order = [predicted[name] for name in decisions.slots if name in predicted] if predicted else []
        prediction.leaving += len(decisions.gone) if self.sets_aside(decisions) else 0
        first = max(in_order, key=lambda slot: URGENCY.get(slot.action, 0), default=None)
        unlisted = any(not row.flags & STUCK for row in decisions.unlisted)
        if first and first.pending and (first.action == "run" or not unlisted):
            prediction.action, prediction.reason = first.action, first.reason
        elif unlisted:
            port = next((port for port in self.task.inputs if port.source in decisions.decider.pending), None)
            changing = f"input `{port.id.rpartition('.')[2]}` may change" if port else "its rows may change"
            prediction.action, prediction.reason = (
                ("maybe", changing) if decisions.gone or in_order else ("run", "never ran")
            )
        elif not prediction.is_narrowed and (reason := self._ungathered(decisions, prediction.leaving)):
            prediction.action, prediction.reason = "run", reason
        prediction.slots = None if unlisted and not in_order else in_order if thorough else []
        prediction.rows = rows if self.task.takers or thorough else None
        prediction.fates, prediction.amended = self.stuck(decisions), decisions.decider.amended
        if decisions.chosen:
            prediction.is_chosen = unlisted or any(map(decisions.chosen, decisions.slots.values()))
        prediction.accepted = decisions.decider.accepted
        prediction.needs = decisions.needs | set(self.shared_needs() if prediction.pending else ())
        prediction.has_spare_temporaries = decisions.has_spare_temporaries
        return prediction

    def sets_aside(self, decisions: SlotDecisions) -> bool:
        """Whether a slot that is not listed has really left."""
        return not (self.choices.where or decisions.unlisted)

    def stuck(self, decisions: SlotDecisions) -> dict[str, Fate]:
        """The slots that cannot be complete in this run. One with no name stands for those that are not listed."""
        rows = [*decisions.slots.items(), *(("", row) for row in decisions.unlisted)]
        fates: dict[str, Fate] = {
            name: "waiting" if row.flags & STUCK == WAITING else "held back" for name, row in rows if row.flags & STUCK
        }
        return fates | ({"": "waiting"} if self.choices.where and decisions.gone else {})

    def _ungathered(self, decisions: SlotDecisions, leaving: int) -> str | None:
        """Why a map whose slots are all complete must still be visited."""
        if leaving or (
            self.sets_aside(decisions) and any(any(folder.strays(decisions.slots)) for folder in self.folders)
        ):
            return "it has slots to clear away"
        if self.choices.where and self.stuck(decisions):
            return None
        if not all(looks.isdir(folder.path) for folder in self.folders):
            return "output deleted" if decisions.slots else "its empty folder is yet to be made"
        index = encode([(slot.name, slot.key) for slot in decisions.slots.values() if not slot.flags & STUCK]).encode()
        return None if files.read(self.index) == index else "its slots are not gathered"

    def tidy(self) -> None:
        if self.records.untidy():
            self.records.compact()

    def fates(self, run: Run, listing: Listing) -> tuple[dict[str, Fate], list[Record]]:
        fates: dict[str, Fate] = {}
        left_out = {}
        for slot, fate, saw in Fates(run, self.task).each():
            fates[slot] = fate
            if fate == "left out":
                left_out[slot] = saw or {}
        seen: dict[str, list[str]] = {}
        for saw in left_out.values():
            for column, value in saw.items():
                seen.setdefault(column, []).append(value)
        for column, values in seen.items():
            note = removal_note(column, len(values), len(listing["slots"]), list(dict.fromkeys(values)))
            run.say(printable(f"{self.task.id}: {note}"))
        return fates, [{"slot": slot} for slot, fate in fates.items() if fate in ("failed", "dropped")]

    def close(self, run: Run, listing: Listing, dropped: Collection[str]) -> None:
        for name in dropped:  # not sooner: another lane may be making a slot beside it
            for folder in self.folders:
                folder.prune_above(name)
        files.replace(self.index, encode([entry for entry in listing["slots"] if entry[0] not in dropped]).encode())
