"""Python bodies at `-j 2`: a map of small items that import pandas, and many rows through a value function.

python benchmarks/python_bodies.py [--items 200] [--rows 50000] [--many 1000000] [--only imports|rows|many]
"""

import argparse
import os
import subprocess
import sys

from harness import ENVIRONMENT, HORUS, PEERS, measure, print_table, scratch

ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)  # uv installs no bytecode, and leaves that to the first import

SCRIPT = """\
import sys
from pathlib import Path

import pandas


def total(n: int, out: Path) -> None:
    (out / "total").write_text(str(pandas.Series(range(n)).sum()))


if __name__ == "__main__":
    total(int(sys.argv[1]), Path(sys.argv[2]))
"""
TYPED = """\
from pathlib import Path

import pandas
from pydantic import BaseModel

from horus_compile import EmptyConfig, Task


class Item(BaseModel):
    row: dict
    out: Path


class Total(Task[Item, EmptyConfig]):
    def run(self, input, ctx):
        (input.out / "total").write_text(str(pandas.Series(range(int(input.row["n"]))).sum()))
        return EmptyConfig()
"""
EACH = """\
workflow imports
input numbers: table(n: int) = "numbers.csv"
map each(row in numbers by n) -> out: folder = "out" {{
    {body}
}}
"""
AS_SCRIPT = 'script "total.py"\n    args "${row.n} $out"'
BODIES = {
    "`script`": AS_SCRIPT,
    "`script` in a uv environment": AS_SCRIPT + '\n    uv { requirements ["pandas"] }',
    "`function`": 'function "total:total"',
    "`typed`": 'typed "classes.Total"',
}
XARGS = "tail -n +2 numbers.csv | xargs -P 2 -I N sh -c 'mkdir -p out/N && exec python total.py N out/N'"

STEPS = """\
from pathlib import Path


def square(n: int) -> int:
    return n * n


def add(square: list[dict], out: Path) -> None:
    out.write_text(str(sum(row["area"] for row in square)))
"""
ROWS = """\
workflow rows
input numbers: table(n: int) = "numbers.csv"
map square(row in numbers by n) -> area: int {
    function "steps:square"
    reuse_process true
}
task add(square) -> out: file = "total.txt" {
    function "steps:add"
}
"""
JOBLIB = """\
import csv
from pathlib import Path

from joblib import Memory, Parallel, delayed

from steps import add, square

cached = Memory("cache", verbose=0).cache(square)
areas = Parallel(n_jobs=2)(delayed(cached)(int(row["n"])) for row in csv.DictReader(open("numbers.csv")))
add([{"area": area} for area in areas], Path("total.txt"))
"""
RUN = [HORUS, "run", "workflow.horus", "-j", "2"]


def write(folder, count, **texts):
    (folder / "numbers.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(1, count + 1)))
    for name, text in texts.items():
        (folder / (f"{name}.horus" if name == "workflow" else f"{name}.py")).write_text(text)


def imports(count):
    def trial(command, body=AS_SCRIPT):
        with scratch() as folder:
            texts = {"total": SCRIPT, "classes": TYPED, "workflow": EACH.format(body=body)}
            if "uv" in body:  # building the environment is no part of the figure
                write(folder, 1, **texts)
                measure(folder, command)
                command = [*command, "--force-all"]
            write(folder, count, **texts)
            figure = measure(folder, command)
            totals = [int(path.read_text()) for path in folder.glob("out/*/total")]
            assert sorted(totals) == [n * (n - 1) // 2 for n in range(1, count + 1)]
            return figure.seconds

    plain = trial(["sh", "-c", XARGS])
    rows = [["`xargs -P 2 python`", f"{plain:.2f} s", ""]]
    for name, body in BODIES.items():
        seconds = trial(RUN, body)
        rows.append([name, f"{seconds:.2f} s", f"{plain / seconds:.1f}x"])
    print_table(f"{count:,} items that import pandas", ["Body", "Time", "Faster than xargs"], rows)


def joblib_python():
    python = PEERS / "joblib" / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, python.parents[1]], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--compile-bytecode", "-p", python, "joblib"], check=True)
    return python


def through_rows(count, command):
    """The cold run, the one with nothing to do, and the number of files that they leave."""
    with scratch() as folder:
        write(folder, count, steps=STEPS, workflow=ROWS, with_joblib=JOBLIB)
        cold, again = measure(folder, command, timeout=3600), measure(folder, command)
        assert int((folder / "total.txt").read_text()) == count * (count + 1) * (2 * count + 1) // 6
        return cold, again, sum(len(names) for _, _, names in os.walk(folder))


def rows(count, with_peer):
    commands = {"horus": RUN} | ({"joblib": [joblib_python(), "with_joblib.py"]} if with_peer else {})
    figures = {name: through_rows(count, command) for name, command in commands.items()}
    lines = [[name, cold, again, f"{files:,}"] for name, (cold, again, files) in figures.items()]
    print_table(f"{count:,} rows through a value function", ["", "Cold", "Nothing to do", "Files"], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=200)
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--many", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["imports", "rows", "many"])
    options = parser.parse_args()
    if options.only in (None, "imports"):
        imports(options.items)
    if options.only in (None, "rows"):
        rows(options.rows, with_peer=True)
    if options.only in (None, "many"):
        rows(options.many, with_peer=False)
