"""Running a body in the foreground, with the document's secrets masked in all that it prints."""

from __future__ import annotations

import fcntl
import os
import select
import signal
import subprocess
import termios
import threading
import tty
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from horus_compile.runtime.bodies.secrecy import Masker, masking
from horus_compile.runtime.bodies.stopping import STOPS, end_processes
from horus_compile.runtime.disk import files

PAUSE = 0.1  # seconds after which a terminal shows what only looked like the start of a secret, such as a typed letter
LAST_READS = 64  # enough for all that a terminal holds; a process that the body left behind may print for ever


def run_in_foreground(arguments: list[str], environment: dict[str, str], folder: str, secrets: Sequence[str]) -> int:
    """Returns the body's status. With no `secrets`, it gets our own input and output."""
    with ExitStack() as stack:
        streams: dict[str, Any] = {}
        terminal = None
        if secrets and os.isatty(0):
            terminal, inner = os.openpty()
            stack.callback(os.close, terminal)
            stack.callback(os.close, inner)
            termios.tcsetattr(inner, termios.TCSANOW, termios.tcgetattr(0))
            termios.tcsetwinsize(inner, termios.tcgetwinsize(0))
            streams = {name: inner for number, name in enumerate(["stdin", "stdout", "stderr"]) if os.isatty(number)}
            # It becomes the body's /dev/tty, which a debugger opens and a shell needs.
            streams |= {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
        if secrets and "stdout" not in streams:
            streams["stdout"] = stack.enter_context(masking(1, secrets))
        if secrets and "stderr" not in streams:
            shared = os.path.sameopenfile(1, 2)  # two pipes to one place would lose the order of lines
            streams["stderr"] = streams["stdout"] if shared else stack.enter_context(masking(2, secrets))
        body = subprocess.Popen(arguments, env=environment, cwd=folder, **streams)
        with _outliving(body):
            if terminal is not None:
                _relay(body, terminal, Masker(secrets))
            return body.wait()


@contextmanager
def _outliving(body: subprocess.Popen[bytes]) -> Iterator[None]:
    """We must outlive it, to put results back. Ctrl-C reaches it from the terminal, and is the debugger's business."""

    def pass_on(number: int, _: object) -> None:
        if number != signal.SIGINT:
            end_processes(body.pid)

    stops = [number for number in STOPS if signal.getsignal(number) != signal.SIG_IGN]
    in_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, pass_on) for number in stops if in_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _relay(body: subprocess.Popen[bytes], terminal: int, masker: Masker) -> None:
    """Pass keys to the body's terminal, and what it shows to ours, until the body ends."""
    screen, modes = 1 if os.isatty(1) else 0, termios.tcgetattr(0)
    keys = b""  # those that the body has not taken yet: waiting for it could stop its output
    os.set_blocking(terminal, False)
    try:
        tty.setraw(0, termios.TCSANOW)
        while body.poll() is None:
            termios.tcsetwinsize(terminal, termios.tcgetwinsize(0))
            readable, writable, _ = select.select([terminal, 0], [terminal] if keys else [], [], PAUSE)
            if 0 in readable:
                keys += os.read(0, 1 << 16)
            if writable:
                keys = keys[os.write(terminal, keys) :]
            if terminal in readable:
                files.write_all(screen, masker.feed(os.read(terminal, 1 << 16)))
            elif not (readable or writable):
                files.write_all(screen, masker.flush())
        with suppress(BlockingIOError):
            for _ in range(LAST_READS):
                files.write_all(screen, masker.feed(os.read(terminal, 1 << 16)))
        files.write_all(screen, masker.flush())
    except (OSError, termios.error):  # our terminal has gone, and nobody would read the body's
        end_processes(body.pid)
    finally:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, modes)
