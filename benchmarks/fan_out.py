"""One map of `wc -c` over many files, and a gather: our plans beside the peers and the bare processes."""

import argparse
import time

from harness import HORUS, PEERS, SNAKEMAKE, measure, median, peer, print_table, scratch

WORKFLOW = """\
kind: horus_workflow
name: sizes
tasks:
  - kind: horus_map
    id: size
    name: Size
    over: {input_id: items, as: item}
    max_concurrency: 2
    inputs: [{kind: folder, id: items, path: items}]
    outputs: [{kind: folder, id: sizes, path: out}]
    runtime: {kind: command, command: "wc -c < $item > $sizes/n"}
    executor: {kind: shell}
  - kind: horus_task
    id: gather
    name: Gather
    inputs: [{kind: folder, id: sizes, path: out}]
    outputs: [{kind: file, id: all, path: all.txt}]
    runtime: {kind: command, command: "find $sizes -name n -exec cat {} + > $all"}
    executor: {kind: shell}
edges:
  - {source: size, source_output: sizes, target: gather, target_input: sizes}
"""
# The checkpoint is always older than the items, so that one changed item reruns one job.
HAND_WRITTEN = """\
import os

def sizes(_):
    with open(checkpoints.listing.get().output[0]) as names:
        return [f"out/{name}" for name in names.read().split()]

rule gather:
    input: sizes
    output: "all.txt"
    shell: "find out -type f -exec cat {{}} + > {output}"

checkpoint listing:
    input: ancient("items")
    output: "names.txt"
    shell: "ls {input} > {output}"

rule size:
    input: "items/{name}"
    output: "out/{name}"
    shell: "wc -c < {input} > {output}"
"""
TUNED = [
    "--scheduler",
    "greedy",
    "--max-jobs-per-timespan",
    "100000/1s",
    "--quiet",
    "all",
    "--drop-metadata",
    "--nolock",
]
BARE = """\
mkdir -p out
ls items | xargs -P 2 -I @ sh -c 'wc -c < items/@ > out/@'
find out -type f -exec cat {} + > all.txt
"""
RUNS = ("Compile + cold", "Nothing to do", "One item changed")
ORIGINAL, FLOOR = "horus-runtime", "xargs"


def tools():
    """Each tool's commands: what comes before its first run, and the run."""
    return {
        "Make plan": ([[HORUS, "compile", "wf.yaml", "-o", "Makefile"]], ["make", "-j", "2"]),
        "Snakemake plan": ([[HORUS, "compile", "wf.yaml", "-o", "Snakefile"]], [SNAKEMAKE, "-j", "2"]),
        "horus run": ([], [HORUS, "run", "wf.yaml", "-j", "2"]),
        ORIGINAL: ([], [PEERS / "horus/bin/horus", "run", "wf.yaml", "--no-tui"]),
        "hand-written Snakefile": ([], [SNAKEMAKE, "-j", "2", "-s", "hand.smk", *TUNED]),
        FLOOR: ([], ["sh", "-c", BARE]),
    }


def lay_out(folder, count):
    (folder / "items").mkdir()
    for number in range(count):
        (folder / "items" / f"{number:06}").write_text("x" * (number % 97))
    (folder / "wf.yaml").write_text(WORKFLOW)
    (folder / "hand.smk").write_text(HAND_WRITTEN)
    time.sleep(0.05)


def check(folder, count, extra=0):
    sizes = list(map(int, (folder / "all.txt").read_text().split()))
    if (len(sizes), sum(sizes)) != (count, sum(number % 97 for number in range(count)) + extra):
        raise RuntimeError(f"wrong result in {folder}")


def trial(name, count, timeout):
    """The three runs of one tool, in one folder. The floor remembers nothing, so it has only the first."""
    before, run = tools()[name]
    with scratch() as folder:
        lay_out(folder, count)
        cold = measure(folder, *before, run, timeout=timeout)
        if cold.timed_out:
            return [cold]
        check(folder, count)
        if name == FLOOR:
            return [cold]
        idle = measure(folder, run, timeout=timeout)
        with (folder / "items" / f"{count // 2:06}").open("a") as item:
            item.write("!")
        changed = measure(folder, run, timeout=timeout)
        if not changed.timed_out:
            check(folder, count, 1)
        return [cold, idle, changed]


def compare(count, names, repeats, timeout):
    trials = {name: [] for name in names}
    for _ in range(repeats):
        for name in names:  # interleaved, so that a slow minute hits all alike
            if not (trials[name] and (trials[name][0][0].timed_out or trials[name][0][0].seconds > 60)):
                trials[name].append(trial(name, count, timeout))
    results = {name: [median(runs) for runs in zip(*trials[name], strict=False)] for name in names}

    def speed_up(name, run):
        theirs = results.get(ORIGINAL, [])[run : run + 1]
        ours = results[name][run]
        if not theirs or ours.timed_out or name in (ORIGINAL, FLOOR):
            return ""
        return f" ({'over ' * theirs[0].timed_out}{theirs[0].seconds / ours.seconds:.1f}x)"

    rows = []
    for name, runs in results.items():
        cells = [f"{runs[run]}{speed_up(name, run)}" if run < len(runs) else "" for run in range(len(RUNS))]
        floor = (
            "" if runs[0].timed_out or FLOOR not in results else f"{runs[0].seconds / results[FLOOR][0].seconds:.2f}x"
        )
        rows.append([name, *cells, floor])
    print_table(f"{count:,} slots (in brackets: times faster than {ORIGINAL})", ["", *RUNS, "Cold / xargs"], rows)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, nargs="+", default=[10, 1000, 10_000])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names of the tools to run")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=120, help="seconds, for each run")
    options = parser.parse_args(arguments)
    names = [name for name in tools() if any(part in name for part in options.only)]
    if ORIGINAL in names:
        peer("horus")
    for count in options.slots:
        compare(count, names, options.repeats, options.timeout)


if __name__ == "__main__":
    main()
