"""A lane's host: it imports a body's libraries once, and then runs item after item, each in a fork or all in itself.

It runs in the body's own interpreter, which need have nothing installed and may be as old as Python 3.8.
"""

from __future__ import annotations

import builtins
import gc
import marshal
import os
import sys
import time
from functools import partial
from importlib import import_module
from importlib.machinery import PathFinder, SourceFileLoader

from . import lifetime
from .wire import MARSHAL, Wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

    from .preloading import Preloader


LONGEST_BURST = 0.05  # seconds of finished calls that a kill can cost


class Program:
    """A script, or inline code. A request is its `sys.argv`, and the code."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self.script: str | None = os.path.join(os.getcwd(), setup["script"]) if "script" in setup else None
        self.source = setup.get("code", "")
        self.folder = os.path.dirname(os.path.realpath(self.script)) if self.script else ""
        self.compiled: CodeType | None = None
        sys.argv = setup["argv"]

    def preload(self, preloader: Preloader) -> None:
        if not getattr(sys.flags, "safe_path", False):
            sys.path.insert(0, self.folder)
        if self.script:
            with open(self.script, "rb") as file:
                self.source = file.read()
            self.compiled = compile(self.source, self.script, "exec", dont_inherit=True)
        preloader.program(self.source)

    def perform(self, request: dict[str, Any], answer: dict[str, Any]) -> int:
        main = sys.modules["__main__"] = type(sys)("__main__")
        vars(main).update(__builtins__=builtins, __annotations__={})
        if self.script:
            vars(main).update(
                __file__=self.script, __cached__=None, __loader__=SourceFileLoader("__main__", self.script)
            )
        if request.get("output") is not None:
            _redirect(os.open(request["output"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), 1)
        sys.argv = request["argv"]
        sys.orig_argv = [sys.executable, *sys.argv, *([] if self.script else [request["code"]])]
        exec(self.compiled or compile(request["code"], "<string>", "exec", dont_inherit=True), vars(main))
        return 0

    def load(self) -> None:
        pass

    def learn(self, answer: dict[str, Any]) -> None:
        pass


def serve(startup: set[str]) -> None:
    """The lane is at the other end of standard input. `startup` has the modules that Python itself had loaded."""
    wire = Wire.on(os.dup(0))
    _redirect(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        setup = wire.receive()
        body = import_module("horus_compile.host.calls").Calls(setup) if "ref" in setup else Program(setup)
        (_reuse if setup["reuse"] else _fork)(wire, body, startup)
    finally:
        os._exit(1)  # the lane then starts new interpreters, in which any fault shows itself


def _redirect(descriptor: int, *targets: int) -> None:
    for target in targets:
        os.dup2(descriptor, target)
    os.close(descriptor)


def _next_request(wire: Wire) -> Any:
    """Waits for a request, and puts its log, folder and variables in force. None when the lane has no more."""
    try:
        folder, variables, request = wire.receive()
    except OSError:
        return None
    _redirect(wire.descriptor, 1, 2)
    os.chdir(folder)
    os.environ.update(variables)
    return request


def _reuse(wire: Wire, body: Any, _: set[str]) -> None:
    from resource import RUSAGE_SELF, getrusage

    wire.send(True)
    spent, flush_c = 0.0, lifetime.c_library("fflush", 0)
    while (request := _next_request(wire)) is not None:
        following, began = request.get("following", ()), time.monotonic()
        spool = os.open(request["spool"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600) if following else None
        now, folder = began, os.getcwd()
        for left, each in zip(range(len(following), -1, -1), [request, *following]):  # noqa: B905
            answer: dict[str, Any] = {}
            status = lifetime.status_of(partial(body.perform, each, answer))
            status = status if lifetime.flush_streams() else 120
            flush_c()
            usage, before, then = getrusage(RUSAGE_SELF), spent, now
            spent, now = usage.ru_utime + usage.ru_stime, time.monotonic()
            if spool is None or not left or status or now > began + LONGEST_BURST or os.fstat(1).st_size:
                break
            os.write(spool, marshal.dumps((answer["values"], now - then, spent - before, usage.ru_maxrss), MARSHAL))
            os.chdir(folder)
        if spool is not None:
            os.close(spool)
        wire.send((status, spent - before, usage.ru_maxrss, answer))
    lifetime.end(0, sys.modules)


def _preload(body: Any, startup: set[str]) -> bool:
    """Imports what all items share. Returns whether a fork is then as good as a new interpreter."""
    from .preloading import Preloader

    ours, before, search = set(sys.modules) - startup, lifetime.open_files(), list(sys.path)
    with lifetime.noting_generators():
        body.preload(preloader := Preloader())
        loaded = {name.partition(".")[0] for name in sys.modules.keys() - startup} - {"horus_compile", "horus_jobs"}
        if _is_shadowed(loaded - ours.intersection(sys.builtin_module_names), set(sys.path) - set(search)):
            return False
        if preloader.only_definitions:  # then each fork's copy of the modules is as fresh as an import of its own
            body.load()
    return lifetime.flush_streams() and lifetime.can_fork(before)


def _is_shadowed(names: set[str], folders: set[str]) -> bool:
    """Whether the project has a module in these folders with the name of one that we or a library have loaded."""
    from .preloading import is_own

    own = [folder for folder in folders if is_own(os.path.abspath(folder) + "/")]
    return any(getattr(PathFinder.find_spec(name, own), "has_location", False) for name in names)


def _fork(wire: Wire, body: Any, startup: set[str]) -> None:
    # Not `tempfile`, whose state the forks would share. Nor `memfd_create`, which conda's Pythons lack.
    path = os.path.join(os.environ.get("TMPDIR") or "/tmp", f".horus-{os.urandom(8).hex()}")
    spool = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
    os.unlink(path)
    _redirect(os.dup(spool), 1, 2)
    if not _preload(body, startup):
        return
    lifetime.c_library("fflush", 0)()
    said = _take(spool)  # by the imports, for every log
    wire.send(True)
    while (request := _next_request(wire)) is not None:
        if said:
            os.write(1, said)
        gc.freeze()
        if not (pid := os.fork()):
            wire.socket.close()
            _in_fork(body.perform, request, spool)
        wire.send(pid)
        _redirect(os.open(os.devnull, os.O_WRONLY), 1, 2)
        _, status, usage = os.wait4(pid, 0)
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        written = _take(spool)
        answer = marshal.loads(written) if written and code >= 0 else {}
        wire.send((code, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, answer))
        body.learn(answer)


def _take(spool: int) -> bytes:
    data = os.pread(spool, os.fstat(spool).st_size, 0)
    if data:
        os.ftruncate(spool, 0)
    return data


def _in_fork(perform: Callable[[Any, Any], int], request: Any, spool: int) -> None:
    inherited, pid = set(sys.modules), os.getpid()
    answer: dict[str, Any] = {}
    lifetime.reseed()
    status = lifetime.status_of(lambda: perform(request, answer))
    if answer and pid == os.getpid():
        os.write(spool, marshal.dumps(answer))
    lifetime.end(status, inherited)
