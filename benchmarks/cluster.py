"""What a map costs on SLURM in jobs, time and files. Run it under `tests/real/components.sh run`."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import yaml
from harness import HORUS, machine, measure, print_table, scratch

PLUGIN = [
    "--executor=slurm", "--slurm-status-command=squeue", "--slurm-no-account", "--scheduler=greedy",
    "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1", "-j", "16",
]  # fmt: skip
HEADER = ["Way", "Items", "Batch", "Jobs", "Cold", "List", "Gather", "No-op", "Files kept", "Bytes an item"]


def lay_out(folder, items, batch, **target):
    (folder / "items").mkdir()
    for number in range(items):
        (folder / f"items/{number:07}").write_text(str(number))
    task = {
        "kind": "horus_map",
        "id": "each",
        "name": "each",
        "over": {"input_id": "items", "as": "item", "key": "name"},
        "batch": batch,
        "inputs": [{"kind": "folder", "id": "items", "path": "items"}],
        "outputs": [{"kind": "folder", "id": "out", "path": "out"}],
        "runtime": {"kind": "command", "command": "echo $SLURM_JOB_ID > $out/job"},
        "executor": {"kind": "shell"},
        "target": target,
    }
    (folder / "wf.yaml").write_text(yaml.safe_dump({"kind": "horus_workflow", "name": "cluster", "tasks": [task]}))


def local_seconds(folder):
    """Of the list and the gather, which are the parts that more nodes do not shorten."""
    lines = [line for path in folder.glob(".horus/*/runs/*/events/*") for line in path.read_text().splitlines()]
    times = {(event["event"], bool(event["slot"])): event["time"] for event in map(json.loads, lines)}
    return times["start", False] - times["begin", False], times["complete", False] - times["complete", True]


def trial(way, items, batch):
    snakemake = Path(os.environ["HORUS_COMPONENTS"], "snakemake/bin/snakemake")
    run = [snakemake, *PLUGIN] if way == "plugin" else ["make", "-j2"]
    with scratch() as folder:
        lay_out(folder, items, batch, kind="local" if way == "plugin" else "slurm")
        measure(folder, [HORUS, "compile", "wf.yaml", "-o", "Snakefile" if way == "plugin" else "Makefile"])
        before = {*folder.glob(".*/**/*")}
        cold = measure(folder, run)
        kept = [path for path in {*folder.glob(".*/**/*")} - before if path.is_file() and path.suffix != ".pyc"]
        size, steps = sum(path.stat().st_size for path in kept), local_seconds(folder)
        jobs = [path.read_text() for path in folder.glob("out/*/job")]
        if len(jobs) != items:
            raise RuntimeError(f"wrong result in {folder}")
        timings = [cold, *(f"{seconds:.2f} s" for seconds in steps), measure(folder, run)]
        return [way, f"{items:,}", f"{batch:,}", len(set(jobs)), *timings, f"{len(kept):,}", size // items]


def submission(items):
    """From typing `make` until SLURM lists a job for each item, in a partition that starts none."""
    with scratch() as folder:
        lay_out(folder, items, 1, kind="slurm", partition="closed")
        measure(folder, [HORUS, "compile", "wf.yaml", "-o", "Makefile"])
        started, listing = time.monotonic(), ["squeue", "--noheader", "--array", "--partition=closed"]
        with subprocess.Popen(["make", "-j2"], cwd=folder, stderr=subprocess.DEVNULL) as make:
            while subprocess.check_output(listing).count(b"\n") < items:
                if make.poll() is not None:
                    raise RuntimeError("the run ended")
                time.sleep(0.05)
            seconds = time.monotonic() - started
            make.terminate()
        return [f"{items:,}", f"{seconds:.2f} s"]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["target:100:1", "target:2000:1000", "target:20000:1000", "plugin:8:1", "plugin:8000:1000"]
    parser.add_argument("trials", nargs="*", default=default, metavar="WAY:ITEMS:BATCH")
    specs = [text.split(":") for text in parser.parse_args(arguments).trials]
    print_table("Submitting a job for each item", ["Items", "All in the queue after"], [submission(1000)])
    print_table(machine(), HEADER, [trial(way, int(items), int(batch)) for way, items, batch in specs])


if __name__ == "__main__":
    main()
