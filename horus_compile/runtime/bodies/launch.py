"""Starting one task's bodies: the command line, the variables, the share of the pools, and how each ended."""

from __future__ import annotations

import os
import time

from ..disk import files
from ..disk.failure import printable
from ..state.pools import share_of
from ..state.secrets import masked
from .attempts import Attempts
from .command import CommandLine
from .failed_line import FailedLine
from .hosts import Host
from .placement import Placement
from .processes import SIDE_VARIABLE
from .task_fields import Checkpoints, TaskBinding, fields_named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from horus_compile.ir import Task

    from ..items.bindings import Binding
    from ..state.records import Record
    from ..state.run import Run


class Attempt:
    """One try of one unit. `suffix` is what its id adds to the task's, and `outputs` are the paths that it writes."""

    def __init__(
        self,
        slot: str,
        suffix: str,
        number: int,
        bindings: Mapping[str, Binding],
        parts: Mapping[str, str],
        outputs: list[str],
        scratch: str,
    ) -> None:
        self.slot, self.suffix, self.number = slot, suffix, number  # the number counts from 1
        self.bindings, self.parts, self.outputs, self.scratch = bindings, parts, outputs, scratch


class Launch:
    """A worker makes one, before its first body."""

    def __init__(self, run: Run, task: Task) -> None:
        self.this_run, self.plan, self.task = run, run.plan, task
        self.share = share_of(run, task.id)
        self.placement = Placement(run, task)
        self.host = Host(self.plan, task)
        # Most calls of a function that takes values print nothing, and then keep no log.
        self.is_quiet = bool(task.map and getattr(task.body, "parameters", None))
        self.spare: tuple[int, str] | None = None  # an empty log: renaming it is far cheaper than making a file
        self.fields = fields_named(task)
        is_bash = task.body.kind == "command" and task.dialect.shell == "bash"
        self.failed_line = FailedLine(self.plan, task) if is_bash else None
        self.checkpoints: Checkpoints | None = None
        self.attempts = Attempts(run, task)
        self.spent: Record = {}  # by the attempts of the present unit
        self.slot = ""
        self.outputs: list[str] = []
        self.ahead: Record | None = None  # of the last call of a burst, whose unit comes next

    def run(self, attempt: Attempt) -> Record:
        """Returns what the unit's record gains: what its attempts cost, and an `error` if this one failed.

        May raise Failure.
        """
        if attempt.number == 1 or attempt.slot != self.slot:
            self.spent, self.slot = {}, attempt.slot
        self.outputs = attempt.outputs
        if self.ahead is not None:
            return self._take_ahead(self.ahead, self.plan.layout.log(self.task.id, attempt.slot))
        log = self._open_log(attempt)
        try:
            if attempt.number > 1:
                files.write_all(log, b"\n--- attempt %d ---\n" % attempt.number)
            return self._run(attempt, log)
        finally:
            if self.is_quiet and not os.lseek(log, 0, os.SEEK_END):
                self.spare = log, self.log_path
            else:
                os.close(log)

    def run_ahead(self, attempt: Attempt, following: list[dict[str, Any]]) -> list[Record]:
        """Makes a burst of calls, and returns what the records of all but the last gain. `run` tells of the last."""
        self.host.following = following
        try:
            self.ahead = self.run(attempt)
        finally:
            self.host.following = []
        common: Record = {"host": files.HOST, "attempts": 1}
        earlier = [common | facts for facts in self.host.earlier_calls()]
        self.ahead["seconds"] = round(max(0, self.ahead["seconds"] - sum(each["seconds"] for each in earlier)), 4)
        return earlier

    def _take_ahead(self, facts: Record, log: str) -> Record:
        self.ahead, self.spent = None, {name: value for name, value in facts.items() if name not in ("values", "error")}  # type: ignore[assignment]
        if self.spare:
            files.remove(log)
        else:
            os.replace(self.log_path, log)
        return facts

    def forget_ahead(self) -> None:
        self.ahead = None

    def succeeded(self) -> None:
        """The unit that ran last has been recorded as complete."""
        self.attempts.forget()
        if self.this_run.choices.cluster:
            self.this_run.written.update(self.outputs)
        if self.checkpoints:
            self.checkpoints.discard()

    def command_line(self, attempt: Attempt) -> tuple[list[str], dict[str, Binding]]:
        """The body's own arguments, as they are inside its environment or container, and what its names stand for."""
        line = self._line(attempt)
        return line.arguments(), dict(line.bindings)

    def _line(self, attempt: Attempt) -> CommandLine:
        bindings = dict(attempt.bindings)
        if self.fields and "task" not in bindings:
            wanted = "checkpoints" in self.fields
            self.checkpoints = Checkpoints(self.this_run, self.task, attempt.slot) if wanted else None
            path = self.checkpoints.path if self.checkpoints else f"{attempt.scratch}/side"
            bindings["task"] = TaskBinding(self.this_run, self.task, attempt.number, path)
        return CommandLine(self.plan, self.task, bindings, attempt.suffix, attempt.scratch)

    def placed(
        self, arguments: list[str], bindings: Mapping[str, Binding], scratch: str, terminal: bool = False
    ) -> tuple[list[str], dict[str, str], str]:
        """The arguments, variables and folder of the process that runs `arguments` where the body runs."""
        folder = self.plan.root if self.task.dialect.start_in == "document" else f"{scratch}/work"
        environment = self.placement.environment
        environment[SIDE_VARIABLE], environment["PWD"] = f"{scratch}/side", folder
        return self.placement.wrap(arguments, bindings, scratch, terminal), environment, folder

    def _open_log(self, attempt: Attempt) -> int:
        path, mode = self.plan.layout.log(self.task.id, attempt.slot), 0o600 if self.task.secrets else 0o666
        flags = os.O_WRONLY | os.O_APPEND | (os.O_TRUNC if attempt.number == 1 else 0)
        self.log_path, spare, self.spare = path, self.spare, None
        if spare:
            try:
                os.rename(spare[1], path)
                return spare[0]
            except OSError:
                os.close(spare[0])
        try:
            return files.create(path, flags, mode)
        except PermissionError:  # a colleague's private log, in a folder that we share
            files.remove(path)
            return files.create(path, flags, mode)

    def _run(self, attempt: Attempt, log: int) -> Record:
        def say(text: str) -> None:
            self.this_run.say(printable(f"{self.task.id}{attempt.suffix}: {text}"))

        command = self._line(attempt)
        arguments, bindings = self.host.arguments(command, attempt.parts), command.bindings
        failed_line = None if self.host.usable else self.failed_line
        if self.checkpoints:
            self.checkpoints.open(attempt.parts)
        if failed_line:
            arguments = failed_line.watch(arguments, attempt.scratch)
        with self.share.of_attempt(attempt.number):
            self.placement.assign(self.share.devices())
            arguments, _, folder = self.placed(arguments, bindings, attempt.scratch)
            started = time.monotonic()
            ending = self.placement.run(self.host.start, arguments, folder, log, attempt.outputs, say)
            seconds = time.monotonic() - started
        spent = self.spent
        spent |= {
            "seconds": round(spent.get("seconds", 0) + seconds, 4),
            "host": files.HOST,
            "attempts": attempt.number,
        }
        if ending.cpu_seconds is not None:
            spent["cpu_seconds"] = round(spent.get("cpu_seconds", 0) + ending.cpu_seconds, 3)
            spent["peak_memory_mb"] = max(spent.get("peak_memory_mb", 0), round(ending.peak_memory_mb, 1))
        answer: Record = self.host.answer(ending)
        if "error" in answer:
            return spent | {"error": masked(self.plan, answer["error"])}
        if not ending.failed:
            return spent | answer
        error = str(ending)
        if failed_line and not ending.timeout and (line := failed_line.describe(ending.status, attempt.scratch)):
            error = masked(self.plan, f"{error} at {line}")
            files.write_all(log, os.fsencode(f"horus: {error}\n"))
        return spent | {"error": error}

    def close(self) -> None:
        self.host.close()
        if self.spare:
            os.close(self.spare[0])
            files.remove(self.spare[1])
            self.spare = None
        os.chdir(self.plan.root)
