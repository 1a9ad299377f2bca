"""A plain task: whether its one unit must run, and running it."""

from __future__ import annotations

from ..disk import looks
from ..disk.failure import Failure, printable
from ..items.bindings import holes_of
from ..items.rows import STUCK, UNSURE
from ..outputs.attic import Attic
from ..outputs.chains import earlier_writers, left_by, too_late, with_inner_chains
from ..outputs.output import within
from ..outputs.places import DELETED
from ..units.decider import Decider, Question, Ruling
from ..units.decision import start_reason
from .prediction import Prediction
from .step import Step, store_amended
from .task_unit import TaskUnit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from horus_compile.ir import Port, Task

    from ..state.choices import Choices
    from ..state.plan import Plan
    from ..state.records import Record
    from ..state.run import Outcome, Run
    from .collections import Collections
    from .step import ChainCheck


class TaskStep(Step):
    def __init__(
        self, collections: Callable[[], Collections], plan: Plan, task: Task, choices: Choices, check_chain: ChainCheck
    ) -> None:
        super().__init__(plan, with_inner_chains(plan, task), choices, check_chain)
        self.collections, self.unit = collections, TaskUnit(self.places)

    def _gather(self, earlier: Mapping[str, Prediction]) -> list[str]:
        """Give the unit the rows that it takes. Returns what to tell the user of them."""
        if not self.task.gathers:
            return []
        from ..units.item_bindings import check_agreement
        from ..units.item_inputs import ItemInputs
        from .collections import Evaluation

        unit, evaluation = self.unit, Evaluation(self.collections(), self.task, earlier)
        unit.row = evaluation.gathered()
        unit.items = ItemInputs.listing(self.plan, self.task, evaluation.item_schemas, self.inputs.fence)
        self.places.note_columns(unit.items.typed_columns())
        unit.items.load_digests()
        unit.cells = unit.items.cells(unit.row)
        if not unit.row.flags & (STUCK | UNSURE):
            check_agreement(unit.items, unit.cells, holes_of(self.task), "")
        return evaluation.notes

    def predict(self, earlier: Mapping[str, Prediction], thorough: bool) -> Prediction:
        self._gather(earlier)
        if self.unit.row.flags & STUCK:
            return Prediction("wait", "it needs rows that are not asked for")
        record, decider = self.record(), Decider(self.inputs, self.places, self.choices, self.pending_among(earlier))
        ruling = self._decide(decider, record, earlier)
        prediction = Prediction(ruling.action, ruling.reason, record)
        prediction.amended, prediction.accepted = decider.amended, decider.accepted
        prediction.remaking = ruling.mode == "remake"
        if ruling.action in ("run", "maybe") and self.task.reads_temps:
            certain = ruling.action == "run" or bool(self.unit.row.flags & UNSURE or decider.is_wanted(""))
            others = set(decider.pending).difference(self.task.rows_from)
            prediction.needs = {
                need
                for need in self.shared_needs()
                if certain or set(decider.pending) != {need[0]} or self.plan.task(need[0]).map
            }
            if self.unit.items:
                from .slot_decisions import needs_of

                prediction.needs |= set(needs_of(self.unit.items, self.unit.cells, certain or bool(others)))
        elif ruling.action == "skip" and record:
            prediction.has_spare_temporaries = any(
                port.readers and looks.lexists(self.plan.path(port.path)) for port in self.task.outputs
            )
        return prediction

    def run(self, run: Run) -> Outcome:
        self.inputs.check()
        notes = self._gather({})
        if self.unit.row.flags & STUCK:
            return "blocked"
        record, decider, attic = self.record(), Decider(self.inputs, self.places, self.choices), Attic(run)
        observed = self.inputs.observe() if record and record["state"] == "complete" else None
        if observed:
            decider.shared = {name: digest for name, (digest, _) in observed.items()}
        ruling = self._decide(decider, record, self.left_out_so_far(run))
        if decider.amended:
            store_amended(self.plan, self.task, decider.amended)
        if ruling.action == "skip":
            return "skipped"
        for note in dict.fromkeys(notes):
            run.say(printable(f"{self.task.id}: {note}"))
        kept, present = self.results.kept(""), record
        if ruling.kept and (
            restored := self.results.restore(ruling.kept, record, lambda: self.unit.clear(present, attic), attic)
        ):
            self.records.settle({"": (record := restored)})
            run.say(printable(f"restored {self.task.id}"))
            if not ruling.mode:
                self.results.shelf.tidy()
                run.events.emit("skip", self.task.id, reason="restored")
                return "ran"
        elif ruling.kept:
            ruling = Ruling(("run", "its kept result was damaged"))
        elif ruling.mode == "forced":
            self.results.discard("", attic)
        else:
            self.results.outdate(kept, attic)
        overwritten = [port.source for port in self.task.inputs if port.overwritten]
        for before in [*overwritten, *(port.follows for port in self.task.outputs)]:
            if before and run.outcome(before) not in ("ran", "left out"):
                raise Failure(too_late(before))
        from ..units.worker import Worker

        run.announce(self.task.id, start_reason(record, ruling.reason))
        self.make_room(run)
        worker = Worker(run, self.inputs, self.results, observed)
        taken_over = self._taken_over() if self.task.retries else {}
        try:
            record = worker.perform(
                self.unit, record, ruling.reason, ruling.mode, spoilt=lambda: self._taken_over() != taken_over
            )
        finally:
            worker.close()
        self.records.settle({"": record})
        self.results.shelf.tidy()
        return "failed" if record["state"] == "failed" else "ran"

    def _taken_over(self) -> dict[str, str]:
        """What lies at the outputs that it changes in place, which no clearing can put back for another attempt."""
        links: Record = {"links": self.unit.users_links()}
        outputs = [self.places.output(port.path, links) for port in self.task.outputs if port.follows or port.edited]
        return {name: signature for output in outputs for name, signature in output.found().items()}

    def record(self) -> Record | None:
        record = self.records.load().get("")
        if record is None and self.records.damaged:
            # It has run, and nobody knows what it wrote.
            paths = [port.path for port in self.task.outputs]
            return {"slot": "", "serial": 0, "state": "started", "parts": {}, "wrote": {}, "places": paths}
        if record and "format" in record:  # it does not list the user's links to folders
            ours = {*record["wrote"], *filter(self.unit.leads_to_input, links := self.unit.users_links())}
            if links := {place: target for place, target in links.items() if place not in ours} | record.get(
                "links", {}
            ):
                record["links"] = links
        return record

    def _decide(self, decider: Decider, record: Record | None, earlier: Mapping[str, Prediction]) -> Ruling:
        items, cells = self.unit.items, self.unit.cells
        decider.lost = self._lost
        share = record and "format" in record and record.get("data") == self.unit.users_share(record)
        question = Question(
            (), record, lambda _: items.parts_for(self.unit.row, cells) if items else {}, self.results.kept("")
        )
        if record and share and "data" in record:  # litter no longer counts there
            record["data"] = self.unit.users_share({"wrote": record["wrote"]}) or []
        ruling = decider.decide(question, None if self.task.outputs else "it has no outputs")
        if ruling.action in ("skip", "restore") and self.unit.row.flags & UNSURE:
            ruling = Ruling(("maybe", "its rows may change"))
        if ruling.action != "run" and self.task.chain and (decision := self.check_chain(self.task, earlier)):
            return Ruling(decision)
        return ruling

    def _lost(self, record: Record) -> str | None:
        wrote = self.places.lasting(record)
        theirs = [path for port in self.task.outputs if port.followers for path in self._handed_on(port, wrote)]
        if theirs := theirs + self.unit.other_places(record):
            wrote = {name: digest for name, digest in wrote.items() if not any(within(name, top) for top in theirs)}
        passing = record.get("stands", {})
        required = (port for port in self.task.outputs if not port.optional and not (port.temp and port.id in passing))
        if not all(
            looks.exists(self.plan.path(port.path + end)) for port in required for end in ("", *port.companions)
        ):
            return DELETED  # or it is a link, and its target is gone
        if reason := self.places.lost(record, wrote):
            return reason
        if record.get("data") != self.unit.users_share({"wrote": record["wrote"]}):
            return "files that it works on in place changed"
        # The writer just before it is in its fingerprint, but a condition may have left that one out.
        further = (
            left_by(self.plan, name) for port in self.task.outputs for name in earlier_writers(self.plan, port)[1:]
        )
        return (
            "a task before it ran" if any(other and other["serial"] > record["serial"] for other in further) else None
        )

    def _handed_on(self, port: Port, wrote: Mapping[str, str]) -> list[str]:
        """Where followers may have removed things. The last of them answers for it; a map, for its slots alone."""
        follower = self.plan.task(port.followers[0])
        if len(port.followers) > 1 or not follower.map:
            return [port.path]
        slots = self.plan.records(follower).load() if len(wrote) > 1 else ()
        return [path for slot in slots if (path := f"{port.path}/{slot}") in wrote]
