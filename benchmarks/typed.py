"""Typed tasks beside taskmaestro: many trivial items, and a sweep that is bound by the CPU."""

import argparse
import json
import sys

from harness import HORUS, measure, median, peer, print_table, scratch

TASKS = """\
import time

from pydantic import BaseModel

from {library} import Task


class Point(BaseModel):
    label: str
    x: int
    seconds: float


class Square(BaseModel):
    y: int


class Work(Task[Point, Square]):
    def run(self, input, ctx):
        if input.seconds:
            end = time.process_time() + input.seconds
            while time.process_time() < end:
                sum(range(1000))
        return Square(y=input.x**2)
"""
WORKFLOW = """\
workflow:
  name: sweep
  tasks:
    - task: tasks.Work
      map: {{over: points, key_as: label, value_as: x, max_concurrency: {at_once}}}
"""
IN_PROCESS = """\
from pathlib import Path

from {library} import run_workflow_from_yaml

job = run_workflow_from_yaml("workflow.yaml", "input.yaml")
Path("result.json").write_text(job.result.model_dump_json())
"""
DOCUMENT = ["workflow.yaml", "--input", "input.yaml"]
OURS, THEIRS = "horus_compile", "taskmaestro"


def configure(folder, count, seconds, first=0):
    points = "".join(f"    p{x}: {x or first}\n" for x in range(count))
    (folder / "input.yaml").write_text(f"Work:\n  seconds: {seconds}\n  points:\n{points}")


def lay_out(folder, library, count, seconds=0, at_once=1):
    (folder / "tasks.py").write_text(TASKS.format(library=library))
    (folder / "in_process.py").write_text(IN_PROCESS.format(library=library))
    (folder / "workflow.yaml").write_text(WORKFLOW.format(at_once=at_once))
    configure(folder, count, seconds)


def check(path, count, first=0):
    if json.loads(path.read_text()) != {f"p{x}": {"y": (x or first) ** 2} for x in range(count)}:
        raise RuntimeError(f"wrong result in {path}")


def in_process(library, count):
    with scratch() as folder:
        lay_out(folder, library, count)
        took = measure(folder, [sys.executable if library == OURS else peer(THEIRS) / "python", "in_process.py"])
        check(folder / "result.json", count)
        return [took]


def command_line(library, count, seconds=0, at_once=1):
    """A first run, and another after one item has changed."""
    with scratch() as folder:
        lay_out(folder, library, count, seconds, at_once)
        program = [HORUS, "run", "-j", "2"] if library == OURS else [peer(THEIRS) / THEIRS, "run"]
        command = ["sh", "-c", '"$@" > result.json', "sh", *program, *DOCUMENT]
        first = measure(folder, command)
        check(folder / "result.json", count)
        configure(folder, count, seconds, first=7)
        again = measure(folder, command)
        check(folder / "result.json", count, first=7)
        return [first, again]


def side_by_side(repeats, *trials):
    """The medians of each trial's runs. Interleaved, so that a slow minute hits all alike."""
    rounds = [[trial() for trial in trials] for _ in range(repeats)]
    return [[median(runs) for runs in zip(*results, strict=True)] for results in zip(*rounds, strict=True)]


def row(work, ours, theirs):
    return [work, ours, theirs, f"{theirs.seconds / ours.seconds:.2f}x"]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000, help="of the trivial kind")
    parser.add_argument("--sweep", type=int, default=200, help="items of 50 ms; 0 leaves the sweep out")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    count, sweep, repeats = options.items, options.sweep, options.repeats

    ours, theirs = side_by_side(repeats, lambda: in_process(OURS, count), lambda: in_process(THEIRS, count))
    rows = [row(f"{count:,} trivial items, loaded from YAML and run in process", ours[0], theirs[0])]
    if sweep:
        trials = (lambda library=library: command_line(library, sweep, 0.05, 2) for library in (OURS, THEIRS))
        ours, theirs = side_by_side(repeats, *trials)
        rows.append(row(f"{sweep:,} items of 50 ms of CPU, `horus run -j 2`, `max_concurrency: 2`", ours[0], theirs[0]))
        rows.append(row("The same after one item changed", ours[1], theirs[1]))
    print_table("Typed tasks", ["Work", "horus-compile", THEIRS, "Times faster"], rows)

    many, one = side_by_side(repeats, lambda: command_line(OURS, count), lambda: command_line(OURS, 1))
    rows = [
        [name, large, small, f"{(large.seconds - small.seconds) / count * 1000:.3f} ms"]
        for name, large, small in zip(("First run", "One item changed"), many, one, strict=True)
    ]
    header = ["`horus run`", f"{count:,} items", "1 item", "An item, beyond start-up"]
    print_table("Trivial items through a plan, each remembered", header, rows)


if __name__ == "__main__":
    main()
