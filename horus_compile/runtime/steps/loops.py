"""A loop: rounds in one job, each remembered like a slot, until the body says stop."""

from __future__ import annotations

import os
from functools import partial

from ..disk import files, looks
from ..disk.failure import Failure
from ..disk.fences import Fence
from ..items import values
from ..items.bindings import Binding
from ..items.rows import Row
from ..outputs.attic import Attic
from ..units.decider import Decider, Question
from ..units.decision import COMPLETE, start_reason
from .prediction import Prediction, SlotPrediction
from .slot_unit import index_binding, make_folder
from .step import Step, store_amended

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Mapping

    from ..state.records import Record
    from ..state.run import Outcome, Run
    from ..units.decider import Ruling
    from ..units.decision import Parts
    from ..units.inputs import Observation


class Round:
    """Round n, as a worker sees it."""

    def __init__(self, step: LoopStep, number: int) -> None:
        assert step.task.loop
        self.plan, self.task, self.loop, self.number = step.plan, step.task, step.task.loop, number
        self.slot = self.label = str(number)
        self.suffix = f"#{number}"
        self.folder = self.plan.path(self.loop.folder)
        self.places, self.place, self.row = step.places, f"{self.loop.folder}/{number}", Row("", "", self.slot, "", ())
        self.output = step.places.output(self.place)

    def bindings(self) -> dict[str, Binding]:
        bindings = {p.id: Binding(f"{self.output.path}/{p.id}", p.kind, p.value) for p in self.task.outputs}
        if name := self.loop.index:
            bindings[name] = index_binding(self.plan, self.task, name, self.number - 1)
        return bindings

    def observe(self) -> Observation:
        """A body can find the round before by its path, so that round counts."""
        before = f"{self.folder}/{self.number - 1}"
        return {"round": (self.output.digests.load().content(before), [])} if self.number > 1 else {}

    def parts(self, former: bool) -> Parts:
        if former and self.number > 1:
            return {"round": self.output.digests.content(f"{self.folder}/{self.number - 1}", Fence(litter=True))}
        return {name: seen[0] for name, seen in self.observe().items()}

    def clear(self, record: Record | None, attic: Attic) -> None:
        self.places.clear([self.place], record, attic.take)

    def prepare(self, record: Record | None, attic: Attic) -> Record:
        make_folder(self.places, self.place, record, attic)
        for port in self.task.outputs:
            if port.kind == "folder" and self.task.dialect.make_folders:
                os.mkdir(f"{self.output.path}/{port.id}")
        return {"places": [self.place]}

    def collect(self, note: Record, values: dict[str, object]) -> Record:
        record: Record = {"wrote": self.output.written({}, {})}
        record |= self.places.links_of([self.output])
        try:
            for port in self.task.outputs:
                if not looks.exists(f"{self.output.path}/{port.id}"):
                    raise Failure(f"it did not write its output `{port.id}`")
            self.goes_on()
        except Failure as error:
            record["error"] = str(error)
        return record

    def goes_on(self) -> bool:
        what = f"its output `{self.loop.until}`"
        signal = values.read_json(f"{self.output.path}/{self.loop.until}", what)
        if not isinstance(signal, dict) or not isinstance(signal.get("continue"), bool):
            raise Failure(f'{what} must hold {{"continue": true}} or {{"continue": false}}')
        return bool(signal["continue"]) and self.number < self.loop.max_iterations


class LoopStep(Step):
    def _rounds(self) -> Iterator[Round]:
        """Yields the rounds. The caller completes each before it asks for the next."""
        yield (this := Round(self, 1))
        while this.goes_on():
            yield (this := Round(self, this.number + 1))

    def _decide(self, decider: Decider, this: Round, record: Record | None) -> Ruling:
        return decider.decide(Question((this.slot,), record, this.parts, self.results.kept(this.slot)))

    def _later(self, last: Round, records: Collection[str]) -> list[int]:
        """The rounds that a longer run has left."""
        numbers = {int(n) for n in (*records, *files.names_in(last.folder)) if n.isdecimal() and str(int(n)) == n}
        return [number for number in numbers if number > last.number]

    def _last(self, this: Round) -> tuple[str, str]:
        """The link through which consumers read the last round, and its target."""
        link = self.plan.layout.last_round(self.task.id)
        return link, os.path.relpath(this.output.path, os.path.realpath(os.path.dirname(link)))

    def _ends_at(self, this: Round, records: Collection[str]) -> bool:
        link, target = self._last(this)
        return looks.islink(link) and looks.readlink(link) == target and not self._later(this, records)

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        records = self.records.load()
        prediction = Prediction(*COMPLETE)
        decider = Decider(self.inputs, self.places, self.choices, self.pending_among(earlier))
        prediction.slots, prediction.amended, prediction.accepted = [], decider.amended, decider.accepted
        for this in self._rounds():
            record = records.get(this.slot)
            ruling = self._decide(decider, this, record)
            prediction.action, prediction.reason = decision = ruling.action, ruling.reason
            prediction.slots.append(SlotPrediction(this.slot, this.slot, this.slot, decision, record))
            if prediction.pending:
                prediction.needs = set(self.shared_needs())
                return prediction
        if not self._ends_at(this, records):
            prediction.action, prediction.reason = "run", "it has rounds to clear away"
        return prediction

    def run(self, run: Run) -> Outcome:
        from ..units.worker import Worker

        self.inputs.check()
        records = self.records.load()
        worker, changed = None, False
        cleared, attic = False, Attic(run)
        for this in self._rounds():
            record = records.get(this.slot)
            decider = Decider(self.inputs, self.places, self.choices)
            ruling = self._decide(decider, this, record)
            reason = ruling.reason
            if decider.amended:
                store_amended(self.plan, self.task, decider.amended)
            if ruling.action == "skip":
                continue
            if ruling.kept and (
                restored := self.results.restore(ruling.kept, record, partial(this.clear, record, attic), attic)
            ):
                records[this.slot], changed = restored, True
                continue
            if ruling.mode == "forced":
                self.results.discard(this.slot, attic)
            if run.flagged("over"):
                raise Failure("its run has ended")
            if not worker:
                run.events.emit("start", self.task.id)
                run.announce(self.task.id, f"from round {this.number}: {start_reason(record, reason)}")
                worker = Worker(run, self.inputs, self.results)
            # A body that looks for the latest round must not find one of an earlier run. They stay only while a
            # round is made again just as it was.
            if not cleared and (
                self.task.always or not record or record["parts"] != {**decider.shared, **this.parts(False)}
            ):
                self._clear_after(this, records, run)
                cleared = True
            records[this.slot] = worker.perform(this, record, reason, ruling.mode)
            if records[this.slot]["state"] == "failed":
                worker.close()
                return "failed"
        if worker:
            worker.close()
        elif not changed and self._ends_at(this, records):
            return "skipped"
        self._clear_after(this, records, run)
        link, target = self._last(this)
        files.remove(link)
        os.symlink(target, link)
        run.events.emit("complete", self.task.id)
        return "ran"

    def _clear_after(self, last: Round, records: dict[str, Record], run: Run) -> None:
        for number in self._later(last, records):
            record, attic = records.pop(str(number), None), Attic(run)
            self.results.replace(record, attic)
            Round(self, number).clear(record, attic)
            files.remove(self.plan.layout.log(self.task.id, str(number)))
        self.records.settle(records)
