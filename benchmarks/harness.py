"""What the benchmarks share: peers in environments of their own, timing whole commands, and tables."""

import compileall
import os
import platform
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent
HORUS, SNAKEMAKE = str(BIN / "horus"), str(BIN / "snakemake")
PEERS = Path(os.environ.get("HORUS_BENCHMARK_PEERS", Path(__file__).parent / ".peers"))
REQUIREMENTS = {"horus": ["horus-runtime==0.8.5"], "taskmaestro": ["taskmaestro==0.4.0", "pyyaml"]}
# With this Python first, Make's `python3` is not a version manager's slow shim.
ENVIRONMENT = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
# An installed package has its bytecode, as the peers do. A checkout may not.
compileall.compile_dir(Path(__file__).parent.parent / "horus_compile", quiet=1)


def peer(name):
    """The `bin` folder of an original tool, installed on first use. Both need Python 3.13."""
    folder = PEERS / name
    if not (folder / "bin" / name).exists():
        python = PEERS / "py313" / "bin" / "python"
        if shutil.which("micromamba") and not python.exists():
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", PEERS / "py313", "-c", "conda-forge", "python=3.13"], check=True
            )
        subprocess.run(["uv", "venv", "-q", "--clear", "-p", python if python.exists() else "3.13", folder], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", folder, *REQUIREMENTS[name]], check=True
        )
    return folder / "bin"


@dataclass
class Measurement:
    seconds: float
    megabytes: float  # the peak of its largest process
    timed_out: bool = False

    def __str__(self):
        return f"over {self.seconds:.0f} s" if self.timed_out else f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(folder, *commands, timeout=600):
    """Run commands one after another. A failure is an error, never a figure."""
    seconds = megabytes = 0.0
    for command in commands:
        with tempfile.TemporaryFile() as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            timer = threading.Timer(timeout, os.killpg, (process.pid, signal.SIGKILL))
            timer.start()
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds += time.perf_counter() - started
            timer.cancel()
            if seconds >= timeout:
                return Measurement(timeout, 0, timed_out=True)
            if process.returncode:
                log.seek(0)
                raise RuntimeError(f"{command} failed:\n{log.read()[-3000:].decode(errors='replace')}")
        megabytes = max(megabytes, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    return Measurement(seconds, megabytes)


def median(measurements):
    return statistics.median_low((m.seconds, index, m) for index, m in enumerate(measurements))[2]


@contextmanager
def scratch():
    """A folder for one trial. The disk is flushed afterwards, so that the next does not pay for this one."""
    with tempfile.TemporaryDirectory(prefix="horus-benchmark-") as folder:
        yield Path(folder)
    os.sync()


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def machine():
    return f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}, Python {platform.python_version()}"
