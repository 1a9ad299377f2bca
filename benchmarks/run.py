"""Every benchmark that needs no cluster, one after another. Each module also runs alone, and takes options."""

import subprocess
import sys
from pathlib import Path

from harness import machine

SUITES = ["fan_out.py", "scale.py", "dsl.py", "typed.py", "commands.py"]

if __name__ == "__main__":
    print(machine(), flush=True)
    for suite in SUITES:
        # Each in a new process: a command's peak memory starts from that of whoever starts it.
        subprocess.run([sys.executable, Path(__file__).with_name(suite)], check=True)
