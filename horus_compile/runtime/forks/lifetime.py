"""The start and the end of a fork, made like those of an interpreter."""

from __future__ import annotations

import _io
import atexit
import gc
import os
import sys
from contextlib import contextmanager, suppress
from functools import partial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from typing import Any, NoReturn

# What a fork does not have, and a library does not miss.
OPTIONAL_THREADS = (b"jemalloc_bg_thd\n",)

_unseeded: dict[int, Callable[[int], object]] = {}


def seeders() -> list[Callable[[int], object]]:
    """The functions that seed the loaded libraries' generators. `random` sees to its own after a fork."""
    numpy, torch = sys.modules.get("numpy.random"), sys.modules.get("torch")
    found = list(_unseeded.values())
    if hasattr(numpy, "seed"):
        found.append(lambda seed: numpy.seed([seed >> 32, seed & 0xFFFFFFFF]))  # type: ignore[union-attr]
    if hasattr(torch, "manual_seed"):
        found.append(torch.manual_seed)  # type: ignore[union-attr]
    return found


def reseed(seed: int | None = None) -> None:
    """Seeds the libraries' generators with 64 bits, which are random unless given."""
    for seeder in seeders():
        seeder(int.from_bytes(os.urandom(8), "big") if seed is None else seed)


def inherited_randomness() -> bytes:
    """Bytes that follow from the state of those generators, or none if no such library is loaded."""
    numpy, torch = sys.modules.get("numpy.random"), sys.modules.get("torch")
    drawn = [numpy.bytes(16)] if numpy else []
    return repr([*drawn, *([torch.randint(2**62, (2,)).tolist()] if torch else [])]).encode() if numpy or torch else b""


def open_files() -> set[str]:
    links = (f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd"))
    return {os.readlink(link) for link in links if os.path.lexists(link)} - {"/dev/null", "/dev/urandom", "/dev/random"}


@contextmanager
def noting_generators() -> Iterator[None]:
    """Notes the generators that imports inside it make with no seed, as Faker's does, so that forks can seed them."""
    import random

    seed = random.Random.seed

    def noting(generator: Any, a: Any = None, version: int = 2) -> None:
        _unseeded.pop(id(generator), None)
        if a is None:
            _unseeded[id(generator)] = partial(seed, generator)
        seed(generator, a, version)

    random.Random.seed = noting  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        random.Random.seed = seed  # type: ignore[method-assign]
    kind = getattr(sys.modules.get("numpy.random"), "BitGenerator", None)
    if kind:
        for bits in (each for each in gc.get_objects() if issubclass(type(each), kind)):
            # NumPy takes 128 bits from the system where it is given no seed.
            if isinstance(entropy := getattr(bits._seed_seq, "entropy", None), int) and entropy.bit_length() > 96:
                _unseeded[id(bits)] = partial(_seed_bits, bits)


def _seed_bits(bits: Any, seed: int) -> None:
    bits.state = type(bits)(seed).state


def can_fork(files_before: set[str]) -> bool:
    """Whether the imports left nothing that forks would share or lack: a device, a connection, a thread, a folder."""
    if open_files() - files_before or hasattr(getattr(sys.modules.get("tempfile"), "_name_sequence", None), "_rng"):
        return False
    if not (pid := os.fork()):  # libraries that are prepared for forks, as OpenBLAS is, now end their threads
        os._exit(0)
    os.waitpid(pid, 0)
    for thread in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
        with suppress(OSError), open(f"/proc/self/task/{thread}/comm", "rb") as name:
            # One that has just been joined may still be listed, but has let go of the process's files.
            if name.read() not in OPTIONAL_THREADS and os.listdir(f"/proc/self/task/{thread}/fd"):
                return False
    return True


def status_of(run: Callable[[], int | None]) -> int:
    """Runs a main program, and reports what it raises as Python does. A negative status is a signal."""
    try:
        return run() or 0
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.stderr)
    except BaseException as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals.get("__package__") == __package__:
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        if isinstance(error, KeyboardInterrupt):
            return -2
    return 1


def flush_streams() -> bool:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception as error:
            os.write(2, f"cannot write the output: {error}\n".encode())
            return False
    return True


def c_library(name: str, argument: int) -> Callable[[], object]:
    """A call to the C library, or to nothing in a Python without `ctypes`."""
    try:
        ctypes: Any = __import__("_ctypes")
        address = ctypes.dlsym(ctypes.dlopen(None), name)
    except (ImportError, OSError):
        return lambda: None
    return lambda: ctypes.call_function(address, (argument,))


def end(status: int, inherited: Collection[str]) -> NoReturn:
    """Does what Python does at its end, except for taking apart the `inherited` modules, which is the slow part."""
    try:
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()
        flush_streams()
        _each_file("flush")  # in a cycle, a file may be closed before the buffer above it
        for name in [name for name in sys.modules if name not in inherited or name == "__main__"]:
            del sys.modules[name]
        gc.collect()
        _each_file("close")
        status = status if flush_streams() else 120
        if status < 0:
            import signal

            signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        c_library("exit", status)()  # which flushes what C and Fortran have buffered
    except BaseException:
        status = status or 1
    os._exit(status)


def _each_file(action: str) -> None:
    """Flushes or closes the body's files, the outermost first. The host's own are frozen, and so are not listed."""
    streams = {id(stream) for stream in (sys.stdout, sys.stderr) for stream in _layers(stream)}
    found = [each for each in gc.get_objects() if issubclass(type(each), _io._IOBase) and id(each) not in streams]
    inner = {id(layer) for each in found for layer in _layers(each)[1:]}
    for each in sorted(found, key=lambda each: id(each) in inner):
        # A compressed file ends a block when it is flushed, which would change its bytes.
        if action == "close" or type(each).__module__ == "_io":
            with suppress(Exception):
                getattr(each, action)()


def _layers(stream: Any) -> list[Any]:
    """A file object, and those that it writes through."""
    layers = [stream]
    for layer in layers:  # it grows on the way
        for name in ("buffer", "raw", "fileobj", "_fp", "_buffer"):
            with suppress(Exception):
                if isinstance(below := getattr(layer, name, None), _io._IOBase) and below not in layers:
                    layers.append(below)
    return layers
