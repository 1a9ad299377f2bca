"""Proofs that tasks are complete, which spare a later scan from listing their rows and reading their records.

A proof is the trail of a prediction that found nothing to do, under a key of all else that the prediction rested on.
Its file has a line with that key and a serial, and then the trail. Losing it costs only time.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from itertools import chain

from ..disk import files
from ..disk.folders import MANY_FILES
from ..disk.json_lines import encode
from ..disk.looks import Trail, still_sees
from ..disk.names import digest_of
from ..steps.prediction import Prediction
from ..units.decision import COMPLETE
from ..units.inputs import Inputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from horus_compile.ir import Task

    from ..disk.looks import Stretch
    from ..state.choices import Choices
    from ..state.plan import Plan

END = b"null"  # the last line, without which the file was cut short


class Proofs:
    """Those of one scan in which no row is chosen, and no task is predicted after one that may run."""

    def __init__(self, plan: Plan, choices: Choices, writes: bool) -> None:
        self.plan, self.choices, self.writes = plan, choices, writes
        self.unsynced = [span.start for span in plan.unsynced]
        self.serials: dict[str, str] = {}  # of the proofs that hold

    def predict(self, task: Task, earlier: Mapping[str, Prediction], afresh: Callable[[], Prediction]) -> Prediction:
        if not self._is_provable(task, earlier):
            return afresh()
        if serial := self._check(task, earlier):
            self.serials[task.id] = serial
            prediction = Prediction(*COMPLETE)
            prediction.is_proven = True
            return prediction
        if not self.writes:
            return afresh()
        self.plan.forget_walks()
        with Trail() as trail:
            prediction = afresh()
        idle = prediction.action == "skip" and not (prediction.amended or prediction.has_spare_temporaries)
        if idle and trail.sound and (task.map or task.gathers or trail.count > MANY_FILES):
            with suppress(OSError):  # the project may be somebody else's, or its disk full
                self._write(task, earlier, trail)
        return prediction

    def _is_provable(self, task: Task, earlier: Mapping[str, Prediction]) -> bool:
        """Typed tasks look at the disk in their own way, and the first of a chain answers for other tasks too."""
        if task.body.kind == "typed" or task.loop or task.chain or task.watch or task.id in self.choices.force:
            return False
        many = task.map or task.gathers or any(port.kind in ("folder", "table") for port in task.inputs)
        return bool(many) and None not in self._before(task, earlier).values()

    def _before(self, task: Task, earlier: Mapping[str, Prediction]) -> dict[str, str | None]:
        """What stands for each task that it waits for. A map's rows were listed on that map's trail, not on its own."""
        tasks = (self.plan.task(link.task) for link in task.links if link.task)
        return {
            each.id: self.serials.get(each.id)
            if each.map and each.body.kind != "typed" and earlier[each.id].action == "skip"
            else earlier[each.id].action
            for each in tasks
        }

    def _key(self, task: Task, earlier: Mapping[str, Prediction]) -> str:
        plan = self.plan
        place = [plan.outline.id, plan.root, os.getuid(), plan.layout.elsewhere, plan.rivals.get(task.id)]
        return digest_of(
            encode([place, self.unsynced, self._before(task, earlier), Inputs(plan, task).parts_of_code()])
        )

    def _check(self, task: Task, earlier: Mapping[str, Prediction]) -> str | None:
        """The serial of a task's proof, if that holds."""
        with suppress(OSError, ValueError, TypeError, KeyError), open(self.plan.layout.proof(task.id), "rb") as file:
            key, serial = json.loads(file.readline())
            stretches = map(self._unpacked, iter(lambda: file.readline().rstrip(), END))
            if key == self._key(task, earlier) and still_sees(stretches):
                return str(serial)
        return None

    def _write(self, task: Task, earlier: Mapping[str, Prediction], trail: Trail) -> None:
        serial = os.urandom(8).hex()
        lines = chain([encode([self._key(task, earlier), serial]).encode()], map(self._packed, trail.stretches), [END])
        files.replace_in_pieces(self.plan.layout.proof(task.id), (line + b"\n" for line in lines))
        self.serials[task.id] = serial

    def _packed(self, stretch: Stretch) -> bytes:
        kind, paths, seen = stretch
        return encode([kind, f"\0{paths}".replace(f"\0{self.plan.root}", "\0.")[1:], seen]).encode()

    def _unpacked(self, line: bytes) -> Stretch:
        kind, paths, seen = json.loads(line)
        return kind, f"\0{paths}".replace("\0.", f"\0{self.plan.root}")[1:], seen
