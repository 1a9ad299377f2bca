"""Every benchmark that needs no cluster, one after another. Each module also runs alone, and takes options."""

import subprocess
import sys
from pathlib import Path

from harness import machine

SUITES = [
    "fan_out.py",
    "fan_out.py --slots 100000 --only Make xargs --repeats 1 --timeout 600",
    "scale.py",
    "dsl.py",
    "typed.py",
    "seeing.py",
]

if __name__ == "__main__":
    print(machine(), flush=True)
    for suite in SUITES:
        # Each in a new process: a command's peak memory starts from that of whoever starts it.
        script, *options = suite.split()
        subprocess.run([sys.executable, Path(__file__).with_name(script), *options], check=True)
