"""What each command costs on a few finished rows and on many, and what the live display adds to a run."""

import argparse
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

from fan_out import check, lay_out
from harness import HORUS, measure, median, print_table, scratch

RUN = [HORUS, "run", "wf.yaml", "-j", "2"]
ROWS = """\
workflow sizes

input sheet: table(name: str, batch: int, data: file) = "rows.csv"

map size(x in sheet by name) -> n: file = "out/${x.name}" {
    run "wc -c < ${x.data} > $n"
}

task gather(x in size) -> all: file = "all.txt" {
    run "xargs cat < ${x.n.list} > $all"
}
"""
# None of them changes a result or the last run, so a project can be used again.
COMMANDS = """\
run wf.horus -j 2
check wf.horus
validate wf.horus
compile wf.horus -o Makefile
fmt wf.horus --check
convert wf.yaml -o -
graph
plan wf.horus
plan wf.horus --json
plan wf.horus --where name=000007
plan wf.horus --force size[000007]
status
status --json
logs
logs --failed
logs size[000007]
logs --where name=000007
show size[000007]
show size[000007] --json
show gather
why out/000007
why out/000007 --json
why all.txt
results size
results size --json
results size --where name=000007
report
accept
accept size[000007]
debug size[000007]
clean -n
clean --kept
""".splitlines()
ON_A_TERMINAL = [
    sys.executable,
    "-c",
    "import os, pty, sys; os.environ['TERM'] = 'xterm'; sys.exit(bool(pty.spawn(sys.argv[1:])))",
]


def finish(folder, count):
    """Make a project of `count` complete rows, or take up the one that is there."""
    if not (folder / "wf.horus").exists():
        folder.mkdir(parents=True)
        lay_out(folder, count)
        rows = "".join(f"{number:06},{number % 10},items/{number:06}\n" for number in range(count))
        (folder / "rows.csv").write_text(f"name,batch,data\n{rows}")
        (folder / "wf.horus").write_text(ROWS)
    for _ in range(2):  # the second run stores the digests of files that were too young for the first
        measure(folder, [HORUS, "run", "wf.horus", "-j", "2"], timeout=3600)
    check(folder, count)


def every_command(counts, commands, repeats, kept_in):
    columns = []
    for count in counts:
        with nullcontext(kept_in) if kept_in else scratch() as above:
            finish(folder := above / str(count), count)
            trials = [[measure(folder, [HORUS, *shlex.split(line)]) for line in commands] for _ in range(repeats)]
            columns.append([median(runs) for runs in zip(*trials, strict=True)])
            if not kept_in:
                columns[-1].append(measure(folder, [HORUS, "clean"]))
    names = [f"`{line}`" for line in commands + ([] if kept_in else ["clean"])]
    header = ["horus", *(f"{count:,} rows" for count in counts)]
    print_table("Every command, on a project that is complete", header, zip(names, *columns, strict=True))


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
    parser.add_argument("--rows", type=int, nargs="+", default=[10, 100_000], help="at least 8")
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of the commands to time")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="make the projects here, or use them again; `clean` is not timed"
    )
    parser.add_argument("--cold-slots", type=int, default=1000, help="for the displays; 0 leaves them out")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    commands = [line for line in COMMANDS if line.startswith(tuple(options.only))]
    every_command(options.rows, commands, options.repeats, options.keep)
    if options.cold_slots:
        displays(options.cold_slots, options.repeats)


if __name__ == "__main__":
    main()
