"""Every benchmark that needs no cluster, one after another; or one by name, with its own options.

run.py
run.py fan_out --slots 1000 --only Make
run.py fan_out --help
"""

import argparse
import subprocess
import sys
from pathlib import Path

from harness import machine

SUITES = ["fan_out.py", "rows.py", "scale.py", "dsl.py", "lsp.py", "typed.py", "python_bodies.py", "commands.py"]
ON_REQUEST = ["cluster.py"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", choices=[Path(suite).stem for suite in SUITES + ON_REQUEST])
    parser.add_argument("options", nargs=argparse.REMAINDER, help="the benchmark's own")
    chosen = parser.parse_args()
    print(machine(), flush=True)
    for suite in [f"{chosen.name}.py"] if chosen.name else SUITES:
        # Each in a new process: a command's peak memory starts from that of whoever starts it.
        if status := subprocess.call([sys.executable, Path(__file__).with_name(suite), *chosen.options]):
            sys.exit(status)
