"""Large workflows: 100,000 slots, many tasks, a sheet, a huge input."""

import argparse
import json

from fan_out import BARE, FLOOR, RUNS, WORKFLOW, check, lay_out, trial
from harness import HORUS, SNAKEMAKE, measure, median, peer, print_table, scratch

RUN = [HORUS, "run", "wf.yaml", "-j", "2"]
LARGE_FILES = """\
workflow hashing
input large: folder = "large"
task names(large) -> out: file { run "ls $large > $out" }
"""


def write_tasks(folder, count, source):
    """Each task copies the output of the task whose number `source` gives for its own, or else a seed."""

    def task(number):
        path = "seed" if source(number) is None else f"out/{source(number)}"
        return {
            "kind": "horus_task",
            "id": f"t{number}",
            "name": f"t{number}",
            "inputs": [{"kind": "file", "id": "i", "path": path}],
            "outputs": [{"kind": "file", "id": "o", "path": f"out/{number}"}],
            "runtime": {"kind": "command", "command": "cp $i $o"},
            "executor": {"kind": "shell"},
        }

    ends = {"source_output": "o", "target_input": "i"}
    edges = [{"source": f"t{source(n)}", "target": f"t{n}", **ends} for n in range(count) if source(n) is not None]
    document = {"kind": "horus_workflow", "name": "tasks", "tasks": list(map(task, range(count))), "edges": edges}
    (folder / "wf.yaml").write_text(json.dumps(document, indent=1))
    (folder / "seed").write_text("seed")


def run_tasks(count, source, *commands):
    with scratch() as folder:
        write_tasks(folder, count, source)
        measurements = [measure(folder, command) for command in commands]
        if [path.read_text() for path in (folder / "out").iterdir()] != ["seed"] * count:
            raise RuntimeError("wrong result")
        return measurements


def beside_the_original(title, count, source, repeats):
    commands = {
        "horus run": RUN,
        "horus run --engine snakemake": [*RUN, "--engine", "snakemake"],
        "horus-runtime": [peer("horus") / "horus", "run", "wf.yaml", "--no-tui"],
    }
    trials = [[run_tasks(count, source, command, command) for command in commands.values()] for _ in range(repeats)]
    results = [[median(runs) for runs in zip(*tool, strict=True)] for tool in zip(*trials, strict=True)]
    rows = [
        [name, *runs, f"{runs[0].seconds / results[-1][0].seconds:.2f}x"]
        for name, runs in zip(commands, results, strict=True)
    ]
    print_table(title, ["", "Cold", "Nothing to do", "Cold / horus-runtime"], rows)


def chain(repeats, shrink):
    count = max(100 // shrink, 2)
    beside_the_original(f"A chain of {count} tasks", count, lambda number: number - 1 if number else None, repeats)


def fan(repeats, shrink):
    count = max(200 // shrink, 2)
    beside_the_original(f"One task that feeds {count - 1}", count, lambda number: 0 if number else None, repeats)


def growth(repeats, shrink):
    """Whether a slot costs more among ten times as many."""
    few = 10_000 // shrink
    cases = [(name, count) for name in ("Make plan", FLOOR) for count in (few, 10 * few)]
    trials = [[trial(name, count, timeout=900) for name, count in cases] for _ in range(repeats)]
    rows, earlier = [], []
    for (name, count), its_trials in zip(cases, zip(*trials, strict=True), strict=True):
        runs = [median(runs) for runs in zip(*its_trials, strict=True)]
        each = [1e6 * run.seconds / count for run in runs]
        rows.append([f"{name}, {count:,}", *(f"{run} ({us:,.0f} µs)" for run, us in zip(runs, each, strict=True))])
        if count > few:
            rows.append([f"A slot, against {few:,}", *(f"{a / b:.2f}x" for a, b in zip(each, earlier, strict=True))])
        earlier = each
    print_table("Ten times the slots (in brackets: the time a slot)", ["", *RUNS], rows)


def many_tasks(_repeats, shrink):
    rows = []
    for count in (500 // shrink, 5000 // shrink):
        compile_it = [HORUS, "compile", "wf.yaml", "-o"]
        commands = [*compile_it, "Makefile"], ["make", "-j2"], ["make"], [*compile_it, "Snakefile"], [SNAKEMAKE, "-j2"]
        compiled, cold, idle, _, idle_snakemake = run_tasks(count, lambda _: None, *commands)
        each = [f"{run} ({1000 * run.seconds / count:.2f} ms a task)" for run in (compiled, cold)]
        rows.append([f"{count:,}", *each, idle, idle_snakemake])
    print_table(
        "Independent tasks", ["Tasks", "Compile", "Cold, Make", "Nothing to do, Make", "Nothing to do, Snakemake"], rows
    )


def sheet(repeats, shrink):
    count = 10_000 // shrink

    def sheet_trial(from_sheet):
        with scratch() as folder:
            lay_out(folder, count)
            if from_sheet:
                rows = "".join(f"{number:06},items/{number:06}\n" for number in range(count))
                (folder / "items.csv").write_text(f"name,data\n{rows}")
                table = "{kind: table, id: items, path: items.csv, columns: {name: str, data: file}}"
                text = WORKFLOW.replace("{kind: folder, id: items, path: items}", table)
                (folder / "wf.yaml").write_text(
                    text.replace("as: item", "as: item, key: name").replace("$item", "${item.data}")
                )
            runs = [measure(folder, RUN), measure(folder, RUN)]
            check(folder, count)
            return runs

    trials = [[sheet_trial(False), sheet_trial(True)] for _ in range(repeats)]
    folder, table = ([median(runs) for runs in zip(*kind, strict=True)] for kind in zip(*trials, strict=True))
    ratios = [f"{ours.seconds / theirs.seconds:.2f}x" for ours, theirs in zip(table, folder, strict=True)]
    rows = [["Folder", *folder], ["Sheet, with a `file` column", *table], ["Sheet / folder", *ratios]]
    print_table(f"{count:,} slots, `horus run`", ["", "Cold", "Nothing to do"], rows)


def huge_input(_repeats, shrink):
    with scratch() as folder:
        write_tasks(folder, 1, lambda _: None)
        document = folder / "wf.yaml"
        document.write_text(document.read_text().replace("cp $i $o", "head -c 4 $i > $o"))
        with (folder / "seed").open("a") as seed:
            seed.truncate(10**10 // shrink)  # sparse, so that it needs no room
        cold, idle = measure(folder, RUN), measure(folder, RUN)
        document.write_text(document.read_text().replace("-c 4", "-c 3"))
        rows = [[cold, idle, measure(folder, RUN)]]
        print_table(f"A {10 / shrink:g} GB input", ["Cold", "Nothing to do", "Body edited"], rows)


def hashing(repeats, shrink):
    size = 500_000_000 // shrink

    def on_cores(cores):
        with scratch() as folder:
            (folder / "wf.horus").write_text(LARGE_FILES)
            (folder / "large").mkdir()
            for name in "abcd":
                with (folder / "large" / name).open("w") as file:
                    file.truncate(size)
            # Into the cache first, or the disk would be what is timed.
            measure(folder, ["sh", "-c", "cat large/* > /dev/null"], [HORUS, "compile", "wf.horus", "-o", "Makefile"])
            return measure(folder, ["taskset", "-c", cores, "make", "-j", "2"])

    trials = [[on_cores("0"), on_cores("0,1")] for _ in range(repeats)]
    one, two = (median(runs) for runs in zip(*trials, strict=True))
    rows = [[one, two, f"{one.seconds / two.seconds:.2f}x"]]
    print_table(f"Four inputs of {size / 1e6:g} MB", ["One core", "Two cores", "Times faster"], rows)


def million(_repeats, shrink):
    """Over half an hour, so it runs only when it is named. The tools share the items, which take long to lay out."""
    count = 1_000_000 // shrink
    with scratch() as folder:
        lay_out(folder, count)
        bare = measure(folder, ["sh", "-c", BARE], timeout=7200)
        check(folder, count)
        (folder / "out").rename(folder / "bare")
        (folder / "all.txt").unlink()
        cold, idle = measure(folder, RUN, timeout=7200), measure(folder, RUN)
        check(folder, count)
        rows = [["horus run", cold, f"{cold.seconds / bare.seconds:.2f}x", idle], [FLOOR, bare, "1.00x", ""]]
        print_table(f"{count:,} slots", ["", "Cold", "Cold / xargs", "Nothing to do"], rows)


# The largest comes last.
SUITES = {suite.__name__: suite for suite in (chain, fan, many_tasks, sheet, huge_input, hashing, growth, million)}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES)[:-1])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shrink", type=int, choices=(1, 10, 100), default=1, help="divide every size by this")
    options = parser.parse_args(arguments)
    for name in options.only:
        SUITES[name](options.repeats, options.shrink)


if __name__ == "__main__":
    main()
