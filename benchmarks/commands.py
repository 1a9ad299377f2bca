"""What looking costs: `plan`, `status` and the others beside a run with nothing to do, and the live display."""

import argparse
import sys

from fan_out import check, lay_out
from harness import HORUS, measure, median, print_table, scratch

RUN = [HORUS, "run", "wf.yaml", "-j", "2"]
LOOKS = {
    "run, nothing to do": RUN,
    "plan": [HORUS, "plan", "wf.yaml"],
    "plan --json": [HORUS, "plan", "wf.yaml", "--json"],
    "status": [HORUS, "status"],
    "logs, one item": [HORUS, "logs", "size[000001]"],
    "graph": [HORUS, "graph"],
    "clean -n": [HORUS, "clean", "-n"],
    "report": [HORUS, "report"],
}
ON_A_TERMINAL = [
    sys.executable,
    "-c",
    "import os, pty, sys; os.environ['TERM'] = 'xterm'; sys.exit(bool(pty.spawn(sys.argv[1:])))",
]


def looks(count, repeats):
    with scratch() as folder:
        lay_out(folder, count)
        measure(folder, RUN)
        check(folder, count)
        measure(folder, RUN)
        trials = [[measure(folder, command) for command in LOOKS.values()] for _ in range(repeats)]
    results = [median(runs) for runs in zip(*trials, strict=True)]
    rows = [[name, it, f"{it.seconds / results[0].seconds:.2f}x"] for name, it in zip(LOOKS, results, strict=True)]
    print_table(f"{count:,} complete slots", ["horus", "Time", "Against nothing to do"], rows)


def displays(count, repeats):
    """Both on a terminal, so that only the display differs."""
    commands = {"plain lines": [*ON_A_TERMINAL, *RUN, "--no-tui"], "live display": [*ON_A_TERMINAL, *RUN]}

    def cold(command):
        with scratch() as folder:
            lay_out(folder, count)
            measurement = measure(folder, command)
            check(folder, count)
            return measurement

    trials = [list(map(cold, commands.values())) for _ in range(repeats)]
    results = [median(runs) for runs in zip(*trials, strict=True)]
    rows = [[name, it, f"{it.seconds / results[0].seconds:.2f}x"] for name, it in zip(commands, results, strict=True)]
    print_table(f"Compile + cold, {count:,} slots", ["", "Time", "Against plain lines"], rows)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=10_000, help="for the commands that look")
    parser.add_argument("--cold-slots", type=int, default=1000, help="for the displays")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args(arguments)
    looks(options.slots, options.repeats)
    displays(options.cold_slots, options.repeats)


if __name__ == "__main__":
    main()
