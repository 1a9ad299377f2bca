"""The decision on a unit of files, with what can overrule the plain one: forcing, accepting and kept results."""

from __future__ import annotations

from functools import cached_property, partial

from ..disk import looks
from ..outputs.places import DELETED
from .decision import COMPLETE, decide
from .inputs import Inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence
    from typing import Literal

    from ..code.reached import Reached
    from ..outputs.kept import Kept
    from ..outputs.places import Places
    from ..state.choices import Choices
    from ..state.records import Record
    from .decision import Decision, Parts

    Mode = Literal["", "forced", "remake"]

REMAKE = "a reader needs its temporary output"
RESTORE = "kept from an earlier run"


class Ruling:
    """`kept` is the result to restore. A unit may be restored, and then run for the sake of a temporary output."""

    __slots__ = ("action", "kept", "mode", "reason")

    def __init__(self, decision: Decision, mode: Mode = "", kept: Kept | None = None) -> None:
        (self.action, self.reason), self.mode, self.kept = decision, mode, kept


class Question:
    """What is asked about one unit. `names` are its slot, key and item, and `own` gives the parts that it alone has."""

    __slots__ = ("kept", "names", "own", "places", "record")

    def __init__(
        self, names: Sequence[str], record: Record | None, own: Callable[[bool], Parts], kept: Sequence[Kept]
    ) -> None:
        self.names, self.record, self.own, self.kept = names, record, own, kept
        self.places: Sequence[str] = ()  # where a slot's outputs belong now, if that may have changed


class Decider:
    """For the units of one task. `amended` gains the records that count only once they are rewritten."""

    def __init__(self, inputs: Inputs, places: Places, choices: Choices, pending: Collection[str] = ()) -> None:
        self.inputs, self.places, self.task, self.choices, self.pending = inputs, places, inputs.task, choices, pending
        self.lost: Callable[[Record], str | None] = places.lost
        self.amended: list[Record] = []
        self.accepted: list[str] = []
        self.remake = {port: set(slots) for port, slots in choices.remake.get(self.task.id, {}).items()}
        self.forced = set(choices.force.get(self.task.id, ()))  # the names of single slots
        self.is_plain = not (self.task.always or self.remake or choices.forces(self.task.id))

    @cached_property
    def shared(self) -> Parts:
        return self.inputs.parts(self.pending)

    @cached_property
    def _former_shared(self) -> Parts:
        return Inputs(self.inputs.plan, self.task, former=True).parts(self.pending)

    @cached_property
    def _reached(self) -> Reached:
        from ..code.reached import Reached

        return Reached(self.inputs.plan, self.task)

    def _with_reached(self, record: Record | None, parts: Callable[[], Parts]) -> Parts:
        """Adds the parts that were found as the unit ran. A task that may yet run may write any of them."""
        if not record or "reached" not in record:
            return parts()
        then = {name: record["parts"][name] for name in record["reached"]}
        return {**(then if None in parts().values() else self._reached.now(then)), **parts()}

    def decide(self, question: Question, restart: str | None = None, may_force: bool = True) -> Ruling:
        """`restart` is a reason to run regardless."""
        record = question.record
        known: list[Parts] = []

        def parts() -> Parts:
            known.append(known[0] if known else {**self.shared, **question.own(False)})
            return known[0]

        forced = may_force and self.choices.forces(self.task.id, *question.names)
        regardless = "skip_if_complete is false" if self.task.always else "forced" if forced else restart
        now = partial(self._with_reached, record, parts)
        if record and not forced:
            self._amend(question, record, now)
        then = partial(self._former, question, record) if record and "format" in record else now
        decision = decide(record, regardless, then, self.lost, self.inputs.culprit)
        if regardless:
            return Ruling(decision, "forced")
        found = None
        if decision[0] == "run" and question.kept and not self._was_deleted(record):
            for entry in question.kept:
                self._upgrade(question, entry["result"], parts)
                now = partial(self._with_reached, entry["result"], parts)
                action, reason = decide(entry["result"], None, now, self._cannot_return)
                if action == "skip":
                    decision, found, record = ("restore", RESTORE), entry, entry["result"]
                    break
                if action == "maybe":
                    decision = action, reason
        if self.remake and record and decision[0] in ("skip", "restore") and self._is_needed(record, bool(found)):
            return Ruling(("run", REMAKE), "remake", found)
        return Ruling(decision, "", found)

    def _was_deleted(self, record: Record | None) -> bool:
        """Deleting an output asks for the body to run."""
        return record is not None and record["state"] == "complete" and self.places.lost(record) == DELETED

    def _cannot_return(self, record: Record) -> str | None:
        if reason := self.places.misfit(record):
            return reason
        if record.get("root", self.places.plan.root) != self.places.plan.root:
            return "it links into another copy of the project"
        return "it may link to a temporary" if "targets" in record and self.task.reads_temps else None

    def is_wanted(self, slot: str) -> list[str]:
        """Its temporary outputs that a reader may need."""
        return [port for port, slots in self.remake.items() if not slots or slot in slots]

    def _is_needed(self, record: Record, kept: bool) -> bool:
        places = (place for port in self.is_wanted(record["slot"]) for place in record.get("temps", {}).get(port, ()))
        return any(kept or not self._has(record, place) for place in places)

    def _has(self, record: Record, place: str) -> bool:
        inside = (name for name in record["wrote"] if name == place or name.startswith(place + "/"))
        return all(looks.lexists(self.places.plan.path(name)) for name in inside)

    def _amend(self, question: Question, record: Record, parts: Callable[[], Parts]) -> None:
        if self.choices.accepts(self.task.id, *question.names) and record["state"] in ("complete", "disturbed"):
            outputs = [self.places.output(place, record) for place in record.get("places", ())]
            changed_later = any(port.followers for port in self.task.outputs)
            moved = not set(question.places) >= set(record.get("places", ())) if question.places else False
            present: Record = {"state": "complete", "types": self.places.types}
            if not (moved or self.lost(record | present)) and (
                changed_later or all(output.intact(record["wrote"]) for output in outputs)
            ):
                was = record["state"], record["parts"], record.get("types", self.places.types)
                record |= present
                _adopt(record, parts())
                if was != (record["state"], record["parts"], record["types"]):
                    self.amended.append(record)
                    self.accepted.append(record["slot"])
        elif self._upgrade(question, record, parts):
            self.amended.append(record)

    def _former(self, question: Question, record: Record) -> Parts:
        # It may have tracked words that are now known for the body's targets.
        words = {name: digest for name, digest in record["parts"].items() if name.startswith("file ")}
        untracked = {name: digest for name, digest in words.items() if name[5:] not in self.task.words}
        return {**untracked, **self._former_shared, **question.own(True)}

    def _upgrade(self, question: Question, record: Record, parts: Callable[[], Parts]) -> bool:
        """Judge a record of format 1 by that format's rules, and if it passes give it today's parts."""
        if "format" not in record or record["state"] != "complete":
            return False
        if decide(record, None, lambda: self._former(question, record), lambda _: None)[0] == "run":
            return False
        record.pop("changed", None)
        _adopt(record, parts())
        return True


def _adopt(record: Record, parts: Parts) -> None:
    """Give a record the present fingerprint. A part that is not known yet stays as it was."""
    then = record["parts"]
    record["parts"] = {name: then.get(name, "") if digest is None else digest for name, digest in parts.items()}
    record.pop("format", None)


SKIP = Ruling(COMPLETE)
