"""Rows that flow through several maps, beside Ninja; clauses on large sheets; and results that are set aside."""

import argparse
import re
import shlex
import shutil
import time

from fan_out import RUNS
from harness import HORUS, measure, median, print_table, scratch

RUN = [HORUS, "run", "wf.horus", "-j", "2"]
STEPS = ["wc -c < {} > {}", "cat {} > {}", "cp {} {}"]
THREE_STEPS = f"""\
workflow steps
input items: folder = "items"
map count(x in items) -> n: file = "1/${{x.key}}" {{ run "{STEPS[0].format("$x", "$n")}" }}
map pass(x in count) -> m: file = "2/${{x.key}}" {{ run "{STEPS[1].format("${x.n}", "$m")}" }}
map copy(x in pass) -> o: file = "3/${{x.key}}" {{ run "{STEPS[2].format("${x.m}", "$o")}" }}
"""
# Ninja hands every command to /bin/sh. To run one under our shell, that must start bash in its turn.
NINJAS = {"Ninja, bash": "exec bash -euo pipefail -c '{}'", "Ninja, its own sh": "{}"}
LONG, SHORT, LANES = 2.8, 0.1, 8  # seconds: three long steps in turn take 2.8 times as long as one row's three
UNEVEN = """\
workflow uneven
input sheet: table(name: str, a: float, b: float, c: float) = "rows.csv"
map first(x in sheet by name) -> p: file { run "sleep ${x.a}; touch $p" }
map second(x in first) -> q: file {
    %s
    run "sleep ${x.b}; cp ${x.p} $q"
}
map third(x in second) -> r: file {
    %s
    run "sleep ${x.c}; cp ${x.q} $r"
}
"""
SHEET = """\
workflow clauses
input sheet: table(name: str, pair: str, side: str, depth: int) = "rows.csv"
map work(%s) -> out: file { run "echo ${x.name} > $out" }
"""
# Each with the share of the rows that become slots.
CLAUSES = {
    "where": ("x in sheet by name where depth >= 5", 0.5),
    "group": ("x in sheet by name group pair", 0.5),
    "join": ('x in sheet by name where side == "a" join y in sheet by name where side == "b" on pair', 0.5),
}
KEPT = """\
workflow kept
input names: lines = "names.txt"
map write(x in names) -> out: file { run "echo $x > $out; echo >> ran" }
defaults { ignores "ran" }
"""


def expect(found, wanted):
    if found != wanted:
        raise RuntimeError(f"wrong result: {str(found)[:200]}, not {str(wanted)[:200]}")


def ninja_file(names, shell):
    lines = [f"rule s{n}\n  command = {shell.format(step.format('$in', '$out'))}" for n, step in enumerate(STEPS)]
    lines += [f"build {n + 1}/{name}: s{n} {n or 'items'}/{name}" for name in names for n in range(len(STEPS))]
    return "\n".join(lines) + "\n"


def three_steps(tool, count):
    names = [f"{number:06}" for number in range(count)]
    with scratch() as folder:
        (folder / "items").mkdir()
        for number, name in enumerate(names):
            (folder / "items" / name).write_text("x" * (number % 97))
        (folder / "wf.horus").write_text(THREE_STEPS)
        (folder / "build.ninja").write_text(ninja_file(names, NINJAS.get(tool, "")))
        time.sleep(0.05)
        run = ["ninja", "-j", "2"] if tool in NINJAS else ["make", "-j", "2"] if tool == "Make plan" else RUN
        before = [[HORUS, "compile", "wf.horus", "-o", "Makefile"]] * (tool == "Make plan")
        runs = [measure(folder, *before, run), measure(folder, run)]
        (folder / "items" / names[count // 2]).write_text("x" * 100)
        runs.append(measure(folder, run))
        sizes = [int((folder / "3" / name).read_text()) for name in names]
        expect(sizes, [100 if number == count // 2 else number % 97 for number in range(count)])
        return runs


def steps(options):
    if not shutil.which("ninja"):
        raise SystemExit("this benchmark needs `ninja` on PATH; Debian's package is ninja-build")
    tools = ["Make plan", "horus run", *NINJAS]
    trials = [[three_steps(tool, options.rows) for tool in tools] for _ in range(options.repeats)]
    results = [[median(runs) for runs in zip(*tool, strict=True)] for tool in zip(*trials, strict=True)]
    rows = [
        [tool, *(f"{run} ({run.seconds / peer.seconds:.2f}x)" for run, peer in zip(runs, results[2], strict=True))]
        for tool, runs in zip(tools, results, strict=True)
    ]
    title = f"Three trivial steps on each of {options.rows:,} rows, -j 2 (in brackets: against {tools[2]})"
    print_table(title, ["", *RUNS], rows)


def uneven(options):
    """Each step is long for one row, and a different one. The bodies sleep, so the lanes need no cores."""

    def trial(*barriers):
        with scratch() as folder:
            cells = [",".join(str(LONG if step == row else SHORT) for step in range(3)) for row in range(LANES)]
            (folder / "rows.csv").write_text("name,a,b,c\n" + "".join(f"r{n},{it}\n" for n, it in enumerate(cells)))
            (folder / "wf.horus").write_text(UNEVEN % barriers)
            took = measure(folder, [*RUN[:-1], str(LANES)])
            expect(len(list(folder.glob("horus-out/third/r/*/r"))), LANES)
            return took

    ideal = LONG + 2 * SHORT
    cases = {"Rows flow": ("", ""), "With `after` between the maps": ("after first", "after second")}
    results = {name: median([trial(*barriers) for _ in range(options.repeats)]) for name, barriers in cases.items()}
    rows = [[name, took, f"{took.seconds / ideal:.2f}x"] for name, took in results.items()]
    print_table(f"Steps of uneven length, -j {LANES}, with the compile", ["", "Time", f"Against {ideal:.1f} s"], rows)


def clauses(options):
    """The dry run lists, combines and judges every slot, and runs no body."""
    sizes = options.sheet // 10, options.sheet

    def trial(collection, share, count):
        with scratch() as folder:
            # The two rows of a pair lie half a sheet apart.
            lines = (f"r{n},p{n % (count // 2)},{'ab'[2 * n // count]},{n % 10}\n" for n in range(count))
            (folder / "rows.csv").write_text("name,pair,side,depth\n" + "".join(lines))
            (folder / "wf.horus").write_text(SHEET % collection)
            measure(folder, [HORUS, "compile", "wf.horus", "-o", "Makefile"])
            plan = ["sh", "-c", f"exec {shlex.quote(HORUS)} plan wf.horus > plan.txt"]
            took = median([measure(folder, plan) for _ in range(options.repeats)])
            expect(re.search(r"of ([\d,]+) slots", (folder / "plan.txt").read_text())[1], f"{count * share:,.0f}")
            return took

    rows = []
    for name, case in CLAUSES.items():
        few, many = (trial(*case, count) for count in sizes)
        growth = f"{many.seconds / few.seconds:.1f}x the time, {many.megabytes / few.megabytes:.1f}x the memory"
        rows.append([f"`{name}`", few, many, growth])
    print_table("`horus plan` on a sheet", ["", *(f"{count:,} rows" for count in sizes), "Ten times the rows"], rows)


def kept(options):
    count = options.slots

    def trial():
        with scratch() as folder:
            (folder / "wf.horus").write_text(KEPT)
            runs = []
            for listed in (count + 1, 1, count + 1):
                (folder / "names.txt").write_text("".join(f"{number}\n" for number in range(listed)))
                runs.append(measure(folder, RUN))
                expect(len(list(folder.glob("horus-out/write/out/*/out"))), listed)
            expect((folder / "ran").stat().st_size, count + 1)
            return runs

    results = [median(runs) for runs in zip(*(trial() for _ in range(options.repeats)), strict=True)]
    names = "Running them", "Setting them aside", "Restoring them"
    rows = [[name, it, f"{it.seconds / results[0].seconds:.2f}x"] for name, it in zip(names, results, strict=True)]
    print_table(f"{count:,} trivial slots leave their collection and come back", ["", "Time", "Against running"], rows)


SUITES = {suite.__name__: suite for suite in (steps, uneven, clauses, kept)}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--rows", type=int, default=5000, help="for `steps`")
    parser.add_argument("--sheet", type=int, default=100_000, help="rows for `clauses`; a multiple of 100")
    parser.add_argument("--slots", type=int, default=10_000, help="for `kept`")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    for name in options.only:
        SUITES[name](options)


if __name__ == "__main__":
    main()
