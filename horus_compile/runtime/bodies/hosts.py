"""A lane's side of its host, the process that spares a map's Python bodies their start and their imports."""

from __future__ import annotations

import json
import os
import signal
import sys
import time

from ..code.interpreters import located
from ..code.task_code import code_of
from ..disk import files
from .calls import ANSWER, keeps_values
from .process_table import helpers_of
from .processes import DEFAULT_SIGNALS, HELPERS, RSS_PER_MB, SIDE_VARIABLE, Child, Exit, spawn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from horus_compile.ir import Task

    from ..code.reached import ScriptWatch
    from ..forks.wire import Wire
    from ..state.plan import Plan
    from ..state.records import Record
    from .command import CommandLine, PythonRun

RUNTIME = __name__.rpartition(".bodies.")[0]
HOME = __file__.rsplit("/", RUNTIME.count(".") + 3)[0]
SERVE = (
    "import sys; startup, path = set(sys.modules), [*filter(None, sys.path)]; sys.path[:] = [*path, {home!r}]\n"
    f"from {RUNTIME}.forks.server import serve; sys.path[:] = path; serve(startup)"
)
OF_EACH_ITEM = (SIDE_VARIABLE, "PWD")
CODE_PARTS = ("script ", "module ", "uses ", "file ", "environment ")
SPOOL = "burst"
PATIENCE = 10.0  # seconds for a reused worker to finish, once it has no more items


class Host:
    """Starts one task's bodies: through a host if that will do, else each as a new process."""

    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task = plan, task
        self.reuse = task.process == "reused"
        # Elsewhere than on Linux, system libraries do not survive a fork.
        wanted = self.reuse or (task.process == "forked" and sys.platform == "linux")
        self.usable = wanted and task.map is not None and not hasattr(task.executor, "image")
        self.item_scripts = code_of(plan, task.id).item_scripts
        self.script_watch: ScriptWatch | None = None
        self.pid = 0
        self.wire: Wire | None = None
        self.run: PythonRun | None = None
        self.reply: dict[str, Any] | None = None
        self.parts: Mapping[str, str] | None = None
        self.watched: list[str] = []
        self.following: list[dict[str, Any]] = []  # more calls for a reused worker to go on with, while they are quick
        self.started_with: tuple[list[str], str | None, dict[str, str]] | None = None

    def arguments(self, line: CommandLine, parts: Mapping[str, str]) -> list[str]:
        """What to place and give to `start`: the body's command line, or for a host just its interpreter."""
        self.line, self.reply = line, None
        if self.parts is None or any(parts.get(name) != self.parts[name] for name in self.watched):
            self._code_changed(parts)
        if self.item_scripts:
            self.script_watch = self._watch_scripts(line)
        self.run = line.python_run() if self.usable else None
        self.usable = self.run is not None
        return self.run.python if self.run else line.arguments()

    def _watch_scripts(self, line: CommandLine) -> ScriptWatch | None:
        if self.task.body.kind == "script":
            paths = [line.bindings[name].path for name, _ in self.item_scripts]
        else:
            words = (line.bindings[name].words(field) for name, field in self.item_scripts)
            paths = [self.plan.path(word) for word in words if isinstance(word, str) and word.endswith(".py")]
        if not paths:
            return None
        from ..code.reached import ScriptWatch

        return ScriptWatch(self.plan, self.task, paths)

    def _code_changed(self, parts: Mapping[str, str]) -> None:
        self.close()
        given = {f"input {port.id}" for port in self.task.inputs if port.path.endswith(".py")}
        self.parts, self.watched = parts, [name for name in parts if name.startswith(CODE_PARTS) or name in given]
        if reach := code_of(self.plan, self.task.id).reach:
            from ..code.modules import remove_stale_bytecode

            remove_stale_bytecode(reach.modules)

    def start(self, arguments: list[str], environment: Mapping[str, str], folder: str, log: int) -> Child:
        if not (run := self.run):
            return spawn(arguments, environment, folder, log)
        for _ in range(2):  # the host may have died since the last item
            if not self._is_ready(run, arguments, environment, folder):
                break
            assert self.wire
            burst = {"following": self.following, "spool": f"{self.line.scratch}/{SPOOL}"} if self.following else {}
            earlier = helpers_of(self.pid) if self.reuse else set()
            try:
                self.wire.send((folder, {name: environment[name] for name in OF_EACH_ITEM}, run.request | burst), log)
                return _Hosted(self, self.pid if self.reuse else self.wire.receive(), earlier)
            except OSError:
                self.close()
        self.usable, fresh = False, self.line.arguments()
        if self.task.body.kind in ("code", "call"):
            fresh[0] = arguments[0]
        return spawn(fresh, environment, folder, log)

    def _is_ready(self, run: PythonRun, python: list[str], environment: Mapping[str, str], folder: str) -> bool:
        """Starts a host if need be. Libraries read variables as they are imported, so new ones need a new host."""
        settings = python, run.setup.get("script"), {**environment, **dict.fromkeys(OF_EACH_ITEM, "")}
        if self.wire and settings == self.started_with:
            return True
        from ..forks.wire import Wire

        self.close()
        wire, theirs = Wire.pair()
        actions = [(os.POSIX_SPAWN_DUP2, theirs.socket.fileno(), 0)]
        silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
        command = [*python, "-c", SERVE.format(home=HOME)]
        try:
            try:
                os.chdir(folder)
                program = located(python[0], environment) or python[0]
                self.pid = os.posix_spawn(
                    program, command, environment, file_actions=[*actions, *silence], setsigdef=DEFAULT_SIGNALS
                )
            finally:
                theirs.socket.close()
            HELPERS.add(self.pid)
            self.wire, self.started_with = wire, settings
            wire.socket.settimeout(self.task.timeout)
            wire.send(run.setup | {"reuse": self.reuse})
            wire.receive()
            wire.socket.settimeout(None)
        except OSError:
            wire.socket.close()
            self._end(0)
            return False
        return True

    def wait(self) -> Exit:
        assert self.wire
        try:
            status, seconds, memory, self.reply = self.wire.receive()
        except OSError:
            self.reply = {}
            return Exit(self._end(PATIENCE))
        return Exit(status, seconds, memory)

    def answer(self, ending: Exit) -> Any:
        """What the unit's record gains: the `values` that a function returned, what was `reached`, or an `error`."""
        if self.task.body.kind != "call":
            return {"reached": parts} if self.script_watch and (parts := self.script_watch.parts()) else {}
        answer = self.reply
        if answer is None:
            answer = json.loads(files.read(path := f"{self.line.scratch}/{ANSWER}") or b"{}")
            files.remove(path)
        if ending.failed:
            return {"error": answer["error"]} if "error" in answer and not ending.timeout else {}
        if "values" not in answer and keeps_values(self.task):
            return {"error": "its process ended before the function returned"}
        return {name: answer[name] for name in ("values", "reached") if name in answer}

    def earlier_calls(self) -> Iterator[Record]:
        """The results of a burst's calls but the last. They come in a file, which outlasts a crash in a later one."""
        from io import BytesIO
        from marshal import load

        spool = BytesIO(files.read(path := f"{self.line.scratch}/{SPOOL}") or b"")
        files.remove(path)
        while True:
            try:
                values, seconds, cpu_seconds, memory = load(spool)
            except EOFError:
                return
            cost: Record = {"cpu_seconds": round(cpu_seconds, 3), "peak_memory_mb": round(memory / RSS_PER_MB, 1)}
            yield {"seconds": round(seconds, 4), **cost, "values": values}

    def close(self) -> None:
        self._end(PATIENCE if self.reuse else 0)

    def _end(self, patience: float) -> int:
        """Returns the host's exit status."""
        if self.wire:
            self.wire.socket.close()
        pid, self.pid, self.wire, deadline = self.pid, 0, None, time.monotonic() + patience
        if not pid:
            return 0
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            if time.monotonic() >= deadline:
                os.kill(pid, signal.SIGKILL)
                ended = os.waitpid(pid, 0)
                break
            time.sleep(0.002)
        HELPERS.discard(pid)
        return os.waitstatus_to_exitcode(ended[1])


class _Hosted(Child):
    """A body in a fork or in a reused worker. `earlier` are the processes that the worker had started before."""

    def __init__(self, host: Host, pid: int, earlier: set[int]) -> None:
        self.host, self.pid, self.earlier = host, pid, earlier

    def leftovers(self) -> set[int]:
        return helpers_of(self.pid) - self.earlier if self.host.reuse else set()

    def wait(self) -> Exit:
        return self.host.wait()
